#!/usr/bin/env bats
# Each rule about a profile's waits and CPU time, just beyond its thresholds and just short of them.
# shellcheck disable=SC2016 # jq has its own variables
load helper

# busy MS: that much CPU time, in which no one function stands out.
busy() {
    echo "run $(($1 / 2))ms main left:3"
    echo "run $(($1 - $1 / 2))ms main right:4"
}

# app [SETTING...] <STEPS: one process, without the findings of any set.
app() {
    { printf '%s\n' 'sets none' "$@" 'process app' && cat; } | scene
}

first() {
    holds out.json ".findings[0] | $1"
}

# cites TABLE:ROW...: the evidence of the first finding.
cites() {
    [[ $("$BIN/evidence" perfset.pset | head -n 1 | cut -d' ' -f2-) == "$*" ]]
}

@test "each kind of wait is found from 15% of the run" {
    local kind resource service name
    while read -r kind resource service name; do
        app < <(busy 840 && echo "wait 160ms $resource ${name:+name=$name} main fetch:7 $service@libc")
        finds "$kind"
        first ".function == \"fetch\" and .line == 7 and (.at_stake_s | within(0.16; 1e-6)) and .table == \"wait_sites\"
            and .severity == \"problem\" and .advice != \"\" and (.text | contains(\"$name\"))"
        cites wait_sites:0
        app < <(busy 860 && echo "wait 140ms $resource ${name:+name=$name} main fetch:7 $service@libc")
        finds
    done <<'X'
file-management file-management flock
pipe-wait pipe read pipe:[7]
socket-wait socket recv socket:[8]
device-wait device read /dev/tty
event-wait poll epoll_wait
condition-wait condition pthread_cond_timedwait has_work
stopped stopped raise
X
}

# waits MS: that long for each of six things, in a run of a second.
waits() {
    app < <(busy $((1000 - 6 * $1)) && printf "wait $1ms %s main fetch:7 call@libc\n" file-management pipe socket device poll stopped)
}

@test "several kinds of wait in one run are each judged alone" {
    waits 160
    fires file-management:wait_sites pipe-wait socket-wait device-wait 'event-wait:If it' stopped
    waits 140
    spares file-management:wait_sites pipe-wait socket-wait device-wait 'event-wait:If it' stopped
    app < <(busy 840 && echo 'wait 160ms condition main pthread_cond_timedwait@libc')
    fires condition-wait
    app < <(echo 'wait 1s condition main pthread_cond_timedwait@libc' && echo 'thread worker' && busy 1000)
    spares condition-wait
}

@test "a sleep is found, unless it is brief or another thread works meanwhile" {
    app < <(busy 840 && echo 'sleep 160ms main nap:7 nanosleep@libc')
    finds sleeping
    first '.text == "The program sleeps with nothing else to do: nanosleep, in nap (app.c:7). About 0.16 s, 16% of the run, is at stake."'
    app < <(busy 860 && echo 'sleep 140ms main nap:7 nanosleep@libc')
    spares sleeping
    finds
    app < <(echo 'sleep 1s main nap:7 nanosleep@libc' && echo 'thread worker' && busy 1000)
    finds
}

@test "under 20 ms is no finding, whatever its share" {
    app 'sampling frequency=20000' < <(busy 10 && echo 'sleep 21ms main nap:7 nanosleep@libc')
    finds sleeping
    app 'sampling frequency=20000' < <(busy 10 && echo 'sleep 19ms main nap:7 nanosleep@libc')
    finds
}

@test "faults that wait for storage are cache misses" {
    app < <(busy 800 && echo 'fault 2ms main scan:9 count=100 major')
    fires 'cache-misses:Read mapped'
    finds cache-misses
    first '.function == "scan" and .line == 9 and (.advice | contains("MADV_WILLNEED"))'
    app < <(busy 900 && echo 'fault 1ms main scan:9 count=100 major')
    spares 'cache-misses:Read mapped'
    finds
}

# contend MS SETTING: one thread works for a second, and another waits that long for its lock.
contend() {
    app "$2" < <(busy 1000 && echo 'thread other' && echo "wait $1ms lock name=big_lock update:9 pthread_mutex_lock@libc")
}

@test "a lock costs what it keeps from free CPUs" {
    contend 900 'machine cpus=2'
    fires lock-wait:wait_sites
    finds lock-wait
    first '.function == "update" and .line == 9 and (.text | startswith("update waits for `big_lock`"))'
    contend 900 'machine cpus=1'
    spares lock-wait:wait_sites
    finds
    contend 100 'machine cpus=2'
    finds
}

@test "a busy thread beside an idle pool, a timer and a join raises no alarm" {
    app <<X
wait 1s join main pthread_join@libc
thread busy
$(busy 1000)
thread timer
sleep 1s tick nanosleep@libc
repeat 3
thread pool-{i}
wait 1s condition name=has_work serve pthread_cond_wait@libc
end
X
    finds
    holds out.json '.tables.wait_sites | length == 3 and all(.wait_s >= 1 and (.matters | not))'
}

# turns RUN READY ROUNDS [SETTING]: a thread runs and queues by turns.
turns() {
    app "${@:4}" <<X
repeat $3
run $1 main left:3
ready $2
run $1 main right:4
ready $2
end
run 1ms main left:3
X
}

@test "long waits for a CPU are a shortage, from a quarter of the run" {
    turns 7400us 2600us 50
    finds too-few-cpus
    first '.table == "threads" and .function != null and (.at_stake_s | within(0.26; 0.001))'
    cites lines:0 threads:0
    turns 7600us 2400us 50
    spares too-few-cpus
    finds
}

@test "a program is told of its affinity first only if it is in its own way" {
    turns 5ms 5ms 50
    first '.kind == "too-few-cpus" and (.advice | startswith("Other work had its CPUs"))'
    crowd 'machine cpus=8'
    first '.kind == "too-few-cpus" and .severity == "problem" and (.advice | startswith("Allow more CPUs"))'
}

# crowd SETTING: two threads share one CPU.
crowd() {
    app "$1" <<'X'
repeat 50
run 2500us main left:3
run 2500us main right:4
ready 5ms
end
thread other
repeat 50
ready 5ms
run 2500us main left:3
run 2500us main right:4
end
X
}

@test "threads that fill the whole machine have nothing at stake in taking turns" {
    crowd 'machine cpus=1'
    fires 'too-few-cpus:It could'
    spares 'too-few-cpus:Allow'
    first '.severity == "note" and .at_stake_s == null and (.text | endswith("has work for 2.0."))'
    crowd 'machine cpus=2'
    fires 'too-few-cpus:Allow'
    spares 'too-few-cpus:It could'
}

# wakes TIME: a thread runs, blocks for a moment, and queues for as long as it ran.
wakes() {
    app < <(printf '%s\n' 'repeat 1000' "run $1 main "{left,right}$'\nwait 1us pipe name=pipe:[7] main read@libc\nready '"$1" end)
}

@test "brief waits for a CPU are wake-ups, unless the thread was preempted" {
    turns 190us 190us 1000
    finds too-few-cpus
    wakes 190us
    finds wake-ups
    first '.table == "threads" and (.at_stake_s | within(0.38; 0.001))'
    wakes 210us
    spares wake-ups
    finds too-few-cpus
    turns 400us 100us 1000
    finds
}

@test "a quota that explains a third of the wait for a CPU is the cause" {
    turns 5ms 5ms 50 'sampling quota_throttled_ns=170ms'
    finds cpu-throttled
    first '.table == "threads" and (.text | contains("back for 0.17 s"))'
    turns 5ms 5ms 50 'sampling quota_throttled_ns=160ms'
    spares cpu-throttled
    finds too-few-cpus
    turns 8ms 2ms 50 'sampling quota_throttled_ns=200ms'
    finds
}

# calls SERVICE:MS...: a second of CPU time, of which those services get that much.
calls() {
    local call rest=1000
    for call; do rest=$((rest - ${call#*:})); done
    app < <(busy "$rest" && for call; do echo "run ${call#*:}ms main caller:12 ${call%:*}@libc"; done)
}

@test "the system is overhead from 35% of CPU time, if one service has 20%" {
    calls getppid:210 getuid:150
    fires system-overhead:Call
    finds system-overhead
    first '.function == "caller" and .line == 12 and .table == "cpu_sites" and (.at_stake_s | within(0.21; 1e-6))
        and (.text | startswith("36% of CPU time goes to the system, 21% to getppid"))'
    cites cpu_sites:0
    calls getppid:210 getuid:130
    spares system-overhead:Call
    finds
    calls getppid:190 getuid:190 getgid:190
    finds
}

@test "the advice on overhead fits the service" {
    local pair
    for pair in malloc:Allocate memcpy:Copy mmap:Reuse getppid:Call write:Make fork:Start pthread_cond_signal:Lock; do
        calls "${pair%:*}:500"
        first ".kind == \"system-overhead\" and (.advice | startswith(\"${pair#*:}\"))"
    done
}

@test "the calls that manage files count as one service" {
    calls open:190 close:180
    fires file-management:cpu_sites
    finds file-management
    first '.function == "caller" and (.text | startswith("37% of CPU time goes to managing files, most of all to open"))'
    calls open:170 close:170
    spares file-management:cpu_sites
    finds
}

@test "without samples of the kernel, its time goes to the calls that were seen" {
    app 'sampling sees_kernel=0' < <(busy 400 && echo 'run 50ms main caller:12 getppid@libc' && echo 'run 550ms main caller:12 getppid@libc sys_getppid@kernel')
    finds system-overhead
    first '.function == "caller" and (.text | contains("60% to getppid"))'
}

@test "one function with 60% of CPU time and half of the run is a note, which comes last" {
    app < <(busy 390 && echo 'run 600ms main search:20' && echo 'run 10ms main search:21')
    fires own-code:Look
    finds own-code
    first '.severity == "note" and .function == "search" and .line == 20 and .table == "lines" and (.advice | contains("annotate"))'
    cites lines:0
    app < <(busy 410 && echo 'run 590ms main search:20')
    spares own-code:Look
    finds
    app 'sampling event=cycles' <<<$'run 510ms main search:20\nsleep 490ms main nanosleep@libc'
    finds sleeping own-code
    holds out.json '.findings[1].advice | contains("topdown")'
    app <<<$'run 490ms main search:20\nsleep 510ms main nanosleep@libc'
    finds sleeping
}

@test "findings are in order of the time at stake, after a doubt about them all" {
    app <<'X'
run 20ms main
sleep 100ms main nanosleep@libc
wait 200ms poll main poll@libc
wait 60ms pipe name=pipe:[7] main read@libc
X
    finds too-few-samples event-wait sleeping pipe-wait
}

@test "a run whose shares may be off by over 5 points says so" {
    app < <(busy 380)
    finds too-few-samples
    first '.table == "summary" and .at_stake_s == null and (.advice | startswith("Record for at least"))'
    cites summary:0
    app < <(busy 390)
    spares too-few-samples
    finds
}

@test "in a short run, only what stands beyond the margin is a problem" {
    app < <(busy 78 && echo 'sleep 22ms main nanosleep@libc')
    finds too-few-samples sleeping
    holds out.json '(.findings[0].text | contains("too short to judge")) and .findings[1].severity == "note"'
    app < <(busy 52 && echo 'sleep 22ms main nanosleep@libc' && echo 'wait 26ms poll main poll@libc')
    finds too-few-samples event-wait sleeping
    holds out.json '(.findings[0].text | contains("only large effects")) and [.findings[1:][].severity] == ["problem", "note"]'
}

@test "a grave loss stands in for all other findings, and a slight one does not" {
    scene <<<$'process app\nrun 1s main search:20\nlose 100ms 900ms'
    finds records-lost
    cites summary:0
    scene <<<$'process app\nrun 1s main search:20\nlose 100ms 120ms'
    spares records-lost
    finds own-code
}

@test "--at gives no findings" {
    app <<<'sleep 1s main nanosleep@libc'
    finds sleeping
    report perfset.pset --at 0.5
    finds
}

@test "waits for a file that had no stack go to the line that reads it, if there is only one" {
    local sites='[.tables.wait_sites[] | [.line, (.wait_s * 10 | round)]]'
    local unseen=$'wait 800ms file name=/data call=read\nrun 1ms main\nwait 100ms file name=/data call=read main:7 read@libc'
    app <<<"$unseen"
    holds out.json "$sites == [[7, 9]]"
    app <<<"$unseen"$'\nrun 1ms main\nwait 100ms file name=/data call=read main:8 read@libc'
    holds out.json "$sites == [[null, 8], [7, 1], [8, 1]]"
}

@test "a finding says when its line has under nine tenths of the time at stake" {
    app <<<$'sleep 910ms main:7 nanosleep@libc\nrun 1ms main\nsleep 90ms main:8 nanosleep@libc'
    first '.line == 7 and (.text | contains("and elsewhere") | not)'
    app <<<$'sleep 890ms main:7 nanosleep@libc\nrun 1ms main\nsleep 110ms main:8 nanosleep@libc'
    first '.line == 7 and (.text | contains("and elsewhere"))'
}

@test "a finding names a line although most of its waits ended before their stack was copied" {
    app <<X
$(busy 1000)
thread other
wait 700ms lock name=big_lock
run 1ms update:8
wait 290ms lock name=big_lock update:9 pthread_mutex_lock@libc
X
    holds out.json '(.tables.wait_sites | max_by(.at_stake_s).function) == null'
    first '.kind == "lock-wait" and .function == "update" and (.text | contains("and elsewhere"))'
    cites wait_sites:1 blockers:0
}
