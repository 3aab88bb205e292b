#!/usr/bin/env bats
# Which rank is slow, in ranks whose times are exact.
# shellcheck disable=SC2016 # jq has its own variables
load helper
load merge

@test "the slow rank is named though every rank runs and spins equally long" {
    forge <<'RANKS'
0 4 a run:solve:100 run:PMPI_Barrier:400
1 4 a run:solve:110 sleep:PMPI_Barrier:390
2 4 b run:solve:480 run:PMPI_Barrier:20
3 4 b run:solve:110 ready:PMPI_Barrier:390
RANKS
    merge run.*.pset
    merged 'slow == [2] and .tables.nodes[0].rank == 2 and all(.tables.nodes[]; .run_s == 0.5)
        and (node(0).mpi_s | is(0.4)) and (node(1).mpi_s | is(0.39)) and (node(2).work_s | is(0.48)) and (node(3).mpi_s | is(0.39))
        and (function("solve") | (.min_s | is(0.1)) and (.mean_s | is(0.2)) and (.max_s | is(0.48)) and .max_rank == 2
            and (.imbalance_pct | is(100 * 0.28 / 0.48)))
        and function("MPI_Barrier").kind == "mpi"
        and (.findings[0] | .kind == "slow-rank" and .function == "solve" and (.at_stake_s | is(0.28))
            and (.text | contains("rank 2 on b")) and (.advice | contains("--node 2")))
        and finding("system-overhead") == null and finding("mpi-time") == null'
    [[ $("$BIN/evidence" all.pset | head -n 1) == 'slow-rank nodes:0 function_balance:0' ]]
}

@test "even ranks, an idle master and a rank cut short make none slow" {
    forge <<'RANKS'
0 4 a run:setup:10 run:MPI_Recv:490
1 4 a run:solve:430 run:MPI_Send:70
2 4 a run:solve:490 run:MPI_Send:10
3 4 a run:solve:440 run:MPI_Send:60
RANKS
    merge run.*.pset
    merged 'slow == [] and finding("slow-rank") == null and (function("setup") | .min_s == 0 and (.mean_s | is(0.0025)))'
    forge <<<'0 2 a run:solve:100'$'\n''1 2 a run:solve:400'
    sql run.0.pset <<<'UPDATE task SET end_cause = 4'
    merge run.[01].pset
    merged 'slow == [] and warns("rank 0: only the start")'
    [[ $(perfset report all.pset | grep -c warning:) == 1 ]]
    sql run.0.pset <<<'UPDATE task SET end_cause = 0'
    merge run.[01].pset
    merged 'slow == [1] and node(1).mpi_s == null'
}

@test "the cause is told: a wait, a shortage of CPUs, a host, or communication" {
    forge <<<'0 2 a run:solve:100 run:MPI_Wait:300'$'\n''1 2 a run:solve:100 sleep:save:300'
    merge run.[01].pset
    merged 'finding("slow-rank").text | contains("rank 1 on a") and contains("waiting in save")'
    forge <<<'1 2 a run:solve:99 ready:solve:301'
    merge run.[01].pset
    merged 'finding("slow-rank").text | contains("It waits 0.30 s for a CPU")'
    counted 2 0
    sql run.0.pset <<<'UPDATE runs SET elapsed_ns = 1e8'
    merge run.[01].pset
    merged 'slow == [1] and (finding("slow-rank").text | contains("for a CPU") | not)'
    for rank in 0 1 2 3; do echo "$rank 6 a run:solve:100 run:MPI_Wait:300"; done | forge
    for rank in 4 5; do echo "$rank 6 b run:solve:39$rank run:MPI_Wait:5"; done | forge
    merge run.?.pset
    merged 'slow == [4, 5] and (finding("slow-rank").text | contains("Also slow: rank 4. These are all the ranks of b"))'
    merge run.[0-3].pset
    merged 'slow == [] and (finding("mpi-time") | .function == "MPI_Wait" and (.at_stake_s | is(0.3)))'
    forge <<<'0 2 a run:MPI_Init:300 run:MPI_Wait:700'$'\n''1 2 a run:MPI_Init:350 run:solve:649 run:MPI_Wait:1'
    merge run.[01].pset
    merged 'slow == [1] and (finding("mpi-time") | .function == "MPI_Init" and (.advice | contains("Starting MPI")))'
}

# judged STEPS STEPS: merges two ranks.
judged() {
    forge <<<"0 2 a $1"$'\n'"1 2 a $2"
    merge run.[01].pset
}

@test "a slow rank works a fifth longer, by a tenth of the run and 50 ms" {
    judged run:solve:1000 run:solve:1210
    merged 'slow == [1]'
    fires slow-rank
    judged run:solve:1000 run:solve:1190
    merged 'slow == []'
    spares slow-rank
    judged 'run:solve:200 run:MPI_Wait:800' 'run:solve:310 run:MPI_Wait:690'
    merged 'slow == [1]'
    judged 'run:solve:200 run:MPI_Wait:800' 'run:solve:290 run:MPI_Wait:710'
    merged 'slow == []'
    judged run:solve:100 run:solve:155
    merged 'slow == [1]'
    judged run:solve:100 run:solve:145
    merged 'slow == []'
}

@test "MPI is the finding once every rank spends 30% of the run and 50 ms in it" {
    judged 'run:solve:690 run:MPI_Send:310' 'run:solve:650 run:MPI_Send:350'
    fires mpi-time
    merged 'finding("mpi-time") | .function == "MPI_Send" and (.at_stake_s | is(0.31)) and (.advice | contains("larger messages"))'
    "$BIN/evidence" all.pset | grep -qx 'mpi-time function_balance:1'
    judged 'run:solve:710 run:MPI_Send:290' 'run:solve:650 run:MPI_Send:350'
    spares mpi-time
    judged 'run:solve:40 run:MPI_Send:40' 'run:solve:40 run:MPI_Send:40'
    spares mpi-time
}

@test "the ranks' own findings follow, each once" {
    judged 'run:solve:300 sleep:nap:700' 'run:solve:200 sleep:nap:800'
    merged '[.findings[] | select(.kind == "sleeping").text] | length == 1 and (.[0] | startswith("In 2 of 2 ranks, as in rank 1 on a:"))'
}

# phases RANK READ SOLVE [STEP...]
phases() {
    printf '%s\n' 'process app' 'enter read' "run $2ms main read" leave 'enter solve' "run $3ms main solve" leave "${@:4}" \
        "set task rank=$1 job_size=3" | play "run.$1.pset"
}

@test "regions are compared over the ranks that entered them, and --region finds each phase's slow rank" {
    phases 0 900 100
    phases 1 100 900
    phases 2 100 200 'enter save' 'run 10ms main save' leave
    merge run.?.pset
    merged '(.tables.region_balance | map({(.path): .}) | add) as $regions
        | ($regions.solve | .ranks == 3 and .calls == 3 and .max_rank == 1 and (.max_s | is(0.9)) and (.min_s | is(0.1))
            and (.mean_s | is(0.4)) and (.imbalance_pct | is(100 * 0.5 / 0.9)))
        and $regions.read.max_rank == 0 and ($regions.save | .ranks == 1 and (.min_s | is(0.01)) and .imbalance_pct == 0)'
    report all.pset --region read
    merged 'slow == [0] and (node(1).run_s | is(0.1))'
    report all.pset --region solve
    merged 'slow == [1] and (node(1).run_s | is(0.9))'
    run -125 perfset report all.pset --region save
    [[ $output == *"rank 0 on "*"--node chooses other ranks"* ]]
}

@test "a stack with only an interpreter's code is charged to its innermost function" {
    for rank in 0 1; do
        printf '%s\n' 'module python3.11 no-lines runtime=python' 'process python3' 'run 100ms Py_Initialize@python3.11' \
            "set task rank=$rank job_size=2" | play "run.$rank.pset"
    done
    merge run.*.pset
    merged 'function("Py_Initialize").mean_s | is(0.1)'
}
