#!/usr/bin/env bats
# The findings of a set's `warn` rules, on counts that the script gives.
load helper

with_counts() {
    scene <<X
process app
  run 1s main
sets tlb events=cs
count major-faults $1
X
}

@test "a warn rule gives its finding just past its threshold" {
    with_counts 1000
    spares tlb.major_faults:metrics
    with_counts 1001
    fires tlb.major_faults:metrics
    holds out.json '.findings[] | select(.kind == "tlb.major_faults") |
        .table == "metrics" and .text == "Major faults: 1,001." and (.advice | test("MADV_WILLNEED"))'
}

@test "a finding says when its value is not exact, and there is none without a value" {
    with_counts '2000 quality=estimated cause=guessed'
    holds out.json 'any(.findings[]; .text == "Major faults: about 2,000.")'
    with_counts '2000 quality=unavailable cause=missed'
    holds out.json 'all(.findings[]; .kind != "tlb.major_faults") and metric("major_faults").reason == "missed"'
}
