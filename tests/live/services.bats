#!/usr/bin/env bats
# Recording a service: cgroups, the flight recorder, stalls, leaks, and Prometheus's file.
# shellcheck disable=SC2016 # jq and the measured shells expand these
load ../cli/helper
load ../cli/stat
load ../cli/record
load ../cli/services

@test "-G follows the processes that are there, that come and that go, and no others" {
    make_cgroups
    background ./in a "$BIN/known" create ready await never
    eventually test -e ready
    record -G "$CGROUP" -- sh -c '"$0/profiled-O2" recurse 20; ./in b sh -c "$0/profiled-O2 ten 100; :"' "$BIN"
    profiled 'procedure("recurse") == null and total("ten") * $summary.cpu_s > 6 and $summary.complete_stacks_pct > 90'
    holds out.json "[.tables.programs[] | [.program, .cgroup]] | sort ==
        [[\"known\", \"/$CGROUP/a\"], [\"profiled-O2\", \"/$CGROUP/b\"], [\"sh\", \"/$CGROUP/b\"]]"
    holds out.json ".tables.summary[0].run_s as \$run | any(.tables.threads[]; .pid == $STARTED and .life_s > 0.99 * \$run)"
    holds out.json 'metric("page_faults") | .quality == "exact" and .value < 2000'
}

@test "a process that is moved out of the cgroup is no longer followed, and is again when it is back" {
    make_cgroups
    background ./in a "$BIN/known" create ready await never
    eventually test -e ready
    record -G "$CGROUP/a" -- sh -c 'sleep 0.1; echo $0 >"$1/b/cgroup.procs"; sleep 1; echo $0 >"$1/a/cgroup.procs"; sleep 0.5' \
        "$STARTED" "$CGROUPS/$CGROUP"
    holds out.json '.tables.summary[0].run_s as $run | .tables.threads |
        length == 2 and all(.name == "known") and (map(.life_s) | add) < $run - 0.3'
}

@test "a container's code is named from outside" {
    make_cgroups
    unshare --mount --pid --fork true || skip "this machine lacks namespaces that root may make"
    mkdir inside
    record -G "$CGROUP" -- unshare --mount --pid --fork sh -c \
        'mount -t tmpfs none inside && cp "$0" inside/app && exec ./in a inside/app ten 200' "$BIN/profiled-O2"
    [ ! -e inside/app ]
    profiled 'procedure("ten").module == "app" and total("ten") > 60'
}

@test "SIGUSR2 saves the last stretch of a flight recorder, with its own counts, and recording goes on" {
    need_sampling
    background "$PERFSET" record --keep 0.3 -- \
        "$BIN/known" touch 5000 create touched await go touch 300 await stop 2>messages
    eventually test -e touched
    local after
    sleep 1
    eventually has_dropped perfset.pset 0.1
    after=$(jq '[.task.warnings[] | capture("the first (?<s>[0-9.]+) s").s | tonumber][0] + .task.elapsed_s' out.json)
    sleep 0.8
    eventually has_dropped perfset.pset "$after"
    kill -USR2 "$STARTED"
    eventually grep -q '^perfset: saved perfset\.[0-9]*-[0-9]*\.pset$' messages
    report perfset.2*.pset
    holds out.json '.task.elapsed_s >= 0.3 and metric("page_faults").value < 100 and
        (.task.elapsed_s as $run | .tables.threads | length == 1 and (.[0].life_s | within($run; 0.02 * $run)))'
    touch go stop
    wait "$STARTED"
    report perfset.pset
    holds out.json '.task | .end_cause == "exited" and .exit_status == 0'
    [ "$(echo perfset*)" = "$(echo perfset.2*.pset) perfset.pset" ]
}

@test "a flight recorder forgets the processes that have ended, and opens after kill -9" {
    need_sampling
    background "$PERFSET" record --keep 0.2 -- "$BIN/service" 30 rate 50 fork 1
    sleep 3.7
    eventually has_dropped perfset.pset 3
    BACKGROUND+=("$(jq '.tables.processes[0].pid' out.json)")
    kill -KILL "$STARTED"
    has_dropped perfset.pset 3
    holds out.json '.task.end_cause == "cut-short" and (.task.elapsed_s as $run | .tables.processes |
        length <= 4 + 50 * $run and .[0].pid as $server | (.[1:] | all(.ppid == $server and .threads == 1)))'
}

@test "--keep refuses what needs a whole run" {
    local words
    for words in '0' '1 --live' '1 --max-size 1M' '1 --sharing' '1 --numa' '1 --by thread' '1 -I 2000'; do
        # shellcheck disable=SC2086 # several words
        run -125 perfset record --keep $words -- true
        [[ $output == *--keep* ]]
    done
}

@test "a real stall and a real leak are found where they were planted" {
    need_sampling
    record -- "$BIN/service" 3.2 rate 100 leak 100000 churn 65536 nap 300 >/dev/null
    holds out.json 'any(.tables.stalls[]; .function == "ask_backend" and .state == "sleep" and .stall_s >= 0.29)'
    holds out.json '.tables.memory_paths | map(select(.function == "remember").kept_pct) | add > 80'
    holds out.json '.tables.memory_use[0] | .growth > 1e6 and .resident >= .anonymous'
}

@test "stat -I keeps Prometheus's file whole, and its counters add up its intervals" {
    background "$PERFSET" stat -e page-faults -I 5 -o out.prom -o out.json -- \
        "$BIN/known" touch 3000 create touched await go touch 2000
    eventually test -e touched
    local count last=0
    for _ in {1..15}; do
        eventually grep -q '^perfset_events_total' out.prom
        count=$(awk '/^perfset_events_total.*event="page-faults"/ { print $NF }' out.prom)
        ((count >= last))
        last=$count
        sleep 0.01
    done
    touch go
    wait "$STARTED"
    count=$(awk '/^perfset_events_total{target="known",scope="total",event="page-faults"} / { print $NF }' out.prom)
    holds out.json "(.tables.intervals | length > 5 and (map(.value) | add) == $count) and
        (metric(\"page-faults\").value | within(5100; 150))"
    [ -z "$(grep '^# TYPE' out.prom | sort | uniq -d)" ]
    [ "$(find . -name '.perfset*' | wc -l)" = 0 ]
}

@test "in Prometheus's file, names stay text and what is unavailable has no value" {
    cp "$BIN/known" 'a"b\c'
    write_set my.set '50 + 0 * faults' 'unit = %' '[metric none]' 'formula = faults / (0 * faults)'
    perfset stat -s ./my.set -o out.prom -- './a"b\c'
    grep -qxF 'perfset_my_m_ratio{target="a\"b\\c",scope="total"} 0.5' out.prom
    grep -qF 'metric="none",quality="unavailable"} 1' out.prom
    run -1 grep perfset_my_none out.prom
}
