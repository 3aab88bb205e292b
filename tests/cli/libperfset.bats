#!/usr/bin/env bats
# Building against the installed library and its headers.
# shellcheck disable=SC2046,SC2154 # pkg-config gives several words; installed.bash sets `strict`

load installed

scopes() {
    cat <<'SOURCE'
#include <perfset/region.h>
static int find(int wanted)
{
    PERFSET_REGION("find");
    for (int i = 0; i < 5; i++) {
        PERFSET_REGION("step"); PERFSET_REGION("same line");
        perfset_region_items(2);
#ifdef __cplusplus
        if (i == wanted)
            throw i;
#endif
        if (i == wanted)
            return i;
    }
    return -1;
}
int main(void)
{
    const char *name = "plain";
    perfset_region_begin(name);
    perfset_region_end(name);
#ifdef __cplusplus
    try { find(2); } catch (int) { return 0; }
#endif
    return find(2) != 2;
}
SOURCE
}

scopes_hold() {
    perfset stat -o out.json -- ./app
    shows 'region("find").calls == 1 and region("find/step/same line").items == 6 and .task.warnings == []'
}

@test "the library needs only libc, and exports only its versioned functions" {
    plain_library
    run -0 readelf -d "$LD_LIBRARY_PATH/libperfset.so"
    [[ $output == *"soname: [libperfset.so.1]"* && $(grep NEEDED <<<"$output" | grep -cv 'libc\.so\|ld-linux') == 0 ]]
    names=$(printf 'perfset_region_%s\n' begin end end_only items read reset scope)
    [[ $(exported libperfset.so 'PERFSET_[12]') == "$names" ]]
    [[ $(nm -g --defined-only "$LD_LIBRARY_PATH/libperfset.a" | awk 'NF == 3 { print $3 }') == "$names" ]]
}

@test "a scope ends at a return, shared or static" {
    plain_library
    scopes >app.c
    cc -std=c99 "${strict[@]}" app.c -o app $(pkg-config --cflags --libs perfset)
    scopes_hold
    cc -static app.c -o app $(pkg-config --static --cflags --libs perfset)
    scopes_hold
}

@test "in C++, a scope ends at an exception" {
    plain_library
    command -v c++ >/dev/null || skip "this machine lacks a C++ compiler"
    scopes >app.cc
    c++ "${strict[@]}" app.cc -o app $(pkg-config --cflags --libs perfset)
    scopes_hold
}

@test "a plugin that holds the static library may be unloaded before its thread ends" {
    plain_library
    scopes | sed 's/int main/int plugin/' >plugin.c
    cc -shared -fPIC plugin.c -o plugin.so $(pkg-config --cflags perfset) "$LD_LIBRARY_PATH/libperfset.a"
    cat >app.c <<'SOURCE'
#include <dlfcn.h>
#include <pthread.h>
static void *work(void *unused)
{
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    ((int (*)(void))dlsym(plugin, "plugin"))();
    dlclose(plugin);
    return unused;
}
int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, 0, work, 0) || pthread_join(thread, 0);
}
SOURCE
    cc app.c -o app -pthread -ldl
    scopes_hold
}

@test "PERFSET_NO_REGIONS compiles it all away" {
    scopes >app.c
    cc "${strict[@]}" -DPERFSET_NO_REGIONS app.c -o app $(pkg-config --cflags perfset)
    ./app
    run -1 grep -c 'perfset_region\|same line' app
    cat >old.c <<'SOURCE'
#include <perfset/region.h>
int main(void)
{
    char name[] = "array";
    PERFSET_REGION(name);
    double seconds = 1;
    perfset_region_read(name, &seconds);
    perfset_region_read(name, 0);
    return seconds > 0;
}
SOURCE
    cc -std=c89 "${strict[@]}" -DPERFSET_NO_REGIONS old.c -o old $(pkg-config --cflags perfset)
    ./old
}

@test "a program with the library of another release is told to relink" {
    plain_library
    mkdir -p events/region
    scopes >app.c
    sed 's/CHANNEL_VERSION = [0-9]*/CHANNEL_VERSION = 1/' "$SOURCE_DIR/events/region/channel.h" >events/region/channel.h
    cc -D_GNU_SOURCE -I. -I"$SOURCE_DIR" -I"$SOURCE_DIR/include" app.c "$SOURCE_DIR/events/region/libperfset.c" -o older
    perfset stat -o out.json -- ./older
    shows '(.tables | has("regions") | not) and warns("of an earlier release") and warns("relink it")'
}

@test "code marked for LIKWID builds unchanged" {
    plain_library
    cat >app.c <<'SOURCE'
#include <likwid-marker.h>
int main(void)
{
    int events = 4, calls = 3;
    double values[4], seconds = 1;
    LIKWID_MARKER_INIT;
    LIKWID_MARKER_THREADINIT;
    LIKWID_MARKER_REGISTER("triad");
    for (int i = 0; i < 5; i++) {
        LIKWID_MARKER_START("triad");
        LIKWID_MARKER_STOP("triad");
        if (i == 1) {
            LIKWID_MARKER_RESET("triad");
        }
        LIKWID_MARKER_SWITCH;
    }
    LIKWID_MARKER_GET("triad", &events, values, &seconds, &calls);
    LIKWID_MARKER_WRITE_FILE("markers");
    LIKWID_MARKER_CLOSE;
    (void)values;
    return !(calls == 3 && seconds > 0 && events <= 4);
}
SOURCE
    for header in likwid-marker.h likwid.h; do
        sed -i "1s/<.*>/<$header>/" app.c
        cc "${strict[@]}" -DLIKWID_PERFMON app.c -o app $(pkg-config --cflags --libs perfset-compat)
        perfset stat -o out.json -- ./app
        shows 'region("triad").calls == 3'
        cc "${strict[@]}" app.c -o app $(pkg-config --cflags perfset-compat)
    done
}

@test "code marked for PAPI's high-level regions builds unchanged" {
    plain_library
    cc "${strict[@]}" "$SOURCE_DIR/tests/workloads/region_pairs.c" -o app $(pkg-config --cflags --libs perfset-compat)
    perfset stat -o out.json -- ./app 10
    shows 'region("compute").calls == 210'
}

@test "PAPI's error handling builds too" {
    plain_library
    cat >app.c <<'SOURCE'
#include <papi.h>
int main(void)
{
    char text[PAPI_MAX_STR_LEN] = "begin";
    PAPI_perror(text);
    return PAPI_hl_region_begin(text) == PAPI_EINVAL;
}
SOURCE
    cc "${strict[@]}" app.c -o app $(pkg-config --cflags --libs perfset-compat)
    run -0 ./app
    [[ $output == "begin: No error" ]]
}

@test "the meter's library exports its header's functions, with a version, and nothing else" {
    [[ $(exported libperfset-meter.so PERFSET_METER_1) == "$(grep -oP '^\w[\w *]*\Kperfset_\w+(?=\()' "$PREFIX/include/perfset/meter.h" | LC_ALL=C sort)" ]]
    echo '#include <perfset/meter.h>' | cc -std=c99 "${strict[@]}" -fsyntax-only -xc - $(pkg-config --cflags perfset-meter)
}
