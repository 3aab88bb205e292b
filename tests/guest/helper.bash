# Shared by the guest's test files: `load helper`. A boot takes 12 s, so a file runs its commands
# in setup_file, and its tests judge the files that those left.
# shellcheck shell=bash

# shellcheck source=../cli/helper.bash
source "$SOURCE_DIR/tests/cli/helper.bash"

# in_guest <SCRIPT: runs a busybox sh script as root, in an empty folder, with perfset and
# $(guest_programs) on its PATH. The files that it leaves there are where each test starts.
in_guest() {
    local script output
    script=$(cat)
    # shellcheck disable=SC2016 # the guest expands these
    output=$("$SOURCE_DIR/tests/guest/guest-run" "$BUILD_DIR/build-guest/job" sh -c '
        mkdir -m 777 /tmp/out && cd /tmp/out || exit
        PATH=/job/bin:/job/workloads:$PATH sh -c "$1"
        echo "-- files"
        tar -cz . | base64' sh "$script") || { echo "$output" && return 1; }
    sed '/^-- files/,$d' <<<"$output" >>"$BATS_FILE_TMPDIR/console"
    sed '1,/^-- files/d' <<<$'\n'"$output" | base64 -d | tar -xzm --no-same-owner -C "$BATS_FILE_TMPDIR"
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
    cat console # bats shows it if the test fails
}

teardown() {
    :
}
