#!/usr/bin/env bats
# The work and the waits that set a run's length, and the stakes that follow from it.
# shellcheck disable=SC2016 # jq has its own variables
load helper

app() {
    { echo 'sets none' && cat; } | scene
}

# path WANTED: the rows above 10 ms, as "function state ms" with the time rounded to 10 ms.
path() {
    holds out.json "[.tables.critical_path[] | select(.critical_s > 0.01)
        | \"\(.function) \(.state) \((.critical_s * 100 | round) * 10)\"] | join(\", \") == \"$1\""
}

# stakes KIND SECONDS
stakes() {
    holds out.json "first(.findings[] | select(.kind == \"$1\")).at_stake_s | within($2; 0.011)"
}

@test "the path goes through the thread that is joined last, and back to its creator" {
    app <<'X'
process app
    run 100ms main before
    wait 300ms join owner=101 main pthread_join@libc
    run 10us main
    wait 400ms join owner=102 main pthread_join@libc
    run 200ms main after
thread quick at=100ms
    run 299ms short_job
thread slow at=100ms
    run 700ms long_job
X
    path 'long_job USR 700, after USR 200, before USR 100'
    holds out.json '([.tables.critical_path[].critical_s] | add) as $sum | .tables.summary[0].run_s | within($sum; 1e-6)'
    stakes own-code 0.7
    report perfset.pset --from 0.5
    path 'long_job USR 300, after USR 200'
    report perfset.pset --thread slow
    path 'long_job USR 700'
}

# build MS: make starts two compilers, of which one takes that long and the other 300 ms, then links.
build() {
    app <<X
machine cpus=2
process make
    wait 300ms child main wait4@libc
    run 10us main
    wait $(($1 - 300))ms child main wait4@libc
    run 10us main
    wait $((1000010 - $1 * 1000))us child main wait4@libc
process cc1 parent=100 command='cc1 quick.c'
    run 299990us parse_quick
process cc1 parent=100 command='cc1 slow.c'
    run $(($1 / 2))ms parse
    run $(($1 / 2))ms optimise
process ld parent=100 at=$(($1 * 1000 + 20))us
    wait $(((1000 - $1) * 1000 - 20))us file name=/objects mode=rw link read@libc
X
}

@test "a build's slow file has the critical time, and is named from 40% of the run" {
    build 900
    path 'parse USR 450, optimise USR 450, link SLP 100'
    holds out.json '[.tables.processes[] | [.name, (.critical_s * 100 | round)]] == [["make", 0], ["cc1 slow.c", 90], ["ld", 10], ["cc1 quick.c", 0]]'
    fires bottleneck
    holds out.json '.findings[0] | .severity == "note" and (.text | startswith("The run waits for cc1 slow.c, which has 90%"))'
    stakes bottleneck 0.7
    build 390
    spares bottleneck
}

# pipeline BRIEF_US: the stages beside the slow one wait that long each time.
pipeline() {
    local rounds=$((1000000 / ($1 * 5 / 3)))
    app <<X
process sink
repeat $rounds
    wait $1us pipe name=pipe:[2] peer=101 main read@libc
    run $(($1 * 2 / 3))us main store
end
process slow
    run 999ms main compress
process source
repeat $((rounds * 9 / 10))
    run $(($1 * 2 / 3))us main generate
    wait $1us pipe name=pipe:[1] peer=101 main write@libc
end
X
}

@test "a pipeline's path stays in its slowest stage, however brief the waits" {
    local wait_us
    for wait_us in 3000 150; do
        pipeline "$wait_us"
        holds out.json '.tables.critical_path[0] | .function == "compress" and .critical_pct > 98'
        finds bottleneck own-code
        stakes own-code 0.6
    done
}

@test "two processes that answer each other share the path, however brief the waits" {
    local us
    for us in 2000 40; do
        app <<X
process client
repeat $((250000 / us))
    run ${us}us main ask
    wait $((3 * us))us socket name=socket:[1] peer=101 main recv@libc
end
process server
repeat $((250000 / us))
    wait ${us}us socket name=socket:[2] peer=100 main recv@libc
    run ${us}us main serve
    wait $((2 * us))us file name=/log mode=rw call=fsync main commit fsync@libc
end
X
        holds out.json 'def share($name): [.tables.critical_path[] | select(.function == $name).critical_pct] | add;
            (share("ask"), share("serve") | within(25; 3)) and (share("commit") | within(50; 3))'
        holds out.json '.findings[0] | .kind == "too-many-syncs" and (.at_stake_s | within(0.5; 0.03))'
        spares socket-wait
    done
}

# rally US: a server works for that long on each request, and its client for 2 ms.
rally() {
    app <<X
process client
repeat 100
    run 2ms main ask
    wait $1us pipe name=pipe:[1] peer=101 main read@libc
end
process server
repeat 100
    wait 2ms pipe name=pipe:[2] peer=100 main read@libc
    run $1us main serve
end
X
}

@test "of two processes that take equal turns, neither is a bottleneck" {
    rally 2500
    spares bottleneck
    rally 6000
    holds out.json '.findings[0] | .kind == "bottleneck" and (.text | startswith("The run waits for server, "))'
}

@test "a bottleneck is told from its namesakes by its command" {
    app <<'X'
process git command='git gc'
    run 100ms main
    wait 900ms child main wait4@libc
process git command='git pack-objects --all' at=100ms
    run 899ms main pack
X
    holds out.json 'any(.findings[].text; startswith("The run waits for git (pack-objects --all), "))'
}

@test "a lock's holder is on the path only while it is waited for" {
    app <<'X'
process app
    run 500ms main first
    wait 200ms lock name=table owner=101 main pthread_mutex_lock@libc
    run 300ms main last
thread other
    run 500ms outside
    run 200ms inside
    run 100ms outside
X
    path 'first USR 500, last USR 300, inside USR 200'
}

# beside ENDING JOIN: main reads and computes, while two threads call the system for the whole run.
beside() {
    app <<X
process app
    wait 400ms file name=/data mode=rw main load read@libc
    run 600ms main solve
    $2
repeat 2
thread spare-{i}
    run $1 spin getppid@libc
end
X
}

@test "work that nobody waits for stakes nothing, and hides nothing" {
    local ending
    for ending in '1000010us:' '1000050us:wait 60us join owner=101 main pthread_join@libc'; do
        beside "${ending%:*}" "${ending#*:}"
        path 'solve USR 600, load SLP 400'
        finds file-wait own-code
        stakes file-wait 0.4
        stakes own-code 0.6
        holds out.json '.findings[1] | .function == "solve" and (.text | startswith("23% of CPU time, but "))'
    done
}

@test "work that has to be finished limits what mending the path can save" {
    beside 900ms
    path 'solve USR 600, load SLP 400'
    finds own-code
    stakes own-code 0.1
}

@test "a thread that polls for another's end was waiting for it" {
    app <<'X'
process app
repeat 100
    run 10us main
    sleep 10ms main poll_flag nanosleep@libc
end
    run 10us main
thread worker
    run 995ms solve
X
    holds out.json '.tables.critical_path[0] | .function == "solve" and .critical_pct > 99'
    finds own-code
}

@test "a benchmark that sleeps while its workers run keeps their findings" {
    app <<'X'
process app
    sleep 1s main nanosleep@libc
    run 10us main
    wait 100us join owner=101 main pthread_join@libc
thread worker
    run 1000050us churn malloc@libc
X
    path 'main SLP 1000'
    finds system-overhead
    perfset report --view critical_path | grep -q 'waits that cannot be followed'
}

@test "only the path's waits for a CPU are at stake" {
    app <<<$'process app\nrun 300ms main left\nready 500ms\nrun 200ms main right'
    path 'left LAT 500, left USR 300, right USR 200'
    stakes too-few-cpus 0.5
    app <<'X'
process app
    run 500ms main left
    run 500ms main right
repeat 3
thread spare-{i} outlives
    run 100ms spin
    ready 900ms
end
X
    finds
}

@test "a thread that spins at an OpenMP barrier waits for the one that works" {
    app <<'X'
module gomp name=libgomp.so.1 no-lines
function body name=main._omp_fn.0
process app
    run 200ms main GOMP_parallel@gomp body:5 light
    run 800ms main GOMP_parallel@gomp gomp_team_barrier_wait_end@gomp
thread worker
    run 999ms gomp_thread_start@gomp body:6 heavy
X
    holds out.json '.tables.critical_path[0] | .function == "heavy" and .critical_pct > 99'
}

@test "a wait for a child whose end woke nobody in the records still leads to it" {
    play <<<$'process sh\nwait 1s child main wait4@libc\nrun 1ms main\nprocess job\nrun 998ms solve'
    sql perfset.pset <<<'UPDATE spans SET waker_basis = 0, waker = 0'
    report perfset.pset
    path 'solve USR 1000'
}

@test "a recording that did not end with its command has no path" {
    app <<<$'attach\nprocess app outlives\nrun 1s main solve'
    holds out.json '.tables.critical_path == [] and .tables.processes[0].critical_s == null'
    finds own-code
    app <<<$'process app\nrun 1s main solve\nset task end_cause=1'
    holds out.json '.tables.critical_path == []'
}

# tangle SEED: threads that wait for each other at random, in ways that no program could.
tangle() {
    local kinds=(lock condition pipe join child socket poll unknown file) lengths=(30 150 700 4000 25000) thread step
    RANDOM=$1
    for thread in 0 1 2 3 4; do
        ((thread % 3)) && echo "thread t$thread" || echo "process p$thread"
        for ((step = 0; step < 40; step++)); do
            echo "run ${lengths[RANDOM % 5]}us main f$((RANDOM % 3))"
            echo "wait ${lengths[RANDOM % 5]}us ${kinds[RANDOM % 9]} woken_by=$((100 + RANDOM % 5)) main g$((RANDOM % 3))"
        done
    done
}

@test "in any tangle of waits, the path is as long as the first process, and blockers stay within the waits" {
    local seed
    for seed in 1 2 3; do
        app < <(tangle "$seed")
        holds out.json '.tables as $t | ([$t.critical_path[].critical_s] | add) as $path
            | ($t.threads | map(select(.pid == 100).end_s) | any(within($path; 1e-6)))
            and ([$t.processes[].critical_s] | add | within($path; 1e-6))
            and ([$t.blockers[].wait_s] | add) <= ([$t.wait_sites[] | select(.kind != "file").wait_s] | add) + 1e-6
            and all($t.wait_sites[]; .at_stake_s >= 0 and .at_stake_s <= .wait_s + 1e-6)'
    done
}
