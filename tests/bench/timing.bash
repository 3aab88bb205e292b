# What the benchmarks in bash share.
# shellcheck shell=bash

# microseconds COMMAND...: its wall time. A command that fails would look fast, so that ends the script.
microseconds() {
    local start=${EPOCHREALTIME/./}
    "$@" >/dev/null 2>&1 || give_up "$* failed"
    echo $((${EPOCHREALTIME/./} - start))
}

# give_up REASON: also from a subshell or a pipeline.
give_up() {
    echo "$1" >&2
    kill -USR1 $$
    exit 2
}
trap 'exit 2' USR1

# median_ratio NAME BASE LIMIT: of the second figure over the first, on each line of the input.
median_ratio() {
    awk '{ print $2 / $1 }' | sort -n | awk -v name="$1" -v base="$2" -v limit="$3" '{ ratio[NR] = $1 } END {
        median = ratio[int((NR + 1) / 2)]
        printf "%s: %.3f of %s (median of %d pairs), limit %s\n", name, median, base, NR, limit
        exit (median > limit)
    }'
}
