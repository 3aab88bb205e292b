# For the tests of services: `load services`, after helper, stat and record.
# shellcheck shell=bash
# shellcheck disable=SC2016 # the inner shell expands these

# Makes the cgroup $CGROUP, in $CGROUPS, with `a` and `b` below it.
# `./in a COMMAND...` then runs a command in one of those.
make_cgroups() {
    privileged
    CGROUPS=$(awk '$3 == "cgroup2" && !root || $3 == "cgroup" && $4 ~ /perf_event/ { root = $2 } END { print root }' /proc/self/mounts)
    [ -n "$CGROUPS" ] || skip "this machine lacks cgroups"
    mkdir -p "$CGROUPS/perfset-test-$$"/{a,b} || skip "this machine lacks a cgroup hierarchy that root may write"
    CGROUP=perfset-test-$$
    printf '#!/bin/sh\necho $$ >"%s/$1/cgroup.procs" && shift && exec "$@"\n' "$CGROUPS/$CGROUP" >in
    chmod +x in
}

teardown() {
    local pid folder
    for pid in "${BACKGROUND[@]}"; do kill -KILL "$pid" 2>/dev/null || true; done
    for folder in ${CGROUP:+"$CGROUP/a" "$CGROUP/b" "$CGROUP"}; do eventually rmdir "$CGROUPS/$folder"; done
    cd / && rm -rf "$SCRATCH"
}

# rows FILE TABLE: how many the recording has.
rows() {
    python3 -c 'import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute("SELECT count(*) FROM " + sys.argv[2]).fetchone())' "$@"
}

# has_dropped FILE SECONDS: the flight recorder has run for that much longer than it keeps.
has_dropped() {
    report "$1" && holds out.json "any(.task.warnings[]; capture(\"the first (?<s>[0-9.]+) s\").s | tonumber >= $2)"
}
