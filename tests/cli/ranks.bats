#!/usr/bin/env bats
# Which rank is slow: in forged ranks whose times are exact, and in a real MPI job on this host.
# shellcheck disable=SC2016 # jq has its own variables
load helper
load record
load merge

setup_file() {
    need_sampling
}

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

# mpi_job RANKS ARGUMENT...: records tests/workloads/ranks.c, over shared memory and the loopback.
mpi_job() {
    [[ $(command -v mpicc.mpich) && -e $(echo /usr/include/*/mpich/mpi.h) ]] || skip "needs MPICH"
    [[ -e ranks ]] || mpicc.mpich -O2 -g -o ranks "$SOURCE_DIR/tests/workloads/ranks.c"
    UCX_TLS=self,sm "${AS[@]}" mpiexec.mpich -rmk user -launcher fork -hosts localhost -iface lo -n "$1" \
        "$PERFSET" record "${OUTPUT[@]}" -o /dev/null -- ./ranks "${@:2}" </dev/null 3>&-
}

@test "MPICH: the merged report names the rank that computes longer" {
    OUTPUT=(-o run.%h.%r.pset)
    mpi_job 4 2 compute 400 1600
    run -0 perfset merge --strict -o all.pset run."$(uname -n)".?.pset
    [[ $output == *"The slowest is rank 2 on $(uname -n)"* ]]
    report all.pset
    merged 'ranks == [0, 1, 2, 3] and slow == [2] and finding("slow-rank").function == "solve"
        and node(2).work_s > 1.4 and all(node(0, 1, 3); .mpi_s > 0.9 and .run_s > 1.6)
        and any(.tables.cpu_sites[]; .service == "MPI_Barrier" and .function == "main")'
}

@test "MPICH: without root and with default names, also the rank that uses the least CPU" {
    unprivileged
    OUTPUT=()
    mpi_job 3 1 sleep 200 1400
    merge --strict perfset.?.pset
    merged 'slow == [1] and finding("slow-rank").function == "checkpoint" and node(1).cpu_s < node(0).cpu_s'
}

@test "MPICH: ranks that only communicate are told so" {
    OUTPUT=()
    mpi_job 2 0 exchange 1000 1000
    merge --strict perfset.?.pset
    merged 'finding("mpi-time") != null and function("MPI_Allreduce").kind == "mpi" and all(.tables.nodes[]; .mpi_s > 0.7)'
}

@test "regions are compared over the ranks that entered them, and --region finds each phase's slow rank" {
    cat >job <<'JOB'
phase() {
    "$PERFSET" mark begin "$1"
    sleep "$2"
    "$PERFSET" mark end "$1"
}
phase read "$1"
phase solve "$2"
[ "$PMI_RANK" != 2 ] || phase save 0.01
JOB
    export PERFSET
    as_rank 0 3 record -e page-faults -o perfset.pset -o own.%r.json -- sh job 0.9 0.1
    as_rank 1 3 record -e page-faults -o perfset.pset -o own.%r.json -- sh job 0.1 0.9
    as_rank 2 3 record -e page-faults -o perfset.pset -o own.%r.json -- sh job 0.1 0.1
    merge perfset.?.pset
    merged "$(jq -s 'map(.tables.regions[] | select(.path == "solve").real_s)' own.?.json)"' as $own
        | (.tables.region_balance | map({(.path): .}) | add) as $regions
        | ($regions.solve | .ranks == 3 and .calls == 3 and .max_rank == 1 and .max_s == $own[1] and .min_s == ($own | min)
            and (.mean_s | is($own | add / 3)) and (.imbalance_pct | is(100 - 100 * ($own | add / 3) / $own[1])))
        and $regions.read.max_rank == 0 and ($regions.save | .ranks == 1 and .min_s >= 0.01 and .imbalance_pct == 0)'
    report all.pset --region read
    merged 'slow == [0] and node(1).run_s < 0.6'
    report all.pset --region solve
    merged 'slow == [1] and node(1).run_s >= 0.9'
    run -125 perfset report all.pset --region save
    [[ $output == *"rank 0 on "*"--node chooses other ranks"* ]]
}

@test "a region's metrics are compared too" {
    cc -O2 -I"$SOURCE_DIR/include" -o app "$SOURCE_DIR/tests/compat/app.c" "$BUILD_DIR/libperfset.a" -pthread
    for rank in 0 1; do
        as_rank $rank 2 stat -e task-clock -o run.pset -o own.json -- ./app $((20 + 200 * rank))
    done
    merge run.?.pset
    merged "$(jq -s 'map(.tables.region_metrics[] | select(.path == "step/compute").value)' own.?.json)"' as $own
        | first(.tables.region_metric_balance[] | select(.path == "step/compute"))
        | [.min, .max] == $own and .max > .min + 1e8 and .max_rank == 1 and .metric == "task-clock"'
}
