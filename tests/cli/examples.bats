#!/usr/bin/env bats
# The examples and the Fortran and Python modules, against an installed perfset. Meters run without root.
# shellcheck disable=SC2046,SC2154 # pkg-config gives several words; installed.bash sets `strict`

load installed

# Preemptions add to the 200 sleeps, and a sleep that is over before it begins is no switch.
counted_right() {
    printed page_faults 1000 "${1:-1000}"
    printed switches 190 300
    printed instructions 1 1e12 || [[ $output == *"unavailable ("*"instructions"*"): "[a-z]* ]]
}

@test "a meter in C" {
    cc "${strict[@]}" "$EXAMPLES/meter.c" -o app $(pkg-config --cflags --libs perfset-meter)
    run -0 as_user ./app
    counted_right
}

@test "a meter in C++, by thread" {
    (($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "this machine lacks perf events for this user"
    c++ "${strict[@]}" "$EXAMPLES/meter.cc" -o app -pthread $(pkg-config --cflags --libs perfset-meter)
    run -0 as_user ./app
    printed "total page-faults" 1000 1030
    # Some kernels report no counts of a thread that ends.
    printed "toucher page-faults" 1000 1010 || grep -E '^toucher page-faults: .*\((estimated|unavailable)\) \w' <<<"$output"
    printed "sleeper context-switches" 190 300
}

@test "a meter in Fortran" {
    need_fortran
    $FC -std=f2008 -Wall -Werror "$EXAMPLES/meter.f90" -o app $(pkg-config --cflags --libs perfset-fortran)
    run -0 as_user ./app
    counted_right
}

@test "a meter in Python" {
    run -0 python "$EXAMPLES/meter.py"
    counted_right 1005
}

@test "regions in C, Fortran and Python are alike, and Python reads their recording" {
    local tree='paths == ["solve", "solve/step", "solve/(unexplained)"] and (region("solve/step") | .calls == 5 and .items == 500)'
    cc "${strict[@]}" "$EXAMPLES/regions.c" -o app $(pkg-config --cflags --libs perfset)
    perfset stat -o out.json -- ./app
    shows "$tree"
    perfset stat -o out.json -o run.pset -- python3 "$EXAMPLES/regions.py"
    shows "$tree"
    chmod a+r run.pset
    run -0 python "$EXAMPLES/report.py" run.pset
    [[ $output == *"solve/step: 5 calls in 0."* ]]
    need_fortran
    $FC -std=f2008 -Wall -Werror "$EXAMPLES/regions.f90" -o app $(pkg-config --cflags --libs perfset-fortran)
    perfset stat -o out.json -- ./app
    shows "$tree"
}

@test "Fortran that is marked for LIKWID builds unchanged, and its overlapping markers lose no call" {
    need_fortran
    $FC -std=f2008 -Wall -Werror "$EXAMPLES/markers.f90" -o app $(pkg-config --cflags --libs perfset-compat)
    run -0 perfset stat -o out.json -- ./app
    [[ $output == *"calls of compute: 5"* ]]
    shows '[totals[] | [.path, .calls]] == [["exchange", 5], ["compute", 5]] and .task.warnings == []'
}

@test "so does Fortran that is marked for PAPI, with each of its include files" {
    need_fortran
    local include
    for include in '#include "fpapi.h"' '      include "f77papi.h"' '      include "f90papi.h"'; do
        cat >app.F <<SOURCE
      implicit none
$include
      character*20 name
      integer check
      name = "main"
      call PAPIf_hl_region_begin(name, check)
      call PAPIf_hl_read(name, check)
      call PAPIf_hl_region_end("main", check)
      call PAPIf_hl_stop(check)
      if (check .ne. PAPI_OK) call PAPIf_perror("stop")
      end
SOURCE
        $FC app.F -o app $(pkg-config --cflags --libs perfset-compat)
        perfset stat -o out.json -- ./app
        shows 'paths == ["main"] and .task.warnings == []'
    done
}

@test "the installed source of the Fortran module is standard, and all of it works" {
    need_fortran
    $FC -std=f2008 -pedantic -Wall -Wextra -Werror -fcheck=all "$PREFIX"/include/perfset/{fortran/perfset,compat/likwid}.f90 \
        "$SOURCE_DIR/tests/workloads/meters.f90" -o app $(pkg-config --libs perfset-meter)
    run -1 perfset stat -o out.json -- ./app
    [[ $output == *"all is well"*"perfset: the meter runs already"* ]]
    shows '[totals[] | [.path, .calls, .items]] == [["x" * 1024, 1, 5e9], ["second", 1, null]]'
}

@test "Python's meters, regions and reports do what their documentation says" {
    cp "$SOURCE_DIR/tests/cli/python_module.py" .
    LD_LIBRARY_PATH='' python python_module.py
}

@test "without the libraries a marked Python program still runs, and a meter says what is missing" {
    ! ldconfig -p | grep -q libperfset || skip "this machine lacks a system without perfset"
    cp -r "$PYTHONPATH/perfset" .
    local bare=(env -u LD_LIBRARY_PATH PATH=/nonexistent PYTHONPATH=. /usr/bin/python3)
    run -0 "${bare[@]}" "$EXAMPLES/regions.py"
    [[ $output == "" ]]
    run -0 perfset stat -- "${bare[@]}" "$EXAMPLES/regions.py"
    [[ $output == *"regions are not measured: libperfset.so.1"* ]]
    run -1 "${bare[@]}" "$EXAMPLES/meter.py"
    [[ $output == *"libperfset-meter.so.1"*"install perfset"* ]]
}
