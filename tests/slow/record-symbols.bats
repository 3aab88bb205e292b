#!/usr/bin/env bats
# Code from compilers that are slow to start.
# shellcheck disable=SC2016 # jq has its own variables
load ../cli/helper
load ../cli/record

@test "a Rust program is named and unwound" {
    rustc --version || skip "this machine lacks rustc"
    rustc -O -o names "$SOURCE_DIR/tests/workloads/profiled_names.rs"
    record -- ./names
    profiled 'hottest.function == "profiled_names::geometry::relax" and $summary.complete_stacks_pct > 95'
}

# contained: runs /app in the folder `root`, so briefly that it has usually ended before its lines are read.
contained() {
    record -- chroot root /app 300 main
    profiled 'total("spin") > 80 and (.tables.lines[0] | .function == "spin" and .line != null)'
}

@test "a container's own debug files are found: by build id, shared by dwz, by link, and packed" {
    privileged
    command -v dwz dwp >/dev/null || skip "this machine lacks dwz or dwp"
    local source=$SOURCE_DIR/tests/workloads/roots.c debug=root/usr/lib/debug id
    cc -O2 -g -static -D_GNU_SOURCE -Wl,--build-id "$source" -o whole
    id=$(readelf -n whole | awk '/Build ID/ { print $3 }')
    mkdir -p "$debug/.build-id/${id::2}" "$debug/.dwz"
    objcopy --only-keep-debug whole app.debug
    cp app.debug other.debug
    dwz -m "$debug/.dwz/common.debug" -M /usr/lib/debug/.dwz/common.debug app.debug other.debug
    objcopy --strip-all --add-gnu-debuglink=app.debug whole root/app
    mv app.debug "$debug/.build-id/${id::2}/${id:2}.debug"
    contained
    mv "$debug/.build-id/${id::2}/${id:2}.debug" "$debug/app.debug"
    contained
    cc -O2 -gdwarf-4 -gsplit-dwarf -D_GNU_SOURCE -c "$source"
    cc -static roots.o -o root/app
    dwp roots.dwo -o root/app.dwp
    rm roots.dwo
    contained
    [[ $(sqlite3 perfset.pset "SELECT lack FROM modules WHERE name = 'app'") == '' ]]
}
