#!/usr/bin/env bats
# What reports make of the frames of scripts.
# shellcheck disable=SC2016 # jq has its own variables
load helper

# scripted <SCRIPT: with modules for app.py, the standard library, and what stands for dropped frames.
scripted() {
    cat - <<'X'
module py name=app.py path=app.py kind=script runtime=python
module std name=threading.py path=/usr/lib/python3.11/threading.py kind=script
module dropped name=[python] kind=script no-lines
module collector name='[python runtime]' kind=script runtime=python no-lines
module python3.11 no-lines
module libz.so.1 no-lines
function main@py name=<module> file=app.py
function work@py file=app.py line=3
function pack@py file=app.py line=7
function wait@std name=Condition.wait file=/usr/lib/python3.11/threading.py
function it@dropped name='[Python frames dropped]'
X
    printf '%s\n' "$1"
}

queueing_for() {
    scripted "process python3
    wait 1s join main@py pthread_join@libc
thread one
repeat 5
    run 100ms work@py:4
    wait 100ms lock name='$1' work@py:4 pthread_cond_timedwait@libc
end
thread two
repeat 5
    wait 100ms lock name='$1' work@py:4 pthread_cond_timedwait@libc
    run 100ms work@py:4
end"
}

@test "the interpreter lock has its own advice, and other locks have theirs" {
    queueing_for 'the interpreter lock (GIL)' | scene
    fires interpreter-lock
    spares lock-wait
    holds out.json '.findings[0] | .function == "work" and .line == 4 and (.advice | contains("Use processes"))'
    queueing_for cache | scene
    fires lock-wait
    spares interpreter-lock
}

@test "the standard library and native libraries count for the line that calls them" {
    scripted "process python3
    run 600ms main@py:20 pack@py:8 deflate@libz.so.1
    run 100ms main@py:20 pack@py:9 deflate@libz.so.1 memcpy@libc
    run 300ms main@py:21 wait@std:300
    wait 200ms socket name=tcp:1 main@py:22 inflate@libz.so.1 recv@libc
    wait 100ms condition name=ready main@py:23 wait@std:320 sem_wait@libc
thread pooled
    wait 100ms condition name=work wait@std:320 sem_wait@libc" | scene
    holds out.json '[.tables.lines[] | select(.system | not) | [.function, .line, (.cpu_pct | round)]] == [["pack", 8, 60], ["<module>", 21, 30]]
        and [.tables.cpu_sites[] | [.service, .function, .line]] == [["memcpy", "pack", 9]]
        and ([.tables.wait_sites[] | [.function, .line]] | sort) == [["<module>", 22], ["<module>", 23], ["Condition.wait", 320]]'
}

@test "an interpreter without scripts' frames is the system, but no service to call less" {
    scripted "process python3
    run 1s Py_RunMain@python3.11 _PyEval_EvalFrameDefault@python3.11" | scene
    holds out.json '.tables.modules[0] | .module == "python3.11" and .system'
    spares system-overhead own-code unnamed-code
}

@test "a busy collector is a finding of its own" {
    scripted "function it@collector name='[garbage collector]'
process python3
    run 500ms work@py:4
    run 500ms work@py:4 it@collector" | scene
    fires 'runtime-overhead:Keep fewer small containers'
    spares system-overhead
    holds out.json '.tables.runtimes[0] | .runtime == "python" and .collector_pct == 50'
}

@test "dropped frames widen the margin, and are counted" {
    scripted "process python3
    run 8s work@py:4
    run 1500ms it@dropped
    run 500ms it@dropped deflate@libz.so.1" | scene
    holds out.json '.tables.summary[0] | (.cpu_margin_pct | within(21; 0.1)) and (.cpu_valid | not) and (.advice | startswith("Python"))'
    run -0 perfset report perfset.pset
    [[ $output == *"For 20.0% of CPU time, Python's frames could not be read"* ]]
}

@test "a short run is not told to sample Python so often that it would be distorted" {
    scripted "process python3
    run 500ms work@py:4" | scene
    holds out.json '.tables.summary[0].advice | startswith("Record for at least") and (contains("-F") | not)'
    scripted "process python3
    run 500ms deflate@libz.so.1" | grep -v -e kind=script -e ^function | scene
    holds out.json '.tables.summary[0].advice | contains("-F")'
}

@test "annotate shows a script's lines with what they call, and no machine code" {
    printf '%s\r\n' one two three four five six 'def pack(data):' '    zlib.compress(data)' '    return 1' >app.py
    scripted "process python3
    run 300ms main@py:20 pack@py:8 deflate@libz.so.1
    run 100ms main@py:20 pack@py:9" | play
    perfset annotate perfset.pset pack -o out.json
    holds out.json '[.tables.source[] | select(.text != "") | [.line, .count, .text]] ==
        [[7, 0, "def pack(data):"], [8, 300, "    zlib.compress(data)"], [9, 100, "    return 1"]] and .tables.assembly == null'
    run -125 perfset annotate perfset.pset pack -o out.dot
    [[ $output == *"a script's function has no machine code"* ]]
}

@test "a script's function has no count of its own, rather than 0" {
    scripted "sets none events=page-faults
sampling attributes_counters=1
process python3
    run 1s work@py:4
    hits page-faults 500 _PyObject_Malloc@python3.11
count page-faults 500" | scene
    profiled 'procedure("work")["page-faults"] == null and procedure("_PyObject_Malloc")["page-faults"] == 500'
}
