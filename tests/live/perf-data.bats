#!/usr/bin/env bats
# Files that perf itself wrote, against perf report. tests/tables/test_perfdata.py has made-up ones.
# shellcheck disable=SC2016 # jq has its own variables

load ../cli/helper

need_perf() {
    export HOME=$SCRATCH PATH=${PERFSET%/*}:$PATH
    perf --version >/dev/null 2>&1 || skip "this machine lacks perf"
}

agrees() {
    python3 "$SOURCE_DIR/tests/perfdata/agree.py" "$@"
}

@test "recordings from real PMUs have perf report's samples and shares" {
    need_perf
    local files=("${PERFSET_PERF_DATA:-$SOURCE_DIR/../shared/perf-data}"/*.data)
    [[ -e ${files[0]} ]] || skip "this machine lacks recordings from real PMUs (PERFSET_PERF_DATA)"
    agrees "${files[@]}"
}

@test "perf's own files and pipes give its samples, with names and whole stacks" {
    need_perf
    perf record -q -o probe.data -e cpu-clock:u -- true || skip "this machine lacks perf events for this user"
    local record=(perf record -q --no-bpf-event -F 999)
    "${record[@]}" -o - -e cpu-clock:u --call-graph dwarf -- "$BIN/known" spin 100 |
        tee pipe.data | perfset report - -o pipe.json &
    BACKGROUND+=($!)
    "${record[@]}" -o group.data -e '{cpu-clock:u,page-faults:u}:S' -g -- "$BIN/known" spin 100
    wait "${BACKGROUND[0]}"
    BACKGROUND=()
    agrees group.data
    # perf report 6.1 crashes on one in forty pipes with DWARF stacks, and perf script does not.
    perf script -i pipe.data -G -F period | jq -s . >periods
    holds pipe.json "$(<periods)"' as $periods | .tables.event_modules |
        (map(.samples) | add) == ($periods | length) and (map(.count) | add) == ($periods | add)'
    holds pipe.json '.tables.procedures[] | select(.function == "_start") | .total_pct > 80'
    holds pipe.json '.tables.summary[0].complete_stacks_pct > 80'
}
