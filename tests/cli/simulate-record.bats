#!/usr/bin/env bats
# record --simulate, on a program whose misses are known by construction.
# shellcheck disable=SC2016 # jq has variables too

load helper
load simulate

line_of() {
    grep -n "/\* $1 \*/" "$SOURCE_DIR/tests/workloads/misses.c" | cut -d: -f1
}

# The CPU has no prefetcher, which would foresee a few of the reads by chance.
profile() {
    needs_simulator
    printf '[cpu]\ntitle = Plain\n[geometry]\nprefetch = none\n' >plain.cpu
    perfset record --simulate --cpu-model plain.cpu -o out.json "$@"
}

@test "functions, lines, paths and objects have exact counts, which add up to the totals" {
    unprivileged
    profile -s cache,branch,tlb -- "$BIN/misses" 50000
    holds out.json '.tables as $t | all("instructions", "loads", "branches", "l1d_load_misses", "branch_misses", "itlb_misses";
        . as $count | first($t.counts[] | select(.event == $count)).value as $total |
        ([$t.procedures[][$count]] | add) == $total and ([$t.lines[][$count]] | add) == $total)'
    holds out.json ".tables.lines[0] | .line == $(line_of scatter) and .loads == 300000 and (.l1d_load_misses | within(300000; 600))"
    holds out.json "[.tables.objects[:3][] | [.kind, .bytes, .line, (.l1d_load_misses / 1000 | round)]] ==
        [[\"global\", 1048576, null, 150], [\"heap\", 1048576, $(line_of block), 100], [\"mapping\", 1048576, $(line_of mapping), 50]]
        and .tables.objects[0].object == \"lookup_table\" and .tables.objects[0].l1d_misses_pki > 0"
    holds out.json '[.tables.call_paths[] | select(.function == "scatter") | .loads / 1000 | floor] | sort == [50, 100, 150]'
    holds out.json '.tables | has("summary") or has("threads") | not'
    fires most-misses
    holds out.json ".findings[0] | .kind == \"most-misses\" and .line == $(line_of scatter) and (.text | test(\"[45][0-9]% of those on lookup_table\"))"

    perfset annotate --event l1d_load_misses scatter -o code.json
    holds code.json "(.tables.source | max_by(.count).line) == $(line_of scatter) and (.tables.assembly | max_by(.count).share_pct) > 99"
    perfset annotate scatter -o code.json
    holds code.json '[.tables.assembly[].count] | max == 300000'
    perfset report --event loads -o out.folded -o out.html -o out.pprof
    [[ $(awk '/main;.*scatter / { sum += $NF } END { print int(sum / 100) }' out.folded) == 3000 ]]
    grep -q 'main;recurse;scatter ' out.folded
    run ! grep 'recurse;recurse;recurse' out.folded
    for refused in '--from 0.1' '--event cycles' '-o out.trace.json --format trace'; do
        # shellcheck disable=SC2086 # several words
        run -125 perfset report $refused
    done
}

@test "a warn rule's finding names the line and the array" {
    printf '[set]\ntitle = Any\n[metric misses]\nformula = l1d_load_misses\nwarn = misses > 20000\nadvice = Sort.\n' >any.set
    profile -s ./any.set -- "$BIN/misses" 20000
    fires any.misses:lines
    holds out.json "[.findings[] | [.kind, .function, .line, .advice, (.text | contains(\"lookup_table (1 MiB)\"))]] ==
        [[\"any.misses\", \"scatter\", $(line_of scatter), \"Sort.\", true]]"
    profile -s ./any.set -- true
    spares any.misses:lines most-misses
}

@test "a pipeline's programs are told apart, and one that is killed is still in the totals" {
    run profile -e instructions -- sh -c "$BIN/kernels four 100000 | cat; $BIN/kernels killed 200000; true"
    holds out.json '([.tables.procedures[].instructions] | add) == metric("instructions").value'
    perfset report --process cat -o cat.json
    holds cat.json 'any(.tables.procedures[]; .module == "cat") and all(.tables.procedures[]; .module != "kernels")'
}

@test "misses on a stripped program's zeroed data go to its .bss" {
    strip -o bare "$BIN/misses"
    profile -e l1d_load_misses -- ./bare 50000
    holds out.json '.tables.objects[0] | .object == "[.bss of bare]" and .kind == "global" and .bytes >= 1048576 and
        (.l1d_load_misses / 1000 | round) == 150'
}
