#!/usr/bin/env bats
# Recordings of a cgroup, which hold programs that have nothing in common.
load helper

machine() {
    scene "$@" <<'X'
cgroup /shop/web
process web pid=100 outlives
    run 2s main render:5
process web pid=101 program=100 outlives
    run 2s main render:5
cgroup /shop/docker-0123456789abcdef0123.scope
process db pid=200 outlives
repeat 100
    run 2ms main commit:7
    wait 18ms socket name=10.0.0.1:5432 main commit:8 recv@libc
end
cgroup /shop/jobs
process pause pid=300 outlives
    sleep 2s main nanosleep@libc
repeat 3
process job at=1s
    run 100ms main work:3
end
X
}

@test "threads are grouped by program and by cgroup" {
    machine
    holds out.json '[.tables.programs[] | [.program, .pid, .processes, (.cpu_s * 100 | round)]] ==
        [["web", 100, 2, 400], ["job", null, 3, 30], ["db", 200, 1, 20], ["pause", 300, 1, 0]]'
    holds out.json '[.tables.cgroups[] | [.cgroup[6:12], .processes]] == [["web", 2], ["jobs", 4], ["docker", 1]]'
}

@test "a busy program hides no other's wait, and an idle one is not blamed" {
    machine
    holds out.json 'any(.findings[]; .text | test("^db \\(200\\): .*commit")) and
        all(.findings[]; .text | test("^(web|db|job) "))'
    spares sleeping
    holds out.json '.tables.wait_sites | (.[0] | .resource == "10.0.0.1:5432" and (.at_stake_s | within(1.8; 0.01))) and
        .[1].at_stake_s == 0'
}

@test "a program's findings are those that it has alone" {
    machine
    local among
    among=$(jq -c '[.findings[] | select(.text | startswith("db ")) | .text[10:]]' out.json)
    report perfset.pset --program db
    holds out.json "[.findings[].text] == $among"
}

@test "--program takes the workers too, and --cgroup a path, a name or a container's id" {
    local pids='[.tables.threads[].pid] | sort'
    machine --program 100
    holds out.json "$pids == [100, 101]"
    report perfset.pset --cgroup /shop/web,0123456789ab
    holds out.json "$pids == [100, 101, 200]"
    report perfset.pset --cgroup 'jobs/' --program pause
    holds out.json "$pids == [300]"
    report perfset.pset --cgroup shop
    holds out.json "$pids | length == 7"
    run -125 perfset report --cgroup /web
    [[ $output == *"no cgroup '/web' (see --view cgroups)"* ]]
    scene <<<$'process app\nrun 1s main'
    run -125 perfset report --program app
    [[ $output == *"with -G, -a or -C"* ]]
}
