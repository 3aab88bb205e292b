#!/usr/bin/env bats
# perfset record: are the right functions and lines charged?
# shellcheck disable=SC2016 # jq and the measured shells expand these
load ../cli/helper
load ../cli/stat
load ../cli/record
load profile

setup_file() {
    need_sampling
}

@test "60/30/10 at -O2: unprivileged" {
    unprivileged
    sixty_thirty_ten O2
}

@test "time in malloc and free is charged to the lines that call them" {
    unprivileged
    record -- "$BIN/profiled-O2" malloc 250
    profiled "(.tables.cpu_sites[:2] | map([.service, .function, .line]) | sort)
        == [[\"free\", \"allocate\", $(line_of free)], [\"malloc\", \"allocate\", $(line_of malloc)]]
        and (.tables.cpu_sites[:2] | map(.cpu_pct) | add) > 60 and .tables.modules[0].system"
}

@test "root sees kernel frames, and the line that called the kernel" {
    privileged
    record -- "$BIN/profiled-O2" kernel 150
    profiled "\$summary.kernel_sampled and in_module(\"[kernel]\").cpu_pct > 80 and total(\"in_kernel\") > 90
        and procedure(\"[kernel, not sampled]\") == null
        and (.tables.cpu_sites[0] | .service == \"read\" and .line == $(line_of read))"
}

@test "root sees the line that faults" {
    privileged
    record -- "$BIN/profiled-O2" many-faults 20000
    profiled '.tables.cpu_sites[0] | .service == "[page fault]" and .function == "many_faults"'
}

@test "-p samples a running process with its later threads and children, and leaves it running" {
    unprivileged
    background "$BIN/profiled-O2" create ready await go family 400 create finished await never
    eventually test -e ready
    record -p "$STARTED" -- "$BIN/profiled-O2" create go await finished
    profiled '(total("sixty") | within(60; 10)) and (total("thirty") | within(30; 7))
        and (total("ten") | within(10; 5)) and $summary.complete_stacks_pct >= 98'
    kill -0 "$STARTED"
}

@test "-s gives each function's page faults: unprivileged" {
    unprivileged
    faults_by_function
}

@test "recursion counts once, and a stack too deep to copy is marked" {
    unprivileged
    record -- "$BIN/profiled-O2" recurse 200
    profiled 'total("recurse") > 80 and total("recurse") <= 100 and $summary.complete_stacks_pct >= 98'
    record -- "$BIN/profiled-O2" recurse 20000
    profiled 'self("ten") > 70 and total("[incomplete stack]") > 70 and $summary.complete_stacks_pct < 30'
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

@test "the progress line is shown on a terminal only" {
    command -v script >/dev/null || skip "this machine lacks script"
    TERM=xterm script -qec "'$PERFSET' record -- sleep 0.3" /dev/null >terminal </dev/null
    grep -qE 'perfset: [0-9.]+ s, [0-9]+ samples' terminal
    TERM=xterm perfset record -- sleep 0.3 2>plain
    grep -q 'For the whole report' plain
    run -1 grep -E $'\r|\e|perfset: [0-9.]+ s' plain
}

@test "threads that live about one period get their shares" {
    unprivileged
    need_sample_rate 40000
    generate 1 300 threads 750
    profiled 'self("[too brief to sample]") < 15 and
        (.truth.first * 100 / $summary.cpu_s) as $first | (.truth.second * 100 / $summary.cpu_s) as $second |
        (total("first") | within($first; 2 * $summary.cpu_margin_pct)) and (total("second") | within($second; 2 * $summary.cpu_margin_pct))'
}

@test "a crowd of threads loses no record" {
    (($(ulimit -Hl | sed 's/unlimited/99999999/') >= 4096 * $(getconf _NPROCESSORS_ONLN) || EUID == 0)) ||
        skip "this machine lacks lockable memory for whole rings"
    ! instrumented || skip "the sanitizers slow the collector"
    generate 1 500 crowd 1000
    profiled '$summary.lost == 0 and (.tables.threads | length) == 1001'
}

@test "a set-uid child's CPU time is not wait time" {
    need_set_uid
    record -- sh -c './set-uid spin 150; true'
    profiled '$summary.cpu_s == metric("cpu_time").value and procedure("[not followed]").self_s > 0.13
        and $summary.wait_s < $summary.run_s - 0.13 and $summary.quality == "estimated"'
}

@test "in a storm of switches, few are traced, and the kernel's totals are kept" {
    unprivileged
    local cpu
    cpu=$(allowed_cpus | head -n 1)
    record -- "$BIN/switcher" ping-pong "$cpu" "$cpu" 30000
    profiled 'def count($part): first(.tables.overhead[] | select(.part == $part).count) // 0;
        count("switches") < 0.8 * metric("switches").value and count("untraced switches") > 0
        and (([.tables.threads[].running_s] | add) | within($summary.cpu_s; 1e-6)) and procedure("[not followed]") == null
        and any(.tables.wait_sites[]; .kind == "pipe") and all(.tables.overhead[]; .cpu_s > 0)'
    # A process that starts between two windows is followed, and its code has names.
    record -- sh -c '"$0/switcher" ping-pong "$1" "$1" 40000 & for i in 1 2 3 4; do sleep 0.03; done
        "$0/profiled-O2" ten 100; wait' "$BIN" "$cpu"
    profiled '([.tables.threads[] | select(.name == "sleep")] | length == 4) and procedure("ten") != null'
    record --every-switch -- "$BIN/switcher" ping-pong "$cpu" "$cpu" 3000
    profiled '[.tables.overhead[] | select(.part | endswith("switches"))] | length == 1 and .[0].count >= 5900'
    record -- sleep 0.1
    profiled '.task.warnings == []'
}
