#!/usr/bin/env bats
# The findings on NUMA. tests/unit/numa.c has more cases of those that rest on pages and time alone.
# shellcheck disable=SC2016 # jq has variables too

load helper

# filled SIZE_MIB [POLICY]: on two nodes of two CPUs, fill() touches an array from node 0.
filled() {
    cat <<X
machine cpus=4 nodes=2
area array at=0x40000000 size=64M
process app cpu=0
    fault 1us main fill:8 count=$(($1 / 2)) touch=array page=2M
row pages pid=100 process=app kind=anonymous start_address=0x40000000 end_address=0x44000000 node=0 bytes=$1M policy=${2:-default}
X
}

# reader CPU MS [PAGES]: a thread that reads so many pages of the array, 40 by default.
reader() {
    local page pages=${3:-40}
    echo "thread reader at=1ms cpu=$1"
    for ((page = 0; page < pages; page++)); do
        echo "run $(($2 / pages))ms work sum read=array+$((page * 8))K"
    done
    stay "$1" "$2"
}

# stay CPU MS: for the latest thread. Each test's main thread is followed by one on each node.
stay() {
    echo "row stays thread=$(($1 / 2 + 1)) node=$(($1 / 2)) running_ns=$2ms"
}

# busy CPU MS STACK...: a thread without a sampled access.
busy() {
    echo "thread worker at=1ms cpu=$1"
    echo "run $2ms ${*:3}"
    stay "$1" "$2"
}

on_memory() {
    holds out.json '[.findings[] | select(.kind | test("first-touch|remote-memory|node"))] | '"$1"
}

@test "memory first touched on one node and used from two, with the function" {
    scene < <(filled 32 && reader 0 200 && reader 2 200)
    on_memory 'map([.kind, .function, .line]) == [["first-touch", "fill", 8]] and (.[0].text | test("200 of 400 sampled"))'
    holds out.json '.tables.first_touch[0] | [.node, .touched_bytes, .elsewhere_pct, .used_from] == [0, 33554432, 50, "0-1"]'
}

@test "a fifth of the accesses from another node is enough, and less is not" {
    scene < <(filled 32 && reader 0 480 && reader 2 120)
    fires first-touch
    on_memory 'map(.kind) == ["first-touch"]'
    scene < <(filled 32 && reader 0 520 && reader 2 120)
    spares first-touch
    on_memory 'length == 0'
}

@test "no first-touch finding for little memory, a few hot pages, or pages that a policy placed" {
    scene < <(filled 2 && reader 0 200 && reader 2 200)
    on_memory 'length == 0'
    scene < <(filled 32 && reader 0 200 2 && reader 2 200 2)
    on_memory 'all(.kind != "first-touch")'
    scene < <(filled 32 bind && reader 0 200 && reader 2 200)
    fires 'overloaded-node:One node'
    on_memory 'map(.kind) == ["overloaded-node"]'
}

@test "no finding for memory that no other node uses" {
    scene < <(filled 32 && reader 0 200 && busy 2 200 work compute)
    on_memory 'length == 0'
    holds out.json '.tables.first_touch[0] | .touched_bytes == 33554432 and .elsewhere_pct == 0'
}

@test "no first-touch finding where each thread touches its own part, even at an address that is used again" {
    scene <<'X'
machine cpus=4 nodes=2
area array at=0x40000000 size=64M
area part at=array+16M size=16M
process app cpu=0
    fault 1us main fill_serially count=16 touch=array page=2M
thread near at=1ms cpu=0
    fault 1us work fill_own_part count=8 touch=array page=2M
    repeat 40
        run 5ms work sum read=array+{i}0K
    end
thread far at=1ms cpu=2
    fault 1us work fill_own_part count=8 touch=part page=2M
    repeat 40
        run 5ms work sum read=part+{i}0K
    end
row stays thread=1 node=0 running_ns=200ms
row stays thread=2 node=1 running_ns=200ms
X
    on_memory 'length == 0'
    holds out.json '[.tables.first_touch[] | [.function, .node, .touched_bytes / 1048576, .accesses, .elsewhere_pct]] | sort ==
        [["fill_own_part", 0, 16, 200, 0], ["fill_own_part", 1, 16, 200, 0], ["fill_serially", 0, 32, 0, null]]'
}

@test "with too few samples, the first-touch finding says that it is not sure" {
    scene < <(filled 32 && reader 0 40 && busy 2 60 work compute)
    on_memory 'map(.function) == ["fill"] and (.[0].text | test("probably"))'
}

@test "time in the kernel, whose accesses are not sampled, does not rule the memory findings out" {
    scene < <(filled 32 && reader 0 200 && busy 2 300 work getrandom@libc fill_pages@kernel)
    on_memory 'map(.function) == ["fill"] and (.[0].text | test("probably"))'
    scene < <(filled 32 && busy 0 1 work && busy 2 300 work getrandom@libc fill_pages@kernel)
    fires remote-memory
}

# stays MIB_ON_0 MIB_ON_1 STAY...: a second's run of two threads.
stays() {
    {
        printf '%s\n' 'machine cpus=4 nodes=2' 'process app' 'run 1s main' 'thread other' 'run 1s work'
        printf 'row pages pid=100 process=app kind=anonymous node=%s bytes=%sM\n' 0 "$1" 1 "$2"
        printf 'row stays %s\n' "${@:3}"
    } | scene
}

@test "memory is remote, or its node overloaded, only beyond their thresholds" {
    stays 30 70 'thread=0 node=0 running_ns=1s'
    spares remote-memory
    stays 79 21 'thread=0 node=0 running_ns=1s' 'thread=1 node=1 running_ns=1s'
    spares 'overloaded-node:One node'
    stays 99 1 'thread=0 node=0 running_ns=2s queued_ns=700ms'
    fires overloaded-node:Let
    stays 99 1 'thread=0 node=0 running_ns=2s queued_ns=500ms'
    spares overloaded-node:Let
}

@test "a thread that moves between nodes is found from ten moves" {
    stays 50 50 'thread=0 node=0 running_ns=500ms arrivals=5' 'thread=0 node=1 running_ns=400ms arrivals=5'
    fires node-migration
    stays 50 50 'thread=0 node=0 running_ns=500ms arrivals=5' 'thread=0 node=1 running_ns=400ms arrivals=4'
    spares node-migration
}

@test "where memory is, is shown unasked only if there are several nodes" {
    play two.pset < <(filled 32)
    perfset report two.pset | grep -q '^Where memory is'
    play one.pset < <(filled 32 | sed s/nodes=2/nodes=1/)
    perfset report -o out.txt one.pset
    run -1 grep '^Where memory is' out.txt
    perfset report --view memory_areas -o out.txt one.pset
    grep -q 'anonymous.* 32 MiB$' out.txt
}
