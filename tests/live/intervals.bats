#!/usr/bin/env bats
# -I
# shellcheck disable=SC2016 # jq has its own variables
load ../cli/helper
load ../cli/stat

@test "intervals follow one another, and sum to the total" {
    unprivileged
    # The counters and the kernel's accounting agree to 1%, but for preemptions during the exit.
    perfset stat -e page-faults,cs -I 20 --by cpu -o out.json -- "$BIN/known" touch 1000 sleeps 70 touch 2000
    holds out.json "$ROWS"'(series("page-faults") | length >= 2 and map(.time_s) == (map(.time_s) | unique)) and
        (metric("page-faults").value as $all | series("page-faults") | map(.value) | add | within($all; $all / 100 + 8)) and
        (metric("cs") as $all | series("cs") | map(.value) | add | . >= 65 and . <= $all.value and (. == $all.value or $all.quality != "exact")) and
        (series("cs") | map(.interval_s) | add) - .task.elapsed_s < 1e-6'
}

@test "each interval reaches every file as it ends" {
    background "$PERFSET" stat -e task-clock -I 20 -o out.json -o out.csv -o out.md -o out.txt -- "$BIN/known" await go
    eventually jq -e '.tables.intervals | length >= 2' out.json
    eventually grep -q task-clock out.csv
    eventually grep -q task-clock out.md
    eventually grep -q task-clock out.txt
    touch go
    wait "$STARTED"
    holds out.json '.task.exit_status == 0'
    [ "$(grep -c ^time_s out.csv)" = 1 ]
}

@test "thread totals are exact, and a late start is never 0" {
    unprivileged
    need_exit_records
    perfset stat -e page-faults:u --by thread,process -I 30 -o out.json -- \
        sh -c "'$BIN/known' name long touch 100 sleeps 80 thread brief 50; true"
    holds out.json "$ROWS"'all(.tables.metrics[]; .quality == "exact") and
        (named("thread"; "brief").value | within(70; 20)) and named("thread"; "long").value > 100 and
        ([rows("thread")[].value] | add) == metric("page-faults:u").value'
    holds out.json '[.tables.intervals[] | select(.scope == "thread")] | group_by([.id, .metric]) |
        length == 3 and all(.[0].value != 0)'
    holds out.json 'all(.tables.intervals[]; .value != 0 or .quality == "exact")'
}

@test "figures that come only at the exit are in the total, and in no interval" {
    perfset stat -e proc/voluntary_switches/,proc/faults/ -I 20 -o out.json -- "$BIN/known" sleeps 60
    holds out.json "$ROWS"'all(series("proc/voluntary_switches/")[]; .value == null and (.reason | test("whole run"))) and
        (metric("proc/voluntary_switches/").value | within(62; 6)) and metric("proc/faults/").quality == "exact"
        and (metric("proc/voluntary_switches/") | .quality == "estimated" and (.reason | test("exit")))'
}

@test "the intervals of the kernel's accounting add up to the total, and the CPU time of a thread that is running is not exact" {
    perfset stat -e proc/faults/,proc/cpu_ns/ -I 20 -o out.json -- "$BIN/known" touch 100 spin 100
    holds out.json "$ROWS"'([series("proc/faults/")[].value] | add) == metric("proc/faults/").value
        and metric("proc/cpu_ns/").quality == "exact"
        and (series("proc/cpu_ns/") | length > 1 and any(.quality == "estimated"))'
}

@test "the I/O of a child that still runs is in the intervals" {
    unprivileged
    background "$PERFSET" stat -e proc/write_calls/ -I 20 -o out.json -- sh -c "'$BIN/known' copy 500 64 await go; true"
    eventually jq -e '[.tables.intervals[].value] | add == 500' out.json
    touch go
    wait "$STARTED"
    holds out.json '([.tables.intervals[].value] | add) == 500 and metric("proc/write_calls/").value == 500'
}
