#!/usr/bin/env bats
# The tables of files and devices, and the findings about them.
# shellcheck disable=SC2016 # jq has its own variables
load helper

shows() {
    holds out.json '.tables.files as $files | def file($name): first($files[] | select(.path == $name)) // null;'"$1"
}

@test "bytes that may be off by over a fifth go to [other], and each direction is judged by itself" {
    scene -o out.html <<'X'
process app
    run 10ms main
    transfer /sure reads=60 read_bytes=6000 read_doubt=1000
    run 10ms main
    transfer /unsure reads=60 read_bytes=6000 read_doubt=1001 random=60
    run 10ms main
    transfer /log writes=10 write_bytes=9000 read_doubt=50
X
    shows '(file("/sure") | .bytes == 6000 and .quality == "estimated")
        and (file("/unsure") | [.bytes, .requests, .read_bytes, .cached_pct] == [null, null, null, null]
            and .quality == "unavailable" and .access == "random" and (.reason | test("cannot be told")))
        and (file("/log") | .write_bytes == 9000 and .read_bytes == null and .reads == null)
        and file("[other]").bytes == 6000'
    python3 "$SOURCE_DIR/tests/cli/read_page.py" out.html >page.json
    holds page.json '.detail.file_slices | map(select(.path == "/unsure") | [.requests, .read_bytes]) == [[null, null]]'
}

@test "small requests to one file are not blamed on another that is written meanwhile" {
    scene -o out.html <<'X'
process app
    run 1s main:3 write@libc vfs_write@kernel
    transfer /big writes=92000 write_bytes=13107200
    transfer /small writes=8200 write_bytes=1000000
X
    shows 'all(file("/big", "/small"); .requests == null and .mean_request_bytes == null and .bytes > 0)
        and file("[mixed]").writes == 100200
        and (.findings[0] | .kind == "small-requests" and (.text | test("^A group")) and (.advice | test("--trace-io")))'
    python3 "$SOURCE_DIR/tests/cli/read_page.py" out.html >page.json
    holds page.json '.detail.file_slices | length == 2 and all(.requests == null)'
}

@test "traced requests are exact, unless the view cuts them or some may be unnamed" {
    scene <<'X'
sampling traces_io=1
process app
    run 100ms main
    transfer /a reads=1 read_bytes=100000 sequential=1
    transfer /b reads=5000 read_bytes=5000 sequential=3999 random=1001 device_read_bytes=1000
    transfer /c reads=100 read_bytes=5000 read_doubt=1
X
    shows '(file("/a") | .quality == "exact" and .requests == 1 and .access == "sequential" and .cached_pct == 100)
        and (file("/b") | .requests == 5000 and .access == "random" and .cached_pct == 80)
        and file("/c").quality == "estimated"'
    report --from 0.001
    shows 'file("/a").quality == "estimated"'
}

@test "the guesses of an older recording are not given" {
    sql old.pset <"$SOURCE_DIR/tests/cli/version-1.sql"
    sql old.pset <<<"DELETE FROM transfers; UPDATE resources SET kind = 1, name = '/' || id WHERE id IN (1, 2);
        INSERT INTO transfers VALUES (0, 9, 0, 1, 50, 0, 5000, 0, 0, 0, 0, 50), (1, 9, 0, 2, 50, 0, 5000, 0, 0, 0, 0, 50),
            (2, 99, 0, 2, 900, 0, 90000, 0, 0, 0, 0, 900)"
    report old.pset
    shows 'file("/1").bytes == null and file("/2").bytes == 95000'
}

# requests COUNT BYTES: to one file, for which the program mostly waits.
requests() {
    scene <<X
process app
    run 250ms main:3 write@libc vfs_write@kernel
    wait 750ms file name=/out main:3 write@libc
    transfer /out writes=$1 write_bytes=$2
X
}

@test "small-requests takes 1,000 of under 2 KiB" {
    requests 1000 2047000
    holds out.json '.findings[0] | .kind == "small-requests" and .line == 3 and (.text | test("/out gets about 1,000 requests of 2047"))'
    requests 999 999
    spares small-requests
    holds out.json '.findings[0].kind == "file-wait"'
    requests 1000 2048000
    holds out.json '.findings[0].kind == "file-wait"'
}

# syncs MS CALL [MODE]: of 1 s of waits for a file, so many are in that call.
syncs() {
    scene <<X
process app
    wait ${1}ms file name=/db mode=${3:-w} call=$2 main:8 $2@libc
    wait $((1000 - $1))ms file name=/db mode=${3:-w} call=pread64 main:9 pread@libc
X
}

@test "too-many-syncs takes half of a file's stake, in syncs or in synchronous writes" {
    syncs 520 fsync
    finds too-many-syncs
    holds out.json '.findings[0].line == 8'
    syncs 480 fsync
    spares too-many-syncs
    finds file-wait
    syncs 520 write w,sync
    finds too-many-syncs
    syncs 520 write
    finds file-wait
}

# reads FROM_DEVICE [MODE]: of 100 MB.
reads() {
    scene <<X
process app
    wait 1s file name=/in mode=${2:-r} main:5 read@libc
    transfer /in mode=${2:-r} reads=100 read_bytes=100000000 device_read_bytes=${1}000000
X
}

@test "cache-misses takes under half from the cache, and direct I/O has its own advice" {
    reads 51
    spares file-wait:Move
    fires 'cache-misses:Read it'
    finds cache-misses
    reads 50
    spares 'cache-misses:Read it' file-wait:Have
    fires file-wait:Move
    finds file-wait
    reads 100 r,direct
    finds file-wait
    fires file-wait:Have
}

# beside BUSY_MS ALL_MB [CALL]: we read 10 MB in a second of waiting.
beside() {
    scene <<X
process app
    wait 1s file name=/in mode=r device=vda call=${3:-read} main:5 read@libc
    transfer /in mode=r device=vda reads=10 read_bytes=10000000 device_read_bytes=10000000
    device vda reads=10 read_bytes=${2}000000 busy_ns=${1}ms
X
}

@test "device-busy takes a device that is over half busy, mostly with others' bytes" {
    beside 510 21
    fires device-busy
    holds out.json '.findings[0].kind == "device-busy" and (.tables.devices[0] | .our_read_bytes == 10000000
        and .read_bytes == 21000000 and (.busy_pct | within(51; 0.1)) and (.our_wait_pct | within(100; 0.1)))'
    beside 490 21
    spares device-busy
    finds cache-misses
    beside 510 19
    finds cache-misses
    beside 510 99 fsync
    finds too-many-syncs
    beside 510 101 fsync
    holds out.json '.findings[0].kind == "device-busy"'
}

# untied OTHER_MB: 9 of our 10 MB from vda were tied to no file, and vdb gave OTHER_MB to somebody.
untied() {
    scene <<X
process app
    wait 1s file name=/in mode=r device=vda call=read main:5 read@libc
    transfer /in mode=r device=vda reads=1 read_bytes=1000000 device_read_bytes=1000000
    transfer [unknown] kind=unknown reads=9 read_bytes=9000000 device_read_bytes=9000000
    device vda reads=10 read_bytes=10000000 busy_ns=900ms
    device vdb reads=1 writes=1 read_bytes=${1}000000
X
}

@test "bytes that were tied to no file are not taken for other programs'" {
    untied 0
    holds out.json '[.tables.devices[] | [.device, .our_read_bytes]] == [["vda", 10000000], ["vdb", 0]]'
    spares device-busy
    untied 1
    holds out.json '[.tables.devices[].our_read_bytes] == [9000000, null]'
    spares device-busy
    untied 50
    holds out.json '[.tables.devices[].our_read_bytes] == [null, null]'
    spares device-busy
}

# unseen_for TIME: no wait for the file is seen.
unseen_for() {
    scene <<X
process app
    run 1s main
    wait $1 unknown
    transfer /in mode=r,direct device=vda reads=10 read_bytes=10000 device_read_bytes=10000
    device vda reads=10 read_bytes=10000
X
}

@test "a file whose waits may be among the unknown ones has no figure for them" {
    unseen_for 9ms
    shows '[(file("/in") | .wait_s, .at_stake_s), .tables.devices[0].our_wait_pct] == [0, 0, 0]'
    unseen_for 12ms
    shows '[(file("/in") | .bytes, .wait_s, .at_stake_s), .tables.devices[0].our_wait_pct] == [10000, null, null, null]'
}

# two_files START DEVICE: the second is waited for from START on.
two_files() {
    scene <<X
process app
    wait 500ms file name=/a mode=r device=vda main:5 read@libc
    device vda reads=10
    device vdb reads=10
process other at=$1
    wait 500ms file name=/b mode=r device=$2 main:6 read@libc
X
}

@test "device-shared takes two files on one device that are waited for at once" {
    two_files 250ms vda
    fires device-shared
    holds out.json '.findings[0] | .kind == "device-shared" and (.text | test("/a and /b|/b and /a"))'
    two_files 300ms vda
    spares device-shared
    finds file-wait file-wait
    two_files 0 vdb
    finds file-wait file-wait
}
