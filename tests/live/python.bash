# For the tests of Python programs. PYTHON chooses the interpreter.
# shellcheck shell=bash
# shellcheck disable=SC2016 # jq has its own variables

# python_scene SCENE SECONDS: leaves perfset.pset, out.json and out.folded.
python_scene() {
    need_sampling
    cp "$SOURCE_DIR/tests/workloads/languages/work.py" .
    record -F 999 -o perfset.pset -o out.folded -- "${PYTHON:-/usr/bin/python3}" work.py "$@"
}

marked() {
    grep -n "# mark: $1\$" work.py | cut -d: -f1
}

# weight PATTERN: of the stacks that match.
weight() {
    awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { printf "%.0f", sum }' out.folded
}

# has_stack PATTERN
has_stack() {
    (($(weight "$1") > 0)) || { echo "no stack has $1" && sed -E 's/.*<module>//' out.folded | grep -v '^_start' | cut -c1-200 | tail -n 20 && false; }
}

# has_no_stack PATTERN
has_no_stack() {
    ! grep -E "$1" out.folded
}
