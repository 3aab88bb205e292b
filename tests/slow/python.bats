#!/usr/bin/env bats
# Python programs that others wrote, against another profiler. PYTHON chooses the interpreter.
load ../cli/helper
load ../cli/record
load ../live/python

# agrees ARGUMENT...: of the interpreter.
agrees() {
    command -v py-spy >/dev/null || skip "this machine lacks py-spy"
    need_sampling
    export PYTHONHASHSEED=0
    local python=${PYTHON:-/usr/bin/python3}
    record -F 999 -o ours.folded -- "$python" "$@" >/dev/null
    # It often fails once it has written the file, as it has reaped the program itself.
    py-spy record --rate 500 --format raw --function --output theirs.folded -- "$python" "$@" &>/dev/null || [[ -s theirs.folded ]]
    python3 "$BATS_TEST_DIRNAME/spy_agrees.py" out.json ours.folded theirs.folded
}

@test "difflib's functions have the shares that py-spy gives them" {
    agrees -c 'import argparse, difflib, optparse
old, new = (open(module.__file__).readlines()[:600] for module in (optparse, argparse))
for _ in range(15): list(difflib.ndiff(old, new))'
}

@test "so have those of the parser of TOML, whose calls are brief" {
    agrees -c 'import tomllib
text = "".join(f"[t{i}]\nname = \"n{i}\"\nsizes = [1, 2.5, {{a = 3}}]\n" for i in range(2000))
for _ in range(50): tomllib.loads(text)'
}

@test "of thousands of stacks whose calls last under a microsecond, under 1% are crossed" {
    python_scene crossed 5
    local crossed whole
    crossed=$(weight ';a;leaf_b|;b;leaf_a|crossed;leaf_|;(a|b|leaf_.|crossed);(crc32|libz)') whole=$(weight ';crossed')
    echo "$crossed of $whole"
    ((whole > 4000 && 100 * crossed < whole))
}

@test "a greenlet's stack is complete" {
    "${PYTHON:-/usr/bin/python3}" -c 'import greenlet' || skip "this machine lacks python3-greenlet"
    python_scene in_greenlet 0.3
    has_stack '^[^[][^;]*;sixty;spin '
    has_no_stack 'incomplete stack.*;sixty;spin '
}
