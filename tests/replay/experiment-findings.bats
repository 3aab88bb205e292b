#!/usr/bin/env bats
# Each rule about a comparison or placements, on stored runs whose values are exact.
load helper
load ../cli/compare

@test "a verdict is a finding, and a problem only if it is worse" {
    local row kind severity seconds
    for row in worse:problem:1.5 better:note:0.5 same:note:1 'inconclusive:note:[0.5, 1.5][round % 2]'; do
        IFS=: read -r kind severity seconds <<<"$row"
        judged 10 "elapsed=$seconds if side else 1"
        finds "$kind"
        holds out.json ".findings[0].severity == \"$severity\""
    done
    [[ $("$BIN/evidence" all.pset) == 'inconclusive comparison:0' ]]
}

@test "each verdict rules the others out" {
    judged 10 'elapsed=1.5 if side else 1'
    spares better same inconclusive
    judged 10 'elapsed=0.5 if side else 1'
    fires better
    judged 10 'elapsed=1.001 if side else 1'
    spares worse
    judged 10 'elapsed=[0.5, 1.5][round % 2] if side else 1'
    fires inconclusive
}

# moves KIND SECONDS: that much of a change of one second.
moves() {
    judged 10 'elapsed=1 + side' "$1:part=0.1 + $2 * side" 'function:rest=0.5'
}

@test "a function, wait or region is named once it has a fifth of the change" {
    moves function 0.21
    finds worse function-changed
    moves function 0.19
    spares function-changed
    moves wait 0.21
    finds worse wait-changed
    moves wait 0.19
    spares wait-changed
    moves region 0.21
    fires region-changed:differences
    moves region 0.19
    spares region-changed:differences
}

@test "each gate gives a finding of its outcome, which cites its row" {
    experiment all.pset 2 10 'page_faults=[500, 2000][side]' 'cpu_time=1 + (side == round % 2)' 'peak_memory=None'
    run -125 perfset compare -o out.json -o gates.pset --fail-if 'page_faults > 1000%' --fail-if 'page_faults > 5%' \
        --fail-if 'cpu_time > 5%' --fail-if 'peak_memory > 5%' all.pset
    finds same gate-passed gate-tripped gate-undecided gate-unavailable
    [[ $("$BIN/evidence" gates.pset | cut -d' ' -f2 | xargs) == 'comparison:0 gates:0 gates:1 gates:2 gates:3' ]]
    perfset compare -o out.json --fail-if 'page_faults > 1000%' all.pset
    spares gate-tripped gate-undecided gate-unavailable
    run -1 perfset compare -o out.json --fail-if 'page_faults > 5%' all.pset
    spares gate-passed
}

# placed CANDIDATES ROUNDS SECONDS [SQL...]: SECONDS is an expression of experiment.py.
placed() {
    experiment matrix.pset "$1" "$2" "elapsed=$3" 'UPDATE experiment SET kind = 1, nodes = 0' \
        "UPDATE candidates SET cpus = 'all', memory = iif(id, 'numa:' || (id - 1), 'default'), verified = 1, numactl = 'numactl ' || id" "${@:4}"
    report matrix.pset
}

@test "the best and the worst placement are those shown to differ from the default" {
    placed 3 12 '[1, 1.3, 0.8][side]'
    spares no-placement placement-not-applied one-node virtual-nodes
    finds worst-placement best-placement
    holds out.json '.findings[1].advice == "numactl 2"'
    [[ $("$BIN/evidence" matrix.pset | xargs) == 'worst-placement placements:1 best-placement placements:2' ]]
    placed 3 12 '[1, 1.3, 1][side]'
    finds worst-placement no-placement
    placed 3 12 1
    finds no-placement
    placed 3 2 '[1, 1.3, 0.8][side]'
    spares worst-placement best-placement
    finds no-placement
}

@test "a placement that did not apply is not recommended" {
    placed 3 12 '[1, 1, 0.8][side]' "UPDATE candidates SET verified = 0, placement = 'other' WHERE id = 2"
    finds placement-not-applied no-placement
}

@test "one node, and nodes that are emulated or virtual, are said to be so" {
    placed 1 3 1
    finds one-node
    placed 3 12 '[1, 1, 0.8][side]' 'UPDATE experiment SET nodes = 1'
    spares emulated-nodes:placements
    finds virtual-nodes best-placement
    placed 3 12 '[1, 1, 0.8][side]' 'UPDATE experiment SET nodes = 2'
    fires emulated-nodes:placements
    finds emulated-nodes
}
