#!/usr/bin/env bats
# Command lines, parents and peak memory of real processes.
# shellcheck disable=SC2016 # jq and the measured shell expand these

load ../cli/helper
load ../cli/record

@test "a child has its parent, its command line without secrets, and its peak memory" {
    cat >hog.py <<'X'
import mmap, time
with mmap.mmap(-1, 64 << 20) as area:
    for page in range(0, len(area), 4096):
        area[page] = 1
time.sleep(0.5)
X
    "$PERFSET" record -o a.pset -o out.json -- sh -c 'python3 -S hog.py --password "$0" "two words"; :' opensesame >/dev/null
    holds out.json '.tables.processes as $all | first($all[] | select(.source == "hog.py")) |
        .ppid == $all[0].pid and (.command | endswith("two words\u0027")) and
        (.command | contains("sesame") | not) and .peak_memory > 64 * 1048576 and .peak_memory < 100 * 1048576'
}
