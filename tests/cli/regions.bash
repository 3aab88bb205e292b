# Shared by the tests of regions: `load regions`.
# shellcheck shell=bash
# shellcheck disable=SC2016 # jq has variables too

# shellcheck source=helper.bash
source "$SOURCE_DIR/tests/cli/helper.bash"

# shows FILTER [FILE]: as `holds`, with region(PATH), paths, warns(TEXT) and finds(KIND).
shows() {
    holds "${2:-out.json}" '
        def totals: [.tables.regions[] | select(.scope == "total")];
        def region($path): first(totals[] | select(.path == $path)) // error("no \($path)");
        def paths: [totals[].path];
        def warns($text): any(.task.warnings[]; contains($text));
        def finds($kind): [.findings[] | select(.kind == $kind).text] | join("\n");
        '"$1" && return
    jq -c '.tables.regions[:20][]? | with_entries(select(.value != null))' "${2:-out.json}" >&2
    return 1
}

# scene NAME [NUMBER]: runs it under `perfset stat`, with the options in $WITH. Its stdout is in
# the file `own`.
scene() {
    # shellcheck disable=SC2086
    perfset stat ${WITH:-} -o out.json -- "$BIN/regions" "$@" >own
}

# sanitized [PROGRAM]: whether it, or else the workload, was built with AddressSanitizer.
sanitized() {
    grep -q __asan_init "${1:-$BIN/regions}"
}
