#!/usr/bin/env bats
# Regions in real programs. The workload prints its own timings, or the answer is one of CPU time.
# shellcheck disable=SC2016 # jq has variables too

load ../cli/regions
load ../cli/stat

# Whether the last commit holds that many single calls of "step".
has_stored() {
    python3 -c 'import sqlite3, sys
spans, = sqlite3.connect("file:perfset.pset?mode=ro", uri=True).execute(
    "SELECT count(*) FROM region_spans JOIN regions ON region = regions.id WHERE name = ?", ["step"]).fetchone()
sys.exit(spans < int(sys.argv[1]))' "$1"
}

@test "real time is what the program's own clock says, and adds up" {
    unprivileged
    scene pause
    # Its readings lie just within each call.
    shows "$(<own)"' as [$scan, $copy, $rest]
        | [region("pause/scan", "pause/copy", "pause/(unexplained)").real_s] as $ours
        | $ours[0] > $scan - 1e-6 and $ours[1] > $copy - 1e-6 and $ours[2] > $rest - 1e-6
        and (region("pause").real_s - ($ours | add) | fabs) < 1e-8
        and region("pause").real_s < '"$(jq '.[3]' own)"' + 1e-6'
    shows 'paths == ["pause", "pause/scan", "pause/copy", "pause/(unexplained)"] and .task.warnings == []
        and (region("pause") | .items == 1000 and .timer_s > 0 and .wall_s == .real_s)'
}

@test "CPU time holds the workers', and parallelism is the process's over real time" {
    scene phases
    shows "$(<own)"' as [$serial, $parallel]
        | (region("serial") | (.cpu_s | within($serial; 0.01)) and (.parallelism * .real_s / .cpu_s | within(1; 0.2)))
        and (region("parallel") | (.cpu_s | within($parallel; 0.01)) and .quality == "exact"
            and (.parallelism * .real_s / .cpu_s | within(1; 0.2)))'
}

@test "user time, system time and sleep are told apart, and the sets' metrics use them" {
    unprivileged
    WITH="-s overview" scene modes
    local value='def value($path; $name): first(.tables.region_metrics[] | select(.path == $path and .metric == $name));'
    shows '(region("user") | (.cpu_s | within(0.3; 0.04)) and .user_s > 0.7 * .cpu_s
            and (.cpus_used - .cpu_time / .real_s | fabs) < 1e-6)
        and (region("kernel") | (.cpu_s | within(0.3; 0.04)) and .sys_s > 0.7 * .cpu_s)
        and (region("asleep") | .calls == 200 and .real_s > 0.1 and .switches >= 200 and .switches < 600)
        and region("between").user_s == null'
    shows "$value"'(value("kernel"; "system_pct") | .value > 70 and .quality == "estimated")
        and (value("between"; "system_pct") | .value == null and (.reason | contains("ticks")))
        and (value("user"; "peak_memory") | .value == null and (.reason | length) > 0)'
}

@test "in a recording, samples and waits know their region" {
    unprivileged
    perfset record -o out.json -- "$BIN/regions" profiled
    shows 'paths == ["job", "job/first", "job/second", "job/(unexplained)"] and .task.warnings == []'
    perfset report --region job/first -o first.json
    shows '[.tables.procedures[].function | select(startswith("burn_")) | split(".")[0]] == ["burn_first"]
        and ([.tables.wait_sites[] | select(.kind == "sleep").wait_s] | add) > 0.09
        and (.tables.summary[0].run_s - region("job/first").real_s | fabs) < 1e-6' first.json
}

@test "a background job's CPU time goes to a script's region only if it was used in it" {
    # The job has done its work before the regions begin, and ends within them.
    cat >script <<'SCRIPT'
mkfifo worked release
("$BIN/regions" profiled; echo >worked; read -r _ <release) &
read -r _ <worked
"$PERFSET" mark begin idle; echo >release; wait; "$PERFSET" mark end idle
"$PERFSET" mark begin busy; "$BIN/regions" profiled; "$PERFSET" mark end busy
:
SCRIPT
    export BIN
    perfset stat -o out.json -- env PERFSET="$BUILD_DIR/perfset" sh script
    shows '(region("idle") | .cpu_s < 0.1 and (.reason | contains("in the background")))
        and (region("busy") | .cpu_s > 0.12 and .quality == "exact")'
}

@test "page faults on worker threads are counted exactly, and the library's own are not" {
    unprivileged
    WITH="-e page-faults,task-clock --by thread" scene faults
    # The main thread may still be starting one worker while another is in its region.
    sanitized || shows '
        def faults($path): [.tables.regions[] | select(.path == $path)["page-faults"]] | sort;
        faults("outer/inner") == [100, 200, 300, 600] and faults("outer") == [150, 250, 350, 750]
        and all(.tables.region_metrics[]; .quality == "exact" or (.reason | startswith("other threads")))
        and all(.tables.regions[]; .["task-clock"] <= .real_s * 1e9 + 1)'
    shows '[.tables.regions[] | select(.path == "outer/inner" and .scope == "thread")] as $own
        | ([$own[].calls] | sort) == [100, 200, 300]
        and ([.tables.metrics[] | select(.scope == "thread" and .metric == "page-faults")] as $whole
            | all($own[]; . as $row | any($whole[]; .id == $row.id and .value >= $row.calls + 57)))'
    # As a group, and beside rusage.
    WITH="-e minor-faults,major-faults,page-faults,context-switches" scene faults
    sanitized || shows 'region("outer") | [.["minor-faults", "major-faults", "page-faults"]] == [750, 0, 750]'
    # The ring of single calls grows inside the outer region.
    WITH="-e page-faults --region-log log" scene faults
    sanitized || shows 'region("outer")["page-faults"] == 750'
}

@test "the log finds the one slow instance, and what was slow in it" {
    echo old >log
    run -127 perfset stat --region-log log -- ./absent
    [[ $(<log) == old ]]
    WITH="--region-log log" scene requests 400
    jq -es 'length == 20 and (map(.start_s) | . == sort) and all(.unix_time - now | fabs < 60)
        and (max_by(.real_s) | .items == 7 and .region == "request"
            and [.children[] | .region, .calls] == ["parse", 2, "load", 1] and .children[1].real_s >= 0.4
            and (.real_s - .unexplained_s - (.children | map(.real_s) | add) | fabs) < 1e-8)' log
    shows "(region(\"request\").real_s - $(jq -s 'map(.real_s) | add' log) | fabs) < 1e-7"
    perfset stat --region-log - -o - --format json -- "$BIN/regions" mismatch >both
    [[ $(jq -cs 'map(.region)' both) == '["outer","after",null]' ]]
    run -125 perfset stat --region-log /dev/full -- "$BIN/regions" requests
    [[ $output == *"cannot write /dev/full: No space left"* ]]
    run -125 perfset stat --region-log log -p $$
    [[ $output == *"needs a command"* ]]
}

@test "a script marks regions, in subshells and background jobs too" {
    cat >script <<'SCRIPT'
mark() { "$PERFSET" mark "$@"; }
mark begin build
for i in 1 2; do mark begin "the step"; mark items 5; sleep 0.05; mark end "the step"; done
mark begin busy; "$BIN/regions" profiled; mark end busy
mark end build
for i in 1 2 3; do
    ("$PERFSET" mark begin -job; sleep 0.05; exec "$PERFSET" mark end -job) &
done
wait
sh -c '"$PERFSET" mark begin apart; :'
sh -c '"$PERFSET" mark end apart; :'
mark end typo
SCRIPT
    export PERFSET BIN
    perfset stat -o out.json -- sh script
    shows '(region("build/the step") | .calls == 2 and .items == 10 and .min_s >= 0.05)
        and (region("build/busy").cpu_s | . > 0.12 and . < 0.4) and region("job").calls == 1
        and region("-job").calls == 3 and (region("apart") | .calls == 1 and .cpu_s == null)
        and (.task.warnings | length) == 1 and warns("'\''typo'\'' was ended")'
    run -0 "$PERFSET" mark begin alone
    [[ $output == "" ]]
    run -125 "$PERFSET" mark begn x
    [[ $output == *"did you mean"* ]]
}

@test "a script counts items in a pipeline, and too little CPU time to see is not 0" {
    # Instrumented marks would themselves use enough CPU time to be seen.
    perfset stat -o out.json -- sh -c '"$0" mark begin lines; seq 3 | while read -r _; do "$0" mark items 2; :; done
        "$0" mark begin idle; sleep 0.06; "$0" mark end idle; "$0" mark end lines; :' "$BUILD_DIR/perfset"
    shows 'region("lines").items == 6 and .task.warnings == []
        and (region("lines/idle") | .cpu_s == null and .parallelism == null and (.reason | contains("steps of 10 ms")))'
}

@test "a recording that is cut short has totals as fresh as its single calls" {
    background "$PERFSET" record -- "$BIN/regions" endless
    eventually has_stored 100
    kill -KILL "$STARTED"
    wait "$STARTED" || true
    perfset report -o out.json
    perfset report --format trace -o trace.json
    spans=$(jq '[.traceEvents[] | select(.cat == "region" and .name == "step")] | length' trace.json)
    shows "$spans >= 100 and (region(\"step\") | .calls >= $spans and .quality == \"exact\")"
}

@test "regions in a signal handler do not corrupt the others" {
    scene signals
    shows "region(\"loop\").calls == $(<own) and all(.task.warnings[]; contains(\"signal handlers\"))"
}
