#!/usr/bin/env bats
# What perfset compare runs, and how. verdicts.bats has what it makes of the runs.
# shellcheck disable=SC2016 # jq and the measured shells have variables too
# shellcheck disable=SC2030,SC2031 # each test has its own BACKGROUND
# shellcheck disable=SC2154 # run sets stderr

load helper
load compare
load stat

@test "runs take turns in random order, and JSON has each of them" {
    perfset compare -r 30 -w 2 -o out.json "$(note A)" "$(note B)"
    [[ $(wc -l <log) == 64 ]]
    [[ $(paste - - <log | sort -u | xargs) == "A B B A" ]]
    [[ $(tail -n 60 log) == $(jq -r '.tables.runs[].candidate' out.json) ]]
    judges out.json '(.tables.runs | all(.elapsed > 0 and .cpu_time > 0 and .page_faults > 10)) and
        row("elapsed").runs == 30 and row("elapsed").paired and
        (row("elapsed").baseline - ([.tables.runs[] | select(.candidate == "A").elapsed] | sort | .[14:16] | add / 2) | fabs) < 1e-9'
}

@test "--max-time ends what stays undecided" {
    run -0 perfset compare --max-time 0.05 --threshold 0 true true
    [[ $output == *"until --max-time was spent"* ]]
}

@test "the repeats of perfset stat are runs" {
    perfset stat -r 4 -o small.pset -- "$BIN/contender" touch 1
    perfset stat -r 4 -o large.pset -- "$BIN/contender" touch 4
    perfset compare -o out.json small.pset large.pset
    judges out.json 'row("page_faults") | .verdict == "worse" and .runs == 4 and (.paired | not)'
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
    run -125 perfset compare -o out.json -o all.pset -o - --fail-if 'elapsed > 900%' true part.pset
    [[ $output == *"runs that did not finish"*"let every run finish"* ]]
    judges out.json "$unjudged"' and [.tables.runs[] | select(.candidate == "part.pset").exit_status] == [null, null, 143]'
    run -125 perfset compare -o out.json --fail-if 'page_faults > 900%' all.pset:part.pset whole.pset
    judges out.json "$unjudged"
    for cause in 2 3 4; do # size limit, signal, cut short
        cp whole.pset part.pset
        python -c "import sqlite3; sqlite3.connect('part.pset').executescript('PRAGMA synchronous = OFF; UPDATE task SET end_cause = $cause')"
        run -125 perfset compare -o out.json --fail-if 'page_faults > 900%' whole.pset part.pset
        judges out.json "$unjudged"
    done
}

@test "a stored comparison is reported again as it was" {
    perfset compare -r 3 -w 0 --profile --fail-if 'page_faults > 900%' -o all.pset -o first.json true "$BIN/contender nap 2"
    perfset report all.pset -o again.json
    cmp first.json again.json
    run -1 perfset compare --fail-if 'page_faults > -90%' all.pset
}

@test "a recording's own warnings are repeated under its name" {
    perfset stat -r 3 -o plain.pset -- true
    perfset stat -r 3 -o left.pset -- sh -c 'sleep 60 & echo $! >>left' 3>&-
    perfset compare -o out.json -o again.pset plain.pset left.pset
    judges out.json 'warned("^left.pset: a background process") and (warned("^plain.pset: ") | not)'
    perfset compare -o out.json again.pset:plain.pset again.pset:left.pset
    judges out.json '[.task.warnings[] | select(test("background"))[:22]] == ["again.pset:left.pset: "]'
    perfset compare -r 1 -w 0 -o both.pset true "sh -c 'sleep 60 & echo \$! >>left'" 3>&-
    mapfile -t BACKGROUND <left
    perfset compare -o out.json both.pset:A both.pset:B
    judges out.json '[.task.warnings[] | select(test("background"))[:13]] == ["both.pset:B: "]'
}

@test "options for runs are named as ignored when there are only recordings" {
    perfset compare -r 3 -o a.pset true
    cp a.pset b.pset
    run -0 --separate-stderr perfset compare -s tlb -r 9 --prepare "$(note ran)" -i --pin 0 -n old a.pset b.pset
    [[ $stderr == *"nothing is run; ignored: --sets, --runs, --ignore-failure, --prepare, --pin" && ! -e log ]]
    run -0 --separate-stderr perfset compare -n old a.pset
    [[ $stderr == *"ignored: --command-name" ]]
    run -0 --separate-stderr perfset compare --threshold 5 --fail-if 'page_faults > 900%' --export-csv csv a.pset b.pset
    [[ $stderr == "" ]]
    run -0 --separate-stderr perfset compare -r 3 a.pset true
    [[ $stderr == "" ]]
}

@test "a command that fails with 1 can be told from a rule that trips" {
    run -1 perfset compare -r 3 -o out.json --fail-if 'page_faults > 5%' true false
    [[ $output == *'no rule of --fail-if was judged, as "false" failed with status 1'* && ! -e out.json ]]
    run -1 perfset compare -r 3 -o out.json --fail-if 'page_faults > 5%' true "$BIN/contender touch 8"
    judges out.json 'any(.tables.gates[]; .outcome == "tripped")'
}

@test "a regression that uses up --max-time still trips its gate" {
    run -1 perfset compare --max-time 0.01 --fail-if 'page_faults > 5%' true "$BIN/contender touch 4 nap 10"
    [[ $output == *"5 rounds"* ]]
}

@test "a stored side with one run ends the rounds, and passes no gate" {
    perfset stat -o once.pset -- true
    run -125 perfset compare --fail-if 'elapsed > 5%' once.pset true
    [[ $output == *"10 rounds"*"too few runs"* ]]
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

@test "each command can have its own shell, which the report shows" {
    perfset compare -r 1 -o out.json --setup 'echo $0 >>setups' -S none 'touch $0' -S sh 'echo $0 >a' -S bash 'echo $0 >b'
    [[ -e '$0' && $(cat a b setups | xargs) == "sh bash sh" ]]
    judges out.json '.tables.candidates[2].command | startswith("bash -c ")'
    perfset compare -r 1 -L shell sh,bash -S '{shell}' 'echo $0 >{shell}'
    [[ $(cat sh bash | xargs) == "sh bash" ]]
    perfset compare -r 1 -w 0 -L n 1,2 -S sh -p 'echo $0 >prepared{n}' 'echo $0 >a{n}' -S bash -p 'echo $0 >>prepared' 'echo $0 >b{n}'
    [[ $(cat a1 a2 prepared1 b1 b2 prepared | xargs) == "sh sh sh bash bash bash bash" ]]
}

@test "output goes to a pipe, unless --stdout says where" {
    local kind='kind=$(stat -Lc %F /proc/$$/fd/1); echo "$kind" >'
    perfset compare -r 1 -S sh "$kind default"
    perfset numa -r 1 -S sh "$kind numa"
    perfset compare -r 2 -S sh --stdout pipe "$kind piped" --stdout NULL "$kind null" --stdout file 'echo once'
    [[ $(cat default numa piped null file | xargs) == "fifo fifo fifo character special file once" ]]
}

@test "the pipe takes any amount, is new for each run, and stays open for what a run leaves behind" {
    perfset compare -r 2 -w 0 -S sh 'head -c 5000000 /dev/zero && readlink /proc/$$/fd/1 | cat >>pipes'
    [[ $(sort -u pipes | wc -l) == 2 ]]
    mkfifo go finished
    perfset compare -r 1 -w 0 -S sh -C 'echo >go; cat finished' \
        '(cat go; head -c 2000000 /dev/zero && touch wrote; echo >finished) &' 3>&-
    [[ -e wrote ]]
}

@test "a password in a command stays out of the report" {
    perfset compare -r 1 -o out.json -L word hunter2,hunter3 -S sh 'echo --password={word} >>log' -n a -n b
    grep -q hunter2 log
    judges out.json '.tables.candidates | tostring | test("password") and (test("hunter") | not)'
}

@test "no output replaces a file that the runs need" {
    echo data >data
    cp "$BIN/contender" app
    refuses 'would empty' compare --stdout data --input ./data cat
    refuses 'would empty' compare --stdout data -S sh true 'sort<data'
    PATH=$PWD:$PATH refuses 'would empty' numa --stdout ./app -- app
    # shellcheck disable=SC2094 # the very mistake
    refuses 'would empty' compare --stdout data cat <data
    run -125 perfset compare -o data --format text --input data cat
    run -125 perfset numa -o data --format text -p 'cat data' -- true
    [[ $(<data) == data ]]
    cmp app "$BIN/contender"
}

@test "every run gets the same input, from a file or a pipe" {
    # gets EXPECTED OPTION...: what each of four runs reads.
    gets() {
        rm -f log
        perfset compare -r 1 -S sh -p 'cat >/dev/null' "${@:2}" 'head -c 99 >>log' 'cat >>log' >/dev/null
        [[ $(xargs <log) == "$(echo "$1 $1 $1 $1" | xargs)" ]]
    }
    printf 'one\ntwo\n' >input
    mkfifo fifo
    gets 'one two' --input input
    gets 'one two' <input
    { read -r _ && gets two; } <input
    gets '' --input null <input
    gets 'one two' --input - < <(sleep 0.15 && cat input)
    gets 'one two' --input <(cat input)
    cat input >fifo &
    gets 'one two' --input fifo
    { until read -rt 0; do sleep 0.01; done && gets 'one two'; } < <(cat input)
    echo other >other
    perfset compare -r 1 -w 0 -S sh -L file input,other --input '{file}' 'cat >{file}.read'
    cmp other other.read
}

@test "a pipe that stays silent is no input, and is named if it speaks later" {
    mkfifo fifo
    perfset compare -r 2 -o out.json cat <>fifo
    judges out.json 'warned("--input") | not'
    perfset compare -r 2 -o out.json -S sh 'cat; echo late >fifo' <>fifo
    judges out.json 'warned("add --input -")'
}

@test "an input that cannot be given again is refused" {
    refuses 'save it to a file' compare --input /dev/ptmx "$(note ran)"
    refuses 'only the first run' numa -- cat <(echo hello)
    [[ ! -e log ]]
    perfset compare -r 1 --input /dev/zero 'head -c 1'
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
    run -0 python - "$PERFSET" <<'SCRIPT'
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
    cpu=$(allowed_cpus | head -n 1)
    perfset compare -r 1 -w 0 --pin "$cpu" --show-output -o out.json nproc nproc >counts
    [[ $(xargs <counts) == "1 1" ]]
    judges out.json "all(.tables.candidates[]; .placement | startswith(\"CPU $cpu,\"))"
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
    refused "once for each" true true -p true -p false
    refused "does not go with" -r 3 --max-time 1
    refused "give --shell once, or once for each of the 3" true true -S sh -S bash
    refused "give --input once" --input a --input b
    refused "-N does not go with" -N -S sh
    refused "does not go with --show-output" --stdout null --show-output
    refused "takes pipe, null or a file" --stdout -
    refused "cannot write absent/file" --stdout absent/file
    refused "takes a percentage" --threshold fast
    refused "no table" --view procedures
}
