#!/usr/bin/env bats
# What record --sharing concludes from accesses.
# shellcheck disable=SC2016 # jq has its own variables

load helper

# pair FIRST SECOND [STATEMENT...]: two threads do that at once, after those statements.
pair() {
    printf '%s\n' 'sampling sharing=clock' "${@:3}" 'process app' "$1" 'thread second' "$2" | scene
}

LEFT='work:5 write=near field=near.left' RIGHT='work:7 write=near+8 field=near.right'

sharing_finds() {
    holds out.json '[.findings[].kind | select(contains("sharing"))] | join(" ") == "'"$*"'"'
}

evidence_is() {
    holds out.json '[.tables.cachelines[].evidence] == ["'"$1"'"]'
}

@test "the finding names the fields, how to separate them, and promises nothing" {
    pair "run 1s $LEFT" "run 1s $RIGHT"
    holds out.json '.tables.cachelines == [{address: "0x40000000", kind: "false-sharing", object: "near.left, near.right",
        records: 2000, rate_pct: 100, contended: 2000, evidence: "suspected"}]'
    holds out.json '.findings[0] | .kind == "false-sharing" and .table == "cachelines" and .at_stake_s == null
        and .function == "work" and .line == 5
        and (.text | startswith("Suspected false sharing: thread 100 writes near.left in work (app.c:5) while thread 101 writes near.right"))
        and .advice == "Separate near.left from near.right: declare both with _Alignas(64)."'
    holds out.json '.tables.sharing == [{source: "clock", samples: 2000, no_address_pct: 0, overlap_pct: 100, conclusive: true}]'
    holds out.json '[.tables.accesses[] | [.tid, .offset, .width, .access, .records, .line, .module, .numa_node, .code_address]]
        == [[100, 0, 8, "write", 1000, 5, "app", 0, "0x1000"], [101, 8, 8, "write", 1000, 7, "app", 0, "0x1004"]]'
}

@test "a reader beside a writer is found, and an atomic in a library is charged to its caller" {
    pair 'run 1s watch:3 read=near+32' 'run 1s count:9 __atomic_fetch_add_8@libatomic.so.1 write=near+40'
    sharing_finds false-sharing
    holds out.json '[.tables.accesses[] | [.access, .function, .line, .module]]
        == [["read", "watch", 3, "app"], ["write", "count", 9, "libatomic.so.1"]] and .findings[0].function == "count"'
}

@test "elements of an array, the heap and a stack each get their own words" {
    pair 'run 1s work write=slots field=slots[0].hits' 'run 1s work write=slots+16 field=slots[1].hits' 'machine cache_line=128'
    holds out.json '.tables.cachelines[0].object == "slots[0].hits, slots[1].hits"
        and (.findings[0].advice | startswith("Pad each element of slots to 128 bytes"))'
    pair 'run 1s work write=heap+8' 'run 1s work write=heap+24' 'area heap'
    holds out.json '.tables.cachelines[0].object == "[heap or anonymous]"
        and (.findings[0] | (.text | contains("byte 8 of a line")) and (.advice | contains("aligned_alloc")))'
    pair 'run 1s work write=frame on-stack' 'run 1s work write=frame+8' 'area frame'
    holds out.json '.tables.cachelines[0].object | contains("[stack]")'
}

@test "two processes contend for memory that they share, and not for their own at one address" {
    for flag in shared ''; do
        scene <<X
sampling sharing=clock
area pool file=/dev/zero $flag
process app
    run 1s work write=pool
process app
    run 1s work write=pool+16
X
        mv out.json "${flag:-private}.json"
    done
    holds shared.json '(.tables.cachelines[0] | .kind == "false-sharing" and .object == "[shared memory]")
        and [.tables.accesses[].pid] == [100, 101]'
    holds private.json '.tables.sharing[0].conclusive and .tables.cachelines == []'
}

@test "padded, read-only and phase-separated threads get no finding" {
    nothing() {
        pair "$@"
        holds out.json '.tables.sharing[0].conclusive and all(.tables.cachelines[]; .evidence == "too few")'
        sharing_finds
    }
    nothing 'run 1s work write=near' 'run 1s work write=near+64'
    nothing 'run 1s work read=near' 'run 1s work read=near+8'
    nothing "run 500ms $LEFT"$'\nrun 500ms other' $'run 500ms other\n'"run 500ms $RIGHT"
}

@test "sharing is true when the bytes overlap, however little" {
    for second in write=near read=near+7 'read=near+4 width=4'; do
        pair 'run 1s work write=near' "run 1s work $second"
        sharing_finds true-sharing
        fires true-sharing
        holds out.json '.tables.cachelines[0].kind == "true-sharing" and (.findings[0].advice | startswith("Padding will not help"))'
    done
    pair 'run 1s work write=near width=4' 'run 1s work read=near+4 width=4'
    sharing_finds false-sharing
}

@test "a line is listed from 10 contended records, and found from 30 that are 5% of all" {
    # both MS REST: the threads are on the line for MS each, and then do REST.
    both() {
        pair "run ${1}ms $LEFT"$'\n'"$2" "run ${1}ms $RIGHT"$'\n'"$2"
    }
    both 4 'run 100ms other'
    holds out.json '.tables.cachelines == []'
    both 5 'run 100ms other'
    evidence_is 'too few'
    both 14 'run 100ms other'
    evidence_is 'too few'
    sharing_finds
    both 15 'run 285ms other read=table'
    evidence_is suspected
    sharing_finds false-sharing
    both 15 'run 286ms other read=table'
    evidence_is 'too few'
}

@test "accesses contend within two periods, and only on two CPUs" {
    # after MS: the second thread is on the line that long after the first, once in 10 ms.
    after() {
        pair $'repeat 50\n'"run 1ms $LEFT"$'\nrun 9ms other\nend' "run ${1}ms other"$'\nrepeat 50\n'"run 1ms $RIGHT"$'\nrun 9ms other\nend'
    }
    after 2
    sharing_finds false-sharing
    after 3
    sharing_finds
    pair "run 1s $LEFT" "run 1s $RIGHT cpu=0"
    holds out.json '.tables.cachelines == []'
}

@test "only the three most contended lines get findings, ahead of all others" {
    pair $'repeat 4\nrun 20{i}ms work write=line{i}\nend' $'repeat 4\nrun 20{i}ms work write=line{i}+8\nend'
    holds out.json '[.tables.cachelines[].object] == ["line3", "line2", "line1", "line0"]
        and [.findings[:3][].text | capture("in (?<name>line.)").name] == ["line3", "line2", "line1"]'
    sharing_finds false-sharing false-sharing false-sharing
}

@test "watchpoints tell threads that take turns from those that interleave" {
    watched() {
        pair "run ${2:-1s} $LEFT"$'\nrun 1s other' "run ${2:-1s} $RIGHT"$'\nrun 1s other' "watchpoints $1"
    }
    watched 'hits=400 alternations=80'
    evidence_is interleaved
    sharing_finds false-sharing
    watched 'hits=400 alternations=79'
    evidence_is 'takes turns'
    sharing_finds
    # Too few traps, threads that did not run side by side, and a single burst clear nobody.
    watched 'hits=49 alternations=0'
    evidence_is suspected
    watched 'hits=400 alternations=0 apart'
    evidence_is suspected
    watched 'hits=400 alternations=0' 40ms
    evidence_is suspected
}

@test "only what the PMU saw fetched from another core is called measured" {
    pair "run 1s $LEFT" 'run 1s work read=near+8 hitm' 'sampling sharing=pebs'
    evidence_is measured
    holds out.json '.tables.sharing[0].source == "pebs" and (.findings[0].text | test("^Measured false") and (contains("cannot tell") | not))'
    pair "run 1s $LEFT" 'run 1s work read=near+8' 'sampling sharing=pebs'
    evidence_is suspected
}

@test "accesses from each instruction, calling line and node have a row, and no two look the same" {
    local places=$'run 10ms work:5 write=slots cpu={i}\nrun 10ms work:5~2 write=slots\nrun 10ms work:6 add@libatomic.so.1 write=slots\nrun 10ms work:7 add@libatomic.so.1 write=slots'
    pair "${places/\{i\}/0}"$'\n'"${places/\{i\}/2}" 'run 80ms work:5 write=slots+8' 'machine cpus=4 nodes=2'
    report --view accesses -o out.md
    holds out.json '.tables.accesses | map(select(.offset == 0) | [.line, .numa_node, .records]) | sort
        == ([(5, 5, 6, 7) as $line | (0, 1) as $node | [$line, $node, 10]] | sort)'
    [[ $(grep '^| 0x40000000 ' out.md | sort -u | wc -l) == 9 ]]
}

@test "an overlap under 60 periods or 5% of CPU time is inconclusive, and finds nothing" {
    pair "run 59ms $LEFT" "run 59ms $RIGHT"
    spares false-sharing
    fires sharing-inconclusive
    sharing_finds sharing-inconclusive
    holds out.json '.tables.sharing[0].conclusive == false and (.findings[0].advice | startswith("Record for longer"))'
    pair "run 61ms $LEFT" "run 61ms $RIGHT"
    spares sharing-inconclusive true-sharing
    fires false-sharing
    sharing_finds false-sharing
    pair "run 100ms $LEFT"$'\nrun 1790ms other' "run 100ms $RIGHT"
    sharing_finds false-sharing
    holds out.json '.tables.sharing[0].no_address_pct | within(100 * 1790 / 1990; 1e-6)'
    pair "run 100ms $LEFT"$'\nrun 1810ms other' "run 100ms $RIGHT"
    sharing_finds sharing-inconclusive
}

@test "one thread's part of a recording, or one with a grave loss, is not told to record for longer" {
    pair "run 1s $LEFT" "run 1s $RIGHT"
    report --thread 101
    holds out.json 'any(.findings[]; .kind == "sharing-inconclusive" and (.advice | test("Report on more")))'
    pair "run 1s $LEFT" "run 1s $RIGHT" 'lose 100ms 900ms'
    sharing_finds sharing-inconclusive
    holds out.json '.tables.sharing[0].overlap_pct == null and any(.findings[]; .text | contains("inconclusive: too many records were lost"))'
}
