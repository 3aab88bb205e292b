#!/usr/bin/env bats
# Redis under redis-benchmark. Only the server is recorded.
load helper

# serve OPTION...
serve() {
    need redis-server redis-server redis-cli redis-benchmark
    start redis-server --port 0 --unixsocket "$SCRATCH/socket" --save '' "$@"
    await redis-cli -s socket ping
}

# clients ARGUMENT...
clients() {
    start timeout 60 redis-benchmark -s socket -q -l -r 100000 "$@"
    sleep 0.3
    watch_server
}

@test "Redis is asked for KEYS" {
    serve --enable-debug-command local
    redis-cli -s socket debug populate 100000
    clients -c 2 keys 'absent:*'
    blames own-code keysCommand
}

@test "Redis syncs each write" {
    need_disk
    serve --appendonly yes --appendfsync always
    clients -c 1 -t set
    blames too-many-syncs appendonly
}

@test "Redis is healthy" {
    need_two_cpus
    serve
    clients -c 20 -t set,get
    is_healthy
}

@test "Redis is idle" {
    serve
    watch_server
    is_idle
}
