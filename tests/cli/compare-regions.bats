#!/usr/bin/env bats
# compare on regions, by counts that load cannot change.
# shellcheck disable=SC2016 # jq has variables too
load helper
load compare
load simulate

# touching PAGES [NAME]: a command that touches them in outer/NAME.
touching() {
    echo "$BIN/marked touch 2000 begin outer begin '${2:-kernel}' touch $1 end '${2:-kernel}' end outer"
}

@test "regions are compared with no option, and their metrics are gated, without privilege" {
    unprivileged
    perfset compare -r 3 -o out.json "$(touching 100)" "$(touching 200)"
    judges out.json '[.tables.comparison[] | select(.kind == "region").metric] == ["region:outer", "region:outer/kernel"] and
        (row("region:outer/kernel") | .unit == "s" and .baseline > 0 and .runs == 3) and row("region:outer:calls").value == 1'
    run -1 perfset compare -r 5 -o out.json -o out.txt --fail-if 'page_faults > 20%' \
        --fail-if 'region:outer/kernel:page_faults > 20%' "$(touching 100)" "$(touching 200)"
    judges out.json '[.tables.gates[].outcome] == ["passed", "tripped"] and
        (row("region:outer/kernel:page_faults") | (.baseline | within(100; 2)) and (.value | within(200; 2)))'
    grep -q '^  region:outer/kernel:page_faults .* worse' out.txt
    run ! grep -q 'region:outer:real_s' out.txt
}

@test "a region's name may hold signs and colons, and is not taken for a metric" {
    run -1 perfset compare -r 5 -o out.json --fail-if 'Region:outer/ns::f<int>:page_faults>20%' \
        "$(touching 100 'ns::f<int>')" "$(touching 200 'ns::f<int>')"
    perfset compare -r 1 -o out.json "$BIN/marked begin a end a begin a:calls end a:calls"
    holds out.json '[.tables.medians[] | select(.metric | test("^region:a.?:calls$")) | [.metric, .kind]] ==
        [["region:a:calls", "region_metric"], ["region:a\\:calls", "region"]]'
}

@test "a rule on a region that no run has stops after one round, and says what there is" {
    run -125 perfset compare -w 0 -p "$(note run)" --fail-if 'region:kernel > 5%' "$(touching 1)" "$(touching 1)"
    [[ $output == *"did you mean 'region:outer/kernel'"* && $(wc -l <log) -le 4 ]]
    run -125 perfset compare --fail-if 'region:outer:page_fault > 5%' "$(touching 1)" "$(touching 1)"
    [[ $output == *"did you mean 'region:outer:page_faults'"* ]]
    run -125 perfset compare --fail-if 'region:kernel > 5%' true true
    [[ $output == *"or any other region"* ]]
}

@test "a region that one side lacks passes no gate, and fails no --strict" {
    run -125 perfset compare -r 3 -o out.json --fail-if 'region:outer > 5%' "$(touching 1)" true
    judges out.json '.tables.gates[0].outcome == "unavailable" and (row("region:outer") | .value == null and .baseline > 0)'
    perfset compare -r 3 --strict -e page-faults "$(touching 1)" true
}

@test "the timers of regions are in none of the whole command's values" {
    perfset compare -r 2 -w 0 -o out.json "sh -c 'echo \${PERFSET_REGIONS:+on}. >>log; exec $BIN/marked pairs 100000'"
    [[ $(xargs <log) == 'on. . on. .' ]]
    holds out.json '(.tables.runs | length) == 2 and .tables.runs[0]["region:pair:calls"] == 100000'
}

@test "each repeat of a stored recording is a run of its regions, and a stored comparison keeps them" {
    eval "perfset stat -s overview -r 4 -o base.pset -- $(touching 100)"
    run -1 perfset compare -r 4 -o all.pset -o out.json --fail-if 'region:outer/kernel:page_faults > 20%' base.pset "$(touching 200)"
    judges out.json 'row("region:outer/kernel:page_faults") | .runs == 4 and (.baseline | within(100; 2))'
    perfset compare --fail-if 'region:outer/kernel:page_faults > 200%' all.pset
    run -1 perfset compare --fail-if 'region:outer/kernel:page_faults < -20%' all.pset:B base.pset
}

@test "of many regions the first 50 are compared, and one that a rule names" {
    local many
    many="$BIN/marked $(for i in {1..60}; do echo -n "begin r$i end r$i "; done)"
    perfset compare -r 3 -o out.json --fail-if 'region:r60:calls > 5%' "$many" "$many"
    judges out.json '([.tables.comparison[] | select(.kind == "region")] | length) == 51 and warned("first 50 regions")'
}

@test "a simulated region is gated on its instructions" {
    needs_simulator
    run -1 perfset compare --simulate -e instructions -o out.json --fail-if 'instructions > 5%' --fail-if 'region:k > 5%' \
        "$BIN/marked work 1000 begin k work 10 end k" "$BIN/marked work 1000 begin k work 20 end k"
    judges out.json '[.tables.gates[].outcome] == ["passed", "tripped"] and
        (row("region:k") | .quality == "simulated" and .unit == "" and (.change_pct | within(100; 2)))'
}
