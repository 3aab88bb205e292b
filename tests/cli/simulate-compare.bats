#!/usr/bin/env bats
# compare --simulate, on a loop of four instructions whose rounds are given.
# shellcheck disable=SC2016 # jq has variables too
load helper
load compare
load simulate

# compared OPTION... ARGUMENT...: with only instructions, which is quickest.
compared() {
    needs_simulator
    perfset compare --simulate -e instructions -o out.json -o out.txt "$@"
}

four() {
    echo "$BIN/kernels four $1"
}

@test "one run a side decides a change of 0.2%, with no time anywhere, and names the function" {
    run -1 compared --profile --fail-if 'instructions > 0.1%' "$(four 1000000)" "$(four 1002500)" "$(four 1000500)"
    [[ $output == *"tripped for B"* && $output != *"for C"* ]]
    judges out.json '(row("instructions") | .value - .baseline == 10000 and .verdict == "worse" and .quality == "simulated" and
            .ci_low_pct == .ci_high_pct) and [.tables.gates[].outcome] == ["tripped", "passed"] and
        [.tables.comparison[].verdict] == ["worse", "same"] and [.tables.candidates[].runs] == [1, 1, 1] and
        all(.task, .tables.candidates[], .tables.runs[] | to_entries[] | select(.key | test("_s$|^elapsed|time")); .value == null) and
        (.tables.count_differences[0] | .change == 10000 and (.name | test("four|main"))) and
        .task.warnings == []'
    fires count-changed
    run -1 grep -E '[0-9] (ns|us|µs|ms|s)\b' out.txt
}

@test "a baseline from another environment, folder and host gives its geometry, and the same counts" {
    needs_simulator
    env -i PERFSET_SIMULATOR="$PERFSET_SIMULATOR" "$PERFSET" compare --simulate --cpu-model zen3 -o base.pset "$(four 1000000)" >/dev/null
    python -c 'import sqlite3; db = sqlite3.connect("base.pset"); db.execute("UPDATE task SET host = ?, kernel = ?", ("far", "5.4")); db.commit()'
    mkdir elsewhere && cd elsewhere
    mapfile -t variables < <(seq -f 'SOME_SETTING_%g=a value of some length' 120)
    env -i "${variables[@]}" "$PERFSET" compare --simulate -o out.json ../base.pset "$(four 1000000)"
    judges out.json '(row("instructions").change_pct | fabs < 0.02) and row("l1d_misses_pki").value > 0 and
        .task.cpu_model == "zen3" and .task.warnings == []'
    spares count-changed
}

@test "a ratio of misses that falls only because more work is done is not better" {
    needs_simulator
    perfset compare --simulate -s cache,branch -o out.json -o all.pset "$(four 1000000)" "$(four 2000000)"
    perfset compare -o again.json all.pset
    for report in out.json again.json; do
        judges $report '[row("instructions", "l1d_misses_pki", "branch_miss_pct").verdict] == ["worse", "lower", "lower"] and
            all(.findings[]; .text | test("fell") | not)'
    done
}

@test "sides that were not simulated alike are refused" {
    compared -o base.pset true
    run -125 compared --cpu-model spr base.pset true
    [[ $output == *"base.pset was simulated with another geometry"* ]]
    run -125 perfset compare base.pset true
    [[ $output == *"base.pset has simulated counts"* ]]
    perfset stat -o real.pset -- true 2>/dev/null
    run -125 perfset compare real.pset base.pset
    run -125 compared real.pset true
    [[ $output == *"real.pset has real counts"* ]]
    run -125 compared --fail-if 'elapsed > 1%' true true
    [[ $output == *"no real elapsed"* ]]
    python -c 'import re, sqlite3; db = sqlite3.connect("base.pset"); text, = db.execute("SELECT simulated FROM task").fetchone()
db.execute("UPDATE task SET simulated = ?", (re.sub("; [^;]*", "; riscv64", text, count=1),)); db.commit()'
    run -125 compared base.pset true
    [[ $output == *"on another architecture"* ]]
}

@test "recordings of stat are sides too" {
    simulate old.pset -e instructions -- "$BIN/kernels" four 1000000 2>/dev/null
    simulate new.pset -e instructions -- "$BIN/kernels" four 1002500 2>/dev/null
    perfset compare -o out.json old.pset new.pset
    judges out.json '(row("instructions") | (.value - .baseline | within(10000; 200)) and .verdict == "worse") and
        all(.tables.runs[]; .elapsed == null) and all(.tables.comparison[]; .metric != "elapsed")'
}

@test "one run does not decide where a command draws random numbers" {
    cat >chance.c <<'END'
#include <sys/random.h>
int main(void)
{
    unsigned short turns;
    for (volatile int left = getrandom(&turns, sizeof turns, 0) + turns; left; left--)
        ;
}
END
    "${CC:-cc}" -O1 -o chance chance.c
    run -125 compared -r 1 --fail-if 'instructions > 0.1%' true ./chance
    [[ $output == *"B can vary, as the command draws random numbers"* ]]
    compared --max-runs 3 true ./chance
    judges out.json '[.tables.candidates[].runs] == [1, 3] and (row("instructions") | .ci_low_pct < .ci_high_pct)'
    grep 'B varies, as the command draws random numbers' out.txt
}

@test "pages are huge where the program asks, whatever the host gives" {
    needs_simulator
    # PR_SET_THP_DISABLE is inherited.
    python -c 'import ctypes, os, sys; assert ctypes.CDLL(None).prctl(41, 1, 0, 0, 0) == 0; os.execv(sys.argv[1], sys.argv[1:])' \
        "$PERFSET" compare --simulate -e dtlb_walks --max-runs 1 -o out.json "$BIN/kernels gather 100000 64 "{0,1}
    judges out.json 'row("dtlb_walks") | .baseline > 80000 and .value < 5000'
}

@test "the manual's gate trips on 1% more work, and keeps its baseline" {
    needs_simulator
    sed -n '/^```sh count-gate.sh$/,/^```$/{/^```/!p}' "$SOURCE_DIR/docs/guide-ci.md" >count-gate.sh
    PATH=${PERFSET%/*}:$PATH
    ln -s "$BIN/kernels" app
    sh count-gate.sh store './app four 1000000'
    sh count-gate.sh check './app four 1000000'
    run -1 sh count-gate.sh check './app four 1010000'
    grep "tripped for change" comparison.md
    grep "Where the counts changed" comparison.md
}
