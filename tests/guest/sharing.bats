#!/usr/bin/env bats
# Recovering addresses from samples, and annotating, on arm64.

load helper

setup_file() {
    export GUEST_ICOUNT=off # so that the emulated CPUs run side by side
    in_guest <<'SCRIPT'
for build in O0 O2; do
    perfset record --sharing -o $build.pset -o $build.json -- sharing-$build array 1500 pin
done
perfset annotate O2.pset array -o annotate.json
SCRIPT
}

@test "two threads' elements of one array are found" {
    for build in O0 O2; do
        holds $build.json '.tables.sharing[0].source == "clock"
            and (.tables.cachelines[0] | .kind == "false-sharing" and .object == "slots[0].hits, slots[1].hits")
            and (.tables.accesses | map([.offset, .width, .access]) | unique == [[0, 8, "write"], [16, 8, "write"]])'
    done
}

@test "annotate shows arm64 assembly and its loop" {
    holds annotate.json 'any(.tables.assembly[]; .text | startswith("ldr"))
        and (.tables.blocks | max_by(.count) | .jumps_to == .block)'
}
