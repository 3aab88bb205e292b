#!/usr/bin/env bats
# perfset probe, and what takes its ceilings. tests/bench/probe-peaks judges the figures themselves.
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables too; each test has its own fake
load helper
load ceilings
load simulate
load ../fake/machine
load ../fake/measure

one_cpu() {
    AS+=(taskset -c "$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)")
}

@test "without root, on one CPU and in little memory, each figure has a value or a reason" {
    unprivileged
    one_cpu
    perfset probe --max-memory 1M -o out.json -o out.txt
    holds out.json '.tables.ceilings |
        (map(.kind) | unique) - ["size"] == ["bandwidth", "core-to-core", "flops", "latency", "tlb"] and
        all(.threads == 1 and if .quality == "unavailable" then .value == null and .reason else .value > 0 end) and
        all(.[] | select(.level == "memory"); .value == null and (.remedy | test("--max-memory"))) and
        all(.[] | select(.kind == "flops"); .value > 1e7 and .spread_pct != 0 and .code)'
    grep -q 'Write-allocate traffic is not counted' out.txt
    grep -q 'it takes two CPUs' out.txt

    perfset probe --kept -o kept.json
    diff <(jq .tables.ceilings out.json) <(jq .tables.ceilings kept.json)
}

@test "a busy machine is said to be, and its figures are held against no program" {
    one_cpu
    "${AS[@]}" sh -c 'while :; do :; done' 3>&- &
    BACKGROUND+=($!)
    perfset probe --only flops -o out.json
    fires busy-machine
    holds out.json 'all(.tables.ceilings[]; .quality != "exact")'
    printf '[metric peak]\nformula = thread_peak_double_flops\n' >peak.set
    perfset stat -s peak.set -o out.json -- true
    holds out.json 'metric("peak") | .value == null and (.reason | test("busy")) and (.remedy | test("perfset probe"))'

    rm -r "$XDG_DATA_HOME"
    ceiling flops - double 1 123e9
    perfset probe --only flops -o out.json
    perfset stat -s peak.set -o out.json -- true
    holds out.json 'metric("peak").value == 123e9'
}

@test "bad options are refused before anything is measured or kept" {
    run -125 perfset probe --only flop
    [[ $output == *"not 'flop'"*flops* ]]
    run -125 perfset probe --max-memory 10K
    run -125 perfset probe --max-memory lots
    run -125 perfset probe -o ceilings.pset
    run -125 perfset probe --kept --only flops
    run -125 perfset probe --kept
    [[ $output == *"run 'perfset probe'"* && ! -e $XDG_DATA_HOME ]]
}

@test "a kept file with CRLF and damaged entries gives its sound ones" {
    ceiling flops - double 1 5e9
    ceiling flops - single 1 nan
    ceiling magic - - 1 7
    sed -i 's/$/\r/' "$KEPT"
    perfset probe --kept -o out.json
    holds out.json '.tables.ceilings | map([.kernel, .value]) == [["double", 5e9]]'
    spares busy-machine
}

@test "formulas name the ceilings, and a recording keeps them" {
    printf '[metric %s]\nformula = %s\n' all peak_double_flops one THREAD_PEAK_single_flops \
        wait memory_latency cache peak_l2_bandwidth >peaks.set
    perfset stat --strict -s peaks.set -o out.json -- true
    holds out.json 'metric("all") | .quality == "unavailable" and (.remedy | test("perfset probe"))'
    keep_ceilings
    perfset stat -s peaks.set -o out.pset -- true
    rm "$KEPT"
    perfset report out.pset -o out.json
    holds out.json "metric(\"all\").value == $(nproc)e10"' and metric("one").value == 2e10 and
        metric("wait").value == 3e-7 and metric("cache").value == null and
        any(.tables.ceilings[]; .kind == "latency" and .level == "L3" and (.cycles | within(70; 1e-6)))'
}

@test "flops and memory give their shares of the peak" {
    fake_machine spr
    add_uncore
    ceiling flops - double 2 2e10
    ceiling flops - single 2 4e10
    ceiling bandwidth memory load 2 1e10
    ceiling bandwidth memory triad 2 1e10 traffic=3e10
    FAKE_RATES+=' 0x1c7=1 0x2c7=1'
    measure -s flops,memory
    shows '(metric("gflops").value * 1e9) as $rate | (metric("double_pct").value / 100) as $double |
        (metric("flops_peak_pct").value | about(100 * $rate * ($double / 2e10 + (1 - $double) / 4e10))) and
        (metric("double_peak_pct").value | about(100 * $rate / 2e10)) and
        metric("read_bandwidth").value as $reads | metric("bandwidth").value as $both |
        (metric("read_peak_pct").value | about(10 * $reads)) and (metric("bandwidth_peak_pct").value | about($both / 0.3))'
}

@test "the simulator's latency buckets take the measured latencies, and nothing else does" {
    needs_simulator
    perfset stat --simulate -e instructions -o before.json -- true
    keep_ceilings
    perfset stat --simulate -e loads_gt_16,loads_gt_64,loads_gt_256,l1d_load_misses,l2_load_misses -o out.json -- true
    holds out.json '(.task.simulated_cpu | test("loads of 4/20/70/300 cycles")) and metric("loads_gt_256").value > 0 and
        metric("loads_gt_16").value == metric("l1d_load_misses").value and
        metric("loads_gt_64").value == metric("l2_load_misses").value'
    perfset stat --simulate -e instructions -o after.json -- true
    [[ $(jq -e .task.simulated_cpu before.json) == "$(jq .task.simulated_cpu after.json)" ]]
    simulate out.json -e loads_gt_16 -- true
    holds out.json '.task.simulated_cpu | test("4/20/70/300") | not'
}

@test "topo and numa show measured distances, but not those of emulated nodes" {
    for memory in 0 1; do
        ceiling latency memory - 1 $((90 + 50 * memory))e-9 cpu_node=0 memory_node=$memory
        ceiling bandwidth memory load 2 $((40 - 10 * memory))e9 cpu_node=0 memory_node=$memory
    done
    perfset topo -o out.json -o topo.txt
    holds out.json '.tables.distances[0] | .latency_s == 9e-8 and .bandwidth == 4e10'
    perfset numa -r 1 -w 0 -o numa.txt -- true
    grep -E '^ +0 +90\.0 +140$' topo.txt
    grep -E '^ +0 +40\.0 +30\.0$' numa.txt

    perfset probe --kept -o out.json
    spares emulated-nodes:ceilings

    sed -i 's/^cpu_node.*/&\nemulated=true\ncause=emulated/' "$KEPT"
    perfset topo -o out.json -o topo.txt
    holds out.json 'all(.tables.distances[]; .latency_s == null)'
    run -1 grep 'Latency' topo.txt
    perfset probe --kept -o out.json
    fires emulated-nodes:ceilings
}
