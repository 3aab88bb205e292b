#!/usr/bin/env bats
# --roofline: where its counts come from. tests/replay/roofline.bats has the verdicts.
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables too; each test has its own fake
load helper
load ceilings
load simulate
load ../fake/machine
load ../fake/measure

# On a machine whose PMU counts no flops.
simulating() {
    needs_simulator
    if perfset stat --strict -e flops -- true 2>/dev/null; then fake_machine unknown; fi
    keep_ceilings
}

@test "one command does both runs, and joins the simulated counts with the real times" {
    simulating
    perfset record -F 10000 --roofline -o out.pset -- "$BIN/roofs" triad 12 16 >printed
    [[ $(<printed) == 4 ]]
    perfset report out.pset -o out.json
    holds out.json '(16 * 4 * 1048576 / 8) as $elements | .tables as {$roofline, $regions} |
        ($roofline | map([.scope, .name])[:2] == [["run", null], ["region", "triad"]]) and
        ($roofline | map(select(.name == "triad")) | length == 2 and all(
            .flops == 2 * $elements and (.bytes | within(32 * $elements; $elements)) and
            (.intensity | within(1 / 16; 0.002)) and .flops_roof == 1e10 and .memory_roof == 1e10)) and
        $roofline[1].cpu_s == $regions[0].cpu_s'
}

@test "both runs get the same input, and only the first is heard" {
    simulating
    echo word | perfset stat --roofline -o out.json -- sh -c 'read -r line; echo "$line"; echo "$line" >>seen; exit 3' >printed || [[ $? == 3 ]]
    [[ $(<printed) == word && $(<seen) == $'word\nword' ]]
    holds out.json '.task.exit_status == 3 and .tables.roofline[0].bytes > 0 and metric("cpu_time").value > 0'
}

@test "an interrupt ends only the simulated run, while the input stays open" {
    simulating
    mkfifo input
    # It waits without an exec, since Valgrind drops a signal that comes during one.
    timeout -s KILL 60 "$PERFSET" record --roofline -o out.json -- sh -c '
        [ -e mark ] || exec touch mark; kill -TERM $PPID; read -r line' <>input
    holds out.json '.task.exit_status == 0 and .task.end_cause == "exited" and
        (.tables.roofline[0].reason | test("simulated run ended with status 143"))'
}

@test "a simulated run that ends otherwise gives no roofline, and the rest stays" {
    simulating
    perfset stat --roofline -o out.json -- sh -c 'test ! -e mark && : >mark'
    holds out.json 'metric("cpu_time").value > 0 and all(.findings[]; .kind != "roofline") and (.tables.roofline |
        length == 1 and (.[0] | .flops == null and .bound == null and (.reason | test("status 1, and the real one with 0"))))'
}

@test "what cannot run twice is refused before it runs once" {
    simulating
    for options in '--duration 1' --simulate "-p $$"; do
        # shellcheck disable=SC2086
        run -125 perfset stat --roofline $options -- touch ran
        [[ $output == *--roofline* ]]
    done
    PMI_RANK=0 PMI_SIZE=2 run -125 perfset stat --roofline -- touch ran
    [[ $output == *rank* && ! -e ran ]]
}

@test "with a PMU that counts flops and fills, the command runs once" {
    fake_machine zen3
    keep_ceilings
    perfset stat --roofline -o out.json -- sh -c 'echo >>runs; exec "$0" $1' "$BIN/loop" "$TURNS"
    [[ $(wc -l <runs) == 1 ]]
    shows 'metric("flops").value as $flops | metric("dram_fills").value as $lines |
        (.tables.roofline[0] | .flops == $flops and .flops > 0 and (.bytes | about(64 * $lines)) and .quality != "simulated")'
}

@test "a PMU whose fills leave prefetches out is not used" {
    fake_machine neoverse-n1
    arm_cpu 0x41 0xd4f
    add_pmu armv8_pmuv3_0 8 events/ll_cache_miss_rd=event=0x0037
    perfset stat --strict -e flops,dram_fills -- true
    run -125 perfset stat --roofline --duration 1 -- true
    [[ $output == *"no PMU counts both flops and bytes"* ]]
}
