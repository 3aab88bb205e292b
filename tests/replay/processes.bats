#!/usr/bin/env bats
# The tree of processes.

load helper

build() {
    cat <<'X'
process make command="make -j2 TOKEN=hunter22" peak_bytes=3M
    run 10ms main
    wait 1s child main wait4@libc
process g++ at=10ms command="g++ -MD -c src/quick.cc -o quick.o"
    wait 200ms child main wait4@libc
process cc1plus at=10ms command="/usr/lib/gcc/cc1plus -MD quick.d src/quick.cc -o /tmp/ccAbCdEf.s"
    run 200ms main parse
process g++ at=10ms parent=100 command="g++ -c src/slow.cc"
    wait 1s child main wait4@libc
process cc1plus at=10ms command="/usr/lib/gcc/cc1plus -include pch.cc src/slow.cc" peak_bytes=200M peak_seen_ns=1s
    run 1s main parse
X
}

@test "children follow their parents, the busiest first, and are named by their source files" {
    build | scene
    holds out.json '[.tables.processes[] | [.depth, .name, .pid, .ppid]] == [[0, "make", 100, null],
        [1, "g++ slow.cc", 103, 100], [2, "cc1plus slow.cc", 104, 103],
        [1, "g++ quick.cc", 101, 100], [2, "cc1plus quick.cc", 102, 101]]'
    holds out.json '.tables.processes[2] | .start_s == 0.01 and .life_s == 1 and (.cpu_s - 1 | fabs) < 0.001 and
        .peak_memory == 209715200 and .peak_quality == "estimated" and .source == "src/slow.cc"'
    holds out.json '.tables.processes[0] | (.tree_cpu_s - 1.21 | fabs) < 0.001 and .peak_quality == "exact"'
    holds out.json '.tables.processes[0].command == "make -j2 TOKEN=***"'
}

@test "a peak that was not seen, or only early in a life, is null" {
    scene <<'X'
process sh peak_bytes=1M peak_seen_ns=100ms
    run 1s main
process brief at=1ms
    run 2ms main
X
    holds out.json '[.tables.processes[] | [.peak_memory, .peak_quality]] | unique == [[null, "unavailable"]]'
    holds out.json '.tables.processes[1].command == "[brief]"'
}

@test "a pid that is used again is another process" {
    scene <<'X'
process sh
    wait 1s child main wait4@libc
process first pid=200
    run 300ms main
process second pid=200 at=400ms parent=100
    run 600ms main
X
    holds out.json '[.tables.processes[] | [.name, (.cpu_s * 10 | round)]] == [["sh", 0], ["second", 6], ["first", 3]]'
}

@test "a process whose parent is left out is a root, and times follow --from" {
    build | scene --process 104 --from 0.51
    holds out.json '[.tables.processes[] | [.depth, .ppid, .start_s, .life_s]] == [[0, 103, 0.51, 0.5]]'
}

@test "parents that name each other in a circle do no harm" {
    scene <<'X'
process a ppid=101 parent_thread=7
    run 100ms main
process b ppid=100 parent_thread=-1
    run 100ms main
X
    holds out.json '.tables.processes | length <= 2'
}
