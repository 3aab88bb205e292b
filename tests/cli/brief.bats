#!/usr/bin/env bats
# What record prints at once.
load helper

@test "the summary fits a screen, has no empty share, and leads to the findings" {
    COLUMNS=100 perfset record -- sh -c 'sleep 0.5' 2>shown
    (($(wc -l <shown) <= 30))
    run -1 grep -E ' 0\.0%  ' shown
    (($(grep -c PMU shown) <= 1))
    grep -q '^Findings' shown
    grep -q 'CPU time [0-9~]' shown
    [[ $(tail -n 1 shown) == 'For the whole report: perfset report perfset.pset' ]]
}

@test "a set that was asked for, and a view, are shown in full" {
    perfset record -s threadswitch -- true 2>shown
    grep -qi '^thread switch' shown
    perfset record --view summary -- true 2>shown
    grep -q '^  nothing ran ' shown
}

@test "what only a longer run would give is no news" {
    COLUMNS=1000 perfset record -o - -o out.json -- true >shown
    holds out.json '.tables.metrics[] | select(.metric == "system_pct") | .value == null'
    run -1 grep 'Not counted (CPU time in the kernel' shown
}

@test "a rank among several prints one line, and a file still gets its summary" {
    PMI_RANK=1 PMI_SIZE=4 COLUMNS=40 run -3 --separate-stderr "$PERFSET" record -- sh -c 'exit 3'
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == 'perfset: rank 1 wrote perfset.1.pset; status 3; run '* && $stderr != *$'\n'* ]]
    PMI_RANK=1 PMI_SIZE=4 perfset record -o own.txt -- true
    grep -q 'For the whole report' own.1.txt
    PMI_RANK=0 PMI_SIZE=1 perfset record -- true 2>shown
    grep -q 'For the whole report' shown
}
