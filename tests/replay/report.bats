#!/usr/bin/env bats
# perfset report: trees, filters and exports, all of one recording.
# shellcheck disable=SC2016 # jq has variables too
load helper
load ../cli/stat

setup_file() {
    export RECORDING=$BATS_FILE_TMPDIR/family.pset
    play "$RECORDING" <<'X'
module app path=/opt/app
process app pid=100
    run 600ms _start main:10 family:20 sixty:30
    sleep 300ms _start main:11 nanosleep@libc
    run 50ms _start main:12 allocate:40
    run 150ms _start main:12 allocate:41 malloc@libc
thread worker tid=101
    run 300ms worker:50 thirty:60
process child pid=102
    run 100ms _start main:13 ten:70
X
}

@test "the report reads from the top down, with bars" {
    LC_ALL=C.UTF-8 perfset report "$RECORDING" >text
    [[ $(grep -oE '^(Summary|Modules|Procedures|Lines|CPU time in the system)' text | xargs) == \
        'Summary Modules Procedures Lines CPU time in the system' ]]
    grep -qE '^  sixty +app .*(█|#)' text
}

@test "shares of modules, procedures and lines add up" {
    report "$RECORDING"
    profiled '([.tables.modules[].cpu_pct] | add | within(100; 1e-6))
        and ([.tables.procedures[].self_pct] | add | within(100; 1e-6))
        and ([.tables.lines[].cpu_pct] | add | within(100; 1e-6))
        and all(.tables.procedures[]; .total_pct >= .self_pct) and ($summary.wait_s | within(0.3; 1e-6)) and (self("sixty") | within(50; 1e-6))'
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
    local thread
    for thread in worker 101; do
        report "$RECORDING" --thread "$thread"
        profiled '(total("thirty") | within(100; 1e-6)) and procedure("sixty") == null and .tables.metrics == null
            and ($summary.cpu_s | within(0.3; 1e-6))'
    done
    report "$RECORDING" --process child
    profiled '(total("ten") | within(100; 1e-6)) and procedure("sixty") == null'
    report "$RECORDING" --process 100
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
        and .tables.cpu_sites == []'
    report "$RECORDING" --system 'other,*/ap?'
    profiled 'in_module("app").system and all(.tables.cpu_sites[]; .function == null)'
    report "$RECORDING" --system $'*a*.*not UTF-8\xf5'
    profiled 'in_module("app").system | not'
}

@test "folded stacks add up to the samples, and follow the filters" {
    report "$RECORDING"
    perfset report "$RECORDING" -o out.folded
    run -1 grep -vE '^[^ ].* [1-9][0-9]*$' out.folded
    [[ -z $(sed 's/ [0-9]*$//' out.folded | sort | uniq -d) ]]
    profiled "\$summary.samples == $(awk '{ n += $NF } END { print n }' out.folded)"
    perfset report "$RECORDING" --format folded --thread worker >worker.folded
    grep -q 'worker;thirty 300$' worker.folded
    run -1 grep sixty worker.folded
}

@test "pprof holds the same stacks, lines and times" {
    report "$RECORDING" -o out.pprof
    python3 "$SOURCE_DIR/tests/cli/read_pprof.py" out.pprof >pprof.json
    jq --slurpfile pprof pprof.json '.pprof = $pprof[0]' out.json >both.json && mv both.json out.json
    profiled ".pprof as \$pprof | procedure(\"sixty\").self_s as \$sixty
        | [\$pprof.samples[] | select(.frames[0].function == \"sixty\")] as \$in_sixty
        | \$pprof.types == [\"samples/count\", \"cpu/nanoseconds\", \"wait/nanoseconds\"]
        and (\$pprof.program | endswith(\"/app\"))
        and ([\$pprof.samples[].values[1]] | add / 1e9 | within(\$summary.cpu_s; 0.001))
        and ([\$pprof.samples[].values[2]] | add / 1e9 | within(0.3; 1e-6))
        and ([\$in_sixty[].values[1]] | add / 1e9 | within(\$sixty; 0.001))
        and all(\$in_sixty[]; .frames[1].function == \"family\" and .frames[-1].function == \"_start\")
        and any(\$in_sixty[]; .frames[0].line == 30)"
}

@test "a recording of counts has nothing to export or narrow" {
    perfset stat -o counts.pset -- true
    refuses "needs samples" report counts.pset --format folded
    refuses "needs samples" report counts.pset -o out.pprof
    refuses "only counts" report counts.pset --thread 1
}

@test "the time that the kernel takes to clear up after the command is no wait" {
    scene -o out.txt <<<$'process app\nsleep 100ms main nanosleep@libc\nrun 20ms main\nset runs elapsed_ns=1120ms'
    profiled '$summary.run_s == 1.12 and ($summary.wait_s | within(0.1; 1e-6))'
    grep -q 'The last 1 s came after' out.txt
}

@test "a filter that cannot be met says so" {
    run -0 perfset report "$RECORDING" --at 0.1 --from 0.2
    [[ $output == *"outside --from and --to"* ]]
    run -0 perfset report "$RECORDING" --thread app,nope
    [[ $output == *"no thread or process 'nope'"* && $output != *"process 'app'"* ]]
    refuses "record --sharing" report "$RECORDING" --view cachelines
}

@test "the page explains each column as the manual does" {
    perfset report "$RECORDING" -o out.html
    python3 "$SOURCE_DIR/tests/cli/read_page.py" out.html >page.json
    local help
    help=$(jq -r .help.procedures.total_pct page.json)
    grep -qF "| \`total_pct\` | $help |" "$SOURCE_DIR/docs/tables.md"
}

@test "people get no rows of 0.0%, unless they ask for the table" {
    play <<<$'process app\nrun 3s main solve\nrun 1ms main trifle'
    perfset report >shown
    run -1 grep trifle shown
    perfset report --view procedures | grep -q trifle
}
