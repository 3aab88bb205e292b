#!/usr/bin/env bats
# Meters on Linux's Arm PMU driver.

load helper

@test "a loop of 2n instructions reads 2n within 0.1%, and half of that half way" {
    for file in kernel.json rows.json user.json; do
        holds $file '(.half | within(3e7; 3e4))
            and all(.tables.metrics[] | select(.metric | test("^instr|INS")); .quality == "exact" and (.value | within(6e7; 6e4)))'
    done
}

@test "a read makes no system call where the kernel allows that" {
    holds kernel.json '.reads == 100'
    holds user.json '.reads <= 1'
}

@test "counters that take turns are scaled" {
    holds twelve.json '.tables.metrics[:12] | all(.quality == "scaled" and (.value | within(4e8; 4e7)))'
}

@test "a meter on CPUs has what ran on them" {
    holds cpus.json '[.tables.metrics[] | select(.value | within(1050; 50)).scope] == ["total", "cpu"]'
}

@test "PAPI counts beside a meter" {
    jq -e '.[0] >= 1500 and .[0] < 1505 and .[1:] == [1000, 200]' papi.json
}

@test "a read in user space takes at most 0.8 of PAPI_read's instructions" {
    awk 'NR == 1 { ours = $2 } NR == 2 { papi = $2 } END { exit !(ours > 0 && ours <= 0.8 * papi) }' cost
}
