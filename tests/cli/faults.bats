#!/usr/bin/env bats
# When perfset, its output or its target goes away: nothing is lost silently, or left behind.
# shellcheck disable=SC2016,SC2030,SC2031 # jq and the measured shells expand these
load helper
load stat
load record

setup_file() {
    need_sampling
}

state_of() {
    sed -n 's/^State:\s*\(.\).*/\1/p' "/proc/$1/status"
}

# The fake's faults, on a machine without a PMU.
on_fake() {
    PERFSET=$PERFSET_FAKE
    export FAKE_ROOT=$SCRATCH/machine
    mkdir -p machine/proc/sys/kernel machine/sys/devices/system/cpu
    cp /proc/sys/kernel/perf_event_paranoid machine/proc/sys/kernel
    cat /sys/devices/system/cpu/online >machine/sys/devices/system/cpu/online
}

on_linux() {
    on_fake
    export FAKE_LINUX=$1
    echo "$1.0-1-generic" >machine/proc/sys/kernel/osrelease
}

# After a kill, the earlier recording is whole under one name, and the new one says what it is.
nothing_is_lost() {
    cmp -s earlier perfset.pset && return
    cmp earlier perfset.pset.old
    [[ -e perfset.pset ]] || return 0
    report
    profiled '.task.end_cause == "cut-short" and .task.exit_status == null'
}

@test "kill -9 at random moments loses no recording, and ends the command" {
    record -- true
    mv perfset.pset earlier
    RANDOM=11
    local round delay
    for round in {1..12}; do
        rm -f perfset.pset* pid && cp earlier perfset.pset
        # Half of the kills fall into perfset's start.
        printf -v delay 0.%03d $((RANDOM % (round % 2 ? 30 : 700)))
        background "$PERFSET" record -F 4000 -- sh -c 'echo $$ >pid; exec "$0" until never' "$BIN/profiled-O2"
        sleep "$delay"
        kill -KILL "$STARTED"
        wait "$STARTED" || true
        echo "killed after $delay s"
        if [[ -s pid ]]; then BACKGROUND+=("$(<pid)") && eventually has_ended "$(<pid)"; fi
        nothing_is_lost
    done
}

@test "kill -9 in the middle of a commit is undone, and the journal is private" {
    record -- true
    mv perfset.pset earlier
    on_fake
    umask 000
    local write undone=0
    # On through the first commit, which is made under another name, and into the second.
    for ((write = 1; undone < 2; write += 13)); do
        rm -f perfset.pset* && cp earlier perfset.pset
        FAKE_DIE_AT_WRITE=$write run -137 "$PERFSET" record -F 4000 -- "$BIN/profiled-O2" shares 3000
        [[ ! -s perfset.pset-journal ]] || undone=$((undone + 1))
        [[ -z $(find . -name 'perfset.pset*' -perm /077) ]]
        nothing_is_lost
    done
}

@test "a killed stat ends its command, but leaves the process of -p running" {
    background "$PERFSET" stat -- sh -c 'echo $$ >pid; exec sleep 60'
    eventually test -s pid
    BACKGROUND+=("$(<pid)")
    kill -KILL "$STARTED"
    eventually has_ended "$(<pid)"

    background "$BIN/profiled-O2" until finished
    local target=$STARTED
    background "$PERFSET" record --sharing -p "$target"
    eventually has_samples 5
    kill -KILL "$STARTED"
    wait "$STARTED" || true
    [[ $(state_of "$target") == [RSD] ]]
    touch finished
    wait "$target"
}

@test "a closed pipe is an error, while the command and the other outputs finish" {
    local command
    for command in 'stat -I 10' stat record; do
        rm -f finished out.json
        # shellcheck disable=SC2086 # several words
        run -125 python3 -c 'import os, subprocess, sys
r, w = os.pipe(); os.close(r); sys.exit(subprocess.call(sys.argv[1:], stdout=w))' \
            "$PERFSET" $command -o - -o out.json -- "$BIN/known" sleeps 50 create finished
        [[ $output == *"cannot write the report: Broken pipe"* && -e finished ]]
        holds out.json '.task.exit_status == 0'
    done
    report
    profiled '.task.end_cause == "exited"'
}

@test "with closed standard streams, no message lands in a recording" {
    record -- true
    run -0 bash -c '"$@" <&- >&- 2>&-' bash "$PERFSET" record -o out.json -- \
        sh -c '! test -e /proc/$$/fd/0 -o -e /proc/$$/fd/1 -o -e /proc/$$/fd/2'
    cp perfset.pset earlier
    run -127 bash -c '"$@" 2>&-' bash "$PERFSET" record -- ./absent
    run -125 bash -c '"$@" 2>&-' bash "$PERFSET" stat -o - -o perfset.pset --strict -e page-faults:u,task-clock:u -- true
    cmp earlier perfset.pset.old
    run -125 bash -c '"$@" 2>&-' bash "$PERFSET" record -- true
    report perfset.pset.old
}

@test "a full disk fails every command that writes" {
    record -- true
    local command
    for command in report 'report --format json' 'report --format pprof' list topo doctor 'show tlb' 'check tlb' \
        'stat -o - -I 5 -- sleep 0.02'; do
        # shellcheck disable=SC2086 # several words
        run -125 bash -c '"$@" >/dev/full' bash "$PERFSET" $command
        [[ $output == *"No space left on device"* ]]
    done
}

try_each_limit_on_descriptors() {
    ! instrumented || skip "the sanitizers need descriptors of their own"
    local command limit worked=0
    for command in stat record; do
        for limit in {7..36} "$(ulimit -Hn)"; do
            rm -f out.json perfset.pset
            run "${AS[@]}" prlimit --nofile="$limit" "$PERFSET" $command -e page-faults -o out.json -- \
                "$BIN/known" touch 1000
            echo "$command with $limit: $status $output"
            if ((status == 0)); then
                holds out.json 'metric("page-faults") | (.value | within(1100; 100)) or (.reason | test("ulimit -n"))'
                worked=$((worked + 1))
            else
                [[ $status == 125 && $output =~ "ulimit -n"|"Too many open files" ]]
            fi
        done
    done
    ((worked >= 2))
}

@test "at each limit on descriptors, the counts are right or the limit is named" {
    try_each_limit_on_descriptors
}

@test "so too for an ordinary user, who runs out of them at other steps" {
    unprivileged
    try_each_limit_on_descriptors
}

@test "with no memory left to lock, the counts are right or the limit is named" {
    unprivileged
    # Each of these holds rings, until the user's allowance is spent.
    local holders
    for ((holders = 0; holders < 40; holders++)); do
        background prlimit --memlock=0 "$PERFSET" stat -e switch/all/ -o /dev/null -- \
            "$BIN/known" create "ready$holders" await finished 2>"said$holders"
        eventually test -e "ready$holders" -o -s "said$holders"
        [[ -e ready$holders ]] || break
    done
    ((holders < 40)) || skip "perf_event_mlock_kb is large"
    grep -q "raise 'ulimit -l'" "said$holders"
    run -125 "${AS[@]}" prlimit --memlock=0 "$PERFSET" record -- touch started
    [[ $output == *"raise 'ulimit -l'"* && ! -e started ]]
    "${AS[@]}" prlimit --memlock=0 "$PERFSET" stat -e page-faults -o out.json -- "$BIN/known" touch 1000
    holds out.json 'metric("page-faults").value | within(1100; 100)'
    touch finished
    wait "${BACKGROUND[@]}" || true
}

@test "a ring that overflows is reported, and what it touches is not exact" {
    local cpu command
    cpu=$(allowed_cpus | head -n 1)
    for command in stat record; do
        # perfset is stopped for 400,000 switches, more than any of its rings holds.
        # The kernel tells how many it lost only with the next record on that CPU.
        perfset $command -e switch/all/,page-faults -o out.json -- sh -c 'kill -STOP $PPID
            "$0/switcher" ping-pong "$1" "$1" 100000; kill -CONT $PPID; "$0/known" on "$1" sleeps 500' "$BIN" "$cpu"
        holds out.json 'any(.task.warnings[]; test("overflowed")) and metric("page-faults").quality == "exact"
            and (metric("switch/all/") | .quality == "estimated" and (.reason | test("lost")))'
    done
    profiled '$summary.lost + 2 * metric("switch/all/").value > 390000'
}

@test "lost records have no count while the kernel has told only some of them" {
    local cpus
    mapfile -t cpus < <(allowed_cpus)
    ((${#cpus[@]} > 1)) || skip "needs two CPUs"
    # Nothing follows the storm on its CPU.
    perfset record -o out.json -- taskset -c "${cpus[1]}" sh -c 'kill -STOP $PPID
        "$0/switcher" ping-pong "$1" "$1" 100000; kill -CONT $PPID; sleep 0.1' "$BIN" "${cpus[0]}"
    profiled '$summary.lost == null and any(.task.warnings[]; test("overflowed"))'
}

overflow_most_of_a_profile() {
    perfset record -o out.json -o out.pset -- sh -c '"$0/profiled-O2" ten 20; kill -STOP $PPID
        "$0/switcher" ping-pong "$1" "$1" 100000; "$0/known" on "$1" spin 500; kill -CONT $PPID' "$BIN" "$(allowed_cpus | head -n 1)"
    profiled '$summary.quality == "unavailable" and $summary.cpu_s == null and $summary.wait_s == null and
        ($summary.valid or $summary.cpu_valid or $summary.run_valid | not) and ($summary.reason | test("lost")) and
        [.findings[].kind | select(startswith("overview.") | not)] == ["records-lost"]'
    profiled '.tables | .threads + .wait_sites + .resources == [] and all(.states[]; .total_s == null and .remedy != null)
        and all(.procedures[], .modules[], .cpu_sites[]; [.self_s, .total_s, .cpu_s, .wait_pct] | all(. == null))
        and ([.procedures[].self_pct] | add | within(100; 0.01))'
    report out.pset --thread switcher
    profiled '$summary.cpu_s == null'
}

@test "a profile that lost most of its records has no times, and no findings from them" {
    overflow_most_of_a_profile
}

@test "nor has an ordinary user's" {
    unprivileged
    overflow_most_of_a_profile
}

# lost_some SPANS COUNTED: the time between switches and the counted time, over the sampled time.
lost_some() {
    local sampled_ns='(SELECT count(*) * 1000000 FROM samples WHERE stream = 0)'
    sql out.pset <<<"UPDATE sampling SET overflowed = 1, lost = 3, frequency = 1000; DELETE FROM spans;
        INSERT INTO spans VALUES (0, 0, 0, CAST($1 * $sampled_ns AS INTEGER), 0, 0, 0, 0);
        UPDATE readings SET count = CAST($2 * $sampled_ns AS INTEGER)
            WHERE counter IN (SELECT id FROM counters WHERE name IN ('proc/cpu_ns/', 'proc/user_ns/'))"
    report out.pset
}

@test "after a loss, a profile's times are estimates while they stay within a fifth of the counted one" {
    record -o out.pset -- "$BIN/known" spin 100
    profiled '$summary.quality == "exact" and $summary.reason == null'
    lost_some 1 1.15
    profiled '$summary.quality == "estimated" and $summary.cpu_s > 0 and $summary.reason == "records were lost"'
    lost_some 0.7 1
    profiled '$summary.quality == "unavailable"'
    lost_some 1.4 1.4
    profiled '$summary.quality == "unavailable"'
}

@test "brief processes, which samples miss anyway, do not make a slight loss a grave one" {
    # shellcheck disable=SC2046 # the steps
    record -o out.pset -- "$BIN/known" $(printf 'child brief 10 %.0s' {1..300})
    sql out.pset <<<"UPDATE sampling SET overflowed = 1, lost = 3;
        UPDATE readings SET count = 1.3 * (SELECT sum(length_ns) FROM spans WHERE state <= 2)
            WHERE counter IN (SELECT id FROM counters WHERE name = 'proc/cpu_ns/');
        UPDATE readings SET count = (SELECT count(*) * 1e6 FROM samples WHERE stream = 0)
            WHERE counter IN (SELECT id FROM counters WHERE name = 'proc/user_ns/')"
    report out.pset
    profiled '$summary.quality == "estimated" and (.tables.threads | length) == 301'
}

@test "a grave loss is not compared as if its functions took no time" {
    record -o whole.pset -- "$BIN/profiled-O2" ten 100
    cp whole.pset out.pset
    lost_some 0.1 5
    perfset compare -o out.json -o out.txt whole.pset out.pset
    holds out.json '.tables.differences == [] and all(.findings[]; .kind != "function-changed")'
    # One such run among several is enough.
    perfset compare -r 3 -w 0 --profile -o both.pset -o out.json "$BIN/profiled-O2 ten 20" "$BIN/profiled-O2 ten 100"
    holds out.json '.tables.differences | length > 0'
    sql both.pset <<<"DELETE FROM portions WHERE trial = (SELECT max(trial) FROM portions)"
    perfset report both.pset -o out.json -o out.txt
    holds out.json '.tables.differences == []'
    grep -q 'lost too many records' out.txt
}

@test "formats without a place for warnings leave them on stderr" {
    record -o out.pset -- "$BIN/known" spin 20
    sql out.pset <<<"INSERT INTO words (id, kind, text) SELECT count(*), 2, 'mind the gap' FROM words"
    local format
    for format in csv folded pprof trace; do
        perfset report out.pset --format $format 2>said >/dev/null
        grep -qx 'perfset: warning: mind the gap' said
    done
    for format in text md json html; do
        perfset report out.pset --format $format 2>said >/dev/null
        [[ ! -s said ]]
    done
}

@test "10,000 short processes are all counted" {
    # shellcheck disable=SC2046 # the steps
    set -- "$BIN/known" $(printf 'child brief 10 %.0s' {1..10000})
    perfset stat -e page-faults --by process -o out.json -- "$@"
    jq -e "$ROWS"'.tables.metrics[0].value >= 100000 and (any(.task.warnings[]; test("overflowed"))
        or (.task.warnings == [] and (rows("process") | length == 10001 and all(.value >= 10 or .reason))))' out.json
    record --view summary,threads,metrics -- "$@"
    profiled 'metric("page_faults").value >= 100000 and all(.task.warnings[]; test("set-uid") | not)
        and ((.tables.threads | length) == 10001 or any(.task.warnings[]; test("overflowed")))'
}

@test "a target that exits at any step of attaching is an error, never a count of 0" {
    on_fake
    local command open
    for command in 'stat -s overview,threadswitch' 'stat -e page-faults --by thread' record; do
        for ((open = 1; ; open += 1 + open / 8)); do
            background sleep 60
            # shellcheck disable=SC2086 # several words
            FAKE_VICTIM=$STARTED FAKE_KILL_AT_OPEN=$open run "$PERFSET" $command -p "$STARTED" --duration 0.01 -o out.json
            echo "$command, at open $open: $output"
            ((status)) || break
            [[ $status == 125 && $output == *"exited before it could be measured"* && ! -e out.json ]]
        done
        ((open > 2))
        rm out.json
    done
}

@test "a zombie is not measured" {
    background sh -c 'sleep 0.1 & echo $! >pid; exec sleep 60'
    eventually test -s pid
    eventually has_ended "$(<pid)"
    refuses "exited before it could be measured" stat -p "$(<pid)"
}

@test "a set-uid child is noticed, however brief" {
    need_set_uid
    (($(getconf _NPROCESSORS_ONLN) <= 16)) || skip "has more CPUs than stat looks out on"
    local command
    for command in stat 'stat --by thread' record; do
        # shellcheck disable=SC2086 # several words
        perfset $command -e page-faults -o out.json -- sh -c './set-uid; true'
        holds out.json 'any(.task.warnings[]; test("missed .set-uid.")) and metric("page-faults").quality == "estimated"'
    done
}

@test "a set-uid child of a process of -p is noticed, and an ordinary one is not" {
    need_set_uid
    (($(getconf _NPROCESSORS_ONLN) <= 16)) || skip "has more CPUs than stat looks out on"
    local command program
    for command in stat record; do
        for program in ./set-uid "$BIN/known"; do
            rm -f ready go finished
            background sh -c ': >ready; until test -e go; do :; done; "$0"; exec "$1" create finished await never' "$program" "$BIN/known"
            eventually test -e ready
            perfset $command -e page-faults -p "$STARTED" -o "${program##*/}.json" -- "$BIN/known" create go await finished
        done
        holds set-uid.json 'any(.task.warnings[]; test("missed .set-uid.")) and metric("page-faults").quality == "estimated"'
        holds known.json 'all(.task.warnings[]; test("missed") | not) and metric("page-faults").quality == "exact"'
    done
}

@test "a thread that execs is not taken for a set-uid program" {
    perfset stat -e page-faults -o out.json -- python3 -c 'import os, threading
threading.Thread(target=os.execvp, args=("sleep", ["sleep", "0.1"])).start(); threading.Event().wait()'
    holds out.json '.task.warnings == [] and metric("page-faults").quality == "exact"'
}

@test "an unreadable program is never counted as 0, nor sampled in silence" {
    install -m 111 "$BIN/known" unreadable
    unprivileged
    perfset stat -e page-faults -o out.json -- ./unreadable touch 1000
    holds out.json 'metric("page-faults") | .quality != "exact" or .value > 1000'
    record -- ./unreadable spin 50
    profiled '$summary.cpu_s == null and $summary.wait_s == null and any(.task.warnings[]; test("unreadable"))'
}

@test "a process that is not dumpable cannot be attached to, and a command that becomes so is counted" {
    unprivileged
    background "$BIN/known" undumpable create ready await finished
    eventually test -e ready
    perfset stat -e page-faults,switch/all/ -p "$STARTED" --duration 0.05 -o out.json
    holds out.json 'metric("switch/all/") | .value == null and (.reason | test("may not inspect"))'
    refuses "may not inspect" record -p "$STARTED"
    record -e page-faults -- "$BIN/known" undumpable touch 1000 spin 100 sleeps 50
    profiled '(metric("page-faults").value | within(1100; 100)) and $summary.samples > 10'
}

measure_where_denied() {
    background "$BIN/known" await go touch 2000 spin 100 await finished
    "${AS[@]}" "$BIN/without-perf" EPERM "$PERFSET" stat -p "$STARTED" -o out.json -- sh -c 'touch go
        until test "$(cut -d" " -f10 /proc/$0/stat)" -gt 2000; do sleep 0.02; done' "$STARTED"
    holds out.json '(metric("page_faults").value | within(2000; 150))
        and (metric("migrations") | .value == null and (.reason | test("seccomp")) and .remedy != null)'
    run -125 "${AS[@]}" "$BIN/without-perf" EPERM "$PERFSET" record -- touch started
    [[ $output == *seccomp*CAP_PERFMON* && ! -e started ]]
}

@test "where perf_event_open is denied, -p has what /proc knows, and record says why it has nothing" {
    measure_where_denied
}

@test "an ordinary user is told of that denial, not of the process's owner" {
    unprivileged
    measure_where_denied
}

@test "Linux 4.18 counts, samples, and sees the process of -p end" {
    on_linux 4.18
    perfset stat -s overview,threadswitch --by thread -o out.json -- "$BIN/known" touch 1000 sleeps 20
    holds out.json '(metric("page_faults").value | within(1100; 100)) and metric("switches").value >= 20'
    record -- "$BIN/profiled-O2" ten 100
    profiled 'hottest.function == "ten"'
    background "$BIN/known" await go touch 1000
    local target=$STARTED
    eventually grep -q '(known) S' "/proc/$target/stat" # or the faults of its start would count too
    background "$PERFSET" stat -e page-faults -p "$target" -I 10 -o out.json -o live.csv
    eventually test -s live.csv
    touch go
    wait "$STARTED"
    holds out.json '.task.end_cause == "exited" and (metric("page-faults").value | within(1000; 50))'
}

@test "a kernel too old to say why threads switch still counts, and names the release that does" {
    local release
    for release in 3.16 4.14; do
        on_linux $release
        perfset stat -s overview,threadswitch -o out.json -- "$BIN/known" touch 1000 sleeps 20
        holds out.json '(metric("page_faults").value | within(1100; 100)) and metric("switches").value >= 20
            and (metric("off_256_up_us_pct") | .value == null and (.remedy | test("4.17")))'
        refuses "Use Linux 4.17" record -- true
    done
}
