#!/usr/bin/env bats
# The data in the HTML page. tests/browser tests what is drawn from it.
# shellcheck disable=SC2016 # jq and the measured shells expand these
load helper
load ../cli/page

play_scenes() {
    scene -o out.html <<'X'
process app
    run 20ms main:3
    wait 150ms join main:4 pthread_join@libc
    repeat 10
        run 2ms main:6 write@libc vfs_write@kernel
        transfer /data.txt mode=w writes=100 write_bytes=1100
        sleep 38ms main:7 nanosleep@libc
    end
    wait 500ms join main:9 pthread_join@libc
thread first at=20ms
    run 100ms first short_spin
    ready 20ms
    fault 1ms first short_spin count=30
thread held at=170ms
    wait 400ms lock name=gate held:12 pthread_mutex_lock@libc
    run 3ms held:13
thread last at=570ms
    enter outer
    run 300ms last long_spin
    enter <b>inner
    run 150ms last marked_up
    leave
    leave
X
}

@test "the page holds the tables and findings of JSON, and pictures that add up to them" {
    play_scenes
    paged '.tables.procedures != []'
    jq -es '.[0] as $page | .[1] | .findings == ($page.findings | map(del(.evidence))) and .task == $page.task
        and all(.tables | to_entries[]; [.value, $page.tables[.key]] | map([.[][]]) | transpose
            | all(.[0] == .[1] or (.[0] / .[1] - 1 | fabs) < 1e-8))' page.json out.json
    paged '.tables.summary[0].cpu_s as $cpu | .detail.flame_cpu
        | (map(select(.depth == 0).total_s) | add | within($cpu; 1e-4)) and (map(.self_s) | add | within($cpu; 1e-4))'
    paged '(.tables.wait_sites | map(.wait_s) | add) as $all | .detail.flame_wait
        | (map(select(.kind == "resource").total_s) | add | within($all; 1e-6)) and $all > 1'
    paged "$SLICES_ADD_UP"
    paged 'first(.tables.files[] | select(.path | endswith("data.txt"))) as $file
        | .detail.file_slices | map(select(.path == $file.path).write_bytes) | add == $file.bytes'
    paged '.detail.region_spans | map([.path, .depth, .calls]) == [["outer", 0, 1], ["outer/<b>inner", 1, 1]]'
}

@test "slices add up to their lanes where the kernel's CPU time is above or below that of the records" {
    local cpu
    for cpu in 500ms 603ms 680ms; do
        scene -o out.html <<X
process app
    run 200ms main
    sleep 100ms main
    switching 5ms
    look
    fault 1ms main count=30
    run 165ms main read@libc vfs_read@kernel
thread other
    run 200ms spin
set runs cpu_ns=$cpu
X
        paged "$SLICES_ADD_UP"
        paged '.tables.summary[0] as $run | (.detail.slices | seconds("USR") + seconds("SYS") + seconds("TRP")
            | within($run.cpu_s; 0.001)) and (lives[0].own[-1].to | within(0.5; 0.001))'
    done
}

@test "where the kernel is not sampled, its time lies where the program spent it" {
    scene -o out.html <<'X'
sampling sees_kernel=0
process app
    run 300ms main read@libc urandom_read@kernel
    run 300ms main spin
thread other
    run 100ms spin
X
    paged "$SLICES_ADD_UP"
    paged 'lives[0].own | (map(select(.to < 0.31)) | seconds("SYS") > 0.28) and (map(select(.from > 0.3)) | seconds("USR") > 0.28)'
}

@test "a slice has the state and stack that report --at gives" {
    play_scenes
    paged '.detail.lanes | length == 4'
    jq -r "$PAGE_TERMS"' . as $page | lives[] | .tid as $tid | .own | map(select(.mixed | not))
        | select(length > 0) | max_by(.to - .from), .[length / 2 | floor] | select(.to - .from > 1e-4)
        | (if .sampled_us and .state != "LAT" then .from + .sampled_us / 1e6 else null end) as $sampled
        | (if $sampled > .from and $sampled < .to then $sampled else (.from + .to) / 2 end) as $at
        | .stack as $stack | "\($tid) \($at) \([.state] + ($page | frames($stack)) | tojson)"' page.json >moments
    (($(wc -l <moments) >= 4))
    while read -r tid at wanted; do
        report --thread "$tid" --at "$at"
        holds out.json ".tables.moment | [.[0].state] + map(.function | values) == $wanted"
    done <moments
}

@test "--view leaves out the other tables and the pictures" {
    play_scenes
    perfset report --view files --format html >out.html
    paged '(.tables | keys) == ["files"] and .annotations == [] and .detail.flame_cpu == null and .detail.stacks == null'
}

@test "names are data, whatever bytes they have, and the page refers to nothing outside" {
    perfset stat -o out.HTML -- true '</script><!--' $'\xff\e[2J'
    mv out.HTML out.html
    paged '.detail.run[0].title | contains("</script><!--") and contains("\ufffd\\x1b[2J")'
    [[ $(grep -o '</script' out.html | wc -l) == 2 ]]
    grep -qF "content=\"default-src 'none';" out.html
    run -1 grep -E '<!--|\b(src|href)="[^d#]|url\([^#]|@import|^import ' out.html
}
