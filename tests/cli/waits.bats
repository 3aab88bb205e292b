#!/usr/bin/env bats
# What threads wait for, where, and their files.
# shellcheck disable=SC2016 # jq has its own variables
load helper
load stat
load waits

record_split() {
    rm -f answers requests
    mkfifo -m 666 answers requests
    background "$BIN/waiter-O2" feed >/dev/null
    record -- "$BIN/waiter-$1" split && shows 'run_s as $run | .truth[0] as $truth
        | def near($seconds): within(100 * $seconds / $run; 2);
        (100 * .tables.summary[0].cpu_s / $run | within(10; 5) and near($truth.cpu_s))
        and (site("nap") | (.wait_pct | within(30; 5) and near($truth.sleep_s))
            and (.service | test("nanosleep")) and .line == '"$(line_of nap)"')
        and (site("fetch") | (.wait_pct | within(60; 5) and near($truth.read_s))
            and (.service | test("read")) and .line == '"$(line_of fetch)"'
            and (.file | endswith("waiter.c")) and .resource == "'"$(pwd -P)"'/answers")
        and .tables.wait_sites[0].function == "fetch"
        and (resource("/answers") | .kind == "pipe" and (.served_pct, .caused_wait_pct | within(60; 5)))
        and any(.tables.modules[]; .module == "waiter-'"$1"'" and (.wait_pct | within(90; 5))
            and .solo_pct > 0.9 * .cpu_pct)
        and (strip("/answers$") | test("W{3}"))
        and .findings[0].kind == "pipe-wait" and .findings[1].kind == "sleeping"'
}

@test "10% CPU, 30% sleep and 60% FIFO at -O0: root" {
    privileged
    undisturbed record_split O0
}

@test "10% CPU, 30% sleep and 60% FIFO at -O0: unprivileged" {
    unprivileged
    undisturbed record_split O0
}

@test "10% CPU, 30% sleep and 60% FIFO at -O2: root" {
    privileged
    undisturbed record_split O2
}

@test "10% CPU, 30% sleep and 60% FIFO at -O2: unprivileged" {
    unprivileged
    undisturbed record_split O2
}

pool() {
    seen '(.tables.wait_sites[0] | .function == "nap" and .matters)
        and (site("idle") | .wait_s > 8 and (.matters | not))
        and (problems | map(.kind) == ["sleeping"])' -- "$BIN/waiter-O2" pool-and-nap
}

@test "an idle pool does not drown the wait that matters: root" {
    privileged
    pool
}

@test "an idle pool does not drown the wait that matters: unprivileged" {
    unprivileged
    pool
}

attached() {
    background "$BIN/waiter-O2" stuck
    eventually test -e ready
    "${AS[@]}" cat "/proc/$STARTED/syscall" >/dev/null || skip "this user may not look into its other processes"
    record -p "$STARTED" --duration 0.5
    shows '(.tables.threads | length == 3 and all(accounted and .running_s < 0.01))
        and (thread("held") | .lck_s > 0.9 * .life_s) and site("held").resource == "gate"
        and (site("fetch") | (.resource | endswith("/silent")) and .wait_pct > 90)'
}

@test "-p finds the waits of a process that is already blocked: root" {
    privileged
    attached
}

@test "-p finds the waits of a process that is already blocked: unprivileged" {
    unprivileged
    attached
}

known_io() {
    rm -f log index
    record "${@:2}" -- "$BIN/waiter-O2" known-io && shows "$1"'
        and (file("/log") | .mode == "w,append" and .size >= 540000 and .access == "sequential"
            and .file_system != null and (.mean_request_bytes | within(1000; 50)))
        and (file("/index") | .mode == "r" and .access == "random" and .cached_pct > 90
            and (.mean_request_bytes | within(500; 50)))
        and (strip("/log$") | test("^ {0,9}=")) and (strip("/index$") | test("^ {30}.*="))'
}

estimated() {
    undisturbed known_io '(file("/log") | .quality == "estimated" and (.writes | within(600; 30)) and .reads < 20)
        and (file("/index").reads | within(300; 30))'
}

@test "files are estimated: root" {
    privileged
    estimated
}

@test "files are estimated: unprivileged" {
    unprivileged
    estimated
}

@test "small requests to one file are not blamed on another that is written meanwhile" {
    unprivileged
    record -o out.html -- python3 -c '
import os, time
big, small = (os.open(name, os.O_WRONLY | os.O_CREAT) for name in ("big", "small"))
time.sleep(0.1)
for _ in range(200):
    os.write(big, bytes(65536))
    for _ in range(500): os.write(small, b"0123456789")
time.sleep(0.1)'
    shows 'all(file("/big"), file("/small"); .requests == null and .mean_request_bytes == null and .bytes > 0)
        and (file("[mixed]").writes | within(100200; 5000))
        and all(.findings[]; .kind != "small-requests" or (.text | contains("/big") | not))'
    python3 "$SOURCE_DIR/tests/cli/read_page.py" out.html >page.json
    holds page.json '.detail.file_slices | map(select((.path | test("/(big|small)$")) and .write_bytes > 0))
        | any(.requests == null) and all(.requests | IN(null, 0))'
}

@test "a program that may not be looked into is told so for its files and its causes of waits" {
    unprivileged
    record -- "$BIN/known" undumpable sleeps 100
    shows 'any(.task.warnings[]; test("use of files.*run as root$"))'
    # The loader's reads may have been seen in time.
    sqlite3 out.pset 'DELETE FROM transfers'
    perfset report --view files out.pset | grep 'No use was seen, which does not rule it out'
    perfset stat -s threadswitch -o stat.json -- "$BIN/known" undumpable sleeps 100
    shows 'metric("blocked_io_pct") | .value == null and (.reason | test("may not look")) and .remedy != null' stat.json
}

need_tracepoints() {
    privileged
    record --trace-io -- true
    if jq -e 'any(.task.warnings[]; contains("--trace-io"))' out.json; then skip "no system call tracepoints"; fi
}

@test "--trace-io counts exactly" {
    need_tracepoints
    undisturbed known_io '(file("/log") | .quality == "exact" and .requests == 600 and .bytes == 600000)
        and (file("/index") | .requests == 300 and .read_bytes == 150000)' --trace-io
    # They are stored in batches, which a narrower view cuts through.
    view --from 0.000001
    shows 'file("/log").quality == "estimated"' view.json
}

@test "--trace-io counts copies that the kernel makes" {
    need_tracepoints
    head -c 50000 /dev/zero >source
    seen 'file("/source").read_bytes == 50000 and file("/target").write_bytes == 50000' --trace-io -- python3 -c '
import os, time
source, target = os.open("source", os.O_RDONLY), os.open("target", os.O_WRONLY | os.O_CREAT)
os.sendfile(target, source, None, 50000)
time.sleep(0.2)'
}

@test "--trace-io without privilege warns, and estimates" {
    unprivileged
    (($(</proc/sys/kernel/perf_event_paranoid) >= 0)) || skip "any user may trace here"
    undisturbed known_io 'any(.task.warnings[]; contains("--trace-io")) and file("/log").quality == "estimated"' --trace-io
}

inherited() {
    seq 1000 >quiet
    chmod 666 quiet
    {
        seq 1000 >&7
        record -- sh -c 'for i in 1 2 3; do (seq 3000 >numbers; sleep 0.03; echo word >/dev/null; sleep 0.03); done'
    } 7>>quiet
    shows 'all(.tables.files[]; .path | endswith("/quiet") | not)'
}

@test "an inherited descriptor that is never written gets no writes: root" {
    privileged
    inherited
}

@test "an inherited descriptor that is never written gets no writes: unprivileged" {
    unprivileged
    inherited
}

device() {
    need_direct_io
    "${AS[@]}" "$BIN/planted" prepare
    seen 'file("/first") as $file | $file.cached_pct < 10 and $file.mode == "r,direct"
        and any(.tables.devices[]; .device == $file.device and .our_wait_pct > 20
            and (.our_read_bytes / $file.read_bytes | within(1; 0.1)) and .read_bytes >= 0.95 * .our_read_bytes)' \
        -- "$BIN/planted" one-file
    seen 'first(.tables.modules[] | select(.module == "planted")) | .solo_pct < 0.8 * .cpu_pct' \
        -- sh -c '"$0" two-files & "$0" hot-loop; wait' "$BIN/planted"
}

@test "a device shows our reads, and time beside them is not solo: root" {
    privileged
    device
}

@test "a device shows our reads, and time beside them is not solo: unprivileged" {
    unprivileged
    device
}

socket_under_lock() {
    seen '(site("silent_socket") | .kind == "socket" and .wait_pct > 85)
        and (site("look_up") | .kind == "lock" and (.resource | startswith("catalogue")) and .wait_pct > 85)
        and (problems | map(.kind) | sort == ["lock-wait", "socket-wait"])' -- "$BIN/waiter-O2" silent-socket
}

@test "a socket, and a read-write lock that is held meanwhile: root" {
    privileged
    socket_under_lock
}

@test "a socket, and a read-write lock that is held meanwhile: unprivileged" {
    unprivileged
    socket_under_lock
}
