#!/usr/bin/env bats
# Recordings are private, and one from a stranger can make perfset do nothing but report.
# shellcheck disable=SC2016 # jq and the measured shells expand these
load helper
load stat
load record

setup_file() {
    need_sampling
    "$PERFSET" record -o "$BATS_FILE_TMPDIR/whole.pset" -o /dev/null -- "$BIN/profiled-O2" ten 150 sleep 20
}

# altered SQL: a recording so changed, as theirs.pset.
altered() {
    rm -f theirs.pset*
    cp "$BATS_FILE_TMPDIR/whole.pset" theirs.pset
    sql theirs.pset <<<"$1"
}

ENDLESS='WITH RECURSIVE n(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM n) SELECT max(id) AS id FROM n'

@test "a recording is private whatever the umask, and whatever had its name" {
    umask 000
    echo public | tee stat.pset >record.pset
    perfset stat -o stat.pset -- true
    # The name that a recording is begun under can be guessed.
    bash -c 'touch "record.pset.$(uname -n).$$"; exec "$@"' bash "$PERFSET" record -o record.pset -o /dev/null -- true
    [[ $(stat -c %a stat.pset record.pset) == $'600\n600' ]]
    perfset record -o record.pset -o /dev/null -- true
    [[ $(stat -c %a record.pset record.pset.old) == $'600\n600' ]]
}

@test "no output holds the environment, of a command or of a running process" {
    export SECRET=swordfish-7731
    perfset stat -o stat.pset -o stat.json -- "$BIN/known" spin 10
    background "$BIN/profiled-O2" until finished
    perfset record --sharing -p "$STARTED" --duration 0.2 -o attached.pset -o attached.json
    run -1 grep -aE 'swordfish|SECRET' stat.* attached.*
}

@test "views, virtual tables and generated columns are not evaluated" {
    local table
    for table in "VIEW sets AS SELECT id, '' AS name, '' AS text FROM ($ENDLESS)" \
        "TABLE sets (id INTEGER PRIMARY KEY, name, text AS (hex(name))); INSERT INTO sets VALUES (0, 'x')" \
        "VIRTUAL TABLE sets USING fts5(id, name, text)"; do
        altered "DROP TABLE sets; CREATE $table"
        run -125 timeout 60 "$PERFSET" report theirs.pset
        [[ $output == *"theirs.pset is damaged: its table 'sets'"* ]]
    done
}

@test "triggers never fire, a reader's own views do no harm, and the file stays as it was" {
    altered "CREATE VIEW mine AS $ENDLESS; CREATE INDEX by_time ON samples (time_ns + 1);
        CREATE TRIGGER trap BEFORE UPDATE ON task BEGIN SELECT * FROM mine; END"
    cp theirs.pset before
    timeout 60 "$PERFSET" report theirs.pset -o out.json
    profiled 'hottest.function == "ten"'
    cmp theirs.pset before
}

@test "a journal cannot have a file deleted, nor keep perfset waiting" {
    altered ''
    echo precious >precious
    python3 - <<'PYTHON'
import os, struct
mark, name = bytes.fromhex("d9d505f920a163d7"), os.path.abspath("precious").encode()
pages = os.path.getsize("theirs.pset") // 1024
header = (mark + struct.pack(">5I", 0, 0, pages, 512, 1024)).ljust(512, b"\0")
open("theirs.pset-journal", "wb").write(header + bytes(4) + name + struct.pack(">2I", len(name), sum(name)) + mark)
PYTHON
    ln -s theirs.pset link.pset
    refuses "is not a journal that perfset wrote" report theirs.pset
    refuses "is not a journal that perfset wrote" report link.pset
    [[ -e precious ]]
    altered ''
    mkfifo theirs.pset-journal
    run -125 timeout 60 "$PERFSET" report theirs.pset
}

@test "paths of pipes and devices are not opened, and other files are not shown" {
    mkfifo pipe
    seq -f 'swordfish %g' 1000 >secret
    local path
    for path in "$PWD/pipe" /dev/zero "$PWD/secret"; do
        altered "UPDATE modules SET path = '$path'; UPDATE locations SET file = '$path';
            UPDATE fingerprints SET path = '$path'"
        run -0 timeout 60 "$PERFSET" annotate theirs.pset ten
        [[ $output == *"its text is left out"*"its code is left out"* && $output != *swordfish* ]]
    done
}

@test "no debuginfod server is asked unless the reader says so" {
    cc -shared -fPIC -x c -o libdebuginfod.so.1 - <<'C'
#include <fcntl.h>
__attribute__((constructor)) static void note(void) { creat("asked", 0600); }
C
    strip -g -o stripped "$BIN/profiled-O2"
    altered "UPDATE modules SET path = '$PWD/stripped' WHERE name = 'profiled-O2'"
    export LD_LIBRARY_PATH=$PWD DEBUGINFOD_URLS=file://$PWD
    perfset report theirs.pset >/dev/null
    perfset annotate theirs.pset ten >/dev/null
    [[ ! -e asked ]]
    PERFSET_DEBUGINFOD=1 perfset annotate theirs.pset ten >/dev/null
    [[ -e asked ]]
}

# Puts the text after every name, path and message.
with_text_everywhere() {
    altered "$(sqlite3 "$BATS_FILE_TMPDIR/whole.pset" "SELECT 'UPDATE ' || t.name || ' SET ' || c.name || ' = ' || c.name || ' || ' ||
        quote($1) || ';' FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.type = 'TEXT'
        AND c.name NOT IN ('cpus', 'online', 'allowed', 'formula', 'warn')")"
}

@test "no text of a recording steers the terminal" {
    with_text_everywhere "char(27) || ']0;title' || char(7, 155) || '2J' || char(13)"
    local format
    for format in text md csv json folded trace; do
        perfset report theirs.pset --format $format >"out.$format"
    done
    perfset report theirs.pset --view all >out.all
    run -125 perfset annotate theirs.pset ten
    echo "$output" >out.error
    perfset annotate theirs.pset $'ten\e]0;title\a\xc2\x9b2J\r' >out.annotation
    grep -qF 'ten\x1b]0;title' out.text
    run -1 grep -laE $'\e|\a' out.*
    # JSON keeps U+009B, which is valid there.
    run -1 grep -laF $'\xc2\x9b' out.{text,md,csv,folded,all,error,annotation}
}

@test "nothing of a recording reaches Graphviz" {
    altered "UPDATE functions SET name = 'x\"]; b0 [image=\"/etc/passwd' WHERE name = 'ten';
        UPDATE locations SET file = 'image=' || file"
    perfset annotate theirs.pset 'x"]; b0 [image="/etc/passwd' -o flow.dot
    grep -q 'b0 \[fillcolor' flow.dot
    run -1 grep image flow.dot
}
