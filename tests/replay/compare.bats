#!/usr/bin/env bats
# perfset compare on recordings of scripted programs.
# shellcheck disable=SC2016 # jq has variables too

load helper
load ../cli/compare

# job FILE TRANSFORM_MS DOZE_MS [SUFFIX]
job() {
    play "$1" <<X
function transform name=transform${4:-}
process app
    enter load
    enter parse
    run 20ms main parse
    run $2ms main transform
    leave
    leave
    sleep $3ms main doze usleep@libc
X
}

@test "two recordings show the function, wait and region that changed, and get no verdict" {
    job old.pset 40 10
    job new.pset 120 60 .constprop.0
    perfset compare -o out.json old.pset new.pset
    judges out.json '([.tables.differences[] | [.kind, (.name | sub(".* in "; "")), (.change_s * 1000 | round)]] | sort) ==
            [["function", "transform", 80], ["region", "load/parse", 80], ["wait", "doze", 50]] and
        all(.tables.comparison[], .tables.differences[]; .verdict == "inconclusive") and
        row("elapsed").ci_low_pct == null and (.findings[0].text | test("a verdict takes 3 runs")) and
        any(.findings[]; .kind == "region-changed" and (.text | test("load/parse")))'
}

@test "counts say nothing of functions and waits, least of all that they took no time" {
    job sampled.pset 4000 10
    perfset stat -o counts.pset -- sh -c '"$0" mark begin load; "$0" mark end load' "$PERFSET"
    perfset compare -o out.json -o out.txt sampled.pset counts.pset
    judges out.json '.tables.differences | length > 0 and all(.kind == "region")'
    grep -q 'counts.pset was not sampled' out.txt
}

# repeated FILE INNER_MS REST_MS: five runs, with that time in outer/inner and beside it.
repeated() {
    play one.pset <<X
process app
    enter outer
    enter inner
    run $2ms main
    leave
    run $3ms main
    leave
    run 1s main
X
    cp one.pset "$1"
    python - "$1" <<'X'
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as db:
    for table, run in ("runs", "repeat"), ("region_totals", "run"):
        names = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
        (count,) = db.execute(f"SELECT count(*) FROM {table}").fetchone()
        for n in range(1, 5):
            values = [f"id + {n * count}" if name == "id" else str(n) if name == run else f'"{name}"' for name in names]
            db.execute(f"INSERT INTO {table} SELECT {', '.join(values)} FROM {table} WHERE id < {count}")
X
}

@test "the innermost region that has most of a change is named, though the whole run is the same" {
    repeated base.pset 2 10
    repeated inner.pset 4 10
    repeated both.pset 4 12
    perfset compare -o out.json base.pset inner.pset
    fires region-changed:comparison
    spares best
    judges out.json 'row("elapsed").verdict == "same" and [.findings[] | select(.kind == "region-changed").text] ==
        ["The time in the region outer/inner rose from 2 ms in base.pset to 4 ms in inner.pset (+100% to +100%)."]'
    perfset compare -o out.json base.pset both.pset
    judges out.json '[.findings[] | select(.kind == "region-changed").at_stake_s * 1000 | round] == [4, 2]'
    perfset compare -o out.json base.pset base.pset
    spares region-changed:comparison
    perfset compare -o out.json --rank-by region:outer both.pset inner.pset base.pset
    fires best
    holds out.json '[.tables.ranking[] | .candidate, .standing] == ["base.pset", "best", "inner.pset", "behind", "both.pset", "behind"]'
}

@test "a figure is named once it is shown to change" {
    perfset compare -r 5 -o out.json --figure 'n=\d+' 'echo 1000' 'echo 1100'
    fires figure-changed
    perfset compare -r 5 -o out.json --figure 'n=\d+' 'echo 1000' 'echo 1001'
    spares figure-changed
}
