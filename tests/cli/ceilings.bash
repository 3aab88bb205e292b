# Made-up ceilings for this host: `load ceilings`.
# shellcheck shell=bash

# ceiling KIND LEVEL KERNEL THREADS VALUE [KEY=VALUE...]: adds one to the file that is kept. - is none.
ceiling() {
    [[ ${KEPT:-} ]] || {
        KEPT=$(perfset probe --kept 2>&1 | grep -o '/.*\.ini')
        mkdir -p "${KEPT%/*}"
    }
    printf '%s\n' "[$*]" "kind=$1" "level=$2" "kernel=$3" "threads=$4" "value=$5" "traffic=$5" \
        cpus=0-65535 "${@:6}" | grep -v '=-$' >>"$KEPT"
}

# A thread does 10 GFLOP/s in double precision, and moves 10 GB/s; twice as many threads do twice
# that. The clock has 1 GHz, and the L3 cache holds 1 MiB.
keep_ceilings() {
    local threads kernel - && set +T
    for ((threads = 1; threads < 2 * $(nproc); threads *= 2)); do
        ceiling flops - double $threads ${threads}e10
        ceiling flops - single $threads $((2 * threads))e10
        for kernel in load store copy triad; do ceiling bandwidth memory $kernel $threads ${threads}e10; done
    done
    ceiling clock - - 1 1e9
    ceiling size L3 - 1 1048576
    ceiling latency L1 - 1 4e-9
    ceiling latency L2 - 1 20e-9
    ceiling latency L3 - 1 70e-9
    ceiling latency memory - 1 300e-9
}
