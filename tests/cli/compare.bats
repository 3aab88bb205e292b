#!/usr/bin/env bats
# perfset compare, on programs that differ in a known way.
# shellcheck disable=SC2016 # jq and the measured shells have variables too
# shellcheck disable=SC2030,SC2031 # each test has its own BACKGROUND
# shellcheck disable=SC2154 # run sets stderr

load helper

# judges FILE FILTER: as `holds`, with row(METRIC) for the first candidate's row of the comparison.
judges() {
    holds "$1" 'def row($metric): first(.tables.comparison[] | select(.metric == $metric));
        def warned($pattern): any(.task.warnings[]; test($pattern));
        '"$2"
}

# A command line that appends its word to the file "log".
note() {
    echo "sh -c 'echo $1 >>log'"
}

@test "runs take turns in random order, and JSON has each of them" {
    perfset compare -r 30 -w 2 -o out.json "$(note A)" "$(note B)"
    [[ $(wc -l <log) == 64 ]]
    [[ $(paste - - <log | sort -u | xargs) == "A B B A" ]]
    [[ $(tail -n 60 log) == $(jq -r '.tables.runs[].candidate' out.json) ]]
    judges out.json '(.tables.runs | all(.elapsed > 0 and .cpu_time > 0 and .page_faults > 10)) and
        row("elapsed").runs == 30 and row("elapsed").paired and
        (row("elapsed").baseline - ([.tables.runs[] | select(.candidate == "A").elapsed] | sort | .[14:16] | add / 2) | fabs) < 1e-9'
}

@test "a clear difference ends the runs early, in either direction" {
    perfset compare --max-time 60 -o out.json "$BIN/contender nap 30" "$BIN/contender nap 1" "$BIN/contender nap 300"
    judges out.json '[.tables.comparison[] | select(.metric == "elapsed").verdict] == ["better", "worse"] and
        (.findings[1].text | test("CPUs in use") | not) and
        .task.elapsed_s < 50 and (row("elapsed") | .ci_low_pct < .change_pct and .change_pct < .ci_high_pct) and
        (.findings[1].text | test("^C is [0-9]+% slower than A.*more time waiting"))'
}

@test "--max-time ends what stays undecided" {
    run -0 perfset compare --max-time 0.3 --threshold 0 true true
    [[ $output == *"until --max-time was spent"* ]]
}

@test "touching more pages is explained by page faults" {
    unprivileged
    perfset compare -o out.json "$BIN/contender touch 1" "$BIN/contender touch 40"
    judges out.json 'row("elapsed").verdict == "worse" and row("page_faults").verdict == "worse" and
        (.findings[0].text | test("slower than A [(][^)]*[)]; page faults rose"))'
}

@test "a count without kernel mode says so, and names the count that has it" {
    unprivileged
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "this user may count in kernel mode"
    perfset compare -r 3 -s overview -e proc/faults/ -o out.json -o out.txt -L size 1,16 \
        "$BIN/contender absorb {size}"
    judges out.json '(row("page_faults") | .value - .baseline < 100 and (.note | test("user mode only"))) and
        (row("proc/faults/") | .value - .baseline >= 15 * 1048576 / '"$(getconf PAGESIZE)"' - 20 and .note == null)'
    [[ $(xargs <out.txt) == *"User mode only: page_faults, "*"-e proc/faults/"* ]]
    perfset numa -s overview -e proc/faults/ --threads 1 -r 3 -o numa.json -- true
    holds numa.json '[.tables | .runs[0], .placements[0], .scaling[0] | .user_mode_metrics | split(" ")] |
        all(index("page_faults") and (index("proc/faults/") | not))'
}

@test "a slower function is named, though the binary has another name" {
    unprivileged
    perfset compare -r 12 --profile -o out.json "$BIN/contender work 8000" "$BIN/contender-slow work 8000"
    judges out.json '(.tables.differences | map(select(.kind == "function"))[0] |
            .name == "transform" and .verdict == "worse" and (.value_s / .baseline_s | within(3; 1))) and
        (row("elapsed").verdict == "inconclusive" or any(.findings[]; .function == "transform"))'
}

@test "two recordings show the function and the wait that changed, and get no verdict" {
    perfset record -o old.pset -- "$BIN/contender" work 40000 nap 10 2>/dev/null
    perfset record -o new.pset -- "$BIN/contender-slow" work 40000 nap 150 2>/dev/null
    perfset compare -o out.json old.pset new.pset
    judges out.json 'def change($name): first(.tables.differences[] | select(.name == $name));
        (change("transform") | .value_s / .baseline_s | within(3; 1)) and change("usleep in doze").change_s > 0.1 and
        all(.tables.comparison[], .tables.differences[]; .verdict == "inconclusive") and
        row("elapsed").ci_low_pct == null and (.findings[0].text | test("a verdict takes 3 runs"))'
}

@test "regions are matched by path, live and from recordings" {
    cat >job <<'SCRIPT'
mark() { "$PERFSET" mark "$@"; }
mark begin load; mark begin parse; sleep "$1"; mark end parse; mark end load
SCRIPT
    export PERFSET
    perfset compare -r 3 -w 0 --profile -o live.json 'sh job 0' 'sh job 0.4'
    perfset stat -o old.pset -- sh job 0
    perfset stat -o new.pset -- sh job 0.6
    perfset compare -o stored.json old.pset new.pset
    for file in live.json stored.json; do
        judges $file '.tables.differences | map(select(.kind == "region"))[0] | .name == "load/parse" and .change_s > 0.05'
    done
    judges stored.json 'any(.findings[]; .kind == "region-changed" and (.text | test("load/parse")))'
    # Counts say nothing of functions and waits, least of all that they took no time.
    perfset record -o sampled.pset -- sh job 0.2 2>/dev/null
    perfset compare -o mixed.json -o mixed.txt sampled.pset new.pset
    judges mixed.json '.tables.differences | length > 0 and all(.kind == "region")'
    grep -q 'B was not sampled' mixed.txt
}

@test "the repeats of perfset stat are runs" {
    perfset stat -r 8 -o small.pset -- "$BIN/contender" touch 2
    perfset stat -r 8 -o large.pset -- "$BIN/contender" touch 8
    perfset compare -o out.json small.pset large.pset
    judges out.json 'row("page_faults") | .verdict == "worse" and .runs == 8 and (.paired | not)'
    sleep 60 3>&- &
    BACKGROUND+=($!)
    perfset stat -p $! --duration 0.05 -o part.pset
    perfset compare -o out.json small.pset part.pset
    judges out.json 'warned("part.pset does not span a whole run")'
}

@test "runs that did not finish are not exact, and pass no gate" {
    perfset stat -r 3 -o whole.pset -- true
    run -143 perfset stat -r 3 --duration 20ms -o part.pset -- sleep 60
    unjudged='(.tables.comparison | all(.quality != "exact" and .verdict == "inconclusive" and .ci_high_pct == null)) and
        (row("elapsed") | .quality == "estimated" and (.reason | test("part.pset does not span"))) and
        [.tables.gates[].outcome] == ["unavailable"]'
    run -125 perfset compare -o out.json -o all.pset -o - --fail-if 'elapsed > 900%' 'sleep 0.01' part.pset
    [[ $output == *"runs that did not finish"*"let every run finish"* ]]
    judges out.json "$unjudged"' and [.tables.runs[] | select(.candidate == "B").exit_status] == [null, null, 143]'
    run -125 perfset compare -o out.json --fail-if 'page_faults > 900%' all.pset:B whole.pset
    judges out.json "$unjudged"
    for cause in 2 3 4; do # size limit, signal, cut short
        cp whole.pset part.pset
        python3 -c "import sqlite3; sqlite3.connect('part.pset').executescript('UPDATE task SET end_cause = $cause')"
        run -125 perfset compare -o out.json --fail-if 'page_faults > 900%' whole.pset part.pset
        judges out.json "$unjudged"
    done
}

@test "a small command has its own peak memory, after a large one and beside a large baseline" {
    perfset stat -o alone.json -- "$BIN/contender" touch 1
    perfset compare -r 3 -o base.pset true
    # As if it had 100,000 runs, which makes perfset large.
    python3 - <<'SCRIPT'
import sqlite3
with sqlite3.connect("base.pset") as db:
    db.executescript("DELETE FROM trials; DELETE FROM outcomes")
    db.executemany("INSERT INTO trials VALUES (?1, 0, ?1, 0, 0, 0)", ((i,) for i in range(100000)))
    db.executemany("INSERT INTO outcomes VALUES (?1, ?1, 0, 1, 0, 0, NULL, NULL)", ((i,) for i in range(100000)))
SCRIPT
    perfset compare -r 4 -s tlb --view comparison -o out.json "$BIN/contender touch 64" "$BIN/contender touch 1" base.pset
    judges out.json "$(jq '.tables.metrics[] | select(.metric == "peak_memory").value' alone.json)"' as $alone |
        row("peak_memory") | .baseline > 64 * 1048576 and (.value | within($alone; 1048576 + $alone / 4))'
}

@test "a peak that may be the launcher's is never called exact" {
    # A program without a C library has a few pages.
    echo 'void _start(void) { __builtin_trap(); }' | cc -x c -nostdlib -static -o tiny -
    ulimit -c 0
    PATH=$PWD:$PATH perfset compare -i -r 10 -o out.json --fail-if 'peak_memory > 1%' ./tiny tiny
    judges out.json '(row("peak_memory") | .quality == "estimated" and .verdict == "inconclusive" and .change_pct == null) and
        .tables.gates[0].outcome == "undecided"'
    PATH=$PWD:$PATH perfset compare -i -r 10 -o out.json -o out.txt tiny tiny
    judges out.json 'row("peak_memory").quality == "estimated" and
        (.tables.runs[0].inexact_metrics | test("peak_memory") and (test("elapsed") | not))'
    run -1 grep '^ *peak_memory.*%' out.txt
    ! instrumented || return 0 # its launcher is larger than either command
    perfset compare -i -o out.json ./tiny "$BIN/contender touch 40"
    judges out.json '.findings[0].text | test("page faults rose from [0-9]+ to [0-9,]+, peak memory rose [^,]* [(]estimated[)]")'
}

@test "a stored comparison is reported again as it was" {
    perfset compare -r 4 --profile --fail-if 'page_faults > 900%' -o all.pset -o first.json true "$BIN/contender nap 2"
    perfset report all.pset -o again.json
    cmp first.json again.json
    run -1 perfset compare --fail-if 'page_faults > -90%' all.pset
}

@test "a stored baseline keeps every run, and comes with warnings" {
    run -0 perfset compare -r 7 -o base.pset "$BIN/contender touch 1"
    [[ $output == *median* ]]
    perfset compare -r 5 -o out.json base.pset "$BIN/contender touch 8"
    judges out.json '[.tables.candidates[].runs] == [7, 5] and row("page_faults").verdict == "worse" and
        warned("not interleaved") and (warned("differs in") | not)'
    python3 -c 'import sqlite3; sqlite3.connect("base.pset").executescript("UPDATE task SET host = \"far\"")'
    perfset compare -r 3 -s tlb -o out.json base.pset true
    judges out.json 'warned("machine: far") and warned("sets: overview, against tlb") and
        (row("cpus_used") | .quality == "unavailable" and .value == null and .verdict == "inconclusive")'
}

@test "a recording's own warnings are repeated under its name" {
    perfset stat -r 3 -o plain.pset -- true
    perfset stat -r 3 -o left.pset -- sh -c 'sleep 2 &' 3>&-
    perfset compare -o out.json -o again.pset plain.pset left.pset
    judges out.json 'warned("^left.pset: a background process") and (warned("^plain.pset: ") | not)'
    perfset compare -o out.json again.pset:A again.pset:B
    judges out.json '[.task.warnings[] | select(test("background"))[:14]] == ["again.pset:B: "]'
    perfset compare -r 1 -w 0 -o both.pset true "sh -c 'sleep 2 &'" 3>&-
    perfset compare -o out.json both.pset:A both.pset:B
    judges out.json '[.task.warnings[] | select(test("background"))[:13]] == ["both.pset:B: "]'
}

@test "options for runs are named as ignored when there are only recordings" {
    perfset compare -r 3 -o a.pset true
    cp a.pset b.pset
    run -0 --separate-stderr perfset compare -s tlb -r 9 --prepare "$(note ran)" -i --pin 0 -n old a.pset b.pset
    [[ $stderr == *"nothing is run; ignored: --sets, --runs, --prepare, --ignore-failure, --pin" && ! -e log ]]
    run -0 --separate-stderr perfset compare -n old a.pset
    [[ $stderr == *"ignored: --command-name" ]]
    run -0 --separate-stderr perfset compare --threshold 5 --fail-if 'page_faults > 900%' --export-csv csv a.pset b.pset
    [[ $stderr == "" ]]
    run -0 --separate-stderr perfset compare -r 3 a.pset true
    [[ $stderr == "" ]]
}

@test "one candidate of a stored comparison is chosen by name" {
    perfset compare -r 3 -n old -n new -o both.pset true "$BIN/contender touch 8"
    run -125 perfset compare -r 3 both.pset true
    [[ $output == *"both.pset:old; there are old, new"* ]]
    perfset compare -r 3 -o out.json both.pset:new true
    judges out.json 'row("peak_memory").baseline > 8e6'
    perfset compare -o out.json both.pset:new both.pset:old
    judges out.json 'row("elapsed") | .candidate == "old" and .against == "new"'
}

@test "--fail-if trips only on what is shown" {
    ! instrumented || skip "an instrumented perfset is larger than these commands"
    small="$BIN/contender touch 2" large="$BIN/contender touch 8"
    run -1 --separate-stderr perfset compare -r 6 -o out.json --fail-if 'page_faults>1000%' --fail-if 'Page_Faults > 5 %' "$small" "$large"
    [[ $stderr == *"'Page_Faults > 5 %' tripped for B"* ]]
    judges out.json '[.tables.gates[].outcome] == ["passed", "tripped"]'
    run -0 perfset compare -r 6 --fail-if 'page_faults > 5%' "$large" "$small"
    run -1 perfset compare -r 6 --fail-if 'page_faults < -5%' "$large" "$small"
}

# stored FILE SQL: two commands of 10 rounds, in which every number is exactly 1 before SQL runs.
stored() {
    perfset compare -r 10 -w 0 -o "$1" true true >/dev/null
    python3 - "$@" <<'SCRIPT'
import sqlite3, sys
sqlite3.connect(sys.argv[1]).executescript("""
    UPDATE outcomes SET value = 1, quality = 0, user_only = 0, cause = NULL, remedy = NULL;
    CREATE TEMP VIEW faults AS SELECT outcomes.id, candidate, round FROM outcomes
        JOIN trials ON trials.id = trial JOIN gauges ON gauges.id = gauge WHERE name = 'page_faults';
    """ + sys.argv[2])
SCRIPT
}

@test "an undecided rule fails only with --fail-undecided" {
    stored all.pset 'UPDATE outcomes SET value = 2 WHERE id IN (SELECT id FROM faults WHERE candidate = round % 2)'
    run -0 perfset compare --fail-if 'page_faults > 5%' all.pset
    [[ $output == *"is undecided"* ]]
    run -1 perfset compare --fail-if 'page_faults > 5%' --fail-undecided all.pset
}

@test "a command that fails with 1 can be told from a rule that trips" {
    run -1 perfset compare -r 3 -o out.json --fail-if 'page_faults > 5%' true false
    [[ $output == *'no rule of --fail-if was judged, as "false" failed with status 1'* && ! -e out.json ]]
    run -1 perfset compare -r 3 -o out.json --fail-if 'page_faults > 5%' true "$BIN/contender touch 8"
    judges out.json 'any(.tables.gates[]; .outcome == "tripped")'
}

@test "a rule that fails leaves the baseline as it was" {
    for _ in 1 2; do perfset compare -r 5 -o base.pset "$BIN/contender touch 1"; done
    before=$(cksum base.pset*)
    for baseline in base.pset "$PWD/base.pset:A" base.pset.old; do
        run -1 --separate-stderr perfset compare -r 5 -o base.pset -o out.json --fail-if 'page_faults > 5%' \
            "$baseline" "$BIN/contender touch 16"
        [[ $stderr == *"base.pset is kept as it was"*tripped* && $(cksum base.pset*) == "$before" ]]
        judges out.json '.tables.gates[0].outcome == "tripped"'
    done
    run -125 perfset compare -r 2 -o base.pset --fail-if 'page_faults > 5%' base.pset true
    [[ $(cksum base.pset*) == "$before" ]]
    run -1 perfset compare -r 5 -o other.pset --fail-if 'page_faults > 5%' base.pset "$BIN/contender touch 16"
    [[ -s other.pset ]]
    cp base.pset kept
    perfset compare -r 5 -o base.pset --fail-if 'page_faults > 500%' base.pset "$BIN/contender touch 1"
    cmp kept base.pset.old
}

@test "a regression that uses up --max-time still trips its gate" {
    run -1 perfset compare --max-time 0.01 --fail-if 'page_faults > 5%' true "$BIN/contender touch 8 nap 20"
    [[ $output == *"5 rounds"* ]]
}

@test "a gate that could never trip does not pass" {
    run -125 perfset compare -r 2 --fail-if 'elapsed > 5%' true 'sleep 0.05'
    [[ $output == *"Allow more runs."*"cannot be judged for B: a verdict takes 3 runs"* ]]
    perfset stat -o once.pset -- true
    run -125 perfset compare --fail-if 'elapsed > 5%' once.pset true
    [[ $output == *"10 rounds"*"too few runs"* ]]
    stored all.pset 'UPDATE outcomes SET user_only = 1, value = 900 WHERE id IN (SELECT id FROM faults WHERE candidate = 1)'
    run -125 perfset compare --fail-if 'page_faults > 5%' all.pset
    [[ $output == *"Unavailable: page_faults (only one side was counted in kernel mode too)"* ]]
}

@test "a metric that some runs lack is estimated, and one that most lack is unavailable" {
    lacking() {
        stored all.pset "UPDATE outcomes SET value = NULL, quality = 3, cause = 'too short' WHERE id IN (SELECT id FROM faults WHERE round < $1)"
        perfset compare -o out.json all.pset
    }
    lacking 2
    judges out.json 'row("page_faults") | .quality == "estimated" and .runs == 8 and .reason == "some runs are left out: too short"'
    lacking 7
    judges out.json 'row("page_faults") | .quality == "unavailable" and .value == null and .reason == "too short"'
}

@test "a change that rounds to nothing has no minus sign" {
    stored all.pset 'UPDATE outcomes SET value = 0.9999 WHERE id IN (SELECT id FROM faults WHERE candidate = 1)'
    run -0 perfset compare all.pset
    [[ $output == *"+0.0%"* && $output != *"-0.0%"* ]]
}

@test "no change is shown that contradicts the medians beside it" {
    # faults A B: A's and B's page faults in each round.
    faults() {
        stored all.pset "UPDATE outcomes SET value = (SELECT iif(candidate, $2, $1) FROM faults WHERE faults.id = outcomes.id)
            WHERE id IN (SELECT id FROM faults)"
        perfset compare -o out.json -o out.txt all.pset
        shown=$(grep '^ *page_faults' out.txt | xargs)
    }
    faults 'round < 4' 1
    [[ $shown =~ ^page_faults\ 0\ 1\ [^%]*(%\ or\ more\ )?[a-z]+$ ]]
    judges out.json 'row("page_faults") | .baseline == 0 and .value == 1 and .change_pct == null'
    faults 1 'iif(round < 4, 9, 1)'
    judges out.json 'row("page_faults") | .baseline == .value and .change_pct == null'
    faults 1000 'iif(round < 4, 1050, 999)'
    [[ $shown =~ ^page_faults\ 1,000\ 999\ -[0-9.]+%\ to\ \+[0-9.]+%\ inconclusive$ ]]
    judges out.json 'row("page_faults").change_pct > 1'
    faults 100 'iif(round < 4, 210, 200)'
    [[ $shown == "page_faults 100 200 +103% "*" to "*" worse" ]]
}

@test "a gate on a metric that was not measured is an error" {
    printf '[metric never]\nformula = 0 / 0\n' >odd.set
    run -125 perfset compare -r 3 -s ./odd.set --fail-if 'never > 1%' true true
    [[ $output == *"cannot be judged"* ]]
    run -125 perfset compare -r 3 -s ./odd.set --strict true true
}

@test "hooks run around each run, and set-up is redone where it differs" {
    perfset compare -r 2 -w 0 --setup "$(note s)" -p "$(note p)" -C "$(note c)" -c "$(note end)" "$(note x)" "$(note x)"
    [[ $(xargs <log) == "s p x c p x c p x c p x c end" ]]
    rm log
    perfset compare -r 5 -S sh -L v 1,2 --setup 'echo {v} >built' -p 'echo {v} >prepared' 'echo {v} $(cat built prepared) >>log'
    [[ $(sort -u log | xargs) == "1 1 1 2 2 2" ]]
}

@test "parameters and names are spelled as in hyperfine" {
    perfset compare -r 1 -o out.json -L word 'a\,b,c' -P n 0.5 1 -D 0.25 'true {word} {n} {other}'
    judges out.json '[.tables.candidates[].command][0, 5] | . == "true a,b 0.50 {other}" or . == "true c 1.00 {other}"'
    judges out.json '(.tables.candidates | length) == 6 and .tables.candidates[1].candidate == "word=c n=0.50"'
    run -0 perfset compare --runs 1 --parameter-scan n -1 0 --command-name 'a|{n}' 'true {n}' \
        --export-csv csv --export-markdown out.md --export-json out.json
    [[ $output == *"a|0 against a|-1"* ]]
    [[ $(head -n 2 csv) == candidate,metric,*ci_high_pct,verdict,*$'\n'"a|0,elapsed,"* ]]
    grep -qF '## a\|0 against a\|-1' out.md
    grep -q '^| elapsed |' out.md
    perfset compare -r 1 --export-json - true true >piped.json
    judges piped.json 'row("elapsed").runs == 1'
}

@test "there is no shell unless one is asked for" {
    run -125 perfset compare -r 1 'echo a >file' true
    [[ $output == *"needs a shell"* && ! -e file ]]
    run -0 perfset compare -r 1 -w 0 -N --show-output 'printf <%s> "a b" "" $HOME'
    [[ $output == '<a b><><$HOME>'* ]]
    echo hello >input
    perfset compare -r 2 --input input --shell sh 'cat >>file; echo noise; echo noise >&2' >report 2>&1
    [[ $(xargs <file) == "hello hello hello" ]]
    run -1 grep -x noise report
}

@test "an input that cannot be read again is refused" {
    mkfifo fifo
    python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("socket")'
    for input in /dev/stdin fifo socket /dev/ptmx; do
        run -125 timeout -s KILL 20 "$PERFSET" compare -r 1 --input $input "$(note ran)" < <(echo hello)
        [[ $output == *"--input $input "*"save it to a file"* && ! -e log ]]
    done
    perfset compare -r 1 --input /dev/null cat
    perfset compare -r 1 --input /dev/zero 'head -c 1'
    echo hello >input
    perfset compare -r 2 --input /dev/stdin --shell sh 'cat >>file' <input
    [[ $(xargs <file) == "hello hello hello" ]]
}

@test "a failing command stops it, shows its error output, and costs no baseline" {
    perfset compare -r 1 -o base.pset true
    cp base.pset kept
    run -7 perfset compare -o base.pset -c "$(note cleaned)" true "sh -c 'seq 100 >&2; echo no such input >&2; exit 7'"
    [[ $output == *"status 7"*"    100"*"    no such input" && $output != *" 50"* && $(<log) == cleaned ]]
    cmp base.pset kept
    run -127 perfset compare true no-such-program
    run -139 perfset compare true "sh -c 'kill -SEGV \$\$'"
    run -125 perfset compare -p false true true
    [[ $output == *'--prepare "false" failed'* ]]
    run -125 perfset compare -p no-such-program true true
    [[ $output == *"--prepare: cannot run"* ]]
    perfset compare -r 2 -i -o out.json true false
    judges out.json 'warned("B failed with status 1") and ([.tables.runs[].exit_status] | add) == 2'
    perfset compare -r 2 -i -o failed.pset false
    perfset compare -r 2 -o out.json failed.pset true
    judges out.json 'warned("runs in failed.pset failed with status 1")'
    run -127 perfset compare -- true 0.1
    [[ $output == *"cannot run '0.1'"*"in quotes" ]]
}

@test "an interruption ends the command, cleans up, and reports what there is" {
    for signal in INT TERM; do
        rm -f log asleep
        # The seventh run hangs.
        env --default-signal "$PERFSET" compare -w 0 -r 50 -S sh -c 'touch cleaned' -o out.json -L n 1,2 \
            'echo >>log; [ $(wc -l <log) -lt 7 ] || { echo $$ >asleep; exec sleep 60; }' &
        BACKGROUND+=($!)
        until [[ -s asleep ]]; do sleep 0.02; done
        kill -"$signal" $!
        wait $! && false
        (($? == 128 + $(kill -l "$signal")))
        judges out.json '.task.end_cause == "signal" and row("elapsed").runs == 3 and (.tables.runs | length) == 6'
        run -1 kill -0 "$(<asleep)"
        rm cleaned
    done
}

@test "an interruption ends the command's children too, but not what the set-up started" {
    "$PERFSET" compare -S sh --setup 'sleep 60 & echo $! >server' 'sleep 60 & echo $! >asleep; wait' 3>&- &
    local measuring=$!
    until [[ -s asleep ]]; do sleep 0.02; done
    BACKGROUND+=("$(<server)" "$(<asleep)")
    kill -TERM $measuring
    wait $measuring && false
    run -1 kill -0 "$(<asleep)"
    kill -0 "$(<server)"
}

@test "what cannot be compared is told by its own cause" {
    perfset stat -r 3 -e page-faults -o a.pset -o a.json -- true
    run -127 perfset compare a.json a.json
    [[ $output == *"FILE.pset"* && $output != *quotes* ]]
    perfset compare -o out.json a.pset a.pset
    judges out.json 'row("cpu_time").reason == "neither side measured it"'
}

@test "when perfset is killed, the command ends and the clean-up runs" {
    "$PERFSET" compare -S sh -c 'touch cleaned' 'echo $$ >asleep; exec sleep 60' 3>&- &
    until [[ -s asleep ]]; do sleep 0.02; done
    kill -KILL $!
    timeout 20 sh -c 'until [ -e cleaned ]; do sleep 0.02; done'
    run -1 kill -0 "$(<asleep)"
}

@test "on a terminal there is a progress bar, and Ctrl-C reports" {
    run -0 python3 - "$PERFSET" <<'SCRIPT'
import os, pty, signal, sys
pid, fd = pty.fork()
if pid == 0:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(sys.argv[1], ["perfset", "compare", "-r", "9999", "sleep 0.01", "sleep 0.02"], {**os.environ, "TERM": "xterm"})
seen = b""
while b"left; B" not in seen:
    seen += os.read(fd, 4096)
os.write(fd, b"\3")
try:
    while True:
        seen += os.read(fd, 4096)
except OSError:
    print(seen.decode(), "status", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
SCRIPT
    [[ $output == *"] timing, round "*" s left; B "*"until interrupted"*"B against A"*"status 130" ]]
}

@test "commands get the signals that perfset had, on every run" {
    grep -E 'Sig(Blk|Ign)' /proc/self/status >wanted
    perfset compare -r 3 --show-output -o out.json "grep -E 'Sig(Blk|Ign)' /proc/self/status" | sort -u >found
    cmp wanted found
}

@test "a placement applies to each command, and is read back" {
    cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
    perfset compare -r 1 -w 0 --pin "$cpu" --show-output -o out.json nproc nproc >counts
    [[ $(xargs <counts) == "1 1" ]]
    judges out.json "all(.tables.candidates[]; .placement | startswith(\"CPU $cpu,\"))"
}

@test "a busy machine is named" {
    cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
    taskset -c "$cpu" sh -c 'while :; do :; done' &
    BACKGROUND+=($!)
    perfset compare -r 6 --pin "$cpu" -o out.json 'sleep 0.1'
    judges out.json 'warned("machine was busy")'
}

@test "bad arguments are refused before any run" {
    refused() {
        run -125 perfset compare "$(note ran)" "${@:2}"
        [[ $output == *"$1"* && ! -e log ]] || { echo "$output" && false; }
    }
    refused "did you mean 'elapsed'" true --fail-if 'elapsd > 5%'
    refused "in percent" true --fail-if 'elapsed > 5'
    refused "written < -5%" true --fail-if 'ipc < 5%'
    refused "needs a baseline" --fail-if 'elapsed > 5%'
    refused "is empty" ' '
    refused "the line break in" $'true\nfalse'
    refused "left open" "echo 'a"
    refused "cannot read missing.pset" missing.pset
    refused "takes VAR MIN MAX" -P n 1
    refused "more than 1000" -P n 1 1000000000
    refused "at most 1000" -P n 1 100 -P m 1 100
    refused "must rise" -P n 2 1
    refused "two candidates are named" true -n x -n x
    refused "once for each" true true -p true -p true
    refused "does not go with" -r 3 --max-time 1
    refused "takes a percentage" --threshold fast
    refused "no table" --view procedures
}
