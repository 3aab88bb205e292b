#!/usr/bin/env bats
# perfset verify, on the fake PMU. tests/cli/verify-simulate.bats runs the kernels themselves.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034 # jq has variables too; each test has its own fake
load helper
load ../fake/machine
load ../fake/measure

# A Skylake that counts what Intel's manual says, with the noise of a real one: 0x3c is cycles, 0xc0
# instructions, 0xNNc4 branches, 0xNNc5 their misses, 0xNNd1 loads by level, and 0xNN08 the DTLB's.
sound_pmu() {
    fake_machine "${1:-skx}"
    COMMAND_RATES=$FAKE_RATES
    FAKE_TRIAL_RATES='*=0.00001 hw0=3 0xc0=0.001 0xc4=0.001 0x20c4=0.001 0x81d0=0.001'
    FAKE_RATES='*=0'
    set -a
    FAKE_IN_adds='0x3c=81 0xc0=66.01'
    FAKE_IN_loads='0xc0=6 0x81d0=4'
    FAKE_IN_atomics='0x21d0=1'
    FAKE_IN_steady_branches='0xc4=4 0x20c4=2 0xc5=0.0002'
    FAKE_IN_random_branches='0xc4=2 0x20c4=1.5 0xc5=0.502'
    FAKE_IN_random_returns='0x8c5=1'
    FAKE_IN_in_l2='0x8d1=0.94 0x10d1=0.12 0x20d1=0.01 0x151=1.1'
    FAKE_IN_beyond_l2='0x8d1=1 0x10d1=0.96 0x20d1=0.1'
    FAKE_IN_dirty_lines='0x40f0=0.97'
    FAKE_IN_cold_loads='0x8d1=1 0x10d1=0.95 0x20d1=0.94 0x1ff1=1.9 0x412e=1.8 0x1d3=0.93'
    FAKE_IN_read_stream='0x151=1 0x1ff1=1.03'
    FAKE_IN_in_dtlb2='0x2008=0.86 0xe08=0.02'
    FAKE_IN_beyond_dtlb2='0x2008=0.05 0xe08=0.95'
    FAKE_IN_beyond_l1i='0xe424=2.4'
    FAKE_IN_cold_calls='0x2424=3'
    FAKE_IN_beyond_itlb2='0x2085=0.2 0xe85=0.9'
    set +a
}

SETS=cpi,branch,tlb,cache,icache

# verify STATUS ARGUMENT...
verify() {
    run "-$1" perfset verify -o out.json "${@:2}"
}

# The quantities that have a row with that verdict.
found() {
    holds out.json "[.tables.verification[] | select(.verdict == \"$1\").quantity] | unique == (\"${*:2}\" | split(\" \") | sort)"
}

stat_of() {
    FAKE_RATES=$COMMAND_RATES TURNS=1000000 measure "$@"
}

@test "a sound PMU is right, without root, and loses nothing" {
    unprivileged
    sound_pmu
    verify 0 $SETS
    found wrong
    found near
    found unavailable indirect_branch_misses
    spares near-count nothing-verified
    holds out.json '.findings == [] and (.tables.verification | map(.quantity) | unique | length > 18) and
        (first(.tables.verification[] | select(.quantity == "branches")) |
            [.kernel, .expected, .verdict, .events] == ["steady_branches", 400000, "right", "cpu/0xc4/"] and
            (.counted | within(400000; 2000)) and (.error_pct | within(0; 0.5)))'
    stat_of -e branches:u,branch_misses:u
    shows 'all(.tables.metrics[]; .quality == "exact")'
}

@test "an event that is filtered out is wrong, and unavailable from then on" {
    sound_pmu
    in_guest
    FAKE_TRIAL_RATES+=' 0xe08=0' FAKE_IN_beyond_dtlb2+=' 0xe08=0' FAKE_IN_in_dtlb2+=' 0xe08=0'
    verify 1 tlb
    found wrong dtlb_misses dtlb_walks
    stat_of -e dtlb_walks,itlb_walks
    shows '(metric("dtlb_walks") | lacks("verify. found dtlb_walks wrong .* for [0-9]+ in the kernel beyond_dtlb2") and
        (.remedy | test("verify. again"))) and metric("itlb_walks").value > 0'
}

@test "a doubled count is wrong, and takes what is derived from it along" {
    sound_pmu
    FAKE_IN_random_branches+=' 0xc5=1'
    verify 1 branch
    found wrong branch_misses
    fires wrong-count
    holds out.json '[.findings[].kind] == ["wrong-count"] and
        any(.tables.verification[]; .verdict == "wrong" and (.error_pct | within(100; 1)))'
    stat_of -e branch_misses,mispredict_slots,branches
    shows 'all(metric("branch_misses", "mispredict_slots"); lacks("branch_misses wrong")) and metric("branches").value > 0'
}

@test "swapped encodings are wrong, until the CPU file is corrected" {
    sound_pmu
    mkdir cpus
    export PERFSET_PATH=$PWD/cpus
    sed 's/RETIRED.L2_MISS/RETIRED.L4_MISS/; s/RETIRED.L3_MISS/RETIRED.L2_MISS/; s/RETIRED.L4_MISS/RETIRED.L3_MISS/' \
        "$SOURCE_DIR/events/catalog/cpus/skx.cpu" >cpus/skx.cpu
    verify 1 cache
    found wrong l2_load_misses
    stat_of -e l2_load_misses
    shows 'metric("l2_load_misses") | lacks("wrong")'
    rm cpus/skx.cpu
    stat_of -e l2_load_misses
    shows 'metric("l2_load_misses").quality == "exact"'
}

@test "a count that is a little off is estimated, until a later run finds it right" {
    sound_pmu
    FAKE_IN_steady_branches+=' 0xc4=4.2'
    verify 0 branch
    found near branches
    spares wrong-count
    fires near-count
    verify 0 tlb
    stat_of -e branches
    shows 'metric("branches") | .quality == "estimated" and (.reason | test("only near.* for 400000"))'
    FAKE_IN_steady_branches+=' 0xc4=4'
    verify 0 branch
    stat_of -e branches
    shows 'metric("branches").quality == "exact"'
}

@test "a quantity that its CPU file marks as near is wrong only if it is far off" {
    sound_pmu zen3
    FAKE_TRIAL_RATES+=' 0x729=0.001' FAKE_IN_loads='0x729=9'
    printf '[set]\ntitle = t\n[metric n]\nformula = loads\n' >n.set
    verify 0 n.set
    found near loads
    FAKE_IN_loads='0x729=0.1'
    verify 1 n.set
}

@test "flops are checked at each width" {
    [[ $(uname -m) == x86_64 ]] || skip "this machine lacks x86's vector widths"
    sound_pmu
    export FAKE_IN_single_scalar=0x2c7=8 FAKE_IN_double_scalar=0x1c7=8 FAKE_IN_single_128=0x8c7=8 \
        FAKE_IN_double_128=0x4c7=8 FAKE_IN_single_256=0x20c7=8 FAKE_IN_double_256=0x10c7=8 \
        FAKE_IN_single_512=0x80c7=8 FAKE_IN_double_512=0x40c7=8 FAKE_IN_double_fused=0x10c7=16
    verify 0 flops
    found near
    FAKE_IN_single_512=0x40c7=8
    verify 1 flops
    holds out.json '[.tables.verification[] | select(.verdict == "wrong") | [.quantity, .kernel]] == [["flops", "single_512"]]'
}

@test "the memory controllers are not blamed for a busy machine" {
    sound_pmu
    add_uncore
    FAKE_RATES='*=0' FAKE_IN_read_stream+=' 0x304=0.52'
    export FAKE_IN_write_stream='0x304=0.5 0xc04=0.5'
    verify 0 memory
    holds out.json '[.tables.verification[] | select(.quantity | test("bytes")).verdict] | unique == ["right"]'
    FAKE_RATES='0x304=1000000' verify 0 memory
    holds out.json 'first(.tables.verification[] | select(.quantity == "dram_read_bytes")) |
        .verdict == "unavailable" and (.reason | test("busy"))'
    FAKE_IN_read_stream+=' 0x304=2'
    verify 1 memory
    found wrong dram_bytes dram_read_bytes
}

@test "each kind of a hybrid's cores has its own verdict" {
    sound_pmu adl
    FAKE_IN_random_branches+=' cpu_atom/0xc5=1'
    printf '[set]\ntitle = t\n[metric n]\nformula = branch_misses\n' >n.set
    verify 1 n.set
    holds out.json '[.tables.verification[] | select(.expected > 0) | [.pmu, .verdict]] | sort ==
        [["cpu_atom", "wrong"], ["cpu_core", "right"]]'
    FAKE_RATES=$COMMAND_RATES measure_on_both -e branch_misses --by cpu
    shows '(at("cpu"; $b; "branch_misses") | lacks("wrong")) and at("cpu"; $a; "branch_misses").value > 0'
}

@test "doctor says whether it has been run on this CPU, and what it found" {
    doctor_says() {
        perfset doctor -o out.json
        holds out.json ".tables.machine[0].verified as \$day | .tables.abilities[] |
            select(.ability == \"verified counters\") | $1"
    }
    sound_pmu
    doctor_says '$day == null and (.reason | test("has not been run")) and (.remedy | test("perfset verify"))'
    verify 0 cpi
    doctor_says '.available and ($day | test("^2[0-9]{3}-"))'
    FAKE_IN_random_branches+=' 0xc5=1'
    verify 1 branch
    doctor_says '.reason | test("wrong: branch_misses$")'
    x86_cpu GenuineIntel 6 0x6a
    doctor_says '$day == null'
    x86_cpu GenuineIntel 6 0x55
    echo nonsense | tee data/perfset/verified/*
    doctor_says '.reason | test("cannot be read")'
}

@test "without a PMU nothing is counted, and nothing kept" {
    sound_pmu
    rm -r "$FAKE_ROOT/sys/bus/event_source/devices/cpu"
    verify 0
    fires nothing-verified
    holds out.json '[.findings[].kind] == ["nothing-verified"] and .tables.machine[0].kept_in == null and
        all(.tables.verification[]; .verdict == "unavailable" and .counted == null and .reason)'
    [[ ! -e data ]]
}

@test "bad arguments, and a result that cannot be kept, are errors" {
    sound_pmu
    run -125 perfset verify tbl
    [[ $output == *"no set named 'tbl'"*tlb* ]]
    run -125 perfset verify io
    [[ $output == *"no kernel checks"* ]]
    run -125 perfset verify --cpu-model spr
    [[ $output == *"needs --simulate"* ]]
    run -125 perfset verify -o out.pset
    [[ $output == *"no .pset"* && ! -e out.pset ]]
    touch data
    verify 125 cpi
    [[ $output == *"cannot keep the result"* ]]
    holds out.json '.tables.verification[0].verdict == "right"'
}
