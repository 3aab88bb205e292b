#!/usr/bin/env bats
# The .pset file: what it holds, and what becomes of it when things go wrong.
# shellcheck disable=SC2016 # jq and the measured shells expand these
load helper
load stat
load record

setup_file() {
    need_sampling
}

version_1() {
    sql "$1" <"$SOURCE_DIR/tests/cli/version-1.sql"
}

@test "stat -o x.pset reports the same as the live run" {
    for options in '' '-s tlb,io' '-I 20 --by thread' '--by thread,process,cpu,core' '-r 3' '--exact -e page-faults:u'; do
        # shellcheck disable=SC2086 # several words
        perfset stat $options -o x.pset -o live.json -o live.csv -- "$BIN/profiled-O2" family 50
        perfset report x.pset -o stored.json -o stored.csv
        diff <(jq -S . live.json) <(jq -S . stored.json)
        [[ $options == -I* ]] || cmp live.csv stored.csv
    done
}

@test "record -I and --by keep their rows" {
    record -I 50 --by thread -e page-faults -- "$BIN/profiled-O2" family 200
    profiled "$ROWS"'(series("page-faults") | length > 1) and (rows("thread") | length == 3) and total("sixty") > 40'
}

@test "kill -9 leaves what was collected, marked as cut short" {
    background "$PERFSET" record -- sh -c 'echo $$ >pid; exec "$0" until finished' "$BIN/profiled-O2"
    eventually has_samples 50
    BACKGROUND+=("$(<pid)")
    kill -KILL "$STARTED"
    wait "$STARTED" || true
    report
    profiled '.task.end_cause == "cut-short" and .task.exit_status == null and $summary.samples >= 50
        and total("shares") > 50 and all(.tables.metrics[]; .value == null and .reason != null)'
    perfset report | grep -qi 'cut short'
}

is_cut_short() {
    report "$1"
    profiled '.task.end_cause == "cut-short" and $summary.samples > 0 and total("shares") > 50'
    [[ -e finished ]]
}

@test "a file size limit cuts the recording short, and the command runs on" {
    need_sample_rate 4000
    run -125 bash -c 'ulimit -f 100; exec "$@"' bash "$PERFSET" record -F 4000 -- \
        "$BIN/profiled-O2" shares 1500 create finished
    [[ $output == *"cannot write perfset.pset"* ]]
    is_cut_short perfset.pset
}

@test "a full disk cuts the recording short, and the command runs on" {
    need_sample_rate 4000
    mkdir small
    unshare -m mount -t tmpfs none small || skip "needs a private mount namespace"
    run -125 unshare -m sh -c 'mount -t tmpfs -o size=128k none small; "$@"; status=$?; cp small/* .; exit $status' \
        sh "$PERFSET" record -F 4000 -o small/full.pset -- "$BIN/profiled-O2" shares 1500 create finished
    [[ $output == *"cannot write small/full.pset"*"full"* ]]
    is_cut_short full.pset
}

@test "--max-size stops collecting, and the command runs on" {
    need_sample_rate 4000
    record -F 4000 --max-size 60K -- "$BIN/profiled-O2" shares 1000 create finished
    profiled '.task.end_cause == "size-limit" and .task.exit_status == 0 and $summary.samples > 0 and $summary.cpu_s < 0.95'
    [[ -e finished ]]
    (($(stat -c %s perfset.pset) < 120000))
}

@test "a failed run keeps the recording that was there" {
    version_1 perfset.pset
    cp perfset.pset original
    run -127 perfset record -- ./absent
    run -125 perfset record -s absent -- true
    run -127 perfset stat -o perfset.pset -- ./absent
    run -125 bash -c 'ulimit -f 4; exec "$@"' bash "$PERFSET" record -- true
    cmp perfset.pset original
    [[ $(echo perfset.pset*) == perfset.pset ]]
    run -1 perfset record -- false
    cmp perfset.pset.old original
}

@test "two recordings under one name overwrite nothing" {
    background "$PERFSET" record -o first.txt -- "$BIN/profiled-O2" create ready await finished
    eventually test -e ready
    run -0 perfset record -- touch finished
    wait "$STARTED"
    [[ $output == *"being written already"* ]]
    report
    profiled '.task.command[1] == "create"'
    report perfset.[0-9]*.pset
    profiled '.task.command[0] == "touch"'
}

@test "a path means what it does to other programs, through a link or like a URI" {
    mkdir -p real/inner
    ln -s real/inner link
    version_1 x.pset
    cd link
    local name
    for name in ../x.pset 'file:x.pset'; do
        perfset stat -o "$name" -- true
        perfset merge -o "${name/x/all}" -o /dev/null "$name"
        report "$name"
        holds out.json '.task.command == ["true"]'
    done
    [[ -s ../../real/x.pset && -s ../../real/all.pset && ! -e $SCRATCH/all.pset ]]
}

@test "neither stack memory nor the environment reaches the file, which is private" {
    SECRET=swordfish-7731 record -- "$BIN/profiled-O2" secret 150 sleep 50
    profiled 'total("keep_secret") > 50'
    run -1 grep -aE 'swordfish|hsifdrows' perfset.pset
    [[ $(stat -c %a perfset.pset) == 600 ]]
}

@test "what is not a recording, or is newer, gets a clear message" {
    echo hello >text.pset
    : >empty.pset
    sql other.pset <<<'CREATE TABLE task (id)'
    mkdir folder.pset
    mkfifo pipe.pset
    for file in text empty other folder pipe; do refuses "is not a perfset recording" report $file.pset; done
    refuses "cannot read perfset.pset" report
    version_1 newer.pset
    sql newer.pset <<<'PRAGMA user_version = 1000'
    refuses "version 1000, from a newer perfset" report newer.pset
}

@test "a damaged recording is refused or reported, and never crashes" {
    version_1 whole.pset
    head -c 20000 whole.pset >half.pset
    refuses "half.pset is damaged" report half.pset
    cp whole.pset loop.pset
    sql loop.pset <<<'UPDATE stacks SET caller = id WHERE id = 3'
    refuses "loop.pset is damaged" report loop.pset
    python3 "$SOURCE_DIR/tests/cli/damage.py" "$PERFSET" whole.pset 120
}

@test "a version 1 recording opens whole, even read-only" {
    version_1 old.pset
    chmod 444 old.pset
    unprivileged
    report old.pset
    profiled '.task.command[0] == "./app" and .task.host == "example" and $summary.samples == 55
        and metric("page_faults").value == 145 and procedure("many_faults").page_faults == 40
        and .tables.lines[0].file == "/src/profiled.c" and hottest.function == "sixty"
        and (.tables.threads | map(.name) | sort) == ["app", "child", "worker"]
        and any(.tables.cpu_sites[]; .service == "malloc" or .service == "free")
        and any(.tables.wait_sites[]; .function == "main" and .wait_s > 0.04)'
}

@test "a name that is not ASCII is reported, whichever locales are installed" {
    version_1 x.pset
    sql x.pset <<<"UPDATE threads SET name = char(233, 34920)"
    LC_ALL=xx_YY run -0 timeout 60 "$PERFSET" report x.pset --view threads
    [[ $output == *$'\xc3\xa9\xe8\xa1\xa8'* ]]
    unshare -m mount -t tmpfs none /usr/lib/locale || skip "needs a private mount namespace"
    run -0 unshare -m sh -c 'mount -t tmpfs none /usr/lib/locale && exec timeout 60 "$@"' \
        sh "$PERFSET" report x.pset --view threads
    [[ $output == *Threads*22946* ]]
}

@test "the manual names every table and column of the format" {
    record -- true
    python3 - "$SOURCE_DIR/docs/recording-format.md" <<'PYTHON'
import re, sqlite3, sys
rows = re.findall(r"^\| (`.*?) \|(.*)", open(sys.argv[1]).read(), re.M)
query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name != 'id'"
missing = [f"{table}.{column}" for table, column in sqlite3.connect("perfset.pset").execute(query)
           if not any(f"`{table}`" in name and f"`{column}`" in text for name, text in rows)]
sys.exit(", ".join(missing) or 0)
PYTHON
}
