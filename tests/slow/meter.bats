#!/usr/bin/env bats
# Meters with the library itself under the sanitizers.

load ../cli/helper

# sanitized_meters SANITIZERS: builds ./meters and ./meter_contract, and a library for them.
sanitized_meters() {
    local tree=$BUILD_DIR/build-meter-${1%%,*} flags="-O0 -g -fsanitize=$1 -fno-sanitize-recover=all" program
    mkdir -p "$tree"
    [[ -f $tree/Makefile ]] || (cd "$tree" && "$SOURCE_DIR/configure" --quiet --without-valgrind CFLAGS="$flags")
    make -s -C "$tree" -j"$(nproc)" libperfset-meter.so >/dev/null
    for program in meters meter_contract; do
        # shellcheck disable=SC2086
        cc $flags -D_GNU_SOURCE -I"$SOURCE_DIR/include" "$SOURCE_DIR/tests/workloads/$program.c" -o $program \
            -L"$tree" -lperfset-meter -Wl,-rpath,"$tree"
    done
    # Older ones fail where addresses are random in many bits.
    setarch -R true || skip "this machine lacks a way to fix addresses"
}

@test "ThreadSanitizer finds no race in the library" {
    sanitized_meters thread
    for target in "" process "process by-thread" by-cpu; do
        for names in overview,threadswitch page-faults:u,perf::PAGE-FAULTS,PAPI_TOT_INS; do
            # shellcheck disable=SC2086
            setarch -R ./meters crowd $names $target >out.json
        done
    done
    setarch -R ./meters workers tlb process by-thread >out.json
}

@test "AddressSanitizer and UBSan find no fault and no leak" {
    sanitized_meters address,undefined
    printf '[set]\ntitle = t\n[metric m]\nformula = 1234.5\n' >half.set
    setarch -R ./meter_contract half.set
    setarch -R ./meters child overview,tlb,threadswitch,io by-thread >out.json
    for scene in stretches two workers; do
        for target in "" process "process by-thread by-cpu"; do
            # shellcheck disable=SC2086
            setarch -R ./meters $scene overview,tlb,threadswitch,io,page-faults:u $target >out.json
        done
    done
}
