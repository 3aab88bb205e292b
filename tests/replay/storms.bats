#!/usr/bin/env bats
# Switches that are traced only in windows, and long runs that are stored as sums.
# shellcheck disable=SC2016 # jq has its own variables
load helper

stormy() {
    profiled 'def site($name): first(.tables.wait_sites[] | select(.function == $name));
        def is_within_margin($name; $seconds): site($name) | .margin_s as $margin | .wait_s | within($seconds; $margin);
        def thread($name): first(.tables.threads[] | select(.name == $name));'"$1"
}

# rounds N: 2 ms each. Twenty brief waits take 30% of that, a sleep 35%, and the wait for a CPU 5%.
rounds() {
    printf '%s\n' "repeat $1" 'repeat 20' 'run 20us main parse' 'wait 30us socket main receive read@libc' 'ready 5us' end \
        'run 200us main reply' 'sleep 700us main nap nanosleep@libc' end
}

rows() {
    python3 -c 'import sqlite3, sys; print(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchone()[0])' "$@"
}

@test "in a storm, a thread's totals are the kernel's, and its waits and functions within their margins" {
    local seed
    for seed in 1 2; do
        { echo "adapt seed=$seed" && echo 'process app' && rounds 1000; } | scene
        stormy '$summary.samples < 300 and (thread("app") | (.running_s | within(0.6; 0.005)) and (.waiting_s | within(0.1; 0.003)))
            and is_within_margin("receive"; 0.6) and is_within_margin("nap"; 0.7) and site("nap").margin_s < 0.16
            and (self("parse") | near(66.7)) and $summary.cpu_margin_pct > 98 / ($summary.samples | sqrt)
            and $summary.run_margin_pct > 2.5 and ($summary.advice | contains("--every-switch"))'
    done
    perfset report | tr -s ' \n' ' ' | grep -q 'switches and samples were taken only [0-9]\{1,2\}% of the time'
}

@test "the margin of a storm follows the findings that it does not undermine" {
    { echo adapt seed=1 && echo 'process app' && rounds 800; } | scene
    stormy '$summary.run_margin_pct | . > 5 and . <= 10'
    fires partly-traced
    holds out.json '.findings[0].severity == "problem" and all(.findings[]; .kind != "too-few-samples")'
    { echo adapt seed=1 && echo 'process app' && rounds 250; } | scene
    stormy '$summary.run_margin_pct > 10'
    fires partly-traced
    { echo adapt seed=1 && echo 'process app' && rounds 100; } | scene
    spares partly-traced
    fires too-few-samples
}

@test "a thread that waits in one place has a narrow margin, even in a storm" {
    printf '%s\n' adapt 'process app' 'repeat 25000' 'run 40us main' 'wait 60us socket main receive read@libc' end | scene
    stormy '$summary.run_valid and (site("receive").wait_s | within(1.5; 0.005))'
    finds socket-wait
}

@test "waits for a socket that were over before their stack was copied go to the one line that reads it" {
    printf '%s\n' 'process app' 'wait 700ms socket name=peer' 'run 1ms main' 'wait 300ms socket name=peer main receive read@libc' | scene
    stormy '(.tables.wait_sites | length == 1) and (site("receive").wait_s | within(1; 1e-6))'
}

@test "threads that switch seldom are traced throughout" {
    printf '%s\n' adapt 'process app' 'repeat 3000' 'run 200us main' 'sleep 300us main nap' end | scene
    [[ $(rows perfset.pset 'SELECT count(*) FROM storms') == 0 ]]
    stormy '$summary.samples == 600 and (site("nap").wait_s | within(0.9; 1e-9))'
}

@test "a long wait and a long run keep their place in a storm, which ends with them" {
    { printf '%s\n' adapt 'process app' && rounds 500 && echo 'wait 100ms lock name=big main commit' && rounds 200 &&
        echo 'run 120ms main scan' && rounds 100; } | scene
    [[ $(rows perfset.pset 'SELECT count(*) FROM storms WHERE 1e9 BETWEEN start_ns AND start_ns + length_ns
        OR 1.5e9 BETWEEN start_ns AND start_ns + length_ns') == 2 ]]
    stormy '(site("commit").wait_s | within(0.1; 0.01)) and (procedure("scan").self_s | within(0.12; 0.03))'
    (($(rows perfset.pset 'SELECT count(*) FROM samples WHERE time_ns BETWEEN 1.5e9 AND 1.62e9') > 70))
    report perfset.pset --from 1.01 --to 1.09
    stormy '$summary.cpu_s == 0 and site("commit").wait_pct == 100'
    report perfset.pset --from 1.51 --to 1.61
    stormy '$summary.cpu_s | within(0.1; 0.002)'
}

@test "beside a storm, a busy thread never waits, and an idle one takes few rows" {
    { printf '%s\n' adapt 'process app' && rounds 1000 &&
        printf '%s\n' 'thread busy' 'run 2s crunch' 'thread idle' 'wait 2s condition name=work rest'; } | scene
    stormy '(thread("busy") | .sleeping_s == 0 and (.running_s | within(2; 0.005))) and (site("rest").wait_s | within(2; 1e-6))
        and $summary.wait_s < 0.05'
    (($(rows perfset.pset 'SELECT count(*) FROM spans WHERE thread = 2') < 10))
}

@test "threads that take turns in a storm are not taken to run at once" {
    printf '%s\n' adapt 'process app' 'repeat 10000' 'run 30us ask' 'wait 70us pipe ask' end \
        'thread peer at=30us' 'repeat 10000' 'run 30us answer' 'wait 70us pipe answer' end | scene
    stormy '($summary.wait_s | within(0.4; 0.02)) and $summary.quality == "estimated" and $summary.cpu_quality == "exact"'
}

@test "a long run is stored in few rows, with the same shares and findings, and its long waits whole" {
    { echo 'process app' && printf '%s\n' 'repeat 1000' 'run 300us main parse' 'wait 700us file name=/log main save' end &&
        printf '%s\n' 'wait 50ms lock name=big main commit' 'repeat 1000' 'run 300us main parse' 'wait 650us file name=/log main save' end; } | scene
    cp out.json short.json
    "${PROGRAM_DIR:-$BUILD_DIR}/tests/bin/lengthen" perfset.pset long.pset 399
    (($(rows long.pset 'SELECT count(*) FROM spans') < 370000))
    [[ $(rows long.pset 'SELECT count(*) FROM spans WHERE length_ns = 50e6 AND NOT merged') == 200 ]]
    report long.pset
    stormy '$summary.cpu_s == 120 and (site("save").wait_s | within(270; 1e-6))'
    finds "$(jq -r '[.findings[].kind | select(. != "too-few-samples" and . != "partly-traced")] | join(" ")' short.json)"
    # Within one window of sums.
    report long.pset --from 390.4 --to 390.42
    stormy '($summary.cpu_s | within(0.006; 0.0005)) and $summary.cpu_quality == "estimated"'
}

@test "the report says what recording cost, and never that it cost nothing" {
    printf '%s\n' 'sampling cost_elapsed_ns=2s cost_own_ns=60ms cost_samples=1000 cost_sample_ns=20us cost_switches=100 cost_switch_ns=100us' \
        'process app' 'run 1s main' 'sleep 1s' | scene
    holds out.json '[.tables.overhead[] | [.part, .cpu_s, .quality]] ==
        [["samples", 0.02, "estimated"], ["switches", 0.01, "estimated"], ["perfset", 0.06, "exact"]]'
    perfset report | tr -s ' \n' ' ' | grep -q "about 3% of the program's CPU time, and perfset used 3.0% of a CPU"
    sql perfset.pset <<<'UPDATE sampling SET cost_switch_ns = 0'
    report perfset.pset
    holds out.json '.tables.overhead[1] | .cpu_s == null and .quality == "unavailable"'
    perfset report | tr -s ' \n' ' ' | grep -q 'While it recorded, perfset used 3.0% of a CPU'
}
