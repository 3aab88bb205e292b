#!/usr/bin/env bats
# What a report makes of the JVM, Node and Go, and of code without names or lines.
# shellcheck disable=SC2016 # jq has its own variables
load helper

# app [SETTING...] <STEPS: one process, without the findings of any set.
app() {
    { printf '%s\n' 'sets none' "$@" 'process app' && cat; } | scene
}

java() {
    app 'module java name=[jit] kind=2 runtime=jvm "named_by=its memory"' 'module vm name=libjvm.so runtime=jvm' "$@"
}

go() {
    app 'module go name=app runtime=go' "$@"
}

@test "from 5% of CPU time without names, the finding says why, and how to get them" {
    local stripped=('module lib name=libx.so no-lines "lack=it is stripped" "remedy=Build it with -g."' 'function part@lib nameless')
    app "${stripped[@]}" <<<$'run 60ms main part@lib\nrun 470ms main a\nrun 470ms main b'
    fires 'unnamed-code:Build it with -g'
    holds out.json '.findings[0] | .severity == "note" and .function == null and .at_stake_s == null
        and .text == "6% of CPU time is in code without names, all in libx.so: it is stripped." and .advice == "Build it with -g."'
    holds out.json '.tables.unnamed | length == 1 and (.[0] | .nameless_pct == 6 and .lineless_pct == 0)'
    app "${stripped[@]}" <<<$'run 40ms main part@lib\nrun 480ms main a\nrun 480ms main b'
    spares 'unnamed-code:Build it with -g'
    app "${stripped[@]}" <<<$'run 10ms main part@lib\nrun 20ms main a\nrun 20ms main b'
    spares 'unnamed-code:Build it with -g'
}

@test "likewise without lines, but not for the system's code" {
    local bare=('module lib name=libx.so no-lines "lack=it was built without -g"')
    app "${bare[@]}" <<<$'run 60ms main part@lib\nrun 470ms main a\nrun 470ms main b'
    fires 'unnamed-code:Compile all of it'
    holds out.json '.findings[0].text | contains("without source lines, all in libx.so: it was built without -g.")'
    app "${bare[@]}" <<<$'run 40ms main part@lib\nrun 100ms main memcpy@libc\nrun 430ms main a\nrun 430ms main b'
    spares 'unnamed-code:Compile all of it'
}

@test "generated code without names is no place" {
    local jit=('module jit no-lines name=[jit] kind=2' 'function code@jit name=[unknown]')
    app "${jit[@]}" <<<'run 1s main code@jit'
    finds unnamed-code
    holds out.json '.findings[0].advice | contains("perf-PID.map")'
    app "${jit[@]}" <<<'run 1s main code@jit getppid@libc'
    finds system-overhead
    holds out.json '.findings[0].function == null'
}

@test "a collector is known by its thread or its functions, and is a finding from 20%" {
    java <<'X'
run 400ms A.a@java
run 350ms A.b@java
thread "GC Thread#0"
run 250ms ... scan@vm
X
    fires 'runtime-overhead:Allocate less'
    holds out.json '.tables.runtimes == [{runtime: "jvm", cpu_pct: 100, collector_pct: 25, compiler_pct: 0, named_by: "its memory"}]
        and any(.findings[]; .advice | contains("-Xmx"))'
    go <<<$'run 750ms main.a@go\nrun 250ms runtime.gcBgMarkWorker@go runtime.scanobject@go'
    holds out.json '(.tables.runtimes[0] | .collector_pct == 25 and .compiler_pct == null) and any(.findings[]; .advice | contains("GOGC"))'
    go <<<$'run 1700ms main.a@go\nrun 300ms runtime.gcBgMarkWorker@go runtime.scanobject@go'
    spares 'runtime-overhead:Allocate less'
}

@test "compilers are a note from 30%, unless the run is very short" {
    java <<<$'run 600ms A.a@java\nthread "C2 CompilerThre"\nrun 400ms ... match@vm'
    fires 'runtime-overhead:The program is still'
    java <<<$'run 60ms A.a@java\nthread "C2 CompilerThre"\nrun 40ms ... match@vm'
    spares 'runtime-overhead:The program is still'
}

@test "a standard library's time goes to the line that called it, and another package keeps its own" {
    local library own
    for library in sort.Ints net/http.Get 'runtime.mallocgc' 'internal/bytealg.Count'; do
        go "function f@go name=$library" <<<'run 1s main.a@go:7 f@go:90'
        holds out.json '.tables.lines[0] | .function == "main.a" and .line == 7'
    done
    for own in go.uber.org/zap.New shop/net.Dial network.Dial github.com/a/sort.Ints; do
        go "function f@go name=$own" <<<'run 1s main.a@go:7 f@go:90'
        holds out.json '.tables.lines[0].line == 90'
    done
    java <<<'run 1s A.a@java:7 java.util.HashMap.get@java:90'
    holds out.json '.tables.lines[0].function == "A.a"'
}

@test "a futex is a lock, a sleep or a join by what is on the stack" {
    java 'function enter@vm name=ObjectMonitor::enter' <<'X'
wait 400ms condition name=event A.a@java:1 enter@vm pthread_cond_wait@libc
wait 300ms condition name=event A.b@java:2 java.lang.Thread.sleep@java JVM_Sleep@vm pthread_cond_timedwait@libc
wait 200ms condition name=event A.c@java:3 java.util.concurrent.locks.ReentrantLock.lock@java Unsafe_Park@vm pthread_cond_wait@libc
wait 100ms condition name=event java.lang.Thread.sleep@java A.d@java:4 Unsafe_Park@vm pthread_cond_wait@libc
X
    holds out.json '[.tables.wait_sites[] | [.function, .kind, .resource]] | sort == [["A.a", "lock", "a Java monitor"],
        ["A.b", "sleep", "sleep"], ["A.c", "lock", "a ReentrantLock"], ["A.d", "condition", "event"]]'
}

@test "a goroutine's wait is named by what it waits for, never by the futex of its idle thread" {
    go 'function poll@go name=internal/poll.runtime_pollWait' <<'X'
wait 400ms condition name=futex main.a@go:1 net.Read@go poll@go runtime.gopark@go
wait 300ms poll main.b@go:2 runtime.selectgo@go runtime.gopark@go
wait 200ms condition name=futex main.c@go:3 runtime.selectgo@go runtime.gopark@go
thread helper
wait 900ms condition name=futex runtime.goexit@go runtime.forcegchelper@go runtime.gopark@go
thread idle
wait 900ms condition name=futex ... runtime.morestack@go runtime.stopm@go runtime.futex@go
X
    holds out.json '[.tables.wait_sites[] | [.function, .kind, .resource]] | unique == [[null, "condition", "work for Go\u0027s scheduler"],
        ["main.a", "condition", "the network or a pipe"], ["main.b", "poll", "several descriptors"], ["main.c", "condition", "a channel"]]'
}
