#!/usr/bin/env bats
# Programs that run to their end: sqlite3, xz, make and a pipeline.
load helper

@test "sqlite3 commits each row" {
    need sqlite3 sqlite3
    need_disk
    { echo 'CREATE TABLE t(n);' && seq -f 'INSERT INTO t VALUES (%g);' 1000; } >job.sql
    watch -- sqlite3 data.db '.read job.sql'
    blames too-many-syncs data.db
}

@test "sqlite3 is healthy" {
    need sqlite3 sqlite3
    { echo 'CREATE TABLE t(n); BEGIN;' && seq -f 'INSERT INTO t VALUES (%g);' 400000 && echo 'COMMIT;'; } >job.sql
    watch -- sqlite3 data.db '.read job.sql'
    is_healthy
}

@test "xz has four threads on one CPU" {
    need xz-utils xz
    write_text text 4000000
    watch -- taskset -c "$(awk -F '[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" xz -T4 --block-size=500000 text
    blames too-few-cpus 'without a CPU'
}

@test "xz is healthy" {
    need xz-utils xz
    need_two_cpus
    write_text text 8000000
    watch -- xz -T2 --block-size=500000 text
    is_healthy
}

# sources NAME:FUNCTIONS...: C++ files of that many functions, and their makefile.
sources() {
    local source i
    for source; do
        for ((i = 0; i < ${source#*:}; i++)); do
            echo "long f$i(long *p, int n) { long s = $i; while (n--) for (int j = 0; j < n; j++) s += p[j] % $((i + 3)) * p[n]; return s; }"
        done >"${source%:*}.cc"
        echo "all: ${source%:*}.o"
    done >Makefile
}

@test "make waits for one slow file" {
    need g++ g++ make
    need_two_cpus
    sources a:20 b:20 parser:500 c:20 d:20
    watch -- make -j2 CXXFLAGS=-O2
    blames bottleneck parser.cc
}

@test "make is healthy" {
    need g++ g++ make
    need_two_cpus
    sources {a..j}:70
    watch -- make -j2 CXXFLAGS=-O2
    is_healthy
    holds out.json 'all(.findings[]; .kind != "bottleneck")'
}

@test "a pipeline has one slow stage" {
    need xz-utils xz
    need_two_cpus
    write_text text 3000000
    watch -- sh -c 'cat text | tr a-z A-Z | xz -T1 | cksum'
    blames bottleneck xz
}
