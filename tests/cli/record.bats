#!/usr/bin/env bats
# perfset record: are the right functions and lines charged, and does the run end well?
# shellcheck disable=SC2016 # jq and the measured shells expand these
load helper
load stat
load record

setup_file() {
    need_sampling
}

# Each function runs in one stretch, so evenly spaced samples err by a few at most: far less than
# the margin, which is that of random ones. Totals are compared, since interrupts take from self.
sixty_thirty_ten() {
    record -- "$BIN/profiled-$1" shares 800
    profiled 'def share($name): 100 * total($name) / total("shares");
        (share("sixty") | near(60)) and (share("thirty") | near(30)) and (share("ten") | near(10))
        and total("shares") > 85 and self("sixty") > 50 and $summary.complete_stacks_pct >= 99
        and ($summary.cpu_margin_pct | within(98 / ($summary.samples | sqrt); 0.01))
        and $summary.samples > 600 and $summary.cpu_s > 0.79'
    profiled ".tables.lines[0] | .function == \"sixty\" and .line == $(line_of sixty)
        and (.file | endswith(\"/profiled.c\"))"
    perfset report --format folded >stacks
    grep -qE '^_start;.*;main;shares;sixty [0-9]+$' stacks
    run -1 grep -vE '^_start;.*;main;shares;(sixty|thirty|ten)[; ]' <(grep -E ';(sixty|thirty|ten)[; ]' stacks)
}

@test "60/30/10 at -O0: root" {
    privileged
    sixty_thirty_ten O0
}

@test "60/30/10 at -O2: root" {
    privileged
    sixty_thirty_ten O2
}

@test "60/30/10 at -O0: unprivileged" {
    unprivileged
    sixty_thirty_ten O0
}

@test "60/30/10 at -O2: unprivileged" {
    unprivileged
    sixty_thirty_ten O2
}

@test "time in malloc and free is charged to the lines that call them" {
    unprivileged
    record -- "$BIN/profiled-O2" malloc 400
    profiled "(.tables.cpu_sites[:2] | map([.service, .function, .line]) | sort)
        == [[\"free\", \"allocate\", $(line_of free)], [\"malloc\", \"allocate\", $(line_of malloc)]]
        and (.tables.cpu_sites[:2] | map(.cpu_pct) | add) > 60 and .tables.modules[0].system"
}

@test "root sees kernel frames, and the line that called the kernel" {
    privileged
    record -- "$BIN/profiled-O2" kernel 300
    profiled "\$summary.kernel_sampled and in_module(\"[kernel]\").cpu_pct > 80 and total(\"in_kernel\") > 90
        and procedure(\"[kernel, not sampled]\") == null
        and (.tables.cpu_sites[0] | .service == \"read\" and .line == $(line_of read))"
}

@test "a sample in the middle of an exec has no unknown caller" {
    privileged
    record -- sh -c 'for i in $(seq 300); do env true; done'
    profiled '$summary.samples > 50 and
        all(.tables.procedures[] | select(.module == "[unknown]"); .function != "[unknown]")'
}

@test "root sees the line that faults" {
    privileged
    record -- "$BIN/profiled-O2" many-faults 20000
    profiled '.tables.cpu_sites[0] | .service == "[page fault]" and .function == "many_faults"'
}

@test "kernel time that may not be sampled is a row of its own" {
    unprivileged
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "anyone may sample this kernel"
    record -- "$BIN/profiled-O2" kernel 300 ten 300
    profiled '($summary.kernel_sampled | not) and (self("[kernel, not sampled]") | within(50; 10))
        and (self("ten") | within(50; 10)) and ([.tables.modules[].cpu_pct] | add | within(100; 0.1))'
    perfset report --format folded | grep -q '^\[kernel, not sampled\] '
}

@test "-p samples a running process with its later threads and children, and leaves it running" {
    unprivileged
    background "$BIN/profiled-O2" create ready await go family 500 create finished await never
    eventually test -e ready
    record -p "$STARTED" -- "$BIN/profiled-O2" create go await finished
    profiled '(total("sixty") | within(60; 10)) and (total("thirty") | within(30; 7))
        and (total("ten") | within(10; 5)) and $summary.complete_stacks_pct >= 98'
    kill -0 "$STARTED"
}

@test "-p with --duration ends by itself" {
    background "$BIN/profiled-O2" create ready until never
    eventually test -e ready
    record -p "$STARTED" --duration 0.4
    profiled '.task.end_cause == "time-up" and total("shares") > 50'
    kill -0 "$STARTED"
}

faults_by_function() {
    write_set faults.set faults
    record -s ./faults.set -- "$BIN/profiled-O2" many-faults 6000 ten 50 few-faults 2000
    profiled '(procedure("many_faults").m | within(6000; 10)) and (procedure("few_faults").m | within(2000; 10))
        and procedure("ten").m < 10'
}

@test "-s gives each function's page faults: root" {
    privileged
    faults_by_function
}

@test "-s gives each function's page faults: unprivileged" {
    unprivileged
    faults_by_function
}

@test "a metric that cannot be had for a function is null, not 0" {
    write_set rate.set 'faults / elapsed'
    record -s ./rate.set -- "$BIN/profiled-O2" ten 50
    profiled 'procedure("ten") | has("m") and .m == null'
}

@test "a short run says how long or how fast to sample" {
    record -F 99 -- "$BIN/profiled-O2" ten 250
    profiled '($summary.valid | not) and $summary.frequency == 99 and $summary.samples < 60
        and ($summary.advice | test("at least [0-9.]+ s.*-F [0-9]+"))'
}

@test "a run without a sample has no shares to give" {
    record -F 1 -- true
    profiled '$summary.samples == 0 and $summary.complete_stacks_pct == null
        and .tables.procedures[0].function == "[not sampled]"'
    perfset report --view all >/dev/null
    perfset report -o out.pprof -o out.folded
}

too_brief() {
    record -F 99 -- sh -c 'for i in $(seq 300); do "$0"; done; "$0" ten 100' "$BIN/profiled-O2"
    profiled '(procedure("[too brief to sample]") | .self_s > 0.03 and (.system | not))
        and procedure("ten").self_s < 0.15 and ([.tables.modules[].cpu_pct] | add | within(100; 0.1))'
    perfset report | grep -q 'too brief to be sampled; raise -F'
}

@test "processes too brief to be sampled are charged to no other: root" {
    privileged
    too_brief
}

@test "processes too brief to be sampled are charged to no other: unprivileged" {
    unprivileged
    too_brief
}

@test "recursion counts once, and a stack too deep to copy is marked" {
    record -- "$BIN/profiled-O2" recurse 200
    profiled 'total("recurse") > 80 and total("recurse") <= 100 and $summary.complete_stacks_pct >= 98'
    record -- "$BIN/profiled-O2" recurse 20000
    profiled 'self("ten") > 70 and total("[incomplete stack]") > 70 and $summary.complete_stacks_pct < 30'
}

@test "the exit status is the command's, and its output stays its own" {
    run -43 --separate-stderr perfset record -- sh -c 'echo "$1|$2"; exit 43' sh 'a b' ''
    [[ $output == 'a b|' ]]
    report
    profiled '.task | .exit_status == 43 and .end_cause == "exited" and .command[-2:] == ["a b", ""]'
    run -139 record -- sh -c 'ulimit -c 0; kill -SEGV $$'
    profiled '.task | .exit_status == 139 and .end_cause == "signal"'
    run -127 perfset record -- ./absent
    run -126 perfset record -- "$PWD"
}

@test "SIGINT and SIGTERM reach the command, and the recording is whole" {
    for signal in INT TERM; do
        rm -f perfset.pset
        background env --default-signal "$PERFSET" record -o out.json -- "$BIN/profiled-O2" until never
        eventually has_samples 20
        kill -"$signal" "$STARTED"
        status=0
        wait "$STARTED" || status=$?
        ((status == 128 + $(kill -l "$signal")))
        profiled '.task.end_cause == "signal" and .task.failure == null and total("shares") > 50'
    done
}

@test "bad options are refused before anything runs" {
    refuses "-F" record -F 0 -- touch ran
    refuses "-F" record -F 99999999 -- touch ran
    for size in lots 0 -5M 5X 5MM ''; do refuses "--max-size" record --max-size "$size" -- touch ran; done
    refuses "no table 'procedure'" record --view procedure -- touch ran
    refuses "cannot write" record -o absent/x.pset -- touch ran
    refuses "nothing to measure" record
    [[ ! -e ran && ! -e perfset.pset ]]
}

@test "without perf_event_open, it says what still works" {
    run -125 "$BIN/without-perf" EPERM "$PERFSET" record -- true
    [[ $output == *"cannot sample"*"perfset stat"* && ! -e perfset.pset ]]
}

@test "a low ulimit -l shrinks the rings" {
    unprivileged
    (ulimit -l $((160 * $(getconf _NPROCESSORS_ONLN))) && record -- "$BIN/profiled-O2" ten 200)
    profiled 'hottest.function == "ten" and ($summary.lost == 0 or (.task.warnings | any(test("ulimit -l"))))'
}

@test "the progress line is shown on a terminal only" {
    command -v script >/dev/null || skip "needs script"
    TERM=xterm script -qec "'$PERFSET' record -- '$BIN/profiled-O2' ten 300" /dev/null >terminal </dev/null
    grep -qE 'perfset: [0-9.]+ s, [0-9]+ samples' terminal
    TERM=xterm perfset record -- "$BIN/profiled-O2" ten 300 2>plain
    grep -q Procedures plain
    run -1 grep -E $'\r|\e| samples, ' plain
}

@test "fault timing rests during a storm of switches, and says so" {
    local cpu
    cpu=$(perfset topo --format json | jq 'first(.tables.cpus[] | select(.allowed)).cpu')
    perfset record -o out.json -- "$BIN/switcher" ping-pong "$cpu" "$cpu" 60000
    # The storm is larger than a ring, and a sanitized collector may not keep up with it.
    if instrumented && jq -e 'any(.task.warnings[]; contains("records were lost"))' out.json; then
        holds out.json 'metric("switches") | .quality == "estimated" and (.reason | contains("too low"))'
    else
        holds out.json 'metric("switches").value > 100000'
    fi
    jq -e '.tables.summary[0].run_s < 2.5' out.json || skip "the machine switches too slowly for a storm"
    holds out.json 'any(.task.warnings[]; startswith("page faults were not timed"))'
    perfset record -o out.json -- sleep 0.2
    holds out.json '.task.warnings == []'
}
