#!/usr/bin/env bats
# The kernel's accounting passes a child's figures on only when its parent waits for it.
# shellcheck disable=SC2016 # jq and the measured shells expand these
load helper
load stat

FIGURES=proc/cpu_ns/,proc/faults/,proc/peak_rss/,proc/write_chars/,proc/switches/
WORK=(touch 10000 copy 100 512 spin 100)

has_the_work() {
    holds out.json '(metric("proc/faults/").value | within(10400; 400)) and metric("proc/cpu_ns/").value > 8e7
        and metric("proc/peak_rss/").value > 4e7 and metric("proc/write_chars/").value == 51200'
}

@test "a child that outlives the command is in its figures" {
    unprivileged
    perfset stat -e "$FIGURES" -o out.json -- sh -c '"$0" "$@" create worked await go & exec "$0" await worked' \
        "$BIN/known" "${WORK[@]}" 3>&-
    touch go
    has_the_work
    holds out.json 'metric("proc/cpu_ns/").quality == "estimated" and (metric("proc/switches/") | .quality == "estimated" and (.reason | test("outlive")))'
}

@test "the peak is unknown if that child had children of its own" {
    perfset stat -e "$FIGURES" -o out.json -- sh -c '"$0" child worker 10000 create worked await go &
        exec "$0" await worked' "$BIN/known" 3>&-
    touch go
    holds out.json 'metric("proc/faults/").value > 10000 and (metric("proc/peak_rss/") | .value == null and .remedy != null)'
}

@test "a child that was not waited for is in the figures, if it passes to perfset" {
    privileged # for the I/O of a process that has ended
    # The child ends only once Python runs: a shell on the way there would reap it.
    perfset stat -e "$FIGURES" -o out.json -- sh -c '"$0" "$@" await go & exec python3 -c "
import os; os.mkdir(\"go\"); os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)"' "$BIN/known" "${WORK[@]}"
    holds out.json 'metric("proc/faults/").value > 10000 and metric("proc/cpu_ns/").value > 1e8
        and (metric("proc/peak_rss/") | .value > 4e7 and .quality == "exact") and metric("proc/write_chars/").value != 0'
}

@test "when --duration ends a shell, its running child is in the figures" {
    unprivileged
    run perfset record -e "$FIGURES" -o out.json --duration 2 -- sh -c '"$0" "$@" await never; true' \
        "$BIN/known" "${WORK[@]}"
    has_the_work
}

@test "the children of a program that ignores SIGCHLD are missed aloud" {
    unprivileged
    perfset stat -e "$FIGURES" -o out.json -- "$BIN/known" unwaiting child worker 10000
    holds out.json '(metric("proc/faults/") | .quality == "estimated" and (.value | within(10100; 100)))
        and all(metric("proc/peak_rss/", "proc/write_chars/"); .value == null and (.remedy | test("SIGCHLD")))'
    perfset stat -e "$FIGURES,page-faults" --by thread -o out.json -- "$BIN/known" unwaiting child worker 10000
    holds out.json 'metric("proc/peak_rss/").value == null'
    perfset stat -e "$FIGURES" -o out.json -- "$BIN/known" child worker 10000
    holds out.json 'all(.tables.metrics[]; if .metric == "proc/switches/" then .reason | test("exit of each") else .quality == "exact" end)'
}

@test "compare does not take such children's memory for a saving" {
    perfset compare -r 5 -o out.json "$BIN/known child worker 10000" "$BIN/known unwaiting child worker 20000"
    holds out.json 'first(.tables.comparison[] | select(.metric == "peak_memory")) | .value == null and .verdict != "better"'
}

@test "-p leaves out a child from before, and has a later one" {
    background sh -c '"$0" "$@" create worked await go; "$0" copy 10 512; exec "$0" create finished await never' \
        "$BIN/known" "${WORK[@]}"
    eventually test -e worked
    perfset stat -e "$FIGURES" -p "$STARTED" -o out.json -- "$BIN/known" create go await finished
    holds out.json 'metric("proc/faults/").value < 1000 and metric("proc/cpu_ns/").value < 5e7
        and metric("proc/write_chars/").value == 5120'
}

@test "-p has a later child that still runs" {
    [ -e "/proc/$$/task/$$/children" ] || skip "the kernel lacks CONFIG_PROC_CHILDREN"
    background sh -c ': >ready; until test -e go; do :; done; "$0" "$@" create worked await finished; true' \
        "$BIN/known" "${WORK[@]}"
    eventually test -e ready
    perfset stat -e "$FIGURES" -p "$STARTED" -o out.json -- "$BIN/known" create go await worked
    touch finished
    wait "$STARTED"
    has_the_work
}

@test "an orphan's figures are in the interval in which it ran" {
    perfset stat -e proc/faults/ -I 50 -o out.json -- sh -c '("$0" touch 10000 create worked &)
        exec "$0" await worked sleeps 400' "$BIN/known"
    holds out.json "$ROWS"'series("proc/faults/") | (map(.value) | add) > 10000 and last.value < 1000'
}
