#!/usr/bin/env bats
# The finding about a perf.data file. tests/tables/test_perfdata.py has its tables.
load helper

# sampled COUNT: of 100 samples, so many are in perfset's own main, and the rest in the kernel.
sampled() {
    PYTHONPATH=$SOURCE_DIR/tests/perfdata python3 - "$PERFSET" "$(nm "$PERFSET" | sed -n 's/ T main$//p')" "$1" <<'PYTHON'
import os, sys, writer
program, main, count = sys.argv[1], int(sys.argv[2], 16), int(sys.argv[3])
file = writer.File(host=os.uname().nodename, release=os.uname().release, arch=os.uname().machine)
event = file.event("cycles")
file.kernel_map()
file.exec()
file.map(program, writer.APP, 1 << 26, at=0, status=os.stat(program))
for i in range(100):
    file.sample(event, 1 + i, writer.APP + main if i < count else writer.TEXT)
open("perf.data", "wb").write(file.as_file())
PYTHON
    perfset report -o out.json perf.data
}

@test "one function with 60% of the event is a note" {
    sampled 61
    fires "own-code:'perfset annotate'"
    holds out.json '.findings[0].function == "main"'
    sampled 59
    spares "own-code:'perfset annotate'"
}
