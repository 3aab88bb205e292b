#!/usr/bin/env bats
# perfset probe on two emulated nodes, with CPUs 0-1 and 2-3.
# shellcheck disable=SC2016 # jq has variables too

load helper

@test "the NEON loops do their work" {
    cat unit.txt
    [[ $(<unit-status) == 0 ]]
    holds probe.json '[.tables.ceilings[] | select(.kind == "flops")] | length == 6 and all(.code == "NEON with FMA")'
}

@test "every cell of the matrices has its placement verified" {
    holds probe.json '[.tables.ceilings[] | select(.cpu_node)] | all(.verified and .value > 0) and
        (group_by(.kind) | map(map([.cpu_node, .memory_node]) | sort)) == ([[[0, 0], [0, 1], [1, 0], [1, 1]]] | . + .)'
    holds probe.json '[.tables.ceilings[] | select(.kind == "core-to-core")] | length == 6'
}

@test "emulated timings are not presented as NUMA effects" {
    holds probe.json 'all(.tables.ceilings[] | select(.cpu_node); .emulated and .quality == "estimated") and
        any(.findings[]; .kind == "emulated-nodes")'
    grep -q 'not NUMA effects' probe.txt
    holds topo.json '.tables.distances | length == 4 and all(.latency_s == null)'
    run -1 grep Latency topo.txt numa.txt
}

@test "the probe keeps to the CPUs that it may use" {
    holds narrow.json '.tables.ceilings | length == 4 and all(.cpu_node == 1 and .verified and (.emulated | not))'
}
