# Shared by every test file: `load helper`. tests/run sets BUILD_DIR and SOURCE_DIR.
# shellcheck shell=bash
# shellcheck disable=SC2034 # the test files use these

bats_require_minimum_version 1.5.0
PERFSET=${PROGRAM_DIR:-$BUILD_DIR}/perfset
PERFSET_FAKE=${PROGRAM_DIR:-$BUILD_DIR}/tests/bin/perfset-fake
BIN=$BUILD_DIR/tests/bin

# Each test starts in an empty folder that any user may write, without the caller's settings.
setup() {
    unset PERFSET_PATH COLUMNS NO_COLOR OMPI_COMM_WORLD_RANK PMI_RANK PMI_ID PMIX_RANK SLURM_PROCID
    SCRATCH=$(mktemp -d)
    chmod 777 "$SCRATCH"
    cd "$SCRATCH" || return
    export XDG_CONFIG_HOME=$SCRATCH/config XDG_DATA_HOME=$SCRATCH/data
    AS=()
    BACKGROUND=()
}

teardown() {
    local pid
    for pid in "${BACKGROUND[@]}"; do kill -KILL "$pid" 2>/dev/null || true; done
    cd / && rm -rf "$SCRATCH"
}

# From here on, `perfset` and commands that start with "${AS[@]}" run without privilege.
# The build may lie where that user cannot reach, so the test gets copies.
unprivileged() {
    if ((EUID == 0)); then
        AS=(setpriv --reuid=65534 --regid=65534 --clear-groups)
        if ! "${AS[@]}" test -x "$PERFSET" -a -r "$SOURCE_DIR/sets/tlb.set"; then
            mkdir -p copy/bin copy/share/perfset copy/workloads
            cp "$PERFSET" copy/bin
            cp "$SOURCE_DIR"/sets/*.set "$SOURCE_DIR"/events/catalog/{cpus/*.cpu,tables/*.events} copy/share/perfset
            [[ ! -e $PERFSET_SIMULATOR ]] || cp "$PERFSET_SIMULATOR" copy/bin
            find "$BIN" -maxdepth 1 -type f ! -name 'unit-*' -exec cp -t copy/workloads {} +
            [[ ! -e $PERFSET_FAKE ]] || cp "$PERFSET_FAKE" copy/workloads
            chmod -R a+rX copy
            PERFSET=$SCRATCH/copy/bin/perfset BIN=$SCRATCH/copy/workloads
            PERFSET_FAKE=$BIN/perfset-fake PERFSET_SIMULATOR=$SCRATCH/copy/bin/perfset-simulate
        fi
    fi
    (($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "this machine lacks perf events for this user"
}

# Under make check-sanitized.
instrumented() {
    [[ ${PROGRAM_DIR:-$BUILD_DIR} != "$BUILD_DIR" ]]
}

privileged() {
    ((EUID == 0)) || skip "this machine lacks root for this test"
}

perfset() {
    "${AS[@]}" "$PERFSET" "$@"
}

# holds FILE FILTER: the jq filter is true of the JSON file. On failure, says what was there.
holds() {
    jq -e "
        def metric(\$name): first(.tables.metrics[] | select(.metric == \$name and .scope == \"total\"));
        def within(\$wanted; \$slack): type == \"number\" and . >= \$wanted - \$slack and . <= \$wanted + \$slack;
        $2" "$1" >/dev/null && return
    echo "does not hold: $2" >&2
    jq -c '.task, .findings[], (.tables[][:12][] | with_entries(select(.value != null)))' "$1" |
        cut -c1-260 | head -n 120 >&2
    return 1
}

# of_rules all|none RULE...: a RULE is a kind, and after a colon its finding's table or the start of its advice.
of_rules() {
    local rule list='' wanted=true
    for rule in "${@:2}"; do list+="${list:+,}\"$rule\""; done
    [[ $1 == all ]] || wanted=false
    holds out.json ".findings as \$found | all($list; split(\":\") as [\$kind, \$mark] | $wanted ==
        any(\$found[]; .kind == \$kind and (.table == \$mark or (.advice // \"\" | startswith(\$mark // \"\")))))"
}

# fires RULE...: out.json has a finding of each.
fires() {
    of_rules all "$@"
}

# spares RULE...: it has none of them, though the scene comes close.
spares() {
    of_rules none "$@"
}
