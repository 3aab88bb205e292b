#!/usr/bin/env bats
# The program's own functions, lines and waits in Java, Node and Go, with no option and no privilege.
# shellcheck disable=SC2016 # jq has its own variables
load ../cli/helper
load ../cli/record
load languages

setup_file() {
    need_sampling
}

@test "Java, which prints nothing more and leaves no map" {
    with_java
    unprivileged
    record -- sh -c 'echo $$ >pid; exec java Work sleep shares 3000 monitor lock >said 2>&1'
    [[ ! -s said && ! /tmp/perf-$(<pid).map -nt Work.class ]]
    has_shares
    has_stack ';Work.main;Work.shares;Work.sixty;Work.spin '
    LEAST_S=0.29 waits_in nap sleep
    waits_in enter lock 'a Java monitor'
    waits_in acquire lock 'a ReentrantLock'
    holds out.json '.tables.runtimes[0].named_by | contains("DebugNonSafepoints on")'
    perfset annotate Work.spin -o out.json
    holds out.json '.tables.source | max_by(.count).text | contains("mark: spin")'
}

@test "Node" {
    with_node
    unprivileged
    record -- node work.js sleep shares 3000 lock
    has_shares
    has_stack ';shares;sixty;spin '
    holds out.json ".tables.lines[0] | .function == \"spin\" and .line == $(marked spin) and (.file | endswith(\"/work.js\"))"
    LEAST_S=0.29 waits_in nap condition Atomics.wait
    waits_in acquire condition Atomics.wait
}

@test "stripped Go" {
    with_go -ldflags='-s -w'
    unprivileged
    record -- ./work shares 3000
    has_shares
    has_stack '^runtime.goexit;runtime.main;main.main;main.shares;main.sixty;main.spin;main.mix '
    holds out.json "any(.tables.lines[]; .function == \"main.mix\" and .line == $(marked mix))"
    record -- ./work stacks
    has_stack ';runtime.systemstack;runtime.Stack.func1;'
    run -1 has_stack '^runtime.(systemstack|morestack)'
    # On arm64, older releases drop the frame pointer at the switch.
    [[ $(uname -m) != x86_64 ]] || has_stack '^runtime.goexit;runtime.main;main.main;main.stacks;runtime.Stack;runtime.systemstack;'
    record -- env GOMAXPROCS=2 ./work sleep lock
    LEAST_S=0.2 waits_in nap sleep
    LEAST_S=0.02 waits_in acquire lock 'a sync.Mutex'
}

# spins_under STACK...: all of spin()'s samples have one of these whole stacks, and each has some.
spins_under() {
    local stack
    for stack; do has_stack "^$stack;spin "; done
    run -1 has_stack '^\[incomplete.*;spin '
}

@test "a coroutine's stack is complete, and code that has moved keeps its names and lines" {
    record -- "$BIN/roots" 50 coroutine move main
    spins_under '[^[;]*;in_coroutine' '_start;.*;main'
    profiled 'total("spin") > 80 and (.tables.lines[0] | .function == "spin" and .line != null)'
}

@test "the stacks of a static musl program are complete" {
    need musl-gcc
    musl-gcc -O2 -g -static -D_GNU_SOURCE "$SOURCE_DIR/tests/workloads/roots.c" -o roots
    record -- ./roots 50 main thread
    spins_under '.*;main' '.*;in_thread'
}
