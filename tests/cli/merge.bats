#!/usr/bin/env bats
# Ranks, and perfset merge: what goes into the merged file, and what comes out again.
# shellcheck disable=SC2016 # jq has its own variables
load helper
load stat
load record
load merge

@test "each launcher gives the rank and the size, and default names differ" {
    launched() {
        env "${@:4}" "$PERFSET" stat -o perfset.pset -- true
        report "$1"
        holds out.json ".task | [.rank, .job_size] == [$2, $3]"
    }
    launched perfset.pset null null
    launched perfset.1.pset 1 4 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=1
    launched perfset.2.pset 2 8 PMI_RANK=2 PMI_SIZE=8 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1
    launched perfset.3.pset 3 null PMIX_RANK=3 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=5
    launched perfset.4.pset 4 6 PMIX_RANK=4 PMIX_NAMESPACE=slurm.pmix.77.0 SLURM_STEP_NUM_TASKS=6
    launched perfset.5.pset 5 9 SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=9
    launched perfset.6.pset 6 null PMI_ID=6
    launched perfset.7.pset 7 null PMI_RANK=7 PMI_SIZE=3
    launched perfset.pset 0 1 PMI_RANK=0 PMI_SIZE=1
    launched perfset.pset null null SLURM_PROCID=0 SLURM_NTASKS=8
    launched perfset.pset null null PMI_RANK=../x PMI_SIZE=8
    run -1 grep -aE 'PMI|OMPI|SLURM|slurm' ./*.pset
    as_rank 1 2 stat -o '%%p.json' -- true
    [[ -s %p.1.json ]]
}

@test "a metric's minimum, mean, maximum and imbalance are those of the ranks" {
    for rank in 0 1 2 3; do
        as_rank $rank 4 stat -e page-faults -o run.%r.pset -o run.%r.json -- \
            "$BIN/known" touch $((rank == 2 ? 9000 : 1000 + rank * 500))
    done
    merge run.*.pset
    merged "$(jq -s 'map(.tables.metrics[0].value)' run.?.json)"' as $own
        | (.tables.node_metrics | map(.value)) == $own and (balance("page-faults") |
        .min == $own[0] and .max == $own[2] and .mean == ($own | add / 4) and .ranks == 4
        and (.mean - .min | within(2500; 400)) and (.imbalance_pct - 100 * (1 - .mean / .max) | is(0))
        and .min_rank == 0 and .max_rank == 2 and .quality == "exact")'
    merged 'ranks == [0, 1, 2, 3] and left_out == [] and .task.job_size == 4
        and all(.tables.nodes[]; .exit_status == 0 and .run_s > 0 and .mpi_s == null and .cpu_s == null)'
    [[ $(stat -c %a all.pset) == 600 ]]
}

@test "what some ranks could not measure is not counted as 0" {
    counted 3 0 1 2
    sql run.1.pset <<<"INSERT INTO reasons SELECT count(*), 'the counter was taken', NULL FROM reasons;
        UPDATE metrics SET formula = 'unavailable(' || (SELECT max(id) FROM reasons) || ')' WHERE name = 'page_faults'"
    for rank in 0 2; do sql run.$rank.pset <<<'UPDATE counters SET user_only = 1'; done
    merge run.*.pset
    merged '(balance("page_faults") | (.note | contains("user mode only")) and .ranks == 2 and .min > 20 and .mean >= .min and .reason == "the counter was taken")
        and all(.tables.nodes[]; .cpu_s > 0)'
    perfset report all.pset | grep -q 'unavailable on some ranks (page_faults): the counter was taken'
    merge run.1.pset
    merged 'balance("page_faults") | [.ranks, .min, .mean, .max, .imbalance_pct, .quality] == [0, null, null, null, null, "unavailable"]'
}

@test "counts with and without kernel mode have no balance" {
    counted 2 0 1
    for rank in 0 1; do sql run.$rank.pset <<<"UPDATE counters SET user_only = $rank"; done
    merge run.*.pset
    merged '(balance("page_faults") | [.min, .mean, .max, .imbalance_pct, .note, .quality] == [null, null, null, null, null, "unavailable"]
            and .reason == "only some ranks were counted in kernel mode too")
        and [.tables.node_metrics[] | select(.metric == "page_faults" and .value > 0).note[:14]] == [null, "user mode only"]'
    perfset report all.pset | grep -q 'only some ranks'
}

@test "the merged profile is the sum of the ranks' own" {
    need_sampling
    need_sample_rate 3000
    as_rank 0 3 record -o /dev/null -- "$BIN/profiled-O2" shares 150 sleep 40
    as_rank 1 3 record -o /dev/null -F 3000 -- "$BIN/profiled-O2" malloc 100 family 60 sleep 40
    as_rank 2 3 record -o /dev/null -- "$BIN/profiled-O2" recurse 60 shares 50
    for rank in 0 1 2; do perfset report perfset.$rank.pset -o own.$rank.json; done
    merge perfset.?.pset -o all.folded -o all.pprof
    jq -s '.[0] + {own: .[1:] | map(.tables)}' out.json own.?.json >both.json
    holds both.json '
        def sums(key; value): map(select(value > 0)) | group_by(key) | map([(.[0] | key), (map(value) | add)]);
        def agree($table; key; value):
            [(.tables[$table] | sums(key; value)), ([.own[][$table][]] | sums(key; value))] |
            (.[0] | length > 0) and (transpose | all(.[0][0] == .[1][0] and (.[0][1] - .[1][1] | within(0; 1e-6))));
        ([.own[].summary[0].cpu_s] | add) as $cpu |
        agree("procedures"; [.function, .module]; .self_s) and agree("procedures"; [.function, .module]; .total_s)
        and agree("modules"; .module; .cpu_s) and agree("wait_sites"; [.function, .line]; .wait_s)
        and agree("cpu_sites"; [.service, .function, .line]; .cpu_s)
        and all(.tables.procedures[]; .self_pct - 100 * .self_s / $cpu | within(0; 1e-6))
        and all(.tables.modules[]; .cpu_pct - 100 * .cpu_s / $cpu | within(0; 1e-6))
        and all(.tables.lines[] | select(.module == "[kernel]"); .block == null)
        and any(.tables.callers[]; .function == "sixty")'
    [[ $(grep -c 'main;shares;sixty ' all.folded) == 1 ]]
    gzip -t all.pprof
    refuses "choose it with --node" report all.pset --format trace
    perfset report all.pset -o all.html
    python3 "$SOURCE_DIR/tests/cli/read_page.py" all.html >page.json
    grep -qF '/* mark: ' page.json
    sql perfset.0.pset <<<"UPDATE fingerprints SET checksum = 'other'"
    merge perfset.?.pset -o all.html
    python3 "$SOURCE_DIR/tests/cli/read_page.py" all.html >page.json
    run -1 grep -qF '/* mark: ' page.json
}

@test "a merged run is as valid as all its samples make it" {
    need_sampling
    forge <<<'0 3 a run:solve:900 sleep:rest:700'$'\n''1 3 a run:solve:700 sleep:rest:200'
    counted 3 2
    merge run.?.pset
    merged '.tables.summary[0] | .samples == 1600 and .lost == 0 and .valid and (.run_s | is(1.6))
        and (.cpu_s | is(1.6)) and (.wait_s | is(0.9))
        and (.cpu_margin_pct | is(98 / 40)) and (.run_margin_pct | is(98 / 50))'
    report all.pset --node 1,2
    merged '.tables.summary[0] | .samples == 700 and .valid == false and .advice != null'
    sql run.1.pset <<<'UPDATE sampling SET overflowed = 1, lost = 0'
    merge run.?.pset
    merged '.tables.summary[0] | .samples == 1600 and .lost == null'
}

@test "--node gives a rank's own report, whole" {
    need_sampling
    as_rank 0 2 record -o /dev/null -- "$BIN/profiled-O2" shares 60 sleep 30
    as_rank 1 2 stat -I 10 --by thread -o perfset.pset -- "$BIN/profiled-O2" family 30
    for rank in 0 1; do perfset report perfset.$rank.pset -o own.$rank.json; done
    perfset annotate perfset.0.pset sixty >own.txt
    merge perfset.?.pset
    rm perfset.?.pset
    for rank in 0 1; do report all.pset --node $rank && cmp out.json own.$rank.json; done
    perfset annotate all.pset sixty --node 0 | cmp - own.txt
    report all.pset --node 0 --to 0.01
    profiled '$summary.run_s == 0.01'
    refuses "choose one with --node" report all.pset --to 0.01
    refuses "choose one rank with --node" annotate all.pset sixty
}

@test "--node takes ranges, hosts and files" {
    counted 7 0 1 2 3 4 5
    for rank in 3 4 5; do sql run.$rank.pset <<<"UPDATE task SET host = 'far-1'"; done
    merge "$PWD"/run.*.pset
    for choice in FAR-1 3-5 '5, 3,run.4.pset'; do
        report all.pset --node "$choice"
        merged 'ranks == [3, 4, 5] and left_out == [] and balance("page_faults").ranks == 3'
    done
    for choice in 6 5-3 '' '1,' near; do refuses "has no rank, host or file" report all.pset --node "$choice"; done
    refuses "run.1.pset is not one" report run.1.pset --node 1
}

@test "missing and damaged ranks are named, and the rest merge" {
    counted 12 1 2 3 4 8 9
    truncate -s 20000 run.2.pset
    sql run.3.pset <<<'DELETE FROM runs'
    echo hello >run.4.pset
    run -0 perfset merge -o all.pset run.*.pset absent.pset
    [[ $output == *"ranks 2-7 are missing"*"run.2.pset is damaged"*"run.4.pset is not a perfset recording"* ]]
    report all.pset
    merged 'ranks == [1, 8, 9] and left_out == [["missing", "0", null], ["missing", "2-7", null], ["missing", "10-11", null],
        ["damaged", null, "run.2.pset"], ["damaged", null, "run.3.pset"], ["damaged", null, "run.4.pset"], ["damaged", null, "absent.pset"]]'
    refuses "was left out: run.2.pset is damaged" report all.pset --node run.2.pset
    refuses "--strict: rank 0 is missing" merge --strict run.*.pset
    [[ -s merged.pset ]]

    counted 12 0 2 3 4 5 6 7 10 11
    merge all.pset run.{0,2,3,4,5,6,7,10,11}.pset
    merged 'ranks == [range(12)] and left_out == [["damaged", null, "absent.pset"]]'
}

@test "a rank that is damaged inside the merged file is named too" {
    counted 3 0 1 2
    merge run.*.pset
    sql all.pset <<<'UPDATE parts SET recording = substr(recording, 1, 9000) WHERE rank = 1'
    report all.pset
    merged 'ranks == [0, 2] and left_out == [["damaged", "1", "run.1.pset"]] and warns("rank 1: run.1.pset in all.pset is damaged")'
    refuses "run.1.pset in all.pset is damaged" report all.pset --node 1
    sql all.pset <<<'UPDATE parts SET recording = NULL'
    refuses "none of its ranks can be read" report all.pset
    merge run.*.pset
    sql all.pset <<<'ALTER TABLE omissions DROP detail; ALTER TABLE omissions ADD detail AS (hex(zeroblob(9)))'
    refuses "its list of ranks cannot be read" report all.pset
}

@test "of two recordings of a rank the newer is kept, and strangers are pointed out" {
    counted 2 0 1
    as_rank 1 4 stat -o stale.1.pset -- sh -c 'exit 7' || true
    as_rank 3 4 stat -o stale.3.pset -- sh -c 'exit 7' || true
    mv stale.1.1.pset stale.1.pset && mv stale.3.3.pset stale.3.pset
    for file in stale.?.pset; do sql "$file" <<<'UPDATE task SET started_at = started_at - 3600'; done
    for files in 'stale.?.pset run.?.pset' 'run.?.pset stale.?.pset'; do
        # shellcheck disable=SC2086 # patterns
        merge $files
        merged 'node(1).exit_status == 0 and left_out == [["missing", "2", null], ["duplicate", "1", "stale.1.pset"]]
            and warns("stale.1.pset repeats run.1.pset, which is newer") and warns("rank 3: from another job")
            and warns("rank 3: exit status 7") and .task.exit_status == 7'
    done
    sql run.0.pset <<<'UPDATE task SET started_at = started_at - 3600'
    merge run.?.pset
    merged 'warns("rank 0: over before rank 1 on")'
}

@test "ranks of different programs merge, with a warning" {
    counted 3 0 1
    as_rank 2 3 stat -o run.%r.pset -- "$(type -P true)" argument
    merge run.*.pset
    merged 'warns("one program") | not'
    as_rank 1 3 stat -o run.%r.pset -- sleep 0
    merge --strict run.*.pset
    merged 'ranks == [0, 1, 2] and any(.task.warnings[]; test("one program: rank 1 on .* ran .sleep., and rank 0 on .* ran .true."))'
    for rank in 0 1 2; do as_rank $rank 3 stat -o run.%r.pset -- sh -c "sleep 0.0$((rank / 2))"; done
    merge run.*.pset
    merged 'warns("one program: rank 2 on")'
}

@test "a table that only a rank has is refused with the way to it" {
    counted 2 0 1
    merge run.?.pset
    refuses "report --node RANK' has all" report all.pset --view counts
}

@test "jobs of one rank each are all kept" {
    for name in a b; do as_rank 0 1 stat -o $name.pset -- true; done
    merge --strict a.pset b.pset
    merged '(.tables.nodes | map(.file) | sort) == ["a.pset", "b.pset"] and .task.warnings == []'
}

@test "a rank that is in the merged file already is called a copy" {
    counted 2 0 1
    merge run.?.pset
    merge all.pset run.1.pset
    merged 'ranks == [0, 1] and warns("rank 1: there is a second copy of run.1.pset; it is left out")'
}

@test "merging in stages, or a folder, gives the same report" {
    mkdir ranks
    (cd ranks && counted 5 0 1 2 3 4)
    merge ranks/run.*.pset
    mv out.json direct.json
    perfset merge -o low.pset ranks/run.[10].pset
    perfset merge -o high.pset ranks/run.[34].pset
    merge high.pset ranks/run.2.pset low.pset
    cmp out.json direct.json
    for _ in 1 2; do perfset merge --strict -o ranks/all.pset -o out.json ranks; done
    cmp out.json direct.json
}

@test "version 1 recordings merge, and go by their file's name" {
    for name in a b; do sql $name.pset <"$SOURCE_DIR/tests/cli/version-1.sql"; done
    sql b.pset <<<"UPDATE runs SET elapsed_ns = 2e9; UPDATE task SET host = 'other'"
    cp a.pset copy.pset
    merge a.pset b.pset copy.pset
    merged 'ranks == [null, null] and left_out == [["duplicate", null, "copy.pset"]] and balance("page_faults").mean == 145
        and (finding("slow-rank") | (.text | contains("b.pset on other")) and (.advice | contains("--node b.pset")))'
    perfset report a.pset -o own.json
    report all.pset --node example
    cmp out.json own.json
}

@test "a merge that fails leaves the earlier file, and nothing else" {
    counted 2 0 1
    merge run.*.pset
    cp all.pset original
    refuses "cannot read absent.pset" merge -o all.pset absent.pset
    refuses "no recording to merge" merge -o new.pset original.txt
    refuses "run.0.pset is not a merged recording" merge -o run.*.pset
    perfset compare -r 3 -o versus.pset true 'sleep 0'
    refuses "versus.pset is a comparison" merge -o all.pset versus.pset
    refuses "all.pset holds many ranks" compare all.pset run.0.pset
    refuses "name the recordings" merge -o all.pset
    refuses "there is no table 'threads'" merge -o all.pset --view threads run.0.pset
    run -125 bash -c 'ulimit -f 20; exec "$@"' bash "$PERFSET" merge -o all.pset run.*.pset
    [[ $output == *"cannot write all.pset"* ]]
    cmp all.pset original
    [[ $(echo all.* new.*) == 'all.pset new.*' ]]
}

@test "no damage to a rank or to the merged file crashes a report" {
    sql old.pset <"$SOURCE_DIR/tests/cli/version-1.sql"
    counted 2 0
    merge old.pset run.0.pset absent.pset
    python3 "$SOURCE_DIR/tests/cli/damage.py" "$PERFSET" all.pset 30
    printf '#!/bin/sh\nshift\nexec "%s" merge "$@" old.pset\n' "$PERFSET" >merging
    chmod +x merging
    python3 "$SOURCE_DIR/tests/cli/damage.py" ./merging old.pset 50
}

@test "past the limit on different stacks, time still goes to the right function" {
    need_sampling
    forge <<<'0 2 a run:solve:100'$'\n''1 2 a run:other:100'
    # Each rank gets a chain of calls to its own function, and one of its samples is at the far end.
    for rank in 0 1; do
        sql run.$rank.pset <<'SQL'
WITH RECURSIVE chain(id, location) AS (SELECT id + 1, location FROM stacks WHERE id = (SELECT max(id) FROM stacks)
    UNION ALL SELECT id + 1, location FROM chain WHERE id < 600000)
INSERT INTO stacks SELECT id, id - 1, location FROM chain;
UPDATE samples SET stack = 600000 WHERE id = 0;
SQL
    done
    merge run.?.pset
    merged 'warns("lost their callers") and (.tables.procedures | map({(.function): .}) | add |
        (.solve.self_s | is(0.1)) and (.other.self_s | is(0.1)) and (.main.total_s | is(0.199)))'
}

@test "a rank that lost most of its records is no rank with less work in its functions" {
    forge <<'RANKS'
0 3 a run:solve:200
1 3 a run:solve:200
2 3 a run:solve:20 sleep:solve:180
RANKS
    sql run.2.pset <<<"UPDATE sampling SET overflowed = 1, lost = 9000;
        UPDATE readings SET count = 2e8 WHERE counter IN (SELECT id FROM counters WHERE name = 'proc/cpu_ns/')"
    merge run.*.pset
    merged '(function("solve") | .kind == "cpu" and (.min_s | is(0.2)) and (.mean_s | is(0.2)))
        and node(2).cpu_s == null and .tables.summary[0].quality == "unavailable"
        and .tables.wait_sites == [] and all(.tables.procedures[], .tables.modules[]; .self_s == null and .cpu_s == null)'
}
