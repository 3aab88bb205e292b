#!/usr/bin/env bats
# record -a and -C, which see every process, and so run only in the guest.
# shellcheck disable=SC2016 # jq has its own variables
load helper

SECONDS_IN='def seconds($name): [.tables.procedures[] | select(.function == $name).total_pct][0] / 100 * .tables.summary[0].cpu_s;'

@test "-a has every program, running or new, and neither the idle task nor its time" {
    holds all.json "$SECONDS_IN"'(seconds("ten") | within(0.33; 0.06)) and (seconds("shares") | within(0.3; 0.06))'
    holds all.json '.tables.programs | any(.program == "service" and .processes == 2) and
        any(.program == "[perfset]") and any(.program == "[kernel]")'
    holds all.json 'all(.tables.threads[]; .tid > 0) and any(.tables.wait_sites[]; .function == "be_client")'
    holds all.json 'all(.findings[]; .text | startswith("[") | not)'
}

@test "-C has what ran on those CPUs, and names code that was mapped on others" {
    holds one.json "$SECONDS_IN"'(seconds("ten") | within(0.3; 0.06)) and all(.tables.procedures[]; .function != "thirty")'
    holds one.json '.tables.summary[0] | .cpu_s < .run_s'
}

@test "-G samples and counts in the cgroup alone, in a hierarchy of version 1" {
    holds cgroup.json "$SECONDS_IN"'(seconds("ten") | within(0.3; 0.06)) and all(.tables.procedures[]; .function != "thirty")'
    holds cgroup.json '.tables.summary[0].lost == 0 and (metric("cycles").value | within(3e8; 3e7))'
}

@test "without privilege, -a says what it needs" {
    grep -q 'perf_event_paranoid' refused
    [ "$(tail -n 1 refused)" = 125 ]
}
