#!/usr/bin/env bats
# par2 checks its files in a parallel loop, and GraphicsMagick filters the rows of an image in one.
load helper

# archive MEGABYTES...: files of those sizes, with their checksums.
archive() {
    local size count=0
    need par2 par2
    need_two_cpus
    for size; do
        count=$((count + 1))
        head -c "${size}M" /dev/urandom >"file$count"
    done
    par2 create -qq -c0 set.par2 file*
}

# LLVM's runtime has GCC's interface too.
use_llvm() {
    LLVM=$(/sbin/ldconfig -p | awk '$1 == "libomp.so.5" { print $NF; exit }')
    [[ $LLVM ]] || skip "this machine lacks LLVM's OpenMP runtime (Debian: libomp-dev)"
}

verify() {
    watch -- env LD_PRELOAD="${LLVM:-}" par2 verify -qq -T2 set.par2
}

@test "par2 has one large file" {
    archive 150 10
    verify
    blames imbalance 'One of the 2 threads'
}

@test "par2 has one large file, with LLVM's runtime" {
    use_llvm
    archive 150 10
    verify
    blames imbalance 'One of the 2 threads'
}

@test "par2 is healthy" {
    archive 100 100
    verify
    is_healthy
}

@test "GraphicsMagick is healthy" {
    need graphicsmagick gm
    need_two_cpus
    OMP_NUM_THREADS=2 watch -- gm convert -size 2400x2400 gradient:red-blue -paint 6 null:
    is_healthy
    holds out.json '.tables.parallel_loops[0] | .threads == 2 and .imbalance_pct < 10'
}
