#!/usr/bin/env bats
# Each file's bytes and requests, against what the workload says that it did.
# shellcheck disable=SC2016 # jq has its own variables
load ../cli/helper
load ../cli/stat
load ../cli/record

setup_file() {
    need_sampling
}

# uses [OPTION] ROUNDS USE...: records file-user. No figure that is given may be off by over a fifth.
uses() {
    local options=()
    [[ $1 != -* ]] || { options=("$1") && shift; }
    rm -rf data report.json && mkdir -m 777 data
    perfset record "${options[@]}" -o report.json -- env -C data "$BIN/file-user" "$1" 500 "${@:2}" \
        </dev/null >truth.json
    jq --slurpfile truth truth.json '.truth = $truth' report.json >out.json
    shows 'all(.truth | group_by(.name)[] as $uses | file($uses[0].name) as $row | "bytes", "requests"
        | . as $key | [$row[$key], ($uses | map(.[$key]) | add)]; .[0] == null or (.[1] as $truth | .[0] | within($truth; $truth / 5)))'
    shows '(.truth | map(.bytes) | add) as $all | [.tables.files[].bytes] | add | within($all; $all / 50 + 50000)'
}

shows() {
    holds out.json '.tables.files as $files | def file($name): first($files[] | select(.path | endswith("/" + $name))) // null;'"$1"
}

need_tracepoints() {
    privileged
    record --trace-io -- true
    if jq -e 'any(.task.warnings[]; contains("--trace-io"))' out.json; then
        skip "this machine lacks the system call tracepoints"
    fi
}

@test "a stream, and the one file that is used by offset, have their figures; a mapped one has none" {
    unprivileged
    uses 1200 log:append:1000:1 index:seek:500:4 + index:pread:500:4 mapped:mmap:64:1
    shows '(file("log") | .mode == "w,append" and .access == "sequential" and .quality == "estimated" and .bytes > 0
            and .file_system != null)
        and (file("index") | .mode == "r" and .bytes > 0) and file("mapped") == null'
}

@test "files that are used by offset together have no bytes, and say why" {
    uses 200 a:seek:4096:18 b:seek:4096:2 c:pwrite:100:1 + d:pwrite:4096:1
    shows 'all(file("a", "b"); .bytes == null and .quality == "unavailable" and (.reason | test("cannot be told")))'
}

@test "rewinds, skips, threads and brief files give no wrong figure" {
    uses 150 a:rewind:4096:9 b:read:4096:3 c:write:65536:1 d:write:10:50
    uses 150 a:skip:4096:9 b:pread:4096:27 + c:append:100:3 + c:append:100:3
    uses 150 a:pread:100:1 b:reopen:4096:1
}

@test "what brief processes write is in the sum, and is not missing from a file's figure" {
    perfset record -o out.json -- sh -c 'exec >>log; for i in 1 2 3 4 5 6; do
        echo line; sleep 0.02; head -c 100000 /dev/zero; done' </dev/null
    shows '([.tables.files[].write_bytes] | add | within(600030; 1000))
        and (file("log").bytes | . == null or within(600030; 120000))'
}

@test "an inherited descriptor that is never written gets no writes" {
    seq 1000 >quiet
    {
        seq 1000 >&7
        record -- sh -c 'for i in 1 2 3; do (seq 3000 >numbers; sleep 0.03; echo word >/dev/null; sleep 0.03); done'
    } 7>>quiet
    shows 'file("quiet") == null and file("out.json") == null and file("perfset.pset") == null'
}

@test "--trace-io counts exactly, but not a file that it can name only at times" {
    need_tracepoints
    uses --trace-io 400 a:seek:4096:3 b:seek:4096:1 log:append:10:1
    shows '(file("a") | .quality == "exact" and .requests == 1200 and .bytes == 1200 * 4096 and .access == "random")
        and (file("log") | .writes == 400 and .access == "sequential")'
    perfset record --trace-io -o out.json -- python3 -c 'import os, time
for hold in [0.2, *[0] * 500, 0.2]:
    fd = os.open("brief", os.O_WRONLY | os.O_CREAT); os.write(fd, bytes(1000))
    if hold: time.sleep(hold)
    os.close(fd)
source, target = os.open("brief", os.O_RDONLY), os.open("target", os.O_WRONLY | os.O_CREAT)
os.sendfile(target, source, None, 1000)
time.sleep(0.2)'
    shows '(file("brief").write_bytes | . == null or . > 400000) and file("target").write_bytes == 1000'
}

@test "--trace-io calls no file exact that lacks the bytes of brief or set-uid processes" {
    need_tracepoints
    cp "$(command -v head)" other-head && chown 65534 other-head && chmod u+s other-head
    local head
    for head in head ./other-head; do
        rm -f log
        perfset record --trace-io -o out.json -- sh -c 'exec >>log; for i in 1 2 3; do
            echo line; sleep 0.05; "$0" -c 100000 /dev/zero; done; sleep 0.05' "$head" </dev/null
        shows '([.tables.files[].write_bytes] | add) == 300015
            and (file("log") | .bytes == null or .bytes == 300015)'
    done
}

@test "--trace-io without privilege warns, and estimates" {
    unprivileged
    (($(</proc/sys/kernel/perf_event_paranoid) >= 0)) || skip "this machine lacks a user who may not trace"
    uses --trace-io 50 log:append:1000:1
    shows 'any(.task.warnings[]; contains("--trace-io")) and all(.tables.files[]; .quality != "exact")'
}

@test "direct reads come from the device, which has them as ours" {
    dd if=/dev/zero of=disk bs=1M count=8 oflag=direct status=none 2>/dev/null &&
        [[ -e /sys/dev/block/$(stat -c %Hd:%Ld .) ]] || skip "this machine lacks a block device with O_DIRECT for the scratch folder"
    record -- sh -c 'dd if=disk of=/dev/null bs=4096 iflag=direct status=none; sleep 0.01' </dev/null
    # A look that shares dd's CPU misses its brief waits, which then have no figure.
    shows 'file("disk") as $file | ($file.cached_pct // 0) < 10 and $file.mode == "r,direct"
        and any(.tables.devices[]; .device == $file.device and .our_wait_pct != 0 and .read_bytes >= 8388608)
        and (.tables.devices | any(.our_read_bytes == null) or (map(.our_read_bytes) | add | within(8388608; 1700000)))'
}
