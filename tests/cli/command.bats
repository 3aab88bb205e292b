#!/usr/bin/env bats
# The measured command's life: arguments, statuses, signals and descendants.
# shellcheck disable=SC2016 # the measured shells expand these
load helper
load stat

@test "the command's status is perfset's" {
    run -43 perfset stat -o out.json -- sh -c 'exit 43'
    holds out.json '.task | .exit_status == 43 and .end_cause == "exited"'
}

@test "a command killed by SIGSEGV gives 139, and a report" {
    run -139 perfset stat -o out.json -- sh -c 'ulimit -c 0; kill -SEGV $$'
    holds out.json '.task.exit_status == 139 and .task.end_cause == "signal" and metric("page_faults").value > 0'
}

@test "a command that cannot start gives 127 or 126, and no report" {
    run -127 perfset stat -o out.json -- no-such-command
    [[ $output == *"command not found"* ]]
    touch plain
    run -126 perfset stat -o out.json -- ./plain
    [ ! -e out.json ]
}

@test "arguments are passed as typed" {
    run -0 perfset stat -o out.json printf '[%s]' 'a b' '' '*' -e --help
    [ "$output" = '[a b][][*][-e][--help]' ]
    holds out.json '.task.command == ["printf", "[%s]", "a b", "", "*", "-e", "--help"]'
}

@test "stdin and stdout stay the command's, and the report goes to stderr" {
    echo hello | perfset stat -- cat >out 2>err
    [ "$(<out)" = hello ]
    grep -q 'Page faults' err
}

@test "the command inherits no descriptor, signal mask or limit of perfset's" {
    # Of the masks only the low signals: glibc keeps 32 and 33 for itself.
    local show='ls /proc/self/fd; sed -En "s/^(SigBlk|SigIgn).*(.{7})$/\1 \2/p" /proc/self/status; ulimit -Sn'
    ulimit -Sn 300
    sh -c "$show" >alone
    perfset stat -s overview,threadswitch,io --by thread -o out.json -- sh -c "$show" >measured
    diff alone measured
}

passes_on() {
    # A background job starts with SIGINT ignored.
    background env --default-signal "$PERFSET" stat -o out.json -- "$BIN/known" touch 500 create ready await never
    eventually test -e ready
    kill "-$1" "$STARTED"
    local status=0
    wait "$STARTED" || status=$?
    [ "$status" = "$2" ]
    holds out.json '.task.end_cause == "signal" and metric("page_faults").value >= 500'
}

@test "SIGINT reaches the command, and the report is written" {
    passes_on INT 130
}

@test "SIGTERM reaches the command, and the report is written" {
    passes_on TERM 143
}

@test "a signal that kills a shell goes on to what it started, at any depth, but not to a daemon" {
    echo '"$KNOWN" create ready await never & echo $! >deep; wait' >inner
    echo 'setsid "$KNOWN" create detached await go create lived & sh inner; true' >outer
    KNOWN=$BIN/known background "$PERFSET" stat -o out.json -- sh outer
    eventually test -e ready -a -e detached -a -s deep
    BACKGROUND+=("$(<deep)")
    kill -TERM "$STARTED"
    wait "$STARTED" || true
    touch go
    eventually has_ended "$(<deep)"
    eventually test -e lived
}

@test "a background child that outlives its parent gives a warning, and runs on" {
    perfset stat -o out.json -- sh -c '"$0" await go create lived &' "$BIN/known" 3>&-
    touch go
    eventually test -e lived
    holds out.json '.task.warnings[0] | test("counts stop here")'
}

@test "a child that perfset inherits from a shell is neither counted nor ended" {
    sh -c '"$0" await go create lived & "$0" touch 5000 &
           exec "$1" stat -e proc/faults/ --duration 0.3 -o out.json -- sleep 30' "$BIN/known" "$PERFSET" 3>&- || true
    touch go
    eventually test -e lived
    holds out.json '.task.warnings == [] and metric("proc/faults/").value < 4000'
}

@test "--duration ends the command and its descendants" {
    run perfset stat --duration 300ms -o out.json -- sh -c 'sleep 30 & echo $! >pid; wait'
    holds out.json '.task | .end_cause == "time-up" and .elapsed_s >= 0.3 and .elapsed_s < 20'
    [ ! -e "/proc/$(<pid)" ]
}

@test "--pin binds the command" {
    local cpu
    cpu=$(allowed_cpus | tail -n 1)
    run -0 perfset stat --pin "cpu:$cpu" -o out.json -- grep Cpus_allowed_list /proc/self/status
    [ "${output##*[[:space:]]}" = "$cpu" ]
    holds out.json ".task.cpus == \"$cpu\""
}

@test "-r gives the mean and the spread" {
    echo 1000 >pages
    perfset stat -e page-faults -r 3 -o out.json -o out.txt -- \
        sh -c 'read -r n <pages; echo $((n + 1000)) >pages; exec "$0" touch "$n"' "$BIN/known"
    holds out.json '.task.runs == 3 and (metric("page-faults") | .runs == 3 and
        (.value - .min | within(1000; 30)) and (.max - .value | within(1000; 30)) and
        (.stddev_pct * .value / 100 | within(1000; 30)))'
    grep -q 'page-faults .* +-4[0-9]' out.txt
}

@test "-r stops at a run that fails" {
    run -3 perfset stat -r 5 -o out.json -- sh -c 'test -e ran && exit 3; touch ran'
    holds out.json '.task | .runs == 2 and (.warnings[0] | test("2 of 5"))'
}

@test "--strict fails on an unavailable metric, after the report" {
    perfset stat --strict -e page-faults -o out.json -- true
    write_set zero.set 'faults / 0'
    refuses 'm is unavailable' stat --strict -s zero.set -o out.json -- true
    holds out.json 'metric("m").value == null'
}

@test "repeats are said to have timed out if any did, not only the last" {
    perfset stat -r 2 --duration 1 -o out.json -- sh -c 'test -e ran || { : >ran; exec sleep 30; }'
    holds out.json '.task.end_cause == "time-up" and .task.runs == 2'
}

@test "a script saved with CRLF is not called missing" {
    printf '#!/bin/sh\r\ntrue\r\n' >script
    chmod +x script
    run -127 perfset stat -- ./script
    [[ $output == *"cannot run './script'"*CRLF* ]]
}
