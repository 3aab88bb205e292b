#!/usr/bin/env bats
# Topologies, cpusets and resource limits.
load helper
load stat

@test "topo agrees with the kernel" {
    perfset topo -o out.json
    holds out.json ".tables.machine[0].online == \"$(</sys/devices/system/cpu/online)\" and
        (.tables.cpus | length) == $(getconf _NPROCESSORS_ONLN)"
}

@test "a disallowed CPU is not offline" {
    need_two_cpus
    taskset -c "$CPU_B" "$PERFSET" topo -o out.json
    holds out.json ".tables.machine[0].allowed == \"$CPU_B\" and
        (.tables.cpus | map(select(.allowed).cpu) == [$CPU_B] and any(.cpu == $CPU_A))"
    taskset -c "$CPU_B" "$PERFSET" stat -e page-faults --by cpu -o out.json -- true
    holds out.json "$ROWS [rows(\"cpu\")[].id] == [$CPU_B]"
}

@test "a command that leaves its allowed CPUs is still counted" {
    need_two_cpus
    taskset -c "$CPU_A" "$PERFSET" stat -e page-faults --by cpu -o out.json -- "$BIN/known" on "$CPU_B" touch 1000
    holds out.json "$ROWS row(\"cpu\"; $CPU_B).value >= 1000 and sum(\"cpu\") == sum(\"total\")"
}

@test "packages, nodes, caches and SMT siblings" {
    HWLOC_SYNTHETIC='pack:2 numa:2 l3:1 core:2 pu:2' perfset topo -o out.json
    holds out.json '.tables.machine[0] | [.packages, .numa_nodes, .cores, .cpus] == [2, 4, 8, 16]'
    holds out.json '.tables.cpus[13] | [.cpu, .core, .l3, .numa, .package] == [13, 6, 3, 3, 1]'
    holds out.json '[.tables.topology[] | "\(.depth) \(.kind) \(.id)"][:6] ==
        ["0 package 0", "1 l3 0", "2 numa 0", "3 core 0", "3 core 1", "1 l3 1"]'
}

@test "holes in the numbering, as offline CPUs leave" {
    HWLOC_SYNTHETIC='pack:2 core:2 pu:1(indexes=0,2,8,11)' perfset topo -o out.json
    holds out.json '[.tables.cpus[].cpu] == [0, 2, 8, 11]'
    holds out.json '[.tables.topology[] | select(.kind == "package").cpus] == ["0,2", "8,11"]'
}

@test "nodes without memory or without CPUs, hybrid cores, and core numbers that repeat" {
    HWLOC_XMLFILE=$SOURCE_DIR/tests/cli/odd-machine.xml perfset topo -o out.json
    holds out.json '[.tables.topology[] | select(.kind == "numa") | [.id, .cpus, .size]] | sort ==
        [[0, "0", 1073741824], [1, "1", 0], [2, "", 4294967296]]'
    holds out.json '[.tables.topology[] | select(.kind == "core") | [.id, .core_kind]] == [[0, 1], [1, 0]]'
}

@test "rows and --pin follow the topology" {
    need_two_cpus
    [ "$CPU_A,$CPU_B" = 0,1 ] || skip "this machine lacks CPUs 0 and 1"
    export HWLOC_XMLFILE=$SOURCE_DIR/tests/cli/odd-machine.xml
    perfset stat -e page-faults --by package,numa,l3 -o out.json -- "$BIN/known" on 0 touch 1000 on 1 touch 2000
    holds out.json "$ROWS"'(row("package"; 0).value | within(1060; 60)) and (row("numa"; 1).value | within(2060; 60))'
    holds out.json '.task.warnings[0] | test("no l3")'
    perfset stat --pin numa:1 -o out.json -- true
    holds out.json '.task.cpus == "1"'
    perfset stat --pin package:1.core:0 -o out.json -- true
    holds out.json '.task.cpus == "1"'
    env -u HWLOC_XMLFILE HWLOC_SYNTHETIC='core:1 pu:2' "$PERFSET" stat --pin core:all.cpu:1 -o out.json -- true
    holds out.json '.task.cpus == "1"'
    refuses 'counts from 0' stat --pin package:1.core:1 -- true
    refuses 'numa 2 has no online CPU' stat --pin numa:2 -- true
}

@test "CPUs that are not there are named" {
    refuses 'cpu 9999 is offline or does not exist' stat --pin 9999 -- true
    refuses 'cpu 9999 is offline or does not exist' stat -C 9999 -e cpu-clock -- true
    refuses "did you mean 'numa'" stat --pin nuam:0 -- true
    refuses 'such as 0-3,8' stat --pin 3-1 -- true
}

@test "a low soft limit on descriptors is raised" {
    prlimit --nofile=12: "$PERFSET" stat -s overview,threadswitch --by cpu,thread -o out.json -- true
    holds out.json 'metric("page_faults").value > 0'
}

@test "a low hard limit on descriptors is named" {
    run -125 prlimit --nofile=16 "$PERFSET" stat -s overview,threadswitch,tlb --by cpu,thread -- true
    [[ $output == *"ulimit -n"* ]]
}

@test "rings shrink to fit when no memory may be locked" {
    unprivileged
    "${AS[@]}" prlimit --memlock=0 "$PERFSET" stat -s overview,threadswitch --by thread -o out.json -- "$BIN/known" sleeps 20
    holds out.json "$ROWS"'metric("switches").value >= 20 and (rows("thread") | length) > 0'
}
