#!/usr/bin/env bats
# Each thread's life by state.
# shellcheck disable=SC2016 # jq has its own variables
load helper
load stat
load waits

three_states() {
    seen '(.tables.threads | length == 4 and all(accounted))
        and (truth("burner").queued_s as $queued | thread("burner") | .usr_s >= 0.9 * (.life_s - $queued))
        and (thread("sleeper") | .slp_s >= 0.9 * .life_s and .sleeping_s == .slp_s)
        and (thread("held") | .lck_s >= 0.9 * .life_s and .blocked_s >= .lck_s)
        and (truth("burner").queued_s as $queued | thread("burner").lat_s | within($queued; 0.02))
        and (site("held") | .resource == "gate" and .kind == "lock" and .line == '"$(line_of gate)"')
        and (resource("gate").address | test("^0x"))
        and (strip("^burner") | test("[#+]{80}")) and (strip("^held") | test("L{80}"))
        and (strip("^sleeper") | length == 100 and test("[.]{80}"))' -- "$BIN/waiter-O2" three-states

    view --thread held --at 0.4
    shows '.tables.moment | all(.state == "LCK") and .[0].resource == "gate" and any(.function == "held")' view.json
    view --thread sleeper --at 0.4
    shows '.tables.moment | all(.state == "SLP") and any(.function == "sleeper")' view.json
    view --thread burner --at 0.4
    shows '.tables.moment | all(.state | IN("USR", "SYS", "LAT")) and any(.function == "burner")' view.json
    refuses "no such time" report out.pset --at 100

    perfset report out.pset --format trace >trace.json
    jq -e --slurpfile report out.json '.traceEvents as $events | $report[0].tables.threads | all(. as $thread
        | [$events[] | select(.tid == $thread.tid)]
        | any(.name == "thread_name" and .args.name == $thread.name)
          and ((map(.dur // 0) | add) / 1e6 - $thread.life_s | fabs) <= $thread.life_s / 100)' trace.json
    jq -e '.traceEvents | any(.name == "LCK" and .args.resource == "gate" and any(.args.stack[]; . == "held"))' trace.json
}

@test "a burner, a sleeper and a thread at a mutex are in their states: root" {
    privileged
    three_states
}

@test "a burner, a sleeper and a thread at a mutex are in their states: unprivileged" {
    unprivileged
    three_states
}

four_burners() {
    seen '.truth as $truth | (.tables.threads | all(accounted)) and (threads("burner") | length == 4
        and all(.tid as $tid | first($truth[] | select(.tid == $tid)).queued_s as $queued
            | .waiting_s >= 0.7 * .life_s and (.waiting_s | within($queued; 0.03))))' \
        --pin "$(allowed_cpus | head -n 1)" -- "$BIN/waiter-O2" four-burners
}

@test "four burners on one CPU wait three quarters of the time: root" {
    privileged
    four_burners
}

@test "four burners on one CPU wait three quarters of the time: unprivileged" {
    unprivileged
    four_burners
}

stopped() {
    local filter='.truth[0].stopped_s as $stopped | thread("stopped") | accounted and (.stp_s | within($stopped; 0.03))'
    seen "$filter" -- "$BIN/waiter-O2" stop
    seen "($filter) and any(.findings[]; .kind == \"stopped\")" -- "$BIN/waiter-O2" stop asleep
}

@test "SIGSTOP shows as STP, in a burner and in a sleeper: root" {
    privileged
    stopped
}

@test "SIGSTOP shows as STP, in a burner and in a sleeper: unprivileged" {
    unprivileged
    stopped
}

demo() {
    need_two_cpus
    install -m 755 "$BUILD_DIR/demo" demo
    seen 'def share($state): (map(.[$state]) | add) / (map(.life_s) | add);
        (.tables.threads | all(accounted))
        and (threads("sequence") | length == 1 and share("running_s") > 0.85)
        and (threads("parallel") | length == 2 and share("running_s") + share("waiting_s") > 0.9
            and (map(.start_s) | max) < (map(.end_s) | min))
        and (threads("mutex") | length == 2 and share("lck_s") > 0.25)
        and thread("sequence").end_s <= thread("parallel").start_s
        and thread("parallel").end_s <= thread("mutex").start_s
        and (.tables.files[0] | .write_bytes / (335 * 65536) | within(1; 0.1))
        and (site("run_stage").matters | not)
        and (.findings[0] | .kind == "lock-wait" and .function == "under_mutex" and (.text | contains("output_lock")))' -- ./demo
}

@test "the demo's stages are told apart, and its lock is the first finding: root" {
    privileged
    demo
}

@test "the demo's stages are told apart, and its lock is the first finding: unprivileged" {
    unprivileged
    demo
}

traps() {
    seen '.tables.threads[0] | accounted and .trp_s > 0.2 * .running_s and .dfl_s < 0.05' -- "$BIN/waiter-O2" fresh-pages
}

@test "time in page faults is TRP: root" {
    privileged
    traps
}

@test "time in page faults is TRP: unprivileged" {
    unprivileged
    traps
}

cold_pages() {
    need_device
    seen '.truth[0] as $truth | .tables.threads[0] | accounted and ($truth.major < 500
        or (.'"$2"' > 0.8 * .blocked_s and .'"$2"' > 0.5 * $truth.blocked_s and .'"$2"' < 2 * $truth.blocked_s + 0.02))' \
        -- "$BIN/waiter-O2" cold-pages "$1"
    jq -e '.truth[0].major >= 500' out.json || skip "the file stayed in the cache"
}

@test "waits for data are DFL: root" {
    privileged
    cold_pages data dfl_s
}

@test "waits for data are DFL: unprivileged" {
    unprivileged
    cold_pages data dfl_s
}

cold_text() {
    [[ $(findmnt -no OPTIONS -T .) != *noexec* ]] || skip "the scratch folder is mounted noexec"
    cold_pages text tfl_s
}

@test "waits for code are TFL: root" {
    privileged
    cold_text
}

@test "waits for code are TFL: unprivileged" {
    unprivileged
    cold_text
}

@test "waits in the kernel's faults are KFL" {
    privileged
    cold_pages kernel kfl_s
}

@test "each state says how well it is known, and KFL is not 0 where it cannot be seen" {
    unprivileged
    record -- sleep 0.1
    shows '.tables.states | length == 10 and all(.quality == "exact" or .reason != null)'
    shows '.tables.summary[0].kernel_sampled or (.tables.threads[0].kfl_s == null
        and any(.tables.states[]; .state == "KFL" and .quality == "unavailable" and .total_s == null))'
}

split_is() {
    rm -f out.json
    perfset "$2" -o out.json -s threadswitch --by thread -- "$BIN/waiter-O2" block-often "$1" >/dev/null &&
        shows '[.tables.metrics[] | select(.scope == "thread" and .name == "subject") | {(.metric): .value}] | add
        | .blocked_'"$1"'_pct > 0.8 * .blocked_pct
          and (.blocked_io_pct + .blocked_lock_pct + .blocked_sleep_pct - .blocked_pct | fabs) < 0.01'
}

splits() {
    local cause command
    for command in stat record; do
        for cause in io lock sleep; do undisturbed split_is "$cause" "$command"; done
    done
}

@test "threadswitch splits its blocked share, in stat and in record: root" {
    privileged
    splits
}

@test "threadswitch splits its blocked share, in stat and in record: unprivileged" {
    unprivileged
    splits
}

@test "where threads may not be looked into, LCK is unavailable and not 0" {
    unprivileged
    record -- "$BIN/waiter-O2" secretive
    shows 'any(.task.warnings[]; contains("may not look"))
        and (thread("held") | .lck_s == null and .blocked_s == null and .slp_s > 0.5)'
}
