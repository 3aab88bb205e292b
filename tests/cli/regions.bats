#!/usr/bin/env bats
# Regions' names, trees and counts of calls, which do not depend on timing.
# shellcheck disable=SC2016 # jq has variables too

load regions

@test "a region that counts no items has none, not 0" {
    WITH="--view regions -o out.txt" scene pause
    shows 'region("pause").items == 1000 and (region("pause/scan") | .items == null and .per_item_s == null)'
    grep -qE '^ +scan .* - +-$' out.txt
}

@test "the table fits a terminal of 80 columns" {
    COLUMNS=80 run -0 perfset stat --view regions -- "$BIN/regions" requests
    [[ $output == *"(unexplained)"*p99*"(unexplained)"* ]]
    (($(sed -n '/^Regions/,$p' <<<"$output" | wc -L) <= 80))
}

@test "threads on one CPU, with one name, are each counted" {
    WITH="--pin $(grep -oP 'Cpus_allowed_list:\s*\K\d+' /proc/self/status) --by thread,process" scene crowd 10000
    shows '(region("work") | .calls == 40000 and .items == 80000)
        and paths == ["work", "work/even", "work/odd", "work/(unexplained)"]
        and [.tables.regions[] | select(.path == "work/odd") | [.scope, .calls]]
            == [["total", 20000], ["process", 20000]] + [range(4) | ["thread", 5000]]'
}

@test "names are text, in order of first entry, and valid in every format" {
    WITH="-o out.csv -o out.txt --view regions --region-log log" scene names
    shows 'paths == ["zebra", "say \"hi\", it'\''s <b>\\\\", "line\nbreak\u001b[2J\ufffd", "in\\/out",
                     "(unnamed)", "x" * 1024, "apple0", "apple1"] and region("apple1").calls == 3'
    python3 -c 'import csv, json
rows = list(csv.DictReader(open("out.csv", newline="")))
assert len(rows) == 8 and rows[1]["name"] == json.load(open("out.json"))["tables"]["regions"][1]["name"]'
    run -1 grep $'\033' out.txt
    [[ $(jq -s 'map(.region) | unique | length' log) == 8 ]]
    # The log may go to a terminal, and a name may hold U+009B.
    LC_ALL=C run -1 grep '[^ -~]' log
}

@test "no two rows have the same path, and each path finds its region" {
    cat >script <<'SCRIPT'
"$PERFSET" mark begin p
for name in 'a/b' '(unexplained)' 'c/(unexplained)' "$(printf '\001x')" 'a\'; do
    "$PERFSET" mark begin "$name"
    if [ "$name" = 'a\' ]; then "$PERFSET" mark begin b; "$PERFSET" mark end b; fi
    "$PERFSET" mark end "$name"
done
"$PERFSET" mark end p
:
SCRIPT
    export PERFSET
    perfset record -o out.json -- sh script
    shows '(paths | length == 9 and (unique | length) == 9) and region("p/\u0001x").calls == 1'
    while IFS= read -r path; do
        perfset report --region "$path" -o one.json
        [[ $(jq -r '.tables.regions[0].path' one.json) == "$path" ]]
    done < <(jq -r '.tables.regions[] | select(.kind == "region").path' out.json)
}

@test "a scope's name may be overwritten while it lasts" {
    scene buffer
    shows '.task.warnings == [] and [totals[] | select(.calls == 1).path] ==
        ["outer0", "outer0/inner", "outer1", "outer1/inner"]'
}

@test "a parent says so when a reset took calls from under it" {
    scene reset
    shows 'region("all/step").calls == 1
        and (region("all/(unexplained)") | .cpu_s == null and (.reason | contains("do not add up")))'
    scene pause
    shows 'region("pause/(unexplained)") | .cpu_s > 0 and .reason == null'
}

@test "a reset or a read finds a region from outside its parent, and an open one is not reset" {
    scene reset-inner
    shows 'region("even/inner").calls == 2 and region("odd/inner").calls == 1 and region("even").calls == 3
        and (.task.warnings | length) == 1 and warns("'\''open'\'' was not reset")'
}

@test "regions that overlap keep their calls and counts, and each has a track on which it nests" {
    perfset record -e page-faults -o out.json -- "$BIN/regions" overlap
    shows 'paths == ["whole", "whole/first", "whole/second", "whole/(unexplained)"] and .task.warnings == []
        and (region("whole/second") | .calls == 5 and .items == 5) and region("whole/first").calls == 5
        and (region("whole/first")["page-faults"] | within(1505; 5))
        and (region("whole/second")["page-faults"] | within(3005; 5))
        and (region("whole/(unexplained)") | .real_s > 0 and (.reason | contains("overlapped")))'
    perfset report --format trace -o trace.json
    jq -e '[.traceEvents[] | select(.cat == "region")] | group_by(.tid) | map(map(.name) | unique)
        == [["first", "whole"], ["second"]]' trace.json
    scene overlap-for-ever
    shows '([totals[] | select(.name == "ended").calls] | add) == 1000 and (.task.warnings | length) == 1'
}

@test "-r gives means, -I the whole run, and stat's recording keeps the regions" {
    WITH="-r 3 -e page-faults -o runs.pset --region-log log" scene faults
    shows 'region("outer/inner") | .calls == 600 and .["page-faults"] >= 600 and .["page-faults"] < 700'
    [[ $(jq -cs 'group_by(.run) | map(length)' log) == '[3,3,3]' ]]
    perfset report runs.pset -o again.json
    [[ $(jq .tables.regions out.json) == "$(jq .tables.regions again.json)" ]]
    WITH="-I 20 -o out.txt" scene pause
    shows 'region("pause").calls == 1'
    grep -q 'of the whole run' out.txt
}

@test "a program without regions has no such table, and one outside perfset writes nothing" {
    perfset stat -o out.json --region-log log -- true
    shows '(.tables | has("regions") | not) and warns("marked no regions")'
    run -0 perfset stat --view regions -o out.csv -o - -- true
    [[ $output == *"The command marked none"* && $(<out.csv) == path,*,reason ]]
    for value in "" junk 0:0 999999999:1 -5:; do
        run -0 env PERFSET_REGIONS="$value" "$BIN/regions" mismatch
        [[ $output == "" ]]
    done
    # The right segment with another run's cookie.
    perfset stat -o out.json -- sh -c 'PERFSET_REGIONS=${PERFSET_REGIONS%%:*}:1 "$0" mismatch' "$BIN/regions"
    shows '.tables | has("regions") | not'
}
