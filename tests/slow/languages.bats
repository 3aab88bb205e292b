#!/usr/bin/env bats
# Java, Node and Go: attaching, opting out, their own maps, their collectors, and real programs.
# shellcheck disable=SC2016 # jq has its own variables
load ../cli/helper
load ../cli/stat
load ../cli/record
load ../live/languages

setup_file() {
    need_sampling
}

# attach COMMAND...: once it has printed something.
attach() {
    background "$@" >said
    eventually test -s said
    record -p "$STARTED" --duration 1
}

@test "-p on a JVM names its methods, changes no option, and says how to get their lines" {
    with_java
    attach java -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Work::* Work shares 500 ready shares 1000000
    has_shares
    holds out.json '.tables.runtimes[0].named_by == "its memory"
        and any(.findings[]; .kind == "unnamed-code" and (.advice | contains("-XX:+DebugNonSafepoints")))'
}

@test "-p on Node" {
    with_node
    attach node work.js ready shares 1000000
    has_shares
}

@test "-p on a program whose code has moved" {
    attach "$BIN/roots" 100000 move main
    profiled 'total("spin") > 90 and .tables.lines[0].line != null'
}

@test "a program that ends before its symbols have been read has its names" {
    with_node
    record -- node work.js shares 100
    profiled 'total("sixty") > 0 and all(.tables.unnamed[]; .module != "[jit]" or .nameless_pct < 2)'
}

@test "--no-runtimes reads nothing, and says how else to get names" {
    with_node
    record --no-runtimes -- node work.js shares 500
    profiled 'procedure("sixty") == null and any(.findings[]; .kind == "unnamed-code" and (.advice | contains("--perf-basic-prof")))'
}

@test "a map that the JVM writes as it exits names the whole run" {
    with_java
    java -XX:+UnlockDiagnosticVMOptions -XX:+PrintFlagsFinal -version 2>&1 | grep DumpPerfMapAtExit || skip "this machine lacks Java 17"
    record --no-runtimes -- sh -c 'echo $$ >pid; exec "$@"' sh java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit \
        -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Work::* Work shares 4000
    rm "/tmp/perf-$(<pid).map"
    profiled 'self("Work.spin") > 40'
}

@test "Node's jitdump gives names and lines" {
    with_node
    record --no-runtimes -- node --perf-prof --no-turbo-inlining --interpreted-frames-native-stack work.js shares 3000
    has_shares
    holds out.json ".tables.lines[0] | .line == $(marked spin) and .file == \"$PWD/work.js\""
}

@test "each runtime's collector is a finding for a program that only makes garbage" {
    with_java
    record -- java -Xmx40m Work garbage
    fires 'runtime-overhead:Allocate less'
    with_node
    record -- node work.js garbage garbage garbage garbage garbage garbage
    fires 'runtime-overhead:Allocate less'
    with_go
    record -- ./work garbage garbage garbage garbage
    fires 'runtime-overhead:Allocate less'
}

@test "javac's stacks are complete, and its code has names" {
    need javac
    record -- javac -d . "$LANGUAGES/Work.java"
    profiled '$summary.complete_stacks_pct > 95 and all(.tables.unnamed[]; .nameless_pct < 2)'
    has_stack ';com.sun.tools.javac.Main.main;.*;com.sun.tools.javac.comp.Attr.visitMethodDef;'
}

@test "a stripped Go program has the lines that its DWARF gives, position-independent or not" {
    need llvm-symbolizer
    local mode
    for mode in exe pie; do
        with_go -buildmode=$mode
        strip -o bare work
        objdump -d --no-show-raw-insn work | awk '/^[0-9a-f]+ </ { here = $2 ~ /^<(main\.|runtime\.mallocgc>|strconv\.)/ }
            here && /^ +[0-9a-f]+:/ && !/int3|udf/ { print "0x" substr($1, 1, length($1) - 1) }' >addresses
        { printf '%s\n' 'module app binary=bare' 'process app' && sed 's/^/run 1ms /' addresses; } |
            "$BIN/perfset-replay" perfset.pset
        llvm-symbolizer --obj=work --output-style=JSON <addresses |
            jq -r '.Address as $at | .Symbol[] | "\($at) \(.FunctionName) \(.Line)"' | sort -u >expected
        sqlite3 -separator ' ' perfset.pset "SELECT printf('0x%x', address), name, locations.line
            FROM locations JOIN functions ON functions.id = function WHERE address" | sort -u >found
        (($(wc -l <expected) > 1000))
        diff expected found
    done
}

@test "a perf.data of Node has the names and lines of its jitdump" {
    need perf
    with_node
    perf record -k mono -e task-clock -o perf.data -- node --perf-prof --no-turbo-inlining work.js shares 2000
    report perf.data
    profiled ".tables.lines[0] | .function == \"spin\" and .line == $(marked spin) and .file == \"$PWD/work.js\""
}
