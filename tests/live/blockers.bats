#!/usr/bin/env bats
# Who really ends each kind of wait, as looks and the kernel tell it.
# shellcheck disable=SC2016 # jq has its own variables
load ../cli/helper
load ../cli/record

# known BASIS WAY...: the longest row with a stack has the right holder, and some have that basis.
# On a busy machine, some sleeps end before a look.
known() {
    local way
    for way in "${@:2}"; do
        holds out.json '[.tables.blockers[] | select(.function == "awaits_'"$way"'" and .holder_state == "SLP" and .holder_function != null)]
            | (max_by(.wait_s) | .holder_function == "delays_'"$way"'" and (.holder_file | endswith("held.c")))
              and any(.basis | test("'"$1"'"))'
    done
}

@test "without root, looks tell the holders of locks, threads, children, pipes, sockets and files" {
    unprivileged
    need_sampling
    record -- "$BIN/held"
    known look mutex rwlock join child pipe socket tcp flock
    known timing condition
    holds out.json 'any(.tables.blockers[]; .resource == "table") and any(.tables.blockers[]; .resource | test("^the lock on /.*/locked$"))'
}

@test "as root, the kernel tells who signals a condition" {
    perfset stat -e sched:sched_waking -o /dev/null -- true 2>/dev/null || skip "this machine lacks tracepoints for this user"
    [[ $(readlink /proc/self/ns/pid) == 'pid:[4026531836]' ]] || skip "this machine lacks the first PID namespace"
    record -- "$BIN/held"
    known kernel mutex rwlock pipe socket flock condition
    known 'kernel|look' join child tcp
}
