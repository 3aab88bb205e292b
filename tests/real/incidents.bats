#!/usr/bin/env bats
# Stalls and leaks in other people's software, held against what that software says itself.
load helper

redis() {
    redis-cli -s socket "$@"
}

# Redis with 600,000 keys, under a steady load of that many clients.
serve_redis() {
    need redis-server redis-server redis-cli redis-benchmark
    start redis-server --port 0 --unixsocket "$SCRATCH/socket" --save '' --enable-debug-command local
    await redis ping
    redis debug populate 600000
    start timeout 60 redis-benchmark -s socket -q -l -t get "$@"
}

stalls_in_keys() {
    serve_redis "$@"
    watch -p "${BACKGROUND[0]}" -- sh -c 'sleep 1.5; redis-cli -s socket keys "absent:*"; sleep 1.5'
    local logged_us
    logged_us=$(redis slowlog get 10 | grep -m 1 -B 1 -x keys | head -n 1)
    echo "#     SLOWLOG has $logged_us us" >&3
    blames stall keysCommand
    holds out.json ".tables.stalls[0].stall_s | within($logged_us / 1e6; 0.02)"
}

@test "Redis stalls in KEYS, with one client" {
    stalls_in_keys -c 1
}

@test "Redis stalls in KEYS, while it never has to wait" {
    stalls_in_keys -c 50 -P 16
}

@test "Redis neither stalls nor grows under a steady load" {
    serve_redis -c 10
    watch -p "${BACKGROUND[0]}" --duration 4
    holds out.json '.tables.stalls == [] and .tables.memory_use[0].trend == "steady"'
}

@test "a list in Redis that nobody reads" {
    serve_redis -c 1
    start timeout 60 redis-benchmark -s socket -q -l -c 1 -d 200 -t lpush
    watch -p "${BACKGROUND[0]}" --duration 4
    blames memory-growth redis-server
    holds out.json '.tables.memory_paths[0].stack | test("lpInsert|quicklist")'
}

@test "an event loop in Python keeps what it is sent, and meets a slow pattern" {
    cat >server.py <<'PYTHON'
import asyncio, json, re, time
seen = {}
def remember(n): seen[n] = "x" * 8000 + str(n)
def validate(): re.match(r"(a+)+$", "a" * 22 + "b")
async def main():
    start, n = time.monotonic(), 0
    while time.monotonic() < start + 4:
        n += 1
        json.loads(json.dumps({"k": ["v"] * 50}))
        remember(n)
        if n == 500:
            validate()
        await asyncio.sleep(0.002)
asyncio.run(main())
PYTHON
    watch -- python3 server.py
    blames stall 'in validate'
    holds out.json '.findings[1] | .kind == "memory-growth" and .function == "remember" and .line == 3'
}
