#!/usr/bin/env bats
# Rows on two packages and two NUMA nodes, with a Neoverse N1's identity.
# QEMU leaks the other CPUs' instructions into each count, so these are less exact.
# shellcheck disable=SC2016 # jq has variables too

load helper

setup_file() {
    export GUEST_CPU=neoverse-n1
    in_guest <<'SCRIPT'
n=100000000
perfset stat -o places.json -e instructions --by cpu,package,numa -- sh -c "loop $n 1; loop $((3 * n)) 2"
perfset stat -o pinned.json -e instructions --by package --pin numa:1 -- loop $n
perfset stat -o cpus.json -e instructions -C 2-3 --by cpu -- loop $n 3
perfset stat -o sets.json -s cpi,tlb,cache,branch,stalls -- loop $n
perfset stat -o switches.json -a -s threadswitch --by package -- \
    taskset -c 3 sh -c 'for i in $(seq 50); do usleep 1000; done'
SCRIPT
}

shows() {
    holds "$1" 'def at($scope; $id): first(.tables.counts[] | select([.scope, .id] == [$scope, $id])).value;
        def ids($scope): [.tables.counts[] | select(.scope == $scope).id];
        '"$2"
}

@test "a command's counts land on the CPUs where it ran" {
    shows places.json '(at("cpu"; 1) | within(2e8; 2e7)) and (at("cpu"; 2) | within(6e8; 6e7)) and
        at("cpu"; 0) + at("cpu"; 3) < 2e7 and all(.tables.counts[]; .quality == "exact")'
}

@test "CPUs roll up to their package and node" {
    shows places.json '[at("cpu"; 0) + at("cpu"; 1), at("cpu"; 2) + at("cpu"; 3)] as $halves |
        [at("numa"; 0, 1)] == $halves and [at("package"; ids("package")[])] == $halves and
        at("total"; null) == ($halves | add)'
}

@test "a command pinned to a node has one package's row" {
    shows pinned.json '[at("package"; ids("package")[])] == [at("total"; null)]'
}

@test "-C counts what runs on those CPUs" {
    shows cpus.json 'ids("cpu") == [2, 3] and at("cpu"; 3) >= 2e8'
}

@test "the model is found by MIDR, and events that this PMU lacks are not 0" {
    holds sets.json '.task.cpu_model == "neoverse-n1" and metric("instructions").value >= 2e8 and
        (metric("branches_pki").reason | test("does not implement")) and
        (metric("l1d_miss_pct", "dtlb_walks_pki").value == null)'
}

@test "switches are counted on all CPUs" {
    holds switches.json '[.tables.metrics[] | select(.metric == "switches").value] as [$total, $first, $second] |
        $second >= 50 and $total == $first + $second'
}
