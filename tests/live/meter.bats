#!/usr/bin/env bats
# Meters on work of a known size, without root. tests/workloads/meters.c has the scenes.
# shellcheck disable=SC2016 # jq has variables too

load ../cli/helper
load ../fake/machine

as_user() {
    unprivileged
    [[ ! -d copy || -d copy/lib ]] || install -D -t copy/lib "$BUILD_DIR/libperfset-meter.so.1"
}

# play SCENE NAMES [WORD...]
play() {
    "${AS[@]}" "$BIN/${PLAYER:-meters}" "$@" >out.json
}

shows() {
    holds out.json 'def exactly($n; $more): .quality == "exact" and .value >= $n and .value <= $n + $more;
        def rows($scope; $name): [.tables.metrics[] | select(.scope == $scope and .metric == $name)];
        '"$1"
}

@test "1,000 pages are 1,000 faults, whichever way they are counted" {
    as_user
    play pages tlb,major-faults:u,page-faults:u,minor-faults:u
    shows 'all(metric("page_faults", "page-faults:u", "minor-faults:u"); exactly(1000; 0))
        and (metric("major-faults:u") | exactly(0; 0))'
    play pages tlb process
    shows 'metric("page_faults") | exactly(1000; 0)'
    play pages tlb by-thread by-cpu
    shows 'all(metric("page_faults"), rows("thread"; "page_faults")[0]; exactly(1000; 5))
        and (rows("cpu"; "page_faults") | map(.value) | add | within(1000; 5))'
    play child tlb
    shows 'metric("page_faults") | exactly(1000; 5)'
}

@test "200 sleeps are about 200 switches" {
    as_user
    for rows in "" by-thread; do
        play sleeps threadswitch,switch/blocked/ $rows
        shows '(metric("switch/blocked/") | exactly(190; 15)) and metric("switches").value >= metric("switch/blocked/").value'
    done
}

@test "stretches add up, and can be read and reset while they run" {
    as_user
    for rows in "" by-thread; do
        play stretches tlb $rows
        shows '(.early | within(102; 2)) and (.late | within(603; 3)) and (metric("page_faults") | exactly(1000; 8))'
    done
}

@test "reads in quick succession follow the thread's CPU clock, and leave its sleeps out" {
    as_user
    play follows task-clock,page-faults
    shows '.outside < 50'
}

@test "a process's meter has its new threads, and a thread's does not" {
    as_user
    play workers tlb,page-faults:u
    shows 'all(metric("page_faults", "page-faults:u"); exactly(0; 50))'
    play workers tlb,page-faults:u process
    shows 'all(metric("page_faults", "page-faults:u"); exactly(6000; 50))'
    play workers tlb process by-thread
    shows '(metric("page_faults") | exactly(6000; 50)) and (rows("thread"; "page_faults")
        | map(.name)[1:] == ["w1", "w2", "w3"] and (.[3] | exactly(3000; 10))
        and all(.[1:][]; .quality != "exact" or exactly(.name[1:] | tonumber * 1000; 10)))'
}

@test "two meters do not disturb each other" {
    as_user
    play two tlb,page-faults:u
    shows '.other == 200 and all(metric("page_faults", "page-faults:u"); exactly(1000; 5))'
}

@test "the child of a fork neither stops its parent's meter nor adds to it" {
    as_user
    for target in "" process "process by-thread"; do
        # shellcheck disable=SC2086
        play forks tlb,page-faults:u $target
        shows 'all(metric("page_faults", "page-faults:u"); exactly(1000; 50))'
    done
}

@test "a meter and the program's own PAPI count the same faults" {
    as_user
    for order in "" meter-first; do
        run "${AS[@]}" "$BIN/meter-papi" $order
        ((status != 77)) || skip "this machine lacks a PAPI that counts"
        jq -e '.[0] >= 1500 and .[0] < 1505 and .[1:] == [1000, 200]' <<<"$output"
    done
}

@test "every call keeps its contract, and leaves the process as it was, in any locale" {
    as_user
    printf '[set]\ntitle = t\n[metric m]\nformula = 1234.5\n' >half.set
    mkdir -p comma
    printf 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n' |
        localedef -c -f ANSI_X3.4-1968 "$PWD/comma" 2>/dev/null || true
    local in_locale=(env -u LC_ALL LANG=C LOCPATH="$PWD" LC_NUMERIC=comma)
    [[ $("${in_locale[@]}" locale decimal_point) == , ]] || skip "this machine lacks the locale sources"
    run -0 "${AS[@]}" "${in_locale[@]}" PAPI_VERBOSE=1 LIBPFM_VERBOSE=1 "$BIN/meter-contract" half.set
    [[ $output == "" ]]
}

@test "without perf events, what the kernel accounts for is still counted" {
    "$BIN/without-perf" EPERM "$BIN/meters" pages tlb,instructions >out.json
    shows '(metric("page_faults") | exactly(1000; 0))
        and (metric("instructions") | .value == null and .reason and .remedy)'
}

@test "threads share meters, and fork meanwhile" {
    as_user
    play crowd overview 3
    play crowd overview 3 process by-thread
}

@test "ThreadSanitizer finds nothing in a program that shares meters" {
    cc -fsanitize=thread -D_GNU_SOURCE -I"$SOURCE_DIR/include" "$SOURCE_DIR/tests/workloads/meters.c" -o meters \
        -L"$BUILD_DIR" -lperfset-meter -Wl,-rpath,"$BUILD_DIR"
    # Older ones fail where addresses are random in many bits.
    setarch -R true || skip "this machine lacks a way to fix addresses"
    setarch -R ./meters crowd overview,page-faults:u >out.json
    setarch -R ./meters crowd overview process by-thread >out.json
}

@test "on a PMU, counts are exact while they fit, scaled when not, and whole on a hybrid" {
    # The made-up counts also grow while a hypervisor has the CPU, so they lie between the two clocks.
    local rate='def at_rate($name; $least; $most): metric($name).value as $count |
        $count > $least * metric("task-clock").value and $count < $most * .elapsed_s * 1e9;'
    for model in skx adl; do
        fake_machine $model
        PLAYER=meters-fake play loop instructions,cycles,task-clock 30000000
        shows "$rate"'metric("instructions").quality == "exact" and .half > 0 and .half < metric("instructions").value
            and at_rate("cycles"; 1.8; 3.3)'
    done
    fake_machine skx
    PLAYER=meters-fake play loop "$(printf 'r%xa6,' {1..12})task-clock" 30000000
    shows "$rate"'metric("rca6").quality == "scaled" and at_rate("rca6"; 0.009; 0.011)'
}
