#!/usr/bin/env bats
# The Neoverse CPU files against libpfm4, whose Arm tables only its arm64 build has.

load helper

setup_file() {
    for core in n1 v1 v2; do
        perfset list events --cpu-model neoverse-$core --format json |
            jq -r '.tables.encodings[] | "\(.vendor_event) \(.config)"' >"$BATS_FILE_TMPDIR/$core.ours"
        echo "pfm-codes arm_$core $(cut -d' ' -f1 "$BATS_FILE_TMPDIR/$core.ours" | xargs) >$core.theirs"
    done | in_guest
}

agrees() {
    [[ -s $1.theirs ]] || skip "the guest's libpfm4 lacks arm_$1"
    echo "# $1: $(wc -l <"$1.theirs") of $(wc -l <"$1.ours") events compared" >&3
    (($(wc -l <"$1.theirs") >= 15))
    run -1 grep -vxFf "$1.ours" "$1.theirs"
}

@test "Neoverse N1 agrees with libpfm4" {
    agrees n1
}

@test "Neoverse V1 agrees with libpfm4" {
    agrees v1
}

@test "Neoverse V2 agrees with libpfm4" {
    agrees v2
}
