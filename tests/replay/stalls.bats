#!/usr/bin/env bats
# Moments in which a thread that serves takes far longer than usual.
load helper

# serving N: that many turns of 1 ms, each after 4 ms of waiting for clients.
serving() {
    cat <<X
repeat $1
    wait 4ms poll name=clients main loop:5 epoll_wait@libc
    run 1ms main loop:6 dispatch:9 get:20
end
X
}

# server_with <STEPS: two seconds of serving, those steps, and two more.
server_with() {
    scene <<<"process server
$(serving 400)
$(cat)
$(serving 400)"
}

@test "a long command is the first finding, with its time and its stack" {
    server_with <<'X'
    wait 4ms poll name=clients main loop:5 epoll_wait@libc
    run 82ms main loop:6 dispatch:9 keys:31 match:50
    run 40ms main loop:6 dispatch:9 keys:30 next_key:60
X
    fires 'stall:Do this work'
    holds out.json '.findings[0] | .kind == "stall" and .function == "keys" and .line == 31 and
        (.text | test("stalls for 122.* ms at 2.004 s")) and (.advice | test("--from 2.004 --to 2.12[67]"))'
    holds out.json '.tables.stalls | length == 1 and (.[0] | .state == "running" and .usual_s == 0.001 and
        .stack == "main > loop > dispatch > keys > match")'
    report perfset.pset --from 2.004 --to 2.126
    holds out.json '.tables.procedures[0].function == "match"'
}

@test "a server that is steady, or idle for a while, has no stall" {
    server_with <<'X'
    wait 1s poll name=clients main loop:5 epoll_wait@libc
    run 45ms main loop:6 dispatch:9 keys:31
X
    spares stall
    holds out.json '.tables.stalls == []'
}

@test "a wait in the midst of a request is a stall, and those of one cause are one finding" {
    server_with <<X
    wait 200ms file name=/data/log call=fsync main loop:6 dispatch:9 commit:70 fsync@libc
$(serving 100)
    wait 100ms file name=/data/log call=fsync main loop:6 dispatch:9 commit:70 fsync@libc
$(serving 100)
    wait 80ms socket name=10.0.0.1:53 main loop:6 dispatch:9 resolve:80 recv@libc
X
    holds out.json '[.findings[] | select(.kind == "stall")] | length == 2 and .[1].function == "resolve" and
        (.[0] | .line == 70 and (.text | test("waiting for /data/log in commit.*2 such stalls, of 302")))'
}

# syncing US MS: each request syncs for US, and one for MS.
syncing() {
    local sync='file name=/data/log mode=w call=fsync main loop:6 dispatch:9 commit:70 fsync@libc'
    local requests="repeat 300
    wait 1ms poll name=clients main loop:5 epoll_wait@libc
    run 100us main loop:6 dispatch:9 get:20
    wait $1us $sync
end"
    scene <<X
process server
$requests
    wait $2ms $sync
$requests
X
}

@test "the slowest of a server's many syncs ranks below the finding on all of them" {
    syncing 1000 200
    fires 'stall:Wait for this'
    holds out.json '[.findings[:2][].kind] == ["too-many-syncs", "stall"]'
    syncing 100 200
    holds out.json '.findings[0].kind == "stall"'
    syncing 1000 15
    spares 'stall:Wait for this'
}

@test "a server that never has to wait is known by its calls" {
    local busy='repeat 500
    run 1ms main loop:5 epoll_wait@libc do_epoll_wait@kernel
    run 3ms main loop:6 get:20
end'
    scene <<<"process server
$busy
    run 200ms main loop:6 keys:31
$busy"
    holds out.json '.tables.stalls | length == 1 and (.[0] | .function == "keys" and (.stall_s | within(0.2; 0.005)))'
}

@test "turns too brief for spans of their own hide no stall, and are none" {
    local fast='repeat 5000
    wait 100us poll name=clients main loop:5 epoll_wait@libc
    run 100us main loop:6 get:20
end'
    scene <<<"process server
$fast
    run 70ms main loop:6 keys:31
$fast"
    holds out.json '.tables.stalls | length == 1 and (.[0] | (.stall_s | within(0.07; 0.001)) and
        .quality == "exact" and (.usual_s | within(0.0001; 1e-5)))'
}

@test "in a storm, a stall keeps its length wherever the looks fall, and though it is preempted" {
    local seed
    brisk() { printf '%s\n' "repeat $1" 'wait 20us poll name=clients main loop:5 epoll_wait@libc' 'run 30us main loop:6 get:20' end; }
    for seed in 5 6 8; do
        scene <<<"adapt seed=$seed
process server
$(brisk 4000)
repeat 6
    run 8ms main loop:6 keys:31
    ready 1ms
end
    run 8ms main loop:6 keys:31
$(brisk 1000)"
        holds out.json '.tables.stalls | length == 1 and (.[0] | .function == "keys" and .quality == "estimated" and
            (.stall_s | within(0.062; 0.005)) and (.usual_s | within(30e-6; 10e-6)))'
    done
}

@test "a stall that is half a wait for a CPU is one, and is blamed on its code" {
    server_with <<X
repeat 12
    run 3ms main loop:6 keys:31
    ready 5ms
end
X
    holds out.json '.findings[0] | .kind == "stall" and .function == "keys" and (.text | test("For 60.* ms of that it had no CPU"))'
}

@test "housekeeping and compilers have no stalls, but the workers that clients wait for do" {
    turns() { printf '%s\n' "repeat $1" "$2 start rest" 'run 1ms start work' end; }
    scene <<<"attach
process server
$(serving 2000)
thread cleaner
$(turns 40 'sleep 99ms')
    run 300ms start flush
$(turns 40 'sleep 99ms')
thread purger
$(turns 40 'wait 99ms condition name=garbage purger')
    run 300ms start purge
$(turns 40 'wait 99ms condition name=garbage purger')
thread 'C2 CompilerThre'
$(turns 300 'wait 9ms condition name=methods compiler')
    run 300ms start compile
$(turns 300 'wait 9ms condition name=methods compiler')
thread worker
$(turns 300 'wait 9ms condition name=requests')
    run 300ms start search
$(turns 300 'wait 9ms condition name=requests')"
    holds out.json '[.tables.stalls[].name] == ["worker"]'
}

@test "a thread that goes back to its pool has no stall, but one that waits within a request has" {
    after_client() {
        scene <<<"process server outlives
repeat 200
    wait 4ms socket name=clients start connection command receive recv@libc
    run 1ms start connection command query
end
    wait 1s condition name=other start connection $1 pthread_cond_wait@libc"
    }
    after_client park
    spares stall 'stall:Do this work'
    after_client 'command query lock_row'
    fires stall
}

@test "a busy job on a runtime has no stalls, though its scheduler polls" {
    job() {
        local polling="repeat 200
    wait $1 poll main schedule epoll_wait@libc
    run 4ms main format
end"
        scene <<<"module app runtime=go
process job
$polling
    run 300ms main format_large
$polling"
    }
    job 300us
    spares stall
    job 4ms
    fires stall
}

@test "long turns are no stalls where they are usual" {
    scene <<'X'
process server
repeat 60
    wait 20ms poll name=clients main loop:5 epoll_wait@libc
    run 60ms main loop:6 render:20
end
    run 400ms main loop:6 render:20
repeat 10
    wait 20ms poll name=clients main loop:5 epoll_wait@libc
    run 60ms main loop:6 render:20
end
X
    spares stall
}

@test "starting up and shutting down are no stalls, but a hang at the end of the recording is one" {
    scene <<<"process server
repeat 20
    run 1ms main configure
    wait 1ms unknown
end
    run 500ms main load
$(serving 400)
    run 500ms main save"
    spares stall
    scene <<<"attach
process server outlives
$(serving 400)
    wait 3s lock name=table main loop:6 dispatch:9 pthread_mutex_lock@libc"
    holds out.json '.findings[0] | .kind == "stall" and (.text | test("at least 3.*waiting for table in dispatch"))'
}

@test "the stages of a batch job are no stalls" {
    local piped='repeat 300
    wait 1ms pipe main copy:5 read@libc
    run 2ms main copy:6
end'
    scene <<<"process filter
$piped
    run 300ms main sort
$piped"
    spares stall
}

@test "a lack of CPU is a stall only if it is long, and time without samples is none" {
    server_with <<<"    ready 200ms
$(serving 50)
    run 200ms main loop:6 unsampled"
    spares stall
    server_with <<<"    ready 600ms"
    holds out.json '.findings[0] | .kind == "stall" and .function == null and (.text | test("without a CPU"))'
}

@test "threads that queue behind a stalled one share its finding" {
    scene <<<"process server
$(serving 400)
    run 300ms main loop:6 rehash:40
$(serving 400)
thread other
$(serving 400)
    wait 300ms lock name=table main loop:6 dispatch:9 pthread_mutex_lock@libc
$(serving 400)"
    holds out.json '(.tables.stalls | length == 2) and [.findings[] | select(.kind == "stall").function] == ["rehash"]'
}

@test "a planted stall is found to the millisecond, wherever and however long it is" {
    local before length
    RANDOM=21
    for _ in 1 2 3 4 5; do
        before=$((20 + RANDOM % 300)) length=$((55 + RANDOM % 400))
        scene <<<"process server
$(serving $before)
    run ${length}ms main loop:6 keys:31
$(serving $((340 - before)))"
        holds out.json ".tables.stalls | length == 1 and (.[0] | (.start_s | within(($before * 5 - 1) / 1000; 1e-5)) and
            (.stall_s | within(($length + 1) / 1000; 1e-5)))"
    done
}
