#!/usr/bin/env bats
# Python's own functions, in the stacks of samples and waits.
# shellcheck disable=SC2016 # jq has its own variables
load ../cli/helper
load ../cli/record
load python

@test "60, 30 and 10 percent are within the margin, on their lines, without privilege" {
    unprivileged
    python_scene divides 0.4
    profiled 'def part($name): 100 * total($name) / total("divides");
        (part("sixty") | near(60)) and (part("thirty") | near(30)) and (part("ten") | near(10))
        and procedure("sixty").module == "work.py" and (procedure("sixty").system | not)
        and all(.tables.procedures[] | select(.module // "" | test("^(lib)?python3")); .system)'
    has_stack ';divides;sixty;spin '
    has_no_stack '_PyEval_EvalFrameDefault.*;spin'
    perfset annotate perfset.pset thirty -o out.json
    holds out.json "def row(\$line): first(.tables.source[] | select(.line == \$line));
        (row($(marked twenty)) | (.share_pct | within(67; 15)) and (.text | contains(\"mark: twenty\")))
        and (row($(marked ten)).share_pct | within(33; 15)) and (.tables.source[0].text | startswith(\"def thirty\"))"
}

@test "calls of under a microsecond are seen, and hardly ever under the wrong caller" {
    python_scene crossed 0.4
    has_stack ';crossed;a;leaf_a '
    has_stack ';crossed;b;leaf_b '
    has_stack ';crossed;packs;.*(crc32|libz)'
    local crossed=$(($(weight ';a;leaf_b|;b;leaf_a|crossed;leaf_|;(a|b|leaf_.|crossed);(crc32|libz)')))
    ((100 * crossed < $(weight ';crossed')))
}

@test "a sleep, locks, a queue and an event are each charged to their line" {
    python_scene waits 0.3
    holds out.json "def kinds(\$function; \$line): [.tables.wait_sites[] |
            select(.function == \$function and .line == \$line and .wait_s > 0.03 and (.resource | contains(\"GIL\") | not)) | .kind];
        kinds(\"naps\"; $(marked nap)) == [\"sleep\"] and kinds(\"contends\"; $(marked contend)) == [\"lock\", \"lock\", \"lock\"]
        and kinds(\"consumes\"; $(marked consume)) == [\"condition\"] and kinds(\"listens\"; $(marked listen)) == [\"condition\"]"
}

@test "threads that compute wait for the interpreter lock, if there is one" {
    python_scene gil 0.2
    local has_lock
    has_lock=$("${PYTHON:-/usr/bin/python3}" -c 'import sys; print(int(getattr(sys, "_is_gil_enabled", lambda: 1)()))')
    holds out.json "([.tables.wait_sites[] | select(.function == \"spin\" and .kind == \"lock\"
        and .resource == \"the interpreter lock (GIL)\") | .wait_s] | add > 0.05) == ($has_lock == 1)"
}

@test "code that takes the place of freed code has its own name" {
    python_scene reused 0.2
    has_stack 'for_sixty_;sixty;'
    has_stack 'for_thirty;thirty;'
    has_no_stack 'for_sixty_;thirty|for_thirty;sixty'
}

@test "generators, coroutines, callbacks from C, deep recursion and a forked child keep their callers" {
    python_scene shapes 0.42
    has_stack ';shapes;(Größe.)?__init__( .work.py.)?;spin '
    has_stack ';shapes;yields;spin '
    has_stack ';shapes;awaits;待つ;spin '
    has_stack ';shapes;sorts;.*(qsort|msort).*;(sorts.<locals>.)?compares;spin '
    has_stack ';shapes;recurses;recurses;.*;spin '
    has_stack 'incomplete stack.;recurses;recurses;.*;spin '
    has_stack ';shapes;in_child;spin '
}

@test "the collector's time is its own, under the line that set it off" {
    python_scene collects 0.2
    if "${PYTHON:-/usr/bin/python3}" -c 'import sys; sys.exit("t" in sys.abiflags)'; then
        profiled '100 * total("[garbage collector]") / total("collects") | within(45; 15)'
        has_stack ';collects;.garbage collector. '
    fi
    has_no_stack 'spin;.garbage collector'
}

@test "compare matches a script's functions, though they have moved to other lines and another file" {
    need_sampling
    cp "$SOURCE_DIR/tests/workloads/languages/work.py" old.py
    { echo && cat old.py; } >new.py
    perfset record -F 999 -o old.pset -- "${PYTHON:-/usr/bin/python3}" old.py sixty 0.1
    perfset record -F 999 -o new.pset -- "${PYTHON:-/usr/bin/python3}" new.py sixty 0.3
    perfset compare -o out.json old.pset new.pset
    holds out.json '[.tables.differences[] | select(.kind == "function" and (.name | startswith("spin")))] |
        length == 1 and (.[0].value_s / .[0].baseline_s | within(3; 1))'
}

@test "--no-runtimes leaves the interpreter's own frames" {
    need_sampling
    record --no-runtimes -- "${PYTHON:-/usr/bin/python3}" "$SOURCE_DIR/tests/workloads/languages/work.py" sixty 0.1
    profiled 'total("sixty") == null and total("_PyEval_EvalFrameDefault") > 20'
}

@test "a command that is plainly Python is sampled less often, unless -F says otherwise" {
    need_sampling
    printf '#!/usr/bin/env -S python3 -S\n' >script
    printf '#!/bin/sh\n# python3\n' >other
    chmod +x script other
    record -- ./script
    profiled '$summary.frequency == 249'
    record -- env A=1 timeout 60 ./script
    profiled '$summary.frequency == 249'
    record -F 500 -- ./script
    profiled '$summary.frequency == 500'
    record -- ./other python3
    profiled '$summary.frequency == 999'
}

@test "a running program is read as it is, a thread that sleeps throughout included" {
    need_sampling
    cp "$SOURCE_DIR/tests/workloads/languages/work.py" .
    mkfifo ready
    "${PYTHON:-/usr/bin/python3}" work.py serves 0 >ready 3>&- &
    BACKGROUND+=($!)
    read -r <ready
    local scope=0
    [[ ! -e /proc/sys/kernel/yama/ptrace_scope ]] || scope=$(</proc/sys/kernel/yama/ptrace_scope)
    ((scope == 0 || EUID == 0)) || skip "this machine lacks the right to read another process"
    record -p $! -- sleep 0.5
    profiled "\$summary.frequency == 249 and total(\"sixty\") > 50 and any(.tables.wait_sites[]; .function == \"naps\" and .line == $(marked nap))"
}

@test "a release that is not known gets native frames, and the report says why" {
    need_sampling
    # A copy that calls itself 3.99.
    /usr/bin/python3 - <<'PYTHON'
import ctypes, os, struct, sys
address = ctypes.addressof(ctypes.c_ulong.in_dll(ctypes.pythonapi, "Py_Version"))
for line in open("/proc/self/maps"):
    span, _, offset = line.split()[:3]
    start, end = (int(word, 16) for word in span.split("-"))
    if start <= address < end:
        image = bytearray(open(sys.executable, "rb").read())
        struct.pack_into("I", image, address - start + int(offset, 16), 0x036300f0)
image = image.replace(b"xdebugpy", b"xxxxxxxx")
open("python3.99", "wb").write(image)
os.chmod("python3.99", 0o755)
PYTHON
    PYTHONHOME=/usr PYTHON=./python3.99 python_scene divides 0.1
    profiled 'total("sixty") == null and total("_PyEval_EvalFrameDefault") > 20
        and any(.task.warnings[]; contains("python3.99 is Python 3.99.0, so its stacks show only the interpreter"))
        and all(.findings[]; .kind != "unnamed-code" and (.text | contains("_PyEval") | not))'
}
