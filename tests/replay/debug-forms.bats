#!/usr/bin/env bats
# Every form of debug information gives what the plain one does; where one is missing, the report says why.
# shellcheck disable=SC2016 # jq has its own variables
load helper

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local unit
    for unit in one two; do
        printf '%s\n' 'struct shared { long a, b, c, d, e, f, g, h; }; extern volatile struct shared sink;' \
            "static inline __attribute__((always_inline)) void inner_$unit(long n) {" \
            '    for (long i = 0; i < n; i++) sink.a += i;' '}' \
            "__attribute__((noinline)) static void hidden_$unit(long n) {" "    inner_$unit(n);" '    sink.b++;' '}' \
            "void $unit(long n) { hidden_$unit(n); hidden_$unit(n + sink.c); }" >$unit.c
    done
    echo 'volatile struct shared sink; void one(long); int main(int n, char **w) { one(n); two(n); }' >>two.c
    cc -O2 -g one.c two.c -o plain
}

need() {
    command -v "$1" >/dev/null || skip "this machine lacks $1"
}

# sample BINARY [NAMED]: prints the stacks and lines of each instruction of the static functions, which NAMED locates.
sample() {
    { printf '%s\n' "module app binary=$1" 'process app' && objdump -d --no-show-raw-insn "${2:-$1}" |
        awk '/^[0-9a-f]+ </ { here = $2 ~ /^<hidden_/ }
            here && /^ +[0-9a-f]+:/ && !/nop|xchg|int3|udf/ { print "run 20ms 0x" substr($1, 1, length($1) - 1) }'; } |
        play
    perfset report -o out.json -o out.folded
    jq -c '.tables.lines | map([.function, (.file // "" | sub(".*/"; "")), .line, .cpu_pct]) | sort' out.json | cat - out.folded
}

# same BINARY PLAIN
same() {
    local whole=$BATS_FILE_TMPDIR/${2##*/}.expected
    [[ -s $whole ]] || sample "$2" >"$whole"
    grep -q '^hidden_two;inner_two ' "$whole"
    diff "$whole" <(sample "$1" "$2")
}

lacks() {
    holds out.json ".tables.unnamed[0] | (.reason | contains(\"$1\")) and (.remedy | contains(\"$2\"))"
}

@test "compressed with zlib, in GNU's old way, and with zstd, in the program or apart" {
    local how plain=$BATS_FILE_TMPDIR/plain
    objcopy --help | grep -q zstd || skip "this machine lacks binutils 2.40"
    for how in zlib zlib-gnu zstd; do
        objcopy --compress-debug-sections=$how "$plain" app
        same app "$plain"
    done
    objcopy --only-keep-debug --compress-debug-sections=zstd "$plain" app.debug
    objcopy --strip-all --add-gnu-debuglink=app.debug "$plain" app
    same app "$plain"
    rm app.debug
    sample app "$plain"
    lacks 'separate debug file is missing' 'beside it'
}

# split COMPILER VERSION PACKER: in .dwo files where they were made and moved, and in a package.
split() {
    local name=$1-$2
    cp "$BATS_FILE_TMPDIR"/*.c .
    "$1" -O2 -gdwarf-"$2" -w one.c two.c -o "$name"
    "$1" -O2 -gdwarf-"$2" -w -gsplit-dwarf -c one.c two.c
    "$1" one.o two.o -o app
    same app "$name"
    "$3" one.dwo two.dwo -o packed
    mkdir moved
    mv app ./*.dwo moved
    same moved/app "$name"
    rm moved/*.dwo
    mv packed moved/app.dwp
    same moved/app "$name"
    rm moved/app.dwp
    sample moved/app
    holds out.json 'all(.tables.procedures[]; .function | startswith("hidden_"))'
    [[ $(sqlite3 perfset.pset 'SELECT lack FROM modules') == *'.dwo files are missing'* ]]
}

@test "split by GCC, in DWARF 4" {
    need dwp
    split gcc 4 dwp
}

@test "split by Clang, in DWARF 5" {
    need clang
    need llvm-dwp
    split clang 5 llvm-dwp
}

@test "shared between programs by dwz" {
    need dwz
    cp "$BATS_FILE_TMPDIR/plain" app
    cp app other
    dwz -m common.debug app other
    same app "$BATS_FILE_TMPDIR/plain"
    rm common.debug
    sample app
    lacks dwz .gnu_debugaltlink
}

@test "only symbols, packed into the program as Fedora does; and neither symbols nor lines" {
    need xz
    local plain=$BATS_FILE_TMPDIR/plain
    objcopy --only-keep-debug "$plain" symbols
    objcopy --strip-debug symbols
    xz symbols
    objcopy --strip-all --add-section .gnu_debugdata=symbols.xz "$plain" app
    sample app "$plain"
    holds out.json '[.tables.procedures[].function] | sort == ["hidden_one", "hidden_two"]'
    lacks 'without -g' 'with -g'
    strip -o app "$plain"
    sample app "$plain"
    lacks stripped 'do not strip'
}
