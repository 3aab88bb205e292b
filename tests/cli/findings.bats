#!/usr/bin/env bats
# Planted problems get the right first finding, and their mended versions do not get it.
# shellcheck disable=SC2016 # jq has its own variables
load helper
load stat
load record
load waits

# finds KIND FUNCTION ARGUMENT...: a FUNCTION of "" is any.
finds() {
    seen '.findings[0] | .kind == "'"$1"'" and (.function // "" | test("'"$2"'")) and .at_stake_s > 0.05
        and .advice != null and .line > 0' "${@:3}"
}

does_not_find() {
    seen 'all(.findings[]; .kind != "'"$1"'")' "${@:2}"
}

# planted PROBLEM KIND FUNCTION
planted() {
    finds "$2" "$3" -- "$BIN/planted" "$1"
    [[ ! -e first ]] || cat first >/dev/null # the problem may have left it out of the cache
    does_not_find "$2" -- "$BIN/planted" "$1" mended
}

with_files() {
    "${AS[@]}" "$BIN/planted" prepare
    "$@"
}

# A device that answers at once causes no wait to find.
on_device() {
    need_device
    with_files record -- "$BIN/planted" "$1"
    jq -e '.truth[0].blocked_s > 0.12' out.json || skip "the device hardly makes the program wait"
    planted "$@"
}

@test "small writes: root" {
    privileged
    planted small-writes small-requests small_writes
}

@test "small writes: unprivileged" {
    unprivileged
    planted small-writes small-requests small_writes
}

@test "small reads: root" {
    privileged
    with_files planted small-reads small-requests small_reads
}

@test "small reads: unprivileged" {
    unprivileged
    with_files planted small-reads small-requests small_reads
}

@test "a sync after each write: root" {
    privileged
    on_device syncs too-many-syncs syncs
}

@test "a sync after each write: unprivileged" {
    unprivileged
    on_device syncs too-many-syncs syncs
}

@test "reads that miss the cache: root" {
    privileged
    on_device cold-reads cache-misses cold_reads
}

@test "reads that miss the cache: unprivileged" {
    unprivileged
    on_device cold-reads cache-misses cold_reads
}

@test "a mapped file that misses the cache: root" {
    privileged
    on_device cold-map cache-misses cold_map
}

@test "a mapped file that misses the cache: unprivileged" {
    unprivileged
    on_device cold-map cache-misses cold_map
}

two_files() {
    need_direct_io
    with_files planted two-files device-shared read_directly
}

@test "two busy files on one device: root" {
    privileged
    two_files
}

@test "two busy files on one device: unprivileged" {
    unprivileged
    two_files
}

busy_device() {
    need_direct_io
    with_files does_not_find device-busy -- "$BIN/planted" one-file
    background "$BIN/planted" hog-device
    eventually test -e ready
    finds device-busy read_directly -- "$BIN/planted" one-file
}

@test "a device that is busy with another program: root" {
    privileged
    busy_device
}

@test "a device that is busy with another program: unprivileged" {
    unprivileged
    busy_device
}

file_lock() {
    with_files background "$BIN/planted" hog-file-lock
    eventually test -e ready
    planted file-lock file-management file_lock
}

@test "waiting for a file lock: root" {
    privileged
    file_lock
}

@test "waiting for a file lock: unprivileged" {
    unprivileged
    file_lock
}

@test "opening a file again and again: root" {
    privileged
    with_files planted reopening file-management reopening
}

@test "opening a file again and again: unprivileged" {
    unprivileged
    with_files planted reopening file-management reopening
}

lock() {
    need_two_cpus
    planted lock lock-wait update_table
}

@test "computing under a lock: root" {
    privileged
    lock
}

@test "computing under a lock: unprivileged" {
    unprivileged
    lock
}

@test "sleeping: root" {
    privileged
    planted sleeping sleeping sleeping
}

@test "sleeping: unprivileged" {
    unprivileged
    planted sleeping sleeping sleeping
}

crowd() {
    local cpu
    cpu=$(allowed_cpus | head -n 1)
    finds too-few-cpus compute --pin "$cpu" -- "$BIN/planted" crowd
    does_not_find too-few-cpus --pin "$cpu" -- "$BIN/planted" crowd mended
}

@test "more threads than CPUs: root" {
    privileged
    crowd
}

@test "more threads than CPUs: unprivileged" {
    unprivileged
    crowd
}

# set_quota MICROSECONDS: in each 50 ms.
set_quota() {
    if [[ -e $GROUP/cpu.max ]]; then
        echo "$1 50000" >"$GROUP/cpu.max"
    else
        echo 50000 >"$GROUP/cpu.cfs_period_us" && echo "$1" >"$GROUP/cpu.cfs_quota_us"
    fi
}

# Runs perfset in a new cgroup, which is gone again afterwards.
throttled() {
    local parent=/sys/fs/cgroup
    [[ ! -d $parent/cpu ]] || parent+=/cpu
    GROUP=$(mktemp -d "$parent/perfset-test-XXXXXX") || skip "cannot create a cgroup"
    echo "$GROUP" >>"$BATS_FILE_TMPDIR/groups"
    chmod 755 "$GROUP"
    set_quota 15000 || skip "cannot set a CPU quota"
    AS=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$GROUP" "${AS[@]}")
    finds cpu-throttled compute -- "$BIN/planted" crowd mended
    set_quota 1000000
    does_not_find cpu-throttled -- "$BIN/planted" crowd mended
}

teardown_file() {
    [[ ! -s $BATS_FILE_TMPDIR/groups ]] || xargs rmdir <"$BATS_FILE_TMPDIR/groups"
}

@test "a cgroup's CPU quota: root" {
    privileged
    throttled
}

@test "a cgroup's CPU quota: unprivileged" {
    unprivileged
    throttled
}

@test "needless system calls: root" {
    privileged
    planted system-calls system-overhead system_calls
}

@test "needless system calls: unprivileged" {
    unprivileged
    planted system-calls system-overhead system_calls
}

@test "needless copying: root" {
    privileged
    planted copying system-overhead copying
}

@test "needless copying: unprivileged" {
    unprivileged
    planted copying system-overhead copying
}

hot_loop() {
    finds own-code search -- "$BIN/planted" hot-loop
    seen 'all(.findings[]; .function != "search") and problems == []' -- "$BIN/planted" hot-loop mended
}

@test "a hot loop of the program's own: root" {
    privileged
    hot_loop
}

@test "a hot loop of the program's own: unprivileged" {
    unprivileged
    hot_loop
}

healthy() {
    seen 'problems == [] and (.tables.wait_sites | map(select(.wait_s > 0.1)) | length >= 3 and all(.matters | not))' \
        -- "$BIN/waiter-O2" idle-pool
}

@test "a busy thread beside an idle pool, a timer and a join raises no alarm: root" {
    privileged
    healthy
}

@test "a busy thread beside an idle pool, a timer and a join raises no alarm: unprivileged" {
    unprivileged
    healthy
}

@test "a run that is too short says so first" {
    record -- true
    shows '.findings[0].kind == "too-few-samples"'
}

# takes_turns NANOSECONDS: in a second, one thread runs and queues in turns of that length.
takes_turns() {
    rm -f out.pset
    sql out.pset <"$SOURCE_DIR/tests/cli/version-1.sql"
    sql out.pset <<<"UPDATE runs SET elapsed_ns = 1000000000; DELETE FROM spans;
        WITH RECURSIVE turn(n) AS (SELECT 0 UNION SELECT n + 1 FROM turn WHERE (n + 1) * $1 < 1000000000)
        INSERT INTO spans SELECT n, 0, n * $1, $1, n % 2 * 8, 0, 0, 0 FROM turn"
    view
}

@test "brief waits for a CPU are wake-ups, and long ones a shortage" {
    local kinds='[.findings[] | select(.kind | IN("wake-ups", "too-few-cpus")) | [.kind, (.at_stake_s * 100 | round)]]'
    takes_turns 100000
    shows "$kinds"' == [["wake-ups", 50]]' view.json
    takes_turns 4000000
    shows "$kinds"' == [["too-few-cpus", 50]]' view.json
    shows '.findings[] | select(.kind == "too-few-cpus") | .table == "threads" and .function != null' view.json
}

# reads_from STACK...: for a second, a thread waits for a file, mostly unseen, and briefly at each stack.
reads_from() {
    local stack id=3
    rm -f out.pset
    sql out.pset <"$SOURCE_DIR/tests/cli/version-1.sql"
    sql out.pset <<<"UPDATE runs SET elapsed_ns = 1000000000; DELETE FROM spans;
        UPDATE resources SET kind = 1, name = '/data' WHERE id = 2;
        UPDATE waits SET stack = 0, call = 'read' WHERE id = 2;
        INSERT INTO spans VALUES (0, 0, 0, 800000000, 7, 2, 0, 0)"
    for stack; do
        sql out.pset <<<"INSERT INTO waits VALUES ($id, 2, $stack, 'read');
            INSERT INTO spans VALUES ($id - 2, 0, ($id + 5) * 100000000, 100000000, 7, $id, 0, 0)"
        id=$((id + 1))
    done
    view
}

@test "waits for a file that had no stack go to the line that reads it, if there is only one" {
    local sites='[.tables.wait_sites[] | [.function != null, (.wait_s * 10 | round)]]'
    reads_from 81
    shows "$sites"' == [[true, 9]]' view.json
    reads_from 81 83
    shows "$sites"' == [[false, 8], [true, 1], [true, 1]]' view.json
}

@test "a finding says when its line has only part of the time at stake" {
    local partial='[.findings[] | select(.kind == "sleeping").text | test("and elsewhere")]'
    reads_from 81
    sql out.pset <<<"UPDATE resources SET kind = 9 WHERE id = 2; UPDATE spans SET wait = 3"
    view
    shows "$partial == [false]" view.json
    reads_from 81 83
    sql out.pset <<<"UPDATE resources SET kind = 9 WHERE id = 2; UPDATE spans SET wait = 3 WHERE wait = 2;
        UPDATE spans SET wait = 4 WHERE id = 1"
    view
    shows "$partial == [true]" view.json
}

@test "a finding names a line although most of its waits ended before their stack was copied" {
    need_two_cpus
    finds lock-wait update_table -- "$BIN/planted" lock
    # Seven tenths of each wait go to a copy of it without a stack.
    sqlite3 out.pset "CREATE TEMP TABLE sizes AS SELECT (SELECT count(*) FROM waits) AS waits, (SELECT count(*) FROM spans) AS spans;
        CREATE TEMP TABLE bare AS SELECT * FROM waits;
        UPDATE bare SET id = id + (SELECT waits FROM sizes), stack = 0;
        INSERT INTO waits SELECT * FROM bare;
        CREATE TEMP TABLE rest AS SELECT * FROM spans WHERE wait > 0;
        UPDATE spans SET length_ns = length_ns * 3 / 10 WHERE wait > 0;
        UPDATE rest SET id = rowid - 1 + (SELECT spans FROM sizes), wait = wait + (SELECT waits FROM sizes),
            start_ns = start_ns + length_ns * 3 / 10, length_ns = length_ns - length_ns * 3 / 10;
        INSERT INTO spans SELECT * FROM rest"
    view
    shows '(.tables.wait_sites | map(select(.kind == "lock")) | max_by(.at_stake_s).function) == null
        and (.findings[0] | .function == "update_table" and (.text | contains("and elsewhere")))' view.json
}
