#!/usr/bin/env bats
# The findings of perfset doctor, on the fake PMU.
load helper
load ../fake/machine

@test "the NMI watchdog is a finding only while it is on" {
    fake_machine skx
    "$PERFSET_FAKE" doctor -o out.json
    spares watchdog
    watchdog_on
    "$PERFSET_FAKE" doctor -o out.json
    fires watchdog
    holds out.json '.findings[-1] | .kind == "watchdog" and .table == "machine" and (.advice | contains("nmi_watchdog=0"))'
}

@test "a missing PMU is a finding, with what the simulator can and cannot do instead" {
    fake_machine skx
    "$PERFSET_FAKE" doctor -o out.json
    spares 'unavailable:--simulate'
    rm -r "$FAKE_ROOT/sys/bus/event_source/devices/cpu"
    "$PERFSET_FAKE" doctor -o out.json
    fires unavailable:--simulate
    holds out.json 'any(.findings[]; .advice | test("^--simulate .* but not cycles"))'
}
