#!/usr/bin/env bats
# perfset numa on this machine, whatever its nodes. tests/guest has the matrix.
# shellcheck disable=SC2016 # jq and the measured shells have variables too

load helper

@test "on one node it says so, and still times the command" {
    [[ $(cat /sys/devices/system/node/online 2>/dev/null || echo 0) == 0 ]] || skip "needs one NUMA node"
    perfset numa -o out.json -o out.csv -- "$BIN/contender" nap 5
    holds out.json '[.tables.placements[] | .cpus, .memory, .verified, .elapsed > 0.005, .page_faults > 10] ==
        ["all", "default", true, true, true] and .findings[-1].kind == "one-node"'
    [[ $(head -n 1 out.csv) == candidate,cpus,memory,elapsed,* ]]
}

@test "--threads runs each count compact and scattered, and tells the command" {
    (($(nproc) >= 2)) || skip "needs two CPUs"
    perfset numa --threads 1,2 -r 3 -o out.json -o out.pset -- \
        sh -c 'echo "{threads}:$OMP_NUM_THREADS" >>log; sleep 0.$((2 / {threads}))'
    grep -qx 1:1 log
    grep -qx 2:2 log
    holds out.json '.tables.scaling | map([.threads, .spread, .verdict != null]) ==
        [[1, "compact", false], [1, "scatter", true], [2, "compact", false], [2, "scatter", true]] and
        all(.verified) and .[0].speedup == 1 and (.[0].cpus | test("^[0-9]+$")) and
        (.[2].speedup - .[0].elapsed / .[2].elapsed | fabs) < 1e-9 and (.[2].efficiency_pct - 50 * .[2].speedup | fabs) < 1e-9'
    perfset report out.pset -o again.json
    cmp out.json again.json
}

@test "impossible counts are refused, and a failing command stops it" {
    run -125 perfset numa --threads 1,60000 -- true
    [[ $output == *"60000 CPUs are wanted"* ]]
    run -125 perfset numa --threads 0,x -- true
    run -125 perfset numa
    run -3 perfset numa -- sh -c 'echo oops >&2; exit 3'
    [[ $output == *oops ]]
}
