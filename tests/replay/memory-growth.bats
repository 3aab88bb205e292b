#!/usr/bin/env bats
# Memory over time, and who touched the pages that stayed.
load helper

# turns N STEP...: that many turns of 20 ms, each with those steps.
turns() {
    printf 'repeat %s\n    wait 15ms poll name=clients main loop:5 epoll_wait@libc\n    run 5ms main loop:6 handle:9 malloc@libc\n' "$1"
    printf '    %s\n' "${@:2}" end
}

@test "a leak is the first finding, and is not blamed on the busiest allocator" {
    scene <<<"process server
    resident 20M shared=3M
$(turns 250 'first_touch 64K main loop:6 handle:10 remember:30 xmalloc:3 malloc@libc' \
        'first_touch 1M freed main loop:6 handle:11 scratch:40 memset@libc' \
        'first_touch 1M at=0x7000000 main loop:6 handle:12 refill:50 memset@libc' 'resident +64K')"
    fires memory-growth
    holds out.json '.findings[0] | .kind == "memory-growth" and .function == "remember" and .line == 30 and
        (.text | test("About 100% of what stayed"))'
    holds out.json '.tables.memory_use[0] | .trend == "growing" and (.growth_per_s | within(65536 * 50; 30000))'
    holds out.json '.tables.memory_paths == [.tables.memory_paths[0] + {kept: .tables.memory_use[0].growth}]'
    holds out.json '.tables.memory_history | .[0].resident == 23 * 1048576 and length <= 123 and
        (map(.anonymous) | . == sort)'
}

@test "what stayed is shared out among the paths" {
    scene <<<"process server
$(turns 250 'first_touch 96K main cache:1 malloc@libc' 'first_touch 32K main log:2 malloc@libc' 'resident +128K')"
    holds out.json '.tables.memory_paths | map(.function) == ["cache", "log"] and (.[0].kept_pct | within(75; 0.5))'
}

@test "warming up, a sawtooth and a single step are no growth" {
    scene <<<"process warming
$(turns 100 'resident +1M')
$(turns 150)
process sawing
    resident 50M
repeat 10
$(turns 25 'resident +1M')
    resident 50M
end
process stepping
    resident 50M
$(turns 150)
    resident 150M
$(turns 100)"
    spares memory-growth
    holds out.json '.tables.memory_use | length == 3 and all(.trend != "growing")'
}

@test "filling what was reserved is no leak, nor is a little growth or a brief one" {
    scene <<<"process filling
$(turns 250 'resident +1M reserved=1G')
process slight
    resident 500M
$(turns 250 'resident +32K')
process brief
$(turns 50 'resident +1M')"
    spares memory-growth
    holds out.json '.tables.memory_use | all(.trend == {filling: "filling", slight: "steady", brief: "brief"}[.name])'
}

@test "a server grows, though its allocator reserves in large steps" {
    scene <<<"process server
    resident 100M reserved=160M
$(turns 250 'resident +128K reserved=160M')"
    fires memory-growth
}

@test "a leak is found though the load stops, or though it begins late" {
    scene <<<"process server
$(turns 200 'resident +1M')
    wait 10s poll name=clients main loop:5 epoll_wait@libc"
    fires memory-growth
    holds out.json '.findings[0].function == null'
    scene <<<"process server
    resident 10M
$(turns 250)
$(turns 250 'resident +1M')"
    fires memory-growth
}

@test "a job that grows through its stages is spared, and one that goes on growing at the same work is not" {
    local stage script="process compiler outlives"
    for stage in parse check optimise emit; do
        script+=$'\n'"repeat 20"$'\n'"run 50ms main $stage"$'\nresident +1M\nend'
    done
    scene <<<"$script"
    spares memory-growth
    scene <<<$'process job outlives\nrepeat 80\nrun 50ms main step\nresident +1M\nend'
    fires memory-growth
}

# job STACK [LINE...]: it loads for 4 s, and its memory is first touched there.
job() {
    printf '%s\n' "${@:2}" 'process job' 'repeat 80' 'run 50ms main:3 load:7' "first_touch 1M $1" 'resident +1M' end
}

@test "a job that ends is spared if its work is to fill its heap, if no line is known, or if a collector sizes it" {
    job 'main:4 remember:30 malloc@libc' | scene
    fires memory-growth
    job 'main:3 load:7 malloc@libc' | scene
    spares memory-growth
    job 'main remember malloc@libc' 'module app no-lines' | scene
    spares memory-growth
    job 'main:4 remember:30' 'module app runtime=node' | scene
    spares memory-growth
    { job 'main:3 load:7' && printf '%s\n' 'thread progress' 'repeat 80' 'sleep 49ms start tick' 'run 1ms start' end; } | scene
    spares memory-growth
}

@test "a server may load its data first, and a JVM takes a minute to size its heap" {
    scene <<<"process server
repeat 200
    run 50ms main load
    resident +1M
end
$(turns 100)"
    spares memory-growth
    scene <<<"module app runtime=jvm
process server
$(turns 250 'resident +1M')"
    spares memory-growth
    scene <<<"module app runtime=jvm
process server
$(turns 100 'wait 1s poll name=clients main loop:5 epoll_wait@libc' 'resident +1M')"
    fires memory-growth
}

@test "a stripped server's leak is not blamed on the event loop that calls it" {
    scene <<<"function handler name=app+0x40
process server
$(turns 250 'first_touch 64K main event_loop@libevent.so handler malloc@libc' 'resident +64K')"
    holds out.json '.findings[0].function == "app+0x40"'
}

@test "a process that was looked at once has no figure for its growth" {
    scene <<<$'process brief\nrun 50ms main\nresident 1M\nrun 30ms main'
    holds out.json '.tables.memory_use[0] | .anonymous == 1048576 and .growth == null and .growth_per_s == null'
}
