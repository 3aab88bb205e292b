#!/usr/bin/env bats
# Programs that wait for others by design: servers, and the stages of a pipeline.
load helper

# app <STEPS: one process, without the findings of any set.
app() {
    { printf '%s\n' 'sets none' 'process app' && cat; } | scene
}

@test "a server is not told to block less often for its clients" {
    local turn=$'\nready 150us\nrun 200us main'
    app < <(printf '%s\n' "repeat 1000" "wait 100us poll name=clients main epoll_wait@libc$turn" end)
    spares wake-ups too-few-cpus
    app < <(printf '%s\n' "repeat 1000" "wait 100us pipe name=pipe:[7] main read@libc$turn" end)
    fires wake-ups
}

@test "a pipeline's slow stage is named, however little the others run" {
    local shell=$'wait 1s child main wait4@libc\nprocess xz\nrun 500ms main a\nrun 500ms main b'
    app <<<"$shell"$'\nprocess cat parent=100\nwait 900ms pipe name=pipe:[7] main write@libc'
    fires bottleneck
    holds out.json '.findings[0].text | contains("waits for xz")'
    app <<<"$shell"
    spares bottleneck
}

@test "brief syncs are found where each one costs a long wait for a CPU" {
    app < <(printf '%s\n' 'repeat 200' 'wait 300us file name=/log mode=w call=fsync main:8 fsync@libc' 'ready 4ms' 'run 10us main' end)
    finds too-many-syncs too-few-cpus
}

# serves REST STACK: 200 requests of 5 ms, and amid them 300 ms in that stack.
serves() {
    local turns=('repeat 100' "wait $1 poll name=clients main epoll_wait@libc" 'run 5ms main handle scan' end)
    app < <(printf '%s\n' "${turns[@]}" "run 300ms $2" "${turns[@]}")
}

@test "a saturated server that works off a backlog does not stall" {
    serves 300us 'main handle scan'
    spares stall
    serves 300us 'main handle compact'
    fires stall
    serves 5ms 'main handle scan'
    fires stall
}

# keeps_house RESOURCE: while one thread mostly waits for that, another sleeps, locks and runs by turns.
keeps_house() {
    app < <(printf '%s\n' 'repeat 100' "wait 9ms $1 main epoll_wait@libc" 'run 1ms main serve' end 'thread tidy' \
        'repeat 100' 'sleep 8500us tidy usleep@libc' 'run 500us tidy' 'wait 1ms lock name=items tidy pthread_mutex_lock@libc' end)
}

@test "a server is not held up by the sleeps of its housekeeping" {
    keeps_house 'poll name=clients'
    spares sleeping
    holds out.json 'all(.findings[]; .severity == "note")'
    keeps_house 'condition name=done'
    fires sleeping
}
