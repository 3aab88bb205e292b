#!/usr/bin/env bats
# How far the shares of a profile can be trusted, and what has no samples.
# shellcheck disable=SC2016 # jq has its own variables
load helper

@test "a share is within 98 points over the root of the samples, and valid at 2 and 10" {
    printf '%s\n' 'process app' 'run 97ms main' 'sleep 2305ms' | scene
    profiled '$summary | .valid and .advice == null and (.cpu_margin_pct | within(98 / (97 | sqrt); 1e-6))'
    printf '%s\n' 'process app' 'run 95ms main' 'sleep 2307ms' | scene
    profiled '$summary | .run_valid and (.cpu_valid | not) and (.valid | not)'
    printf '%s\n' 'process app' 'run 2400ms main' | scene
    profiled '$summary | .cpu_valid and (.run_valid | not) and (.valid | not)'
}

@test "a short run says how long or how fast to sample" {
    printf '%s\n' 'sampling frequency=100' 'process app' 'run 250ms main' | scene
    profiled '$summary.advice == "Record for at least 25.3 s, or with -F 10100."'
    printf '%s\n' 'process app' 'run 1ms main' 'sleep 999ms' | scene
    profiled '$summary.advice == "Record for at least 2.6 s, or with -F 2600."'
}

# requests PERIOD: each thread spends 750 us in parse, then 750 us in reply.
requests() {
    printf '%s\n' 'process server' 'wait 4s join main' 'repeat 200' 'thread request at={i}0ms' \
        "run 750us parse period=$1" "run 750us reply period=$1" end
}

@test "threads that samples cannot see make the profile invalid, and no place hot" {
    requests 1ms | scene
    profiled '(self("[too brief to sample]") | within(33.33; 0.01)) and procedure("parse") == null
        and ($summary | (.cpu_valid | not) and .cpu_margin_pct > 40 and (.advice | contains("before they can be sampled")))
        and any(.findings[]; .kind == "too-brief-to-sample") and all(.findings[]; .function != "reply")'
    perfset report | grep -q 'too brief to be sampled; raise -F'
    scene <<'X'
process app
repeat 300
thread request at={i}ms
    run 1ms work
end
X
    finds too-brief-to-sample too-few-samples
    sql perfset.pset <<<'UPDATE threads SET blind_ns = 1'
    report perfset.pset
    finds too-few-samples own-code
    spares too-brief-to-sample
}

@test "what a fast stream misses is a row, and widens the margin" {
    requests 50us | play
    sql perfset.pset <<<'UPDATE threads SET blind_ns = 30000'
    report perfset.pset
    profiled '(self("[too brief to sample]") | within(2; 0.01)) and (self("parse") | near(50))
        and $summary.cpu_valid and ($summary.cpu_margin_pct | within(2 + 98 / (6000 | sqrt); 0.01))'
}

@test "processes too brief to be sampled are charged to no other" {
    local sees
    for sees in 0 1; do
        printf '%s\n' "sampling sees_kernel=$sees" 'process app' 'run 300ms ten' \
            'repeat 200' 'process brief at={i}ms' 'run 500us other' end | scene
        profiled '(procedure("[too brief to sample]") | (.self_s | within(0.1005; 1e-6)) and (.system | not))
            and (procedure("ten").self_s | within(0.3; 1e-3))'
    done
}

@test "samples weigh their periods" {
    printf '%s\n' 'process app' 'run 600ms quick period=500us' 'run 400ms slow period=2ms' | scene
    profiled '(self("quick") | within(60; 1e-6)) and $summary.samples == 1400'
}

@test "kernel time that may not be sampled is a row of its own" {
    printf '%s\n' 'sampling sees_kernel=0' 'process app' 'run 300ms ten' 'run 300ms read@libc vfs_read@kernel' | scene
    profiled '($summary.kernel_sampled | not) and (self("[kernel, not sampled]") | within(50; 0.1)) and (self("ten") | within(50; 0.1))'
    perfset report --format folded | grep -q '^\[kernel, not sampled\] '
}

@test "a metric that cannot be had for a function is null, not 0" {
    printf '%s\n' '[metric m]' 'formula = page_faults / elapsed' '[events]' 'page_faults = page-faults' >rate.set
    printf '%s\n' 'sets ./rate.set' 'process app' 'run 50ms ten' 'hits page-faults 5 ten' | scene
    profiled 'procedure("ten") | has("m") and .m == null'
}

@test "threads that live on are not too brief, however little they ran" {
    printf '%s\n' attach 'process app outlives' 'sleep 1s' 'repeat 20' 'thread idle outlives' 'run 4ms work' 'sleep 996ms' end | play
    sql perfset.pset <<<'UPDATE threads SET blind_ns = 500000'
    report perfset.pset
    spares too-brief-to-sample
}

# two_waits CLUE: only the first is followed by a wait for a CPU, and the totals are read after both.
two_waits() {
    scene <<X
process app
repeat 200
    wait 500us poll $1 read-late main first poll@libc
    ready 3ms
    run 100us main
    wait 2ms poll $1 main second poll@libc
    run 400us main
end
X
}

@test "a wait for a CPU goes to the wake-up that was traced, and otherwise into the margins" {
    local truth='def error: .wait_s - {first: 0.1, second: 0.4}[.function] | fabs; .tables.wait_sites | length == 2 and'
    two_waits woken_by=0
    holds out.json "$truth all(error < 1e-6)"
    two_waits ''
    holds out.json "$truth all(error > 0.1 and error <= .margin_s + 1e-6 and .margin_s < 0.35)"
}
