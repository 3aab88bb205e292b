#!/usr/bin/env bats
# A finding names the cause and the place that explain its time, and no others.
# shellcheck disable=SC2016 # jq has its own variables
load helper

# app [SETTING...] <STEPS: one process, without the findings of any set.
app() {
    { printf '%s\n' 'sets none' "$@" 'process app' && cat; } | scene
}

first() {
    holds out.json ".findings[0] | $1"
}

@test "library code that is compiled into a function is that function's" {
    local file frame
    for file in /usr/include/c++/12/bits/stl_numeric.h /rustc/0123/library/core/src/iter.rs /usr/lib/gcc/x/12/include/avxintrin.h; do
        for frame in +sum:198 sum:198; do
            app "function sum name=sum<allocator> file=$file" <<<"run 1s main dot:3 $frame"
            finds own-code
            first '.function == "dot" and .line == 3'
            holds out.json '.tables.cpu_sites == [] and .tables.lines[0].function == "dot"'
        done
    done
}

@test "what library code asks of the system is the system's, by its own name" {
    app 'function push file=/usr/include/c++/12/vector' <<<'run 1s main fill:3 +push:70 malloc@libc'
    finds system-overhead
    first '.function == "fill" and .line == 3 and (.text | contains("100% to malloc")) and (.advice | startswith("Allocate"))'
}

# advises WORD <STEPS
advises() {
    app "${@:2}"
    first ".kind == \"system-overhead\" and (.advice | startswith(\"$1\"))"
}

@test "page faults are not the work of the call that takes them" {
    local call
    for call in memset read; do
        advises Reuse <<<"run 100ms main:3 $call@libc"$'\n'"run 900ms main:3 $call@libc asm_exc_page_fault@kernel clear_page@kernel"
        first '.line == 3 and (.text | contains("90% to [page fault]"))'
    done
    advises Copy <<<$'run 900ms main:3 memset@libc\nrun 100ms main:3 memset@libc asm_exc_page_fault@kernel'
}

@test "advice follows what a call does inside, not its name" {
    local string='function append@libc name=string<allocator>::append'
    advises Copy "$string" <<<'run 1s main append@libc __memmove_avx_unaligned@libc'
    advises Allocate "$string" <<<$'run 510ms main append@libc malloc@libc _int_malloc@libc\nrun 490ms main append@libc'
    advises Call "$string" <<<$'run 490ms main append@libc malloc@libc _int_malloc@libc\nrun 510ms main append@libc'
    advises Call <<<'run 1s main strftime@libc'
    advises Call <<<'run 1s main posix_fallocate@libc memset@kernel'
    advises 'The requests are large' <<<$'run 1s main read@libc\ntransfer /in reads=100 read_bytes=3276800'
    advises Make <<<$'run 1s main read@libc\ntransfer /in reads=100 read_bytes=3276700'
}

@test "allocating and freeing count as one service" {
    advises Allocate <<<$'run 190ms main:3 malloc@libc\nrun 180ms main:4 free@libc\nrun 330ms main a\nrun 300ms main b'
    first '(.at_stake_s | within(0.37; 1e-6)) and .line == 3 and (.text | contains("and elsewhere"))'
}

# segments COUNT MS CALL [LINE [SETTING]]: that long on each of so many files, in a run of a second.
segments() {
    app <<X
repeat $1
wait $2ms file name=/log/{i} mode=w device=vda call=$3 main flush:${4:-8} $3@libc
run $((500 / $1 - $2 / 2))ms main left
run $((500 / $1 - $2 / 2))ms main right
end
${5:-}
X
}

@test "the files that one line waits for add up" {
    segments 10 16 fdatasync
    finds too-many-syncs
    first '.line == 8 and (.at_stake_s | within(0.16; 1e-6)) and (.text | test("with 9 other files") and (test("elsewhere") | not))'
    segments 10 14 fdatasync
    finds
    segments 2 400 fdatasync
    finds too-many-syncs
    segments 10 16 read
    finds file-wait
    segments 10 16 fdatasync '1{i}'
    finds
    segments 50 8 fdatasync
    holds out.json 'all(.tables.wait_sites[]; .wait_pct < 1 and .matters)'
    segments 20 40 read 8 'device vda read_bytes=1000000 busy_ns=900ms'
    finds device-busy file-wait
}

@test "a file that waits mostly elsewhere keeps its own finding" {
    app <<'X'
wait 600ms file name=/data mode=rw call=read main:5 read@libc
wait 40ms file name=/data mode=rw call=fsync main:8 fsync@libc
wait 100ms file name=/log/1 mode=rw call=fsync main:8 fsync@libc
wait 100ms file name=/log/2 mode=rw call=fsync
X
    finds file-wait too-many-syncs
    holds out.json '[.findings[] | [.line, (.at_stake_s * 100 | round)]] == [[5, 64], [8, 20]]'
}

# logs COUNT WRITES: so many writes of 10 bytes to each of so many files.
logs() {
    app <<X
repeat $1
run $((1000 / $1))ms main:3 write@libc vfs_write@kernel
transfer /log/{i} writes=$2 write_bytes=${2}0
end
X
}

@test "small requests add up over files, unless each gets only a few" {
    logs 10 20000
    finds small-requests
    first '.line == 3 and (.text | contains("200,000 requests of 10 bytes"))'
    logs 500 99
    finds system-overhead
}

# server <STEPS: beside a thread that waits for clients all along.
server() {
    app < <(printf '%s\n' 'wait 1s poll name=clients call=epoll_wait main serve:5 epoll_wait@libc' && cat)
}

@test "a server that waits for clients has nothing at stake" {
    server <<'X'
thread pool
wait 1s condition name=has_work work pthread_cond_wait@libc
thread housekeeper
repeat 10
run 1ms tidy
sleep 99ms tidy nanosleep@libc
end
X
    finds event-wait
    first '.severity == "note" and .at_stake_s == null and (.text | contains("idle for 99%"))'
    holds out.json 'all(.tables.wait_sites[]; .at_stake_s < 1e-6)'
    app <<<'wait 1s socket name=socket:[3] call=accept4 main accept@libc'
    first '.kind == "event-wait" and .severity == "note"'
    app <<<$'wait 490ms poll name=clients main poll@libc\nrun 260ms main a\nrun 250ms main b'
    spares 'event-wait:To see'
    finds
}

@test "what holds up a request is at stake, although another thread waits for clients" {
    server <<<$'thread worker\nwait 700ms condition name=has_work work pthread_cond_wait@libc\nsleep 300ms work handle:9 nanosleep@libc'
    finds sleeping event-wait
    first '.line == 9 and (.at_stake_s | within(0.3; 1e-6))'
    server <<<$'thread worker\nwait 1s socket name=socket:[4] call=recvfrom work query:9 recv@libc'
    finds socket-wait
    server <<<$'thread worker\nwait 1s poll work LockAcquire:9 epoll_wait@libc'
    finds event-wait
    first '.severity == "problem" and .line == 9'
}

@test "an event loop without clients is idle only if it was running already, and hardly runs" {
    local loop='wait 1s poll main epoll_wait@libc'
    app <<<"$loop"
    first '.kind == "event-wait" and .severity == "problem"'
    app attach <<<"$loop"
    fires 'event-wait:To see'
    first '.kind == "event-wait" and .severity == "note"'
    app attach <<<"$loop"$'\nrun 30ms main'
    first '.kind == "event-wait" and .severity == "problem"'
}

# talks TRANSFER...
talks() {
    app < <(echo 'run 1s main:3 write@libc vfs_write@kernel' && printf 'transfer %s\n' "$@")
}

@test "requests and replies on sockets are no file to be buffered, but a stream is" {
    local both='kind=socket reads=100000 read_bytes=500000 writes=100000 write_bytes=500000'
    talks "socket:[1] $both"
    fires 'system-overhead:Each message'
    finds system-overhead
    first '.severity == "note" and (.advice | contains("pipeline"))'
    talks "socket:[1] $both" "socket:[2] $both"
    finds system-overhead
    first '.severity == "note"'
    talks 'socket:[1] kind=socket writes=200000 write_bytes=500000'
    finds small-requests
    talks "/data ${both#* }"
    spares 'system-overhead:Each message'
    finds small-requests
}

@test "idle threads stay out of the default tables" {
    app <<'X'
run 500ms main
sleep 500ms main nap nanosleep@libc
thread spare
wait 1s condition name=has_work rest pthread_cond_wait@libc
thread stuck
wait 1s lock name=big_lock update pthread_mutex_lock@libc
X
    holds out.json '[.tables.threads[], .tables.wait_sites[] | select(.active | not) | .name // .function] == ["spare", "rest"]'
    perfset report | sed -n '/^Waits/,$p' >default.txt
    grep -q stuck default.txt
    grep -q big_lock default.txt
    run ! grep -E 'spare|has_work' default.txt
    [[ $(perfset report --view threads,wait_sites | grep -cE 'spare|has_work') == 2 ]]
}

@test "a shortage of CPUs names a function, or a line, only with half of the CPU time" {
    app <<<$'run 510ms main:3\nready 1s\nrun 490ms main a'
    first '.kind == "too-few-cpus" and .function == "main" and .line == 3'
    app <<<$'run 260ms main:3\nready 1s\nrun 250ms main:4\nrun 490ms main a'
    first '.kind == "too-few-cpus" and .function == "main" and .line == null'
    app <<<$'run 490ms main:3\nready 1s\nrun 250ms main a\nrun 260ms main b'
    first '.kind == "too-few-cpus" and .function == null'
}

@test "wake-ups names the line that blocks often, not the one that waits longest" {
    app <<'X'
repeat 1000
run 200us main
wait 100us pipe name=pipe:[7] main take:7 read@libc
ready 150us
end
run 1ms main
sleep 120ms main nap:9 nanosleep@libc
X
    holds out.json '.tables.wait_sites[0].function == "nap"'
    holds out.json '.findings[] | select(.kind == "wake-ups") | .function == "take"'
}

# spread COUNT STEP: that step at so many lines.
spread() {
    app < <(printf '%s\n' "repeat $1" "$2" end)
}

@test "a line with under a quarter of a finding's time is not named" {
    spread 3 'run 200ms main:1{i} getppid@libc'
    first '.kind == "system-overhead" and .line != null and (.text | contains("and elsewhere"))'
    spread 5 'run 200ms main:1{i} getppid@libc'
    first '.kind == "system-overhead" and .function == null'
    spread 3 'sleep 200ms main:1{i} nanosleep@libc'
    first '.kind == "sleeping" and .line != null'
    spread 5 'sleep 200ms main:1{i} nanosleep@libc'
    first '.kind == "sleeping" and .function == null'
    spread 5 'wait 200ms pipe name=pipe:[{i}] main:7 read@libc'
    first '.kind == "pipe-wait" and .line == 7 and (.text | contains("elsewhere") | not)'
}

@test "own-code gives the share of the line that it names" {
    app <<<$'run 520ms main search:20\nrun 470ms main search:21\nrun 10ms main'
    first '.line == 20 and (.text | test("^99% .* one function .* 52% on its hottest line"))'
    spread 5 'run 200ms main search:2{i}'
    first '.kind == "own-code" and .function == "search" and .line == null'
}

# scans COUNT MS [CALLERS]: so many functions under scan have that long each, in a run of a second.
scans() {
    app 'function scan line=40' <<X
repeat $1
run $2ms ${3:-main serve scan} step{i}
end
run $((1000 - $1 * $2))ms main other
X
}

@test "a hot loop that is spread over a few functions is named by their innermost caller" {
    scans 10 61
    fires 'own-code:Have it'
    first '.function == "scan" and .line == 40 and (.at_stake_s | within(0.61; 1e-6))'
    scans 10 59
    spares 'own-code:Have it'
    scans 20 50
    finds
    scans 10 61 main
    finds
    scans 10 61 'start_thread@libc worker'
    finds
    scans 1 610
    finds own-code
    first '.function == "step0"'
}

@test "much time in the kernel is only a note, where the profile finds nothing wrong with it" {
    printf '%s\n' 'process app' 'repeat 10' 'run 100ms main call{i}@libc sys{i}@kernel' end \
        'count proc/user_ns/ 100ms' 'count proc/system_ns/ 900ms' | scene
    holds out.json '[.findings[] | [.kind, .severity]] == [["overview.system_pct", "note"]]'
}

# answers SETTING STEP...: a server that takes those steps.
answers() {
    app "$1" < <(printf '%s\n' 'wait 1ms poll name=clients main epoll_wait@libc' "${@:2}")
}

@test "a server's calls on sockets are one service, which hides no other" {
    local sockets=('run 170ms main:3 recv@libc' 'run 170ms main:4 sendfile@libc' 'run 160ms main:5 epoll_wait@libc')
    answers '' "${sockets[@]}" 'run 250ms main:6 malloc@libc' 'run 250ms main a'
    holds out.json '[.findings[] | [.severity, (.text | capture("(?<s>[0-9]+% to [a-z]+)").s)]] ==
        [["problem", "25% to malloc"], ["note", "50% to recv"]]'
    answers 'sampling sees_kernel=0' 'run 20ms main:3 recv@libc' 'run 20ms main:4 sendfile@libc' 'run 30ms main:5 open@libc' \
        'run 930ms main:4 sendfile@libc tcp_sendmsg@kernel'
    finds system-overhead
    first '.severity == "note"'
}

@test "the wait for a CPU after each sync is at stake with the syncs" {
    local sync='wait 2ms file name=/log mode=w call=fsync main:8 fsync@libc'
    spread 200 "$sync"$'\nready 3ms\nrun 10us main'
    finds too-many-syncs too-few-cpus
    first '.at_stake_s | within(1; 0.01)'
    spread 200 "$sync"$'\nrun 1ms main a\nready 3ms\nrun 1ms main b'
    finds too-few-cpus too-many-syncs
}

@test "a place without a name is given with its nearest named caller" {
    app 'function part nameless' <<<'sleep 1s main flush part nanosleep@libc'
    first '.text | test("in app\\+0x[0-9a-f]+ under flush")'
    app 'function part nameless' <<<'sleep 1s main part nanosleep@libc'
    first '.text | contains("under") | not'
}

@test "the two words of a condition variable are one resource" {
    app <<'X'
wait 100ms condition name=0x7000028 main pthread_cond_wait@libc
run 5ms main
wait 100ms condition name=0x700002c main pthread_cond_wait@libc
run 5ms main
wait 100ms condition name=0x7000058 main pthread_cond_wait@libc
X
    holds out.json '[.tables.wait_sites[].resource] == ["condition 0x7000028", "condition 0x7000058"]'
}

@test "a direct read also stakes the wait for a CPU that follows it" {
    app <<'X'
repeat 200
run 400us main copy:5 read@libc
wait 300us file name=/data mode=direct main copy:5 read@libc
ready 4300us
end
X
    holds out.json 'any(.findings[]; .kind == "file-wait" and (.advice | contains("O_DIRECT")) and .at_stake_s > 0.9)'
}

@test "comparing and mathematics are work, not overhead" {
    local call
    for call in __memcmp_avx2@libc strcoll@libc exp@libm; do
        app 'module libm name=libm.so.6 no-lines' <<<"run 1s main:3 $call"
        fires 'system-overhead:If it is'
        first '.severity == "note" and .line == 3'
    done
    advises Copy <<<'run 1s main:3 __memmove_avx2@libc'
    spares 'system-overhead:If it is'
}
