#!/usr/bin/env bats
# perfset report: trees, filters and exports, all of one recording.
# shellcheck disable=SC2016 # jq has variables too
load helper
load stat
load record

setup_file() {
    need_sampling
    export RECORDING=$BATS_FILE_TMPDIR/family.pset
    "$PERFSET" record -o "$RECORDING" -- "$BIN/profiled-O2" family 600 sleep 300 malloc 200 2>/dev/null
}

@test "the report reads from the top down, with bars" {
    LC_ALL=C.UTF-8 perfset report "$RECORDING" >text
    [[ $(grep -oE '^(Summary|Modules|Procedures|Lines|CPU time in the system)' text | xargs) == \
        'Summary Modules Procedures Lines CPU time in the system' ]]
    grep -qE '^  sixty +profiled-O2 .*(█|#)' text
}

@test "shares of modules, procedures and lines add up" {
    report "$RECORDING"
    profiled '([.tables.modules[].cpu_pct] | add | within(100; 0.1))
        and ([.tables.procedures[].self_pct] | add | within(100; 0.1))
        and ([.tables.lines[].cpu_pct, self("[kernel, not sampled]", "[too brief to sample]")] | add | within(100; 0.1))
        and all(.tables.procedures[]; .total_pct >= .self_pct) and $summary.wait_s > 0.29'
}

@test "callees run from the entry down, and callers from the hot function up" {
    report "$RECORDING"
    profiled '(.tables.callees[0] | .function == "_start" and .depth == 0)
        and (.tables.callers[:3] | map([.function, .depth])) == [["sixty", 0], ["family", 1], ["main", 2]]'
    report "$RECORDING" --function family
    profiled '(.tables.callees[:2] | map(.function)) == ["family", "sixty"]
        and (total("family") as $all | .tables.callees[0].total_pct | within($all; 0.01))
        and (.tables.callers[:2] | map(.function)) == ["family", "main"]'
    perfset report "$RECORDING" --function absent | grep -q "No sample has a function named 'absent'"
}

@test "--thread and --process take names and ids" {
    report "$RECORDING"
    tid=$(jq '.tables.threads[] | select(.name == "worker").tid' out.json)
    pid=$(jq '.tables.threads[] | select(.name == "worker").pid' out.json)
    for thread in worker "$tid"; do
        report "$RECORDING" --thread "$thread"
        profiled 'total("thirty") > 85 and procedure("sixty") == null and .tables.metrics == null
            and $summary.cpu_s > 0.17 and $summary.cpu_s < 0.4'
    done
    report "$RECORDING" --process child
    profiled 'total("ten") > 75 and procedure("sixty") == null'
    report "$RECORDING" --process "$pid"
    profiled 'procedure("ten") == null and total("thirty") > 0'
    report "$RECORDING" --thread worker,child
    profiled 'total("ten") > 0 and total("thirty") > 0 and procedure("sixty") == null'
    refuses "no thread 'absent'" report "$RECORDING" --thread absent
    refuses "no process '1'" report "$RECORDING" --process 1
}

@test "--from and --to split the run" {
    report "$RECORDING"
    whole=$(jq -c '.tables.summary[0]' out.json)
    report "$RECORDING" --to 0.3
    early=$(jq -c '.tables.summary[0]' out.json)
    profiled '$summary.run_s == 0.3 and procedure("allocate") == null'
    report "$RECORDING" --from 0.3
    profiled "\$summary.samples + $early.samples == $whole.samples and total(\"allocate\") > 0
        and (\$summary.cpu_s + $early.cpu_s | within($whole.cpu_s; 0.001))"
    refuses "no such time" report "$RECORDING" --from 100000
    refuses "later than" report "$RECORDING" --from 0.2 --to 0.1
}

@test "--system and --user move the line between the program and the system" {
    report "$RECORDING" --user 'libc*'
    profiled '(in_module("libc.so.6").system | not) and total("malloc") > 0
        and ([0, (.tables.cpu_sites[] | select(.service == "malloc").cpu_pct)] | add) < total("malloc") / 2'
    report "$RECORDING" --system 'other,*/profiled-O?'
    # A sample in the middle of the exec has a caller in no module.
    profiled 'in_module("profiled-O2").system and all(.tables.cpu_sites[]; .function | IN(null, "[unknown]"))'
    report "$RECORDING" --system $'*a*.*not UTF-8\xf5'
    profiled 'in_module("profiled-O2").system | not'
}

@test "folded stacks add up to the samples, and follow the filters" {
    report "$RECORDING"
    perfset report "$RECORDING" -o out.folded
    run -1 grep -vE '^[^ ].* [1-9][0-9]*$' out.folded
    [[ -z $(sed 's/ [0-9]*$//' out.folded | sort | uniq -d) ]]
    profiled "\$summary.samples | within($(awk '!/not sampled/ { n += $NF } END { print n }' out.folded); 40)"
    perfset report "$RECORDING" --format folded --thread worker >worker.folded
    grep -q ';worker;thirty ' worker.folded
    run -1 grep sixty worker.folded
}

@test "pprof holds the same stacks, lines and times" {
    report "$RECORDING" -o out.pprof
    python3 "$SOURCE_DIR/tests/cli/read_pprof.py" out.pprof >pprof.json
    jq --slurpfile pprof pprof.json '.pprof = $pprof[0]' out.json >both.json && mv both.json out.json
    profiled ".pprof as \$pprof | procedure(\"sixty\").self_s as \$sixty
        | [\$pprof.samples[] | select(.frames[0].function == \"sixty\")] as \$in_sixty
        | \$pprof.types == [\"samples/count\", \"cpu/nanoseconds\", \"wait/nanoseconds\"]
        and (\$pprof.program | endswith(\"/profiled-O2\"))
        and ([\$pprof.samples[].values[1]] | add / 1e9 | within(\$summary.cpu_s; 0.001))
        and ([\$pprof.samples[].values[2]] | add / 1e9) > 0.29
        and ([\$in_sixty[].values[1]] | add / 1e9 | within(\$sixty; 0.001))
        and all(\$in_sixty[]; .frames[1].function == \"family\" and .frames[-1].function == \"_start\")
        and any(\$in_sixty[]; .frames[0].line == $(line_of sixty))"
}

@test "a recording of counts has nothing to export or narrow" {
    perfset stat -o counts.pset -- true
    refuses "needs samples" report counts.pset --format folded
    refuses "needs samples" report counts.pset -o out.pprof
    refuses "only counts" report counts.pset --thread 1
}

@test "the time that the kernel takes to clear up after the command is no wait" {
    record -o out.pset -- "$BIN/known" sleeps 100 spin 20
    local before
    before=$(jq '.tables.summary[0].wait_s' out.json)
    sql out.pset <<<"UPDATE runs SET elapsed_ns = elapsed_ns + 1000000000"
    report out.pset -o out.txt
    profiled "\$summary.run_s > 1 and (\$summary.wait_s | within($before; 1e-6) and . > 0.09)"
    grep -q 'The last 1\.[0-9]* s came after' out.txt
}

@test "a filter that cannot be met says so" {
    run -0 perfset report "$RECORDING" --at 0.1 --from 0.2
    [[ $output == *"outside --from and --to"* ]]
    run -0 perfset report "$RECORDING" --thread profiled-O2,nope
    [[ $output == *"no thread or process 'nope'"* && $output != *"process 'profiled-O2'"* ]]
    refuses "record --sharing" report "$RECORDING" --view cachelines
}
