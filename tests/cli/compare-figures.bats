#!/usr/bin/env bats
# compare on figures that commands print, whose values are known: gates, sweeps and exports.
# shellcheck disable=SC2016 # jq has variables too
load helper
load compare

# reads TEXT REGEX VALUE: the figure of a command that prints that text.
reads() {
    printf '%b' "$1" >printed
    perfset compare -r 1 -w 0 -o out.json --figure "x=$2" 'cat printed'
    holds out.json ".tables.runs[0].x == $3"
}

# refuses TEXT REGEX MESSAGE
refuses() {
    printf '%b' "$1" >printed
    run -125 perfset compare -w 0 --figure "x=$2" 'cat printed'
    [[ $output == *"--figure x: "*"$3"* ]]
}

@test "a figure is compared and gated, in its own direction" {
    run -1 perfset compare -r 5 -o out.json --figure 'rate:higher=([0-9.]+) ops' --figure 'size=in (\d+)' \
        --fail-if 'rate < -5%' 'echo 200.5 ops in 70' 'echo 100.5 ops in 90'
    judges out.json '(row("rate") | .baseline == 200.5 and .value == 100.5 and .verdict == "worse" and .kind == "figure") and
        row("size").verdict == "higher" and .tables.gates[0].outcome == "tripped" and
        [.findings[] | select(.kind == "figure-changed").severity] == ["problem", "note"]'
}

@test "numbers are read as programs print them" {
    reads 'rate 1\nrate 2\r\n' '^rate (\d+)$' 2
    reads 'Requests/sec: 1,234,567.25\n' 'sec: ([\d,.]+)' 1234567.25
    reads '\xef\xbb\xbf\xff\0 took\t-1.5e-3.\n' 'took\s+(\S+)' -0.0015
    reads 'score: 42 points' 'score: \d+' 42
    reads 'run-7 ended.' '(\d+) ended' 7
    reads '12,345,6\n' '^\d+,(\d+),' 345
    reads "first 7\n$(seq 30000)" 'first (\d+)' 7
}

@test "a part of a number, or none, is never taken for one" {
    refuses '1,234 ops' '([0-9.]+) ops' 'only a part'
    refuses '1234 ops' '.*(\d+) ops' 'only a part'
    refuses 'took 12.5' 'took (\d+)' 'only a part'
    refuses '1.2e+06 ops' '([0-9.]+) ops' 'only a part'
    refuses 'gain -3.5 dB' '([0-9.]+) dB' 'only a part'
    refuses 'real 1m30.5s' '([0-9.]+)s' 'only a part'
    refuses 'took 1:02.50' 'took ([0-9.]+)' 'only a part'
    refuses 'took 1,5' 'took ([0-9.]+)' 'only a part'
    refuses 'took 1,5' 'took (\S+)' "'1,5', which is not one number"
    refuses 'took 0:02.50' 'took (\S+)' 'not one number'
    refuses 'took nan' 'took (\S+)' 'not one number'
    refuses 'nothing' 'took (\S+)' 'matches nothing'
}

@test "figures in different units are not compared, and a last digit is no change" {
    run -125 perfset compare -r 3 -o out.json --figure 't=took ([0-9.]+)' --fail-if 't > 5%' 'echo took 950 ms' 'echo took 1.2 s'
    judges out.json 'row("t") | .change_pct == null and (.reason | test("it came in .m?s., and before that in .m?s."))'
    perfset compare -r 5 -o out.json --figure 't=took ([0-9.]+)' 'echo took 0.12 ms' 'echo took 0.13 ms'
    judges out.json 'row("t") | .unit == "ms" and .verdict == "inconclusive"'
}

@test "a figure is found in the error output, in a file, and at the end of much output" {
    perfset compare -r 1 -w 0 -o out.json -S sh --figure 'x=x=(\d+)' --stdout null --stdout file --stdout pipe \
        'echo x=1 >&2' 'echo x=9 >&2; echo x=2' 'head -c 20M /dev/zero; echo x=3'
    holds out.json '[.tables.medians[] | select(.metric == "x").median] == [1, 2, 3]'
}

@test "a bad --figure or --rank-by is refused" {
    local bad
    for bad in x '=1' 'x=(' 'x=(1)(2)' 'x:up=1' 'elapsed=1' 'page_faults=1'; do
        run -125 perfset compare --figure "$bad" "$(note A)"
        [[ $output == *--figure* ]]
    done
    run -125 perfset compare --figure x=1 --figure x=2 "$(note A)"
    run -125 perfset compare --figure x=1 --show-output "$(note A)"
    run -125 perfset compare --rank-by nothing "$(note A)"
    [[ ! -e log ]]
    run -125 perfset compare --figure 'x=\d' --rank-by x 'echo 1' 'echo 2'
    [[ $output == *"write :higher or :lower"* ]]
}

@test "a sweep is ranked by its figure, with those that are tied for best" {
    perfset compare -r 10 -o out.json -o out.txt -o all.pset --figure 'rate:higher=(\d+)' -L n 5000,10000,9990,7000 'echo {n}'
    holds out.json '[.tables.ranking[] | [.rank, .candidate, .standing]] ==
            [[1, "n=10000", "best"], [2, "n=9990", "tied"], [3, "n=7000", "behind"], [4, "n=5000", "behind"]] and
        .tables.ranking[3].change_pct == -50 and [.tables.parameters[].value] == ["5000", "10000", "9990", "7000"] and
        .findings[0].text == "n=10000 has the best rate, 10,000; n=9990 is tied with it."'
    grep -q '^Ranking by rate' out.txt
    perfset compare -o again.json --rank-by page_faults all.pset
    holds again.json '.tables.ranking[0].metric == "page_faults" and (.tables.parameters | length) == 4'
}

@test "three commands are ranked by their figure too" {
    perfset compare -r 3 -w 0 -o out.json --figure 'rate:higher=(\d+)' 'echo 100' 'echo 300' 'echo 200'
    holds out.json '[.tables.ranking[] | [.metric, .candidate]] == [["rate", "B"], ["rate", "C"], ["rate", "A"]]'
}

@test "a secret in a parameter is masked" {
    perfset compare -r 1 -w 0 -o out.json -L token hunter3,hunter4 'true --token={token}'
    holds out.json '[.tables.parameters[].value | select(test("hunter[34]"))] == []'
}

@test "recordings go by their file names, and by their paths where those are alike" {
    perfset stat -o old.pset -- true
    mkdir new && cp old.pset new/old.pset && cp old.pset new/next.pset
    perfset compare -r 1 -o out.json old.pset new/next.pset true
    holds out.json '[.tables.candidates[].candidate] == ["old.pset", "next.pset", "C"]'
    perfset compare -o out.json old.pset new/old.pset
    holds out.json '[.tables.candidates[].candidate] == ["old.pset", "new/old.pset"]'
    perfset compare -o out.json old.pset old.pset
    holds out.json '[.tables.candidates[].candidate] == ["old.pset #1", "old.pset #2"]'
}

@test "medians export for Bencher and github-action-benchmark" {
    perfset compare -r 3 -o out.json --export-bencher bmf.json --export-github-benchmark less.json \
        --export-github-benchmark-bigger more.json --figure 'rate:higher=(\d+)' -n 'say "7"' 'echo 7' "$BIN/marked begin k end k"
    jq -e --slurpfile out out.json --arg marked "$BIN/marked begin k end k" '
        (keys == (["say \"7\"", $marked, $marked + " region:k"] | sort)) and .["say \"7\""].rate.value == 7 and
        all(.[][]; .lower_value <= .value and .value <= .upper_value) and (.[$marked] | has("rate") or has("switches") | not) and
        (.["say \"7\""].latency.value / 1e9 - $out[0].tables.candidates[0].median_s | fabs) < 1e-12' bmf.json
    jq -e 'all(.[]; (.value | type) == "number" and (.unit | length) > 0 and (.name | test("rate") | not)) and
        (.[0] | .name == "say \"7\": elapsed" and .unit == "s" and (.range | test("^± [0-9.e-]+$"))) and any(.[]; .name | endswith(": region:k"))' less.json
    jq -e 'map([.name, .value]) == [["say \"7\": rate", 7]]' more.json
    run -125 perfset stat --format bencher -- sh -c 'echo ran >log'
    [[ $output == *"perfset compare"* && ! -e log ]]
}

@test "names for Bencher are within its limits, stay apart, and have the unit" {
    local long
    long=$(printf 'é%.0s' {1..600})
    perfset compare -r 1 -w 0 --export-bencher bmf.json --figure 'throughput=(\d+) MB' --figure "$(printf 'x%.0s' {1..70})=(\d+) MB" \
        -n X -n B -n C 'echo 1 MB/s' "echo $long 2 MB/s" "echo $long 3 MB/s"
    jq -e 'has("X") and ([.[]["throughput (MB/s)"].value] | sort) == [1, 2, 3] and all(keys[]; utf8bytelength <= 1024) and
        all(.[]; any(keys[]; startswith("xxx")) and all(keys[]; utf8bytelength <= 64))' bmf.json
}
