#!/usr/bin/env bats
# The data in the HTML page. tests/browser tests what is drawn from it.
# shellcheck disable=SC2016 # jq has its own variables
load helper
load record

# `lives` are the lanes with their `own` slices, each with its `from` and `to`.
PAGE_TERMS='
    def states: ["USR", "SYS", "TRP", "TFL", "DFL", "KFL", "LCK", "SLP", "LAT", "STP"];
    def lives: .detail.slices as $all | [foreach .detail.lanes[] as $lane ({next: 0};
        {first: .next, next: (.next + $lane.slices)};
        $lane + {own: [foreach $all[.first:.next][] as $slice ({to: 0};
            {from: (.to + $slice.gap_us / 1e6)} | .to = .from + ([$slice[states[]]] | add) / 1e6;
            $slice + .)]})];
    def seconds($state): map(.[$state]) | add / 1e6;
    def frames($stack): if $stack == 0 then [] else .detail.stacks[$stack] as $row
        | [.detail.frames[$row.frame].function] + frames($stack - $row.rows_to_caller) end;
    def annotation($name; $basis):
        first(.annotations[] | select(.function == $name and .basis == $basis)) // null;'

# paged FILTER: true of the data in out.html.
paged() {
    python3 "$SOURCE_DIR/tests/cli/read_page.py" out.html >page.json
    holds page.json "$PAGE_TERMS $1"
}

record_scenes() {
    need_sampling
    perfset record -o perfset.pset -o out.html -o out.json -- "$BIN/scenes" data.txt
}

# Each state's slices add up to the thread's time in it. Only USR against SYS is placed by samples.
SLICES_ADD_UP='lives | length > 1 and all(. as $life | (.own | length * 1e-6 + 1e-6) as $slack
    | all(states[2:][]; . as $state | $life.own | seconds($state) | within($life[$state]; $slack))
    and (.own | seconds("USR") + seconds("SYS") | within($life.USR + $life.SYS; $slack))
    and (.own | seconds("USR") | within($life.USR; 0.015 + $life.USR / 10)))'

@test "the page holds the tables and findings of JSON, and pictures that add up to them" {
    record_scenes
    paged '.tables.procedures != []'
    jq -es '.[0] as $page | .[1] | .findings == $page.findings and .task == $page.task
        and all(.tables | to_entries[]; [.value, $page.tables[.key]] | map([.[][]]) | transpose
            | all(.[0] == .[1] or (.[0] / .[1] - 1 | fabs) < 1e-8))' page.json out.json
    paged '.tables.summary[0].cpu_s as $cpu | .detail.flame_cpu
        | (map(select(.depth == 0).total_s) | add | within($cpu; 1e-4)) and (map(.self_s) | add | within($cpu; 1e-4))'
    paged '(.tables.wait_sites | map(.wait_s) | add) as $all | .detail.flame_wait
        | (map(select(.kind == "resource").total_s) | add | within($all; 1e-6)) and $all > 1'
    paged "$SLICES_ADD_UP"
    paged 'first(.tables.files[] | select(.path | endswith("data.txt"))) as $file
        | .detail.file_slices | map(select(.path == $file.path).write_bytes) | add == $file.bytes'
    paged '.detail.region_spans | map([.path, .depth, .calls]) == [["outer", 0, 1], ["outer/<b>inner", 1, 1]]'
}

@test "unprivileged, kernel time lies where the program spent it" {
    unprivileged
    perfset record -o perfset.pset -o out.html -- sh -c \
        'dd if=/dev/urandom of=/dev/null bs=1M count=100 status=none && "$0" data.txt' "$BIN/scenes"
    paged "$SLICES_ADD_UP"
    paged 'lives | first(.[] | select(.name == "dd")).own | seconds("SYS") > 3 * seconds("USR")'
    paged 'lives | first(.[] | select(.name == "first")).own | seconds("USR") > 2 * seconds("SYS")'
}

@test "a slice has the state and stack that report --at gives" {
    record_scenes
    paged '.detail.lanes | length == 4'
    jq -r "$PAGE_TERMS"' . as $page | lives[] | .tid as $tid | .own | map(select(.mixed | not))
        | select(length > 0) | max_by(.to - .from), .[length / 2 | floor] | select(.to - .from > 1e-4)
        | (if .sampled_us and .state != "LAT" then .from + .sampled_us / 1e6 else null end) as $sampled
        | (if $sampled > .from and $sampled < .to then $sampled else (.from + .to) / 2 end) as $at
        | .stack as $stack | "\($tid) \($at) \([.state] + ($page | frames($stack)) | tojson)"' page.json >moments
    (($(wc -l <moments) >= 4))
    while read -r tid at wanted; do
        report --thread "$tid" --at "$at"
        holds out.json ".tables.moment | [.[0].state] + map(.function | values) == $wanted"
    done <moments
}

@test "a long recording is drawn from joined slices, which still add up" {
    need_sampling
    perfset record -o perfset.pset -o /dev/null -- sh -c 'true & true & wait'
    sql perfset.pset <<<"DELETE FROM spans; DELETE FROM samples; DELETE FROM transfers;
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 209999)
        INSERT INTO spans (id, thread, start_ns, length_ns, state, wait, trap_ns, merged)
        SELECT i, i % 2, i / 2 * 300000, 300000, iif(i / 2 % 3, 7, 8), 0, 0, 0 FROM n;
        UPDATE runs SET elapsed_ns = 105000 * 300000"
    perfset report -o out.html
    paged '(.notes.lanes[0] | contains("are joined")) and (.detail.slices
        | length <= 120000 and length > 50000 and seconds("LAT") == 21 and seconds("SLP") == 42)'
    perfset report --to 1.5 -o out.html
    paged '.notes.lanes == [] and (.detail.slices | length == 10000 and all(.mixed | not))'
}

@test "only a file whose content the recording knows gets into the page" {
    record_scenes
    paged 'annotation("long_spin"; "self") | (.source | max_by(.count).text | contains("hottest")) and .blocks != []'
    seq -f 'secret %g' 200 >secret.c
    mkfifo pipe
    printf '#!/bin/sh\ntouch ran\n' >program && chmod +x program
    for path in secret.c pipe program /dev/zero "$BIN/known"; do
        sql perfset.pset <<<"UPDATE locations SET file = '$path' WHERE file IS NOT NULL;
            UPDATE fingerprints SET path = '$path'; UPDATE modules SET path = '$path' WHERE kind = 0"
        perfset report -o out.html
        paged 'annotation("long_spin"; "self").notes | any(contains("its text is left out"))'
        paged 'all(.annotations[]; .assembly == [] and all(.source[]; .text == null))'
    done
    [[ ! -e ran ]]
}

@test "--view leaves out the other tables and the pictures" {
    record_scenes
    perfset report --view files --format html >out.html
    paged '(.tables | keys) == ["files"] and .annotations == [] and .detail.flame_cpu == null and .detail.stacks == null'
}

@test "names are data, whatever bytes they have, and the page refers to nothing outside" {
    perfset stat -o out.HTML -- true '</script><!--' $'\xff\e[2J'
    mv out.HTML out.html
    paged '.detail.run[0].title | contains("</script><!--") and contains("\ufffd\\x1b[2J")'
    [[ $(grep -o '</script' out.html | wc -l) == 2 ]]
    grep -qF "content=\"default-src 'none';" out.html
    run -1 grep -E '<!--|\b(src|href)="[^d#]|url\([^#]|@import|^import ' out.html
}

@test "a huge function keeps its hot blocks, numbered as annotate has them" {
    need_sampling
    { echo 'volatile long total; int main(void) {' && seq -f 'if (total == -%g) total *= 3;' 600 &&
        echo 'while (total < 50000000) total++; }'; } >huge.c
    cc -g -O0 -o huge huge.c
    perfset record -o perfset.pset -o out.html -- ./huge
    perfset annotate main --format json >out.json
    holds out.json '.tables.blocks | length > 1200'
    paged "$(jq -c '.tables.blocks | max_by(.count) | del(.share_pct)' out.json)"' as $hottest
        | annotation("main"; "self") | (.notes | any(contains("are left out")))
        and (.blocks | length < 30 and (max_by(.count) | del(.share_pct)) == $hottest)
        and (.blocks | map(.instructions) | add) == (.assembly | length)'
}

@test "many calls of a region are joined, and none is lost" {
    record_scenes
    sql perfset.pset <<<"DELETE FROM region_spans;
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 69999)
        INSERT INTO region_spans (id, thread, region, start_ns, length_ns, unfinished)
        SELECT i, 0, 0, i * 4000, 3000, 0 FROM n"
    perfset report -o out.html
    paged '.detail.region_spans | length <= 60000 and (map(.calls) | add) == 70000
        and (.[-1] | .start_s + .length_s | within(0.279999; 1e-8))'
}
