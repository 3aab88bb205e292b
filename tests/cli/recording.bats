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
    for options in '' '-s tlb,io' '-I 5 --by thread' '--by thread,process,cpu,core' '-r 3' '--exact -e page-faults:u'; do
        # shellcheck disable=SC2086 # several words
        perfset stat $options -o x.pset -o live.json -o live.csv -- "$BIN/profiled-O2" family 10
        perfset report x.pset -o stored.json -o stored.csv
        # A live interval has the name that its thread had then, and a recording the last.
        [[ $options == -I* ]] && same='del(.tables.intervals[] | select(.scope == "thread").name)' || same=.
        diff <(jq -S "$same" live.json) <(jq -S "$same" stored.json)
        [[ $options == -I* ]] || cmp live.csv stored.csv
    done
    # Where no thread takes another name, the intervals' names agree too.
    perfset stat -I 5 --by thread -o x.pset -o live.json -- "$BIN/known" spin 20
    perfset report x.pset -o stored.json
    holds live.json 'any(.tables.intervals[]; .name == "known")'
    diff <(jq -S . live.json) <(jq -S . stored.json)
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

@test "until a recording has content, its name is held by no empty file, and a kill loses nothing" {
    background "$PERFSET" stat -o x.pset -- "$BIN/known" create ready await never
    eventually test -e ready
    [[ ! -e x.pset ]]
    run -0 perfset stat -o x.pset -- true
    [[ $output == *"x.pset is being written already"* && ! -e x.pset ]]
    kill -KILL "$STARTED"
    wait "$STARTED" || true
    rm x.[0-9]*.pset
    run -0 perfset stat -o x.pset -- true
    [[ $output != *already* && $(echo x.*) == x.pset ]]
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
    python3 "$SOURCE_DIR/tests/cli/damage.py" "$PERFSET" whole.pset 16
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
    unshare -m mount -t tmpfs none /usr/lib/locale || skip "this machine lacks private mount namespaces for this user"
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
