#!/usr/bin/env bats
# OpenMP: joined stacks, names, and the time of parallel loops.
# shellcheck disable=SC2016 # jq has its own variables

load helper

GCC='module gomp name=libgomp.so.1
function solve line=10
function solve._omp_fn.0 line=13'
LEADER='main:30 solve:13 GOMP_parallel@gomp'
WORKER='clone@libc start_thread@libc gomp_thread_start@gomp'
END='gomp_team_barrier_wait_end@gomp'

# team ROUNDS LEADER'S WORKER'S: the statements of each thread, for each run of the loop.
team() {
    printf '%s\n' "$GCC" "process app" "repeat $1" "$2" end "thread app" "repeat $1" "$3" end
}

callees() {
    jq -r '[.tables.callees[] | "\(.depth):\(.function):\(.total_pct | round)"] | join(" ")' out.json
}

@test "a worker that spins while the leader has four times its work" {
    team 10 "run 80ms $LEADER solve._omp_fn.0:15 work" \
        "run 20ms $WORKER solve._omp_fn.0:15 work
         run 60ms $WORKER $END" | scene
    finds imbalance own-code
    holds out.json '.findings[0] | .function == "solve" and .line == 13 and (.at_stake_s | within(0.3; 0.01))'
    holds out.json '.tables.parallel_loops | length == 1 and (.[0] | .threads == 2 and (.work_s | within(1; 0.01)) and
        (.barrier_s | within(0.6; 0.01)) and (.imbalance_pct | within(37.5; 1)))'
    holds out.json '[.tables.loop_threads[] | (.work_s, .barrier_s) * 10 | round] == [8, 0, 2, 6]'
    holds out.json '[.tables.threads[] | .spinning_s * 10 | round] | sort == [0, 6]'
    [[ $(callees) == "0:main:63 1:solve:63 2:GOMP_parallel:63 3:solve:63 4:work:63 0:clone:38 1:start_thread:38 2:[OpenMP barrier]:38" ]]
    report perfset.pset --weight wait
    [[ $(callees) == "0:clone:100 1:start_thread:100 2:[OpenMP barrier]:100" ]]
}

@test "a leader that has no work, and sleeps at the barrier" {
    team 10 "wait 80ms condition main:30 solve:13 gomp_team_end@gomp $END" "run 80ms $WORKER solve._omp_fn.0:15 work" | scene
    fires imbalance
    holds out.json '.tables.parallel_loops | length == 1 and (.[0] | .line == 13 and (.imbalance_pct | within(50; 1)))'
    [[ $(callees) == 0:main:100* ]]
}

@test "workers that spin while the leader runs serial code are no imbalance, and no overhead" {
    team 10 "run 20ms $LEADER solve._omp_fn.0:15 work
             run 80ms main:31 output" \
        "run 20ms $WORKER solve._omp_fn.0:15 work
         run 80ms $WORKER gomp_barrier_wait_end@gomp" | scene
    spares imbalance
    spares system-overhead
    spares parallel-overhead
    holds out.json '.tables.parallel_loops[0] | .barrier_s < 0.01 and (.wall_s | within(0.2; 0.01))'
}

@test "waiting for a thread that has no CPU is no imbalance" {
    team 10 "run 20ms $LEADER solve._omp_fn.0:15 work
             ready 60ms
             run 20ms $LEADER solve._omp_fn.0:15 work" \
        "run 40ms $WORKER solve._omp_fn.0:15 work
         run 60ms $WORKER $END" | scene
    spares imbalance
}

@test "threads that are last in turn, at a barrier inside the region" {
    team 10 "run 50ms $LEADER solve._omp_fn.0:15 work
             run 10ms $LEADER solve._omp_fn.0:15 work
             run 40ms $LEADER solve._omp_fn.0:16 $END" \
        "run 10ms $WORKER solve._omp_fn.0:15 work
         run 40ms $WORKER solve._omp_fn.0:16 $END
         run 50ms $WORKER solve._omp_fn.0:15 work" | scene
    holds out.json '.findings[0] | .kind == "imbalance" and .line == 16 and (.text | test("in turn"))'
}

@test "equal work between many brief barriers is overhead" {
    team 400 "run 1ms $LEADER solve._omp_fn.0:15 work
              run 1ms main:30 solve:13 gomp_team_end@gomp $END" \
        "run 1ms $WORKER solve._omp_fn.0:15 work
         run 1ms $WORKER $END" | scene
    finds parallel-overhead
}

@test "spinning for a critical section is a wait for a lock" {
    team 10 "run 40ms $LEADER solve._omp_fn.0:15 work
             run 40ms $LEADER solve._omp_fn.0:14 gomp_mutex_lock_slow@gomp" \
        "run 40ms $WORKER solve._omp_fn.0:14 gomp_mutex_lock_slow@gomp
         run 40ms $WORKER solve._omp_fn.0:15 work" | scene
    fires lock-wait:parallel_loops
    holds out.json '.findings[0].at_stake_s | within(0.4; 0.01)'
    team 10 "run 70ms $LEADER solve._omp_fn.0:15 work
             run 10ms $LEADER solve._omp_fn.0:14 gomp_mutex_lock_slow@gomp" \
        "run 10ms $WORKER solve._omp_fn.0:14 gomp_mutex_lock_slow@gomp
         run 70ms $WORKER solve._omp_fn.0:15 work" | scene
    spares lock-wait:parallel_loops
    team 10 "run 40ms $LEADER solve._omp_fn.0:15 work
             run 40ms $LEADER solve._omp_fn.0:16 GOMP_critical_end@gomp" \
        "run 40ms $WORKER solve._omp_fn.0:16 GOMP_critical_end@gomp
         run 40ms $WORKER solve._omp_fn.0:15 work" | scene
    fires lock-wait:parallel_loops
    spares parallel-overhead
}

@test "a loop with two callers gives each its workers' time" {
    team 1 "run 100ms main:30 first solve:13 GOMP_parallel@gomp solve._omp_fn.0:15
            run 300ms main:31 second solve:13 GOMP_parallel@gomp solve._omp_fn.0:15" \
        "run 400ms $WORKER solve._omp_fn.0:15" | scene
    profiled 'total("first") == 25 and total("second") == 75 and self("solve") == 100'
    holds out.json '.tables.parallel_loops | length == 1'
}

@test "a loop that its function starts with a jump is known by its body" {
    team 1 "run 400ms main:30 GOMP_parallel@gomp solve._omp_fn.0:15" "run 400ms $WORKER solve._omp_fn.0:15" | scene
    holds out.json '[.tables.parallel_loops[] | [.function, .line]] == [["solve", 13]]'
}

@test "LLVM's runtime, whose bodies have no names and whose workers always wait in a barrier" {
    local body='__kmp_invoke_microtask@omp .omp_outlined.:13 +.omp_outlined._debug__:15 work'
    scene <<X
module omp name=libomp.so.5
function .omp_outlined. line=13
function .omp_outlined._debug__ line=14
process app
repeat 10
    run 80ms main:30 solve:13 __kmpc_fork_call@omp __kmp_fork_call@omp a@omp $body
    run 20ms main:31 output
end
thread app
repeat 10
    run 20ms clone@libc start_thread@libc b@omp a@omp $body
    run 80ms clone@libc start_thread@libc b@omp c@omp sched_yield@libc
end
X
    holds out.json '.findings[0] | .kind == "imbalance" and .function == "solve" and .line == 13'
    holds out.json '.tables.parallel_loops[0].barrier_s | within(0.6; 0.01)'
    [[ $(callees) == "0:main:60 1:solve:50 2:__kmpc_fork_call:50 3:solve:50 4:work:50 "* ]]
}

@test "a function is found by the compiler's names for it, too" {
    play <<X
module gomp name=libgomp.so.1
function relax file=grid.f90 line=3
function relax._omp_fn.0 file=grid.f90 line=6
process app
    run 100ms main relax:6 GOMP_parallel@gomp relax._omp_fn.0:9
X
    for name in relax RELAX grid::relax relax_ __grid_MOD_relax __grid_MOD_relax._omp_fn.0; do
        report perfset.pset --function "$name"
        holds out.json '.tables.callees[0] | .function == "relax" and .total_pct == 100'
    done
}
