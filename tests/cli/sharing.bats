#!/usr/bin/env bats
# perfset record --sharing, on threads whose use of memory is known.
# shellcheck disable=SC2016 # jq has its own variables

load helper
load record
load sharing

# shared BUILD CASE [pin]: records into out.json. A run in which other load kept the threads apart
# says so itself, and is repeated.
shared() {
    (($(nproc) >= 2)) || skip "needs two CPUs"
    local attempt
    for attempt in 1 2 3 4 5 6; do
        perfset record --sharing -o out.json -- "$BIN/sharing-$1" "$2" $((200 * attempt)) "${@:3}"
        # A line is flagged by its share of all accesses, so the overlap counts against the CPU time too.
        jq -e '.tables | (.sharing[0].overlap_pct / 100 * .summary[0].run_s) >= ([0.15, 0.3 * .summary[0].cpu_s] | max)' \
            out.json >/dev/null && return
    done
    skip "other load never left two CPUs free"
}

finds_all() {
    local build case
    for build in O0 O2; do
        for case in plain atomic reader heap; do
            echo "$build $case"
            shared "$build" "$case" "$@"
            holds out.json "$(sharing_answer "$case")"
        done
    done
}

@test "counters, atomics, a reader and a heap array are found, pinned" {
    finds_all pin
}

@test "the same unprivileged, and not pinned" {
    unprivileged
    finds_all
}

@test "the finding names the fields, how to separate them, and promises nothing" {
    shared O2 plain pin
    holds out.json '.tables.cachelines[0] | .object == "near.left, near.right" and .rate_pct > 50'
    holds out.json '.findings[0] | (.text | test("^(Suspected|Measured) false sharing"))
        and (.advice | contains("near.left") and contains("near.right") and contains("_Alignas"))
        and .function == "plain" and .at_stake_s == null'
    holds out.json '.tables.sharing[0] | (.source | IN("clock", "pebs", "ibs")) and .no_address_pct != null'
    holds out.json '.tables.accesses[0] | .numa_node >= 0 and .module == "sharing-O2" and (.code_address | startswith("0x"))'
    perfset report --format json >later.json
    [[ $(jq -c .tables.accesses out.json) == "$(jq -c .tables.accesses later.json)" ]]
}

@test "elements of an array are named, and the heap is" {
    shared O0 array pin
    holds out.json '.tables.cachelines[0].object == "slots[0].hits, slots[1].hits"
        and (.findings[0].advice | startswith("Pad each element of slots"))'
    shared O2 heap pin
    holds out.json '.tables.cachelines[0].object | contains("heap")'
}

@test "an unoptimised leaf function's increments through a pointer are found, as writes" {
    unprivileged
    shared O0 pointer pin
    holds out.json '.tables.cachelines[0].object == "slots[0].hits, slots[1].hits"
        and .findings[0].kind == "false-sharing"
        and ([.tables.accesses[] | select(.access == "write") | .records] | add) > 0.9 * .tables.cachelines[0].records'
}

@test "memory that two processes share counts too" {
    shared O2 processes pin
    holds out.json '.tables.cachelines[0] | .kind == "false-sharing" and .object == "[shared memory]"'
    holds out.json '[.tables.accesses[].pid] | unique | length == 2'
}

@test "padded, read-only and phase-separated threads get no finding" {
    for build in O0 O2; do
        for case in padded readonly phases; do
            shared "$build" "$case" pin
            holds out.json '.tables.sharing[0].conclusive and all(.findings[]; .kind | endswith("-sharing") | not)'
        done
    done
}

@test "true sharing is called true" {
    for build in O0 O2; do
        shared "$build" same pin
        holds out.json '.tables.cachelines[0].kind == "true-sharing" and .findings[0].kind == "true-sharing"
            and all(.findings[]; .kind != "false-sharing")'
    done
}

@test "watchpoints tell threads that take turns from those that interleave" {
    shared O2 turns pin
    [[ $(sqlite3 perfset.pset 'SELECT count(*) FROM bursts WHERE hits >= 50') -ge 2 ]] ||
        skip "no watchpoints, or the threads did not run side by side during two bursts"
    holds out.json 'all(.findings[]; .kind != "false-sharing") and all(.tables.cachelines[]; .evidence != "interleaved")'
}

@test "accesses from each instruction, calling line and node have a row, and no two look the same" {
    perfset record --sharing -o perfset.pset -o /dev/null -- "$BIN/sharing-O2" serial 10
    # Two instructions of line 5, and one of a library that lines 6 and 7 call. Thread 0 uses both nodes.
    sql perfset.pset <<'SQL'
DELETE FROM accesses; DELETE FROM samples; DELETE FROM places; DELETE FROM touches; UPDATE waits SET stack = 0;
DELETE FROM stacks WHERE id; DELETE FROM locations WHERE id;
INSERT INTO places VALUES (0, 0, 0, 0, 0, 0), (1, 1, 1, 0, 0, 0), (2, 2, 2, 1, 1, 1);
INSERT INTO modules SELECT count(*), 'app', '/app', NULL, 0 FROM modules;
INSERT INTO functions SELECT count(*), (SELECT max(id) FROM modules), 'work' FROM functions;
INSERT INTO modules SELECT count(*), 'libatomic.so.1', '/usr/lib/libatomic.so.1', NULL, 0 FROM modules;
INSERT INTO functions SELECT count(*), (SELECT max(id) FROM modules), 'atomic_add' FROM functions;
INSERT INTO locations SELECT column1, (SELECT max(id) FROM functions) - (column2 > 0), 16 * column1, iif(column2, 'app.c', NULL), column2, 0
    FROM (VALUES (1, 5), (2, 5), (3, 6), (4, 7), (5, 0));
INSERT INTO stacks VALUES (1, 0, 1), (2, 0, 2), (3, 0, 3), (4, 0, 4), (5, 3, 5), (6, 4, 5);
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 159)
INSERT INTO accesses SELECT i, 1000 * i, i % 2, iif(i % 2, 1, 1 + i / 2 % 2 + i / 4 % 2 * 4),
    iif(i % 2, 1, i / 80 * 2), 4096 + i % 2 * 8, 1, 4096 + i % 2 * 8, 8, 0, 1, 0, 'slots', NULL FROM n;
SQL
    perfset report --view accesses -o out.json -o out.md
    holds out.json '.tables.accesses | map(select(.offset == 0) | [.line, .numa_node, .records]) | sort
        == ([(5, 5, 6, 7) as $line | (0, 1) as $node | [$line, $node, 10]] | sort)'
    [[ $(grep '^| 0x1000 ' out.md | sort -u | wc -l) == 9 ]]
}

@test "threads that never overlap are inconclusive" {
    perfset record --sharing -o out.json -- "$BIN/sharing-O2" serial 100
    holds out.json '.tables.sharing[0].conclusive == false and .tables.cachelines == []
        and .findings[0].kind == "sharing-inconclusive"'
}

@test "annotate --sharing puts the accesses on their line and instruction" {
    shared O2 atomic pin
    perfset annotate --sharing perfset.pset atomic --format json >out.json
    holds out.json '[.tables.source[] | select(.count > 0) | .text | test("atomic_fetch_add")] | all and length > 0'
    [[ $(uname -m) == x86_64 ]] || return 0
    holds out.json '[.tables.assembly[] | select(.text | startswith("lock")) | .share_pct] | add > 99'
}

@test "annotate --sharing puts the accesses of arm64's atomic helpers on their call" {
    shared O2 plain pin
    sql perfset.pset <<<"UPDATE functions SET name = '__aarch64_ldadd8_acq_rel' WHERE name = 'plain'"
    perfset annotate --sharing perfset.pset work --format json >out.json
    holds out.json '[.tables.source[] | select(.count > 0) | .text | contains("step(side)")] | all and length > 0'
}

@test "one thread's part of a recording is not told to record for longer" {
    shared O2 plain pin
    perfset report --thread "$(jq '.tables.threads[0].tid' out.json)" -o one.json
    holds one.json 'any(.findings[]; .kind == "sharing-inconclusive" and (.advice | test("Report on more")))'
}
