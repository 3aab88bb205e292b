# For tests on scripted records: `load helper`. README.md has the language.
# shellcheck shell=bash

load ../cli/helper
load ../cli/record

# play [RECORDING] <SCRIPT: writes the recording, perfset.pset by default.
play() {
    "${PROGRAM_DIR:-$BUILD_DIR}/tests/bin/perfset-replay" "${1:-perfset.pset}"
}

# scene [OPTION...] <SCRIPT: leaves perfset.pset, and its report with those options in out.json.
scene() {
    play perfset.pset && report perfset.pset "$@"
}

# finds [KIND...]: the findings in out.json are of just these kinds, in this order.
finds() {
    holds out.json "[.findings[].kind] | join(\" \") == \"$*\""
}
