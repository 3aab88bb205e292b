# For the scenes on other people's software: `load helper`.
# shellcheck shell=bash
# shellcheck disable=SC2016 # jq has its own variables

load ../cli/helper

# How long a server is recorded.
SECONDS_EACH=2

teardown() {
    stop_all
    cd / && rm -rf "$SCRATCH"
}

stop_all() {
    local pid
    for pid in "${BACKGROUND[@]}"; do kill -INT "$pid" 2>/dev/null || true; done
    for pid in "${BACKGROUND[@]}"; do wait "$pid" || true; done
}

# need PACKAGE PROGRAM...
need() {
    local program
    for program in "${@:2}"; do
        command -v "$program" >/dev/null || skip "this machine lacks $program (Debian: $1)"
    done
}

need_two_cpus() {
    (($(nproc) >= 2)) || skip "this machine lacks a second CPU"
}

need_disk() {
    [[ -e /sys/dev/block/$(stat -c %Hd:%Ld .) ]] || skip "this machine lacks a disk under TMPDIR"
}

# start COMMAND...: in the background, until the test ends.
start() {
    "${AS[@]}" "$@" >>background.log 2>&1 3>&- &
    BACKGROUND+=($!)
}

# await COMMAND...: until it succeeds.
await() {
    local try
    for ((try = 0; try < 200; try++)); do
        "$@" &>/dev/null && return
        sleep 0.05
    done
    cat background.log
    return 1
}

# watch ARGUMENT...: records into out.json, and prints the findings. KEEP names a folder for the recordings.
watch() {
    perfset record -o out.pset -o out.json "$@" >output.log
    [[ ! ${KEEP:-} ]] || cp out.pset "$KEEP/${BATS_TEST_DESCRIPTION//[^[:alnum:]]/-}.pset"
    jq -r '.findings[] | "#     \(.severity) \(.kind): \(.text)"' out.json >&3
}

# watch_server: the first process that was started, with its descendants.
watch_server() {
    watch -p "${BACKGROUND[0]}" -- sleep "$SECONDS_EACH"
}

# blames KIND PATTERN: the first finding is of that kind, and its text matches.
blames() {
    holds out.json ".findings[0] | .kind == \"$1\" and (.text | test(\"$2\"))"
}

is_healthy() {
    holds out.json '.tables.summary[0].cpu_s > 0.2 and all(.findings[]; .severity != "problem")'
}

is_idle() {
    holds out.json 'all(.findings[]; .severity != "problem" and (.at_stake_s // 0) == 0) and
        (.findings[0].text | contains("is idle"))'
}

# write_text FILE BYTES: the same words each time.
write_text() {
    python3 - "$@" <<'PYTHON'
import random, sys
random.seed(20)
words = ["".join(random.choices("etaoinshrdlucmfwyp", k=random.randint(2, 9))) for _ in range(5000)]
size = int(sys.argv[2])
with open(sys.argv[1], "w") as file:
    file.write(" ".join(random.choices(words, k=size // 5))[:size])
PYTHON
}
