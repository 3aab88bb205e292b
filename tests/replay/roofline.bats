#!/usr/bin/env bats
# The roofline's verdicts. A thread has 40 GFLOP/s in double precision and 100 GB/s of L2. Memory
# gives it 10 GB/s of loads or 20 of a triad's traffic, and gives two or more 1.5 times that.
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables too; one test has a WORK of its own
load helper

ceilings() {
    local threads row="row ceilings cpus=0-7 cpu_node=-1 memory_node=-1 cpu=-1 other_cpu=-1"
    for threads in 1 2 4 8; do
        echo "$row threads=$threads kind=2 kernel=double value=$((40 * threads))e9"
        echo "$row threads=$threads kind=2 kernel=single value=$((80 * threads))e9"
        echo "$row threads=$threads kind=1 tier=2 kernel=load value=1 traffic=${threads}e11"
        echo "$row threads=$threads kind=1 tier=4 kernel=load value=1 traffic=$((threads > 1 ? 15 : 10))e9"
        echo "$row threads=$threads kind=1 tier=4 kernel=triad value=1 traffic=$((threads > 1 ? 30 : 20))e9"
    done
    echo "$row threads=1 kind=0 tier=4 value=1e-7"
    echo "$row threads=1 kind=6 value=3e9"
}

WORK="row work quality=simulated cause=modelled"

# kernel COLUMNS(work): a function that runs for a second, and does that.
kernel() {
    scene <<X
process app
    run 1s main kernel
$(ceilings)
$WORK scope=0 $*
$WORK scope=2 name=kernel module=/replay/app file=app.c line=1 $*
${MORE:-}
X
}

stands() {
    holds out.json "(.findings | map(select(.kind == \"roofline\"))) as \$found | \$found[0] as {\$text, \$advice} |
        .tables.roofline[-1] | $1"
}

@test "a triad is memory-bound, against the roof of its own mix of reads and writes" {
    kernel flops=1e9 double_flops=1e9 memory_read_bytes=12e9 memory_write_bytes=4e9
    stands '.function == "kernel" and .bound == "memory" and .ceiling == "memory" and (.ceiling_pct | within(80; 0.01)) and
        .intensity == 0.0625 and (.flops_per_s | within(1e9; 1e5)) and .quality == "simulated" and
        ($found | map(.function) == ["kernel"]) and ($text | test("memory-bound.* 16 GB/s, 80% .* at most 1.25 times")) and
        ($advice | test("fewer bytes.*Huge pages.*all 8 CPUs.* 1.5 times"))'
    kernel memory_read_bytes=9.5e9
    stands '.bound == "memory" and ($advice | test("Huge pages") | not)'
}

@test "a roof binds from its threshold on" {
    kernel memory_read_bytes=6.1e9
    stands '.bound == "memory"'
    kernel memory_read_bytes=5.9e9
    stands '.bound == "none" and ($text | test("under every roof.*59%"))'
}

@test "arithmetic is held against the peak of its precision" {
    kernel flops=36e9 double_flops=36e9 memory_read_bytes=1e9
    stands '.bound == "compute" and .ceiling == "flops" and ($text | test("compute-bound.* 36 GFLOP/s, 90%"))'
    kernel flops=36e9 double_flops=0 scalar_flops=36e9 instructions=5e10 memory_read_bytes=1e9
    stands '.bound == "none" and (.ceiling_pct | within(45; 0.01)) and ($advice | test("scalar"))'
}

@test "a cache can bind too" {
    kernel l2_read_bytes=9e10 memory_read_bytes=1e9
    stands '.bound == "cache" and .ceiling == "L2"'
}

@test "a pointer chase is bound by latency, unless the core was busy meanwhile" {
    chase='memory_read_bytes=576e6 l2_loads=9e6 l3_loads=9e6 memory_loads=9e6'
    kernel "$chase" instructions=3e7
    stands '.bound == "latency" and (.waiting_pct | within(90; 0.01)) and .flops == 0 and
        ($text | test("bound by latency: its loads from memory wait") and (test("-bound") | not))'
    kernel "$chase" instructions=4e9
    stands '.bound == "none"'
    kernel memory_read_bytes=2e8 l2_loads=3e6 l3_loads=3e6 memory_loads=3e6 instructions=3e7
    stands '.bound == "none"'
}

@test "counts that the machine could not have done give no verdict" {
    kernel memory_read_bytes=16e9
    stands '.bound == null and .ceiling_pct == null and .quality == "unavailable" and .bytes == 16e9 and $found == []'
}

@test "a simulated run that may have done less proves a bound, but not that there is none" {
    WORK="row work quality=simulated remedy='Give the command a fixed amount of work, and not a time to run for.'"
    WORK+=" cause='the simulated run was hardly slower than the real one, so it may have done less work'"
    kernel memory_read_bytes=1e9
    stands '.bound == null and (.reason | test("less work"))'
    kernel memory_read_bytes=9e9
    stands '.bound == "memory"'
}

@test "ceilings from a busy machine, or from other CPUs, give no verdict" {
    MORE="set ceilings id=3 quality=estimated cause=busy" kernel memory_read_bytes=9e9
    stands '.bound == null and (.reason | test("busy")) and (.bytes_per_s | within(9e9; 1e6)) and $found == []'
    MORE="set ceilings id=3 cpus=0-3" kernel memory_read_bytes=9e9
    stands '.bound == null and (.reason | test("only some of these CPUs"))'
}

@test "threads that work at once share the roof of so many, and those that take turns do not" {
    for start in 0 1s; do
        scene <<X
process app
    run 1s main kernel
thread second at=$start
    run 1s kernel
$(ceilings)
$WORK scope=0 memory_read_bytes=13.5e9
$WORK scope=2 name=kernel module=/replay/app file=app.c line=1 memory_read_bytes=13.5e9
X
        [[ $start == 0 ]] && wanted='2, 90' || wanted='1, 67.5'
        stands "[$wanted] as [\$threads, \$pct] | (.threads | within(\$threads; 0.02)) and (.ceiling_pct | within(\$pct; 1))"
    done
}

@test "CPUs of one node get no more than that node's memory gives" {
    scene <<X
machine cpus=8 nodes=2
process app cpu=0
    run 1s main kernel
$(ceilings)
row ceilings cpus=0-7 cpu_node=0 memory_node=0 threads=4 kind=1 tier=4 kernel=load value=5e9
set ceilings id=3 value=10e9
set task cpus=0-3
$WORK scope=0 memory_read_bytes=4.5e9
X
    holds out.json '.tables.roofline[0] | .bound == "memory" and .memory_roof == 5e9'
}

@test "inlined code counts with its caller, and a library's variant for another CPU stands in" {
    scene <<X
process app
    run 300ms main kernel
    run 200ms main kernel +helper
    run 400ms main gemm_kernel_ZEN
    run 90ms main unseen
    run 10ms main cold
$(ceilings)
$WORK scope=0 flops=2e10
$WORK scope=2 name=kernel module=/replay/app file=app.c line=1 memory_read_bytes=4e9
$WORK scope=2 name=gemm_kernel_HASWELL module=/replay/app flops=15e9 double_flops=15e9
X
    holds out.json '.tables.roofline[1:] | map([.function, .bound, (.cpu_s * 100 | round)]) ==
        [["kernel", "memory", 50], ["gemm_kernel_ZEN", "compute", 40], ["unseen", null, 9]] and .[2].flops == null'
}

@test "a parallel loop's body has the counts of the function that it was written in" {
    scene <<X
function body name=solve._omp_fn.0 line=20
process app
    run 600ms body
    run 400ms step_x
$(ceilings)
$WORK scope=0 flops=1
$WORK scope=2 name=solve.constprop.0 module=/replay/app file=app.c line=17 memory_read_bytes=5e9
$WORK scope=2 name=step_y module=/replay/app file=app.c line=1 memory_read_bytes=5e9
X
    holds out.json '.tables.roofline[1:] | map([.function, .bytes]) == [["solve", 5e9], ["step_x", null]]'
}

@test "a region is judged only if both runs called it equally often" {
    for calls in 1 2; do
        scene <<X
process app
    enter solve
    run 1s main kernel
    leave
$(ceilings)
$WORK scope=0 memory_read_bytes=9e9
$WORK scope=1 name=solve calls=$calls memory_read_bytes=9e9
X
        holds out.json "$calls as \$calls"' | .findings[0].text as $text | .tables.roofline[1] | .region == "solve" and
            if $calls == 1 then .bound == "memory" and ($text | startswith("Region '\''solve'\''"))
            else .bound == null and (.reason | test("another number of calls")) and ($text | startswith("The run")) end'
    done
}

@test "a PMU's counts are shared out by its samples, and what it cannot tell is said" {
    scene <<X
sampling attributes_counters=1
sets none events=flops,dram_fills model=zen5
process app
    run 500ms main product
    run 500ms main stream
$(ceilings)
count fp_ret_sse_avx_ops.all 20000000000
count l2_fill_rsp_src:u0x48 62500000
hits fp_ret_sse_avx_ops.all 9 product
hits fp_ret_sse_avx_ops.all 1 stream
hits l2_fill_rsp_src:u0x48 1 stream
X
    holds out.json '.tables.roofline[1:] | map([.function, .flops, .bytes, .bound, .quality]) ==
        [["product", 18e9, 0, "compute", "estimated"], ["stream", 2e9, 4e9, "memory", "estimated"]]'
    holds out.json '.findings[0].text | test("product.*compute-bound.*double is assumed")'
    holds out.json '.findings[1].text | test("stream.*memory-bound.*writes were not counted")'
}

@test "a recording without work has no roofline, and a narrowed one neither" {
    scene <<X
process app
    run 1s main
$(ceilings)
X
    holds out.json '.tables | has("ceilings") and (has("roofline") | not)'
    spares roofline
    kernel memory_read_bytes=9e9
    fires roofline
    perfset report --from 0.5 -o out.json
    holds out.json '.tables | has("roofline") | not'
}
