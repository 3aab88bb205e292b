#!/usr/bin/env bats
# The tables and findings of regions, from calls whose times are given.
# shellcheck disable=SC2016 # jq has variables too

load ../cli/regions
load helper # for its own `scene`

# pause REST: a parent whose children take 19 and 8 ms, and leave that much.
pause() {
    scene <<X
process app
    enter pause
    enter scan
    run 19ms main scan
    leave
    run $1 main between
    enter copy
    sleep 8ms main copy
    leave
    leave items=1000
X
}

# Four threads are inside for 400 ms each. They start 100 ms apart, so one or more are for 700 ms.
staggered() {
    printf '[set]\ntitle = T\n[events]\nn = page-faults\n[metric rate]\nformula = n / elapsed\nunit = /s\n' >rate.set
    scene <<X
sets ./rate.set
process app
    wait 2s join main pthread_join@libc
repeat 4
thread worker-{i} at={i}00ms
    enter kernel
    run 400ms work
    leave
end
row region_readings total=0 counter=0 count=7000
$1
X
}

rate='.tables.region_metrics[0]'

@test "what a parent's children leave is a row, and from 15% on a finding" {
    pause 9ms
    shows 'paths == ["pause", "pause/scan", "pause/copy", "pause/(unexplained)"]
        and [totals[] | .depth, .kind] == [0, "region", 1, "region", 1, "region", 1, "unexplained"]
        and [totals[].real_s] == [0.036, 0.019, 0.008, 0.009] and [totals[].cpu_s] == [0.028, 0.019, 0, 0.009]
        and (region("pause") | .self_s == 0.009 and .items == 1000 and (.per_item_s | within(36e-6; 1e-12)))
        and (finds("region-unexplained") | startswith("9 ms of the 36 ms in region '\''pause'\'' (25%)"))'
    pause 5ms
    fires region-unexplained
    pause 4ms
    spares region-unexplained
}

# phase CPUS TIME COLUMNS: one thread is busy through a region.
phase() {
    scene <<X
machine cpus=$1
process app
    enter phase
    run $2 main phase
    leave
set region_totals has_walls=1 wall_least_ns=$2 wall_most_ns=$2 glanced_ns=$2 process_ns=$2 $3
X
}

@test "a region is serial if a threaded program on several CPUs runs it alone for 20 ms" {
    phase 4 100ms has_threads=1
    fires region-serial
    shows '.findings[] | select(.kind == "region-serial").at_stake_s == 0.075'
    local cpus time columns
    while read -r cpus time columns; do
        phase "$cpus" "$time" "$columns"
        spares region-serial
    done <<'X'
4 19ms has_threads=1
1 100ms has_threads=1
4 100ms has_threads=0
4 100ms has_threads=1 among_threads=1 worker_ns=300ms
X
    shows 'region("phase") | .cpu_s == 0.4 and .parallelism == 4'
}

@test "timers that cost a quarter of a region of many calls are a finding" {
    phase 4 100ms "calls=1000 timer_ns=25ms"
    fires region-timers
    for columns in "calls=999 timer_ns=25ms" "calls=1000 timer_ns=24ms"; do
        phase 4 100ms "$columns"
        spares region-timers
    done
}

@test "user and system time are shown only with enough ticks, and so are their notes" {
    phase 4 200ms "has_split=1 ticked_ns=200ms user_ns=150ms"
    shows 'region("phase") | (.user_s | within(0.15; 1e-9)) and (.sys_s | within(0.05; 1e-9))'
    run -0 perfset report --view regions
    [[ $output == *"Estimates: user, sys."* ]]
    phase 4 8ms "ticked_ns=8ms user_ns=8ms"
    shows 'region("phase") | .user_s == null and .sys_s == null and (.reason | contains("ticks"))'
    run -0 perfset report --view regions
    [[ $output != *Estimates* && $output != *ticks* ]]
}

@test "a rate is exact, estimated or absent as its wall time is" {
    staggered "set region_totals has_walls=1 wall_least_ns=700ms wall_most_ns=700ms"
    shows "(region(\"kernel\") | .real_s == 1.6 and .wall_s == 0.7) and ($rate | .value == 10000 and .quality == \"exact\")"
    # A reset leaves other calls in the recording than in the totals.
    staggered "set region_totals has_walls=1 real_ns=1s wall_least_ns=680ms wall_most_ns=720ms"
    shows "region(\"kernel\").quality == \"estimated\" and ($rate | .value == 10000 and .quality == \"estimated\")"
    staggered "set region_totals has_walls=1 real_ns=1s wall_least_ns=400ms wall_most_ns=700ms"
    shows "region(\"kernel\").wall_s == null and ($rate | .value == null and (.reason | contains(\"reset\")))"
}

@test "format version 2 has an exact rate only where its single calls give the wall time" {
    staggered ""
    shows "$rate | .value == 10000 and .quality == \"exact\""
    staggered "set region_totals among_threads=1 real_ns=1700ms"
    shows "$rate | .value == null and (.reason | contains(\"older recording\"))"
    # Perhaps one process made all those calls.
    staggered "set region_totals real_ns=1750ms"
    shows "$rate | .value == 4000 and .quality == \"estimated\""
    staggered "set region_totals among_threads=1 glanced_ns=1600ms process_ns=3s"
    shows "$rate | .quality == \"estimated\" and (.reason | contains(\"other threads ran\"))"
}

@test "ranks are compared by the time in which any of their threads was inside" {
    for threads in 1 4; do
        play "$threads.pset" <<X
process app
    wait 1s join main pthread_join@libc
repeat $threads
thread worker-{i}
    enter kernel
    run 400ms work
    leave
end
set task rank=$((threads / 4)) job_size=2
X
    done
    perfset merge 1.pset 4.pset -o all.pset
    perfset report all.pset -o out.json
    holds out.json '.tables.region_balance[0] | .min_s == 0.4 and .max_s == 0.4'
}

@test "--region narrows samples and waits to a region, or to what its children leave" {
    pause 9ms
    local functions='[.tables.procedures[] | select(.self_s > 0).function]'
    local asleep='([.tables.wait_sites[]?.wait_s] | add // 0)'
    perfset report --region pause/scan -o out.json
    shows "$functions == [\"scan\"] and $asleep == 0 and paths == [\"pause/scan\"] and .tables.summary[0].run_s == 0.019"
    perfset report --region copy -o out.json
    shows "$asleep | within(0.008; 1e-6)"
    perfset report --region 'pause/(unexplained)' -o out.json
    shows "$functions | index(\"between\") == 0"
    run -125 perfset report --region pause/scna
    [[ $output == *"did you mean 'pause/scan'"* ]]
    run -125 perfset report --region copy --to 0.01
    [[ $output == *"no stored call"* ]]
    perfset report --format trace -o trace.json
    jq -e '[.traceEvents[] | select(.cat == "region") | [.args.path, .dur]]
        == [["pause", 36000], ["pause/scan", 19000], ["pause/copy", 8000]]' trace.json
}

@test "--region takes in the workers, unless other threads ran too" {
    local others
    for others in 0 100ms; do
        scene --region loop <<X
process app
    run 100ms main before
    enter loop
    run 100ms main share
    leave
thread pool
    run 50ms earlier
    sleep 50ms
    run 99ms share
    sleep 50ms
thread idle
    sleep 300ms
process child at=110ms
    run 50ms helper
set region_totals has_walls=1 wall_least_ns=100ms wall_most_ns=100ms worker_ns=149ms others_ns=$others
X
        cp out.json "$others.json"
    done
    holds 0.json '([.tables.threads[].name] | sort) == ["app", "child", "pool"]
        and (.tables.summary[0].cpu_s | within(0.249; 0.002))'
    holds 100ms.json '[.tables.threads[].name] == ["app"]'
    run -0 perfset report --region loop
    [[ $output == *"Other threads ran meanwhile"* ]]
}
