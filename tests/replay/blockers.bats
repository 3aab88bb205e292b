#!/usr/bin/env bats
# Whom a wait is for, and what that thread does meanwhile.
# shellcheck disable=SC2016 # jq has its own variables
load helper

app() {
    { echo 'sets none' && cat; } | scene
}

# rows COLUMNS WANTED: those columns of each row, with its wait in ms last.
rows() {
    holds out.json "[.tables.blockers[] | [$1, (.wait_s * 1000 | round)]] == $2"
}

says() {
    holds out.json ".findings[0].text | startswith(\"$1\")"
}

# held CLUE STEP [MORE]: for ten times 80 ms, main takes that step while reader waits for its lock.
held() {
    app <<X
process app
repeat 10
    run 20ms main prepare:20
    $2
end
    run 1ms main
thread app
repeat 10
    run 20ms reader:6
    wait 80ms lock name=table $1 reader:7 pthread_mutex_lock@libc
end
${3:-}
X
}

@test "a lock's holder has the function and line that it was in while it was waited for" {
    held owner=100 'run 80ms main rebuild:40'
    rows '.function, .line, .resource, .holder_tid, .holder_function, .holder_line, .quality, .basis' \
        '[["reader", 7, "table", 100, "rebuild", 40, "exact", "look", 800]]'
    fires lock-wait
    says 'reader waits for `table`, which main holds while in rebuild (app.c:40). About 0.40 s'
    holds out.json '.findings[0] | .function == "reader" and .line == 7'
    [[ $("$BIN/evidence" perfset.pset | head -n 1) == 'lock-wait wait_sites:0 blockers:0' ]]
    perfset report --view blockers | grep -q 'reader .* table .* main .* rebuild'
}

@test "the kernel's word is exact, and so is the only thread that ran; a guess names nobody in a finding" {
    local other=$'thread other\nrun 1s spins'
    held woken_by=100 'run 80ms main rebuild:40' "$other"
    rows '.holder_function, .quality, .basis' '[["rebuild", "exact", "kernel", 800]]'
    held '' 'run 80ms main rebuild:40'
    rows '.holder_function, .quality, .basis' '[["rebuild", "exact", "look", 800]]'
    held '' 'run 80ms main rebuild:40' "$other"
    holds out.json '.tables.blockers | length > 0 and all(.quality == "estimated" and .basis == "timing" and .known_s == 0)'
    says 'Threads queue for the lock table: pthread_mutex_lock, in reader (app.c:7).'
}

# queue WAIT...: reader waits for its lock for 100 ms in each of those ways, while three others run.
queue() {
    app < <(printf '%s\n' 'process app' 'run 1s main rebuild:40' 'thread b' 'run 1s second' 'thread c' 'run 1s third' 'thread app' &&
        printf 'run 1us reader\nwait 100ms lock name=table %s reader:7 pthread_mutex_lock@libc\n' "$@")
}

@test "a finding names one holder only if it has the lock for most of the waits" {
    queue owner=10{0,0,0,0,1,2}
    says 'reader waits for `table`, which main holds while in rebuild (app.c:40) and elsewhere'
    queue owner=10{0,0,1,1,2,2}
    says 'reader waits for `table`, which one thread after another holds'
}

@test "a lambda is told by its line, and lends no name to its thread" {
    app <<'X'
function body name='Pool::{lambda()}::operator()'
process app
thread app
    run 1s body:3 rebuild:40
thread app
    wait 900ms lock name=table owner=101 body:7 pthread_mutex_lock@libc
X
    holds out.json '.findings[0].text | contains("operator() (app.c:7) waits for `table`, which another thread holds while in rebuild")'
}

@test "guesses count in a finding if the waits that are known say the same" {
    local guessed
    queue '' '' '' '' '' ''
    guessed=$(jq '.tables.blockers[0].holder_tid' out.json)
    queue "owner=$guessed" '' '' '' '' ''
    holds out.json '.findings[0].text | contains("probably holds while in")'
    queue "owner=$((guessed == 100 ? 101 : 100))" '' '' '' '' ''
    says 'Threads queue for the lock table'
}

@test "a waker is the thread that ran when the wait ended, not when the waiter got its CPU" {
    app <<'X'
process app
repeat 5
    wait 95ms condition name=done main consume:2 pthread_cond_wait@libc
    ready 4ms
    run 1ms main consume:3
end
thread early
repeat 5
    run 95ms produce:1
    ready 5ms
end
thread late
repeat 5
    ready 96ms
    run 4ms bystander:1
end
X
    rows '.holder_function, .quality' '[["produce", "estimated", 475]]'
}

@test "work that is spread over many functions is named by the line that they are called from" {
    held owner=100 $'run 30ms main rebuild:40 sort:1\nrun 25ms main rebuild:40 hash:2\nrun 25ms main rebuild:40 copy:3'
    says 'reader waits for `table`, which main holds during calls from rebuild (app.c:40).'
}

@test "a holder that waits is shown with what it waits for" {
    held owner=100 'wait 80ms file name=/log mode=rw call=fsync main commit:30 fsync@libc'
    rows '.holder_function, .holder_state, .holder_resource, .holder_service' '[["commit", "SLP", "/log", "fsync", 800]]'
    finds too-many-syncs lock-wait
    holds out.json '.findings[1].text | contains("which main holds while it waits for /log in commit (app.c:30)")'
    held owner=100 'sleep 80ms main nap:31 nanosleep@libc'
    holds out.json 'any(.findings[].text; contains("which main holds while it sleeps in nap (app.c:31)"))'
}

@test "a lock that changes hands during a wait is with each holder in turn" {
    local name
    # One lock is known by its address; a queue for another by who woke whom.
    for name in name=table ''; do
        app <<X
process app
    run 300ms main first:1
    run 700ms main later:2
thread second
    wait 300ms lock $name woken_by=100 second:3 pthread_mutex_lock@libc
    run 500ms second:4
thread third
    wait 800ms lock $name woken_by=101 third:5 pthread_mutex_lock@libc
X
        holds out.json '[.tables.blockers[] | [.function, .holder_function, (.wait_s * 1000 | round)]] | sort ==
            [["second", "first", 300], ["third", "first", 300], ["third", "second", 500]]'
    done
}

@test "waits far shorter than a sample's period name the code under the lock, not the code around it" {
    app <<'X'
process app
repeat 2000
    run 173us main outside:1
    run 140us main inside:2
end
thread other
repeat 2000
    run 173us other:3
    wait 140us lock name=table owner=100 other:4 pthread_mutex_lock@libc
end
X
    rows '.holder_function, .quality' '[["inside", "estimated", 280]]'
}

@test "in a storm, the holders that looks find are still known" {
    app <<'X'
adapt seed=1
process app
    run 1s main inside:2
thread bystander
    run 1s outside:1
thread other
repeat 12000
    run 20us other:3
    wait 60us lock name=table owner=100 other:4 pthread_mutex_lock@libc
end
X
    report perfset.pset --from 0.6 --to 0.95
    holds out.json '.tables.summary[0].samples < 200 and (.tables.blockers | all(.quality == "estimated")) and
        any(.findings[].text; startswith("other waits for `table`, which app holds"))'
}

@test "a join, a child, a pipe, a socket and a file lock each have their blocker" {
    app <<'X'
process app
    wait 900ms join owner=101 main joins:1 pthread_join@libc
    run 1ms main
thread helper
    run 899ms helps:2
process reaper
    wait 800ms child main reaps:3 waitpid@libc
process child
    run 799ms main computes:4
process reader
    wait 700ms pipe name=pipe:[1] peer=105 main reads:5 read@libc
process writer
    run 750ms main produces:6
process client
    wait 600ms socket name=socket:[2] peer=107 main asks:7 recv@libc
process server
    run 650ms main serves:8
process late
    wait 500ms file-management name='the lock on /db' call=flock peer=109 main locks:9 flock@libc
process early
    run 550ms main updates:10
X
    holds out.json '[.tables.blockers[] | select(.wait_s > 0.01) | [.function, .holder_function, .quality]] == [
        ["joins", "helps", "exact"], ["reaps", "computes", "exact"], ["reads", "produces", "exact"],
        ["asks", "serves", "exact"], ["locks", "updates", "exact"]]'
}

@test "a file lock's finding names the process that has it" {
    app <<'X'
process late
    wait 900ms file-management name='the lock on /db' call=flock peer=101 main locks:9 flock@libc
    run 100ms main
process early
    run 950ms main updates:10
X
    says 'locks waits for the lock on /db, which another process, early, holds while in updates (app.c:10)'
}

@test "a timeout, an interrupt and an outside program are nobody's doing, whoever runs then" {
    app <<'X'
process app
    wait 100ms condition name=ready timeout=100ms main pthread_cond_timedwait@libc
    run 1ms main
    wait 100ms pipe name=pipe:[1] peer=0 main read@libc
    run 1ms main
    wait 100ms poll woken_by=0 main poll@libc
    run 1ms main
    wait 100ms file name=/data mode=rw woken_by=101 main read@libc
thread busy
    run 500ms spins
X
    rows .function '[]'
}

@test "a condition is ended by the thread that ran just then, not by one of the same pool" {
    app <<'X'
process app
repeat 5
    run 99990us main produce:1
    sleep 20us main nanosleep@libc
end
repeat 2
thread pool-{i}
repeat 5
    wait 100ms condition name=has_work consume:2 pthread_cond_wait@libc
    run 10us consume:3
end
end
X
    holds out.json '.tables.blockers | all(.holder_tid == 100 and .quality == "estimated") and .[0].holder_function == "produce"'
}

@test "-p finds both sides of a deadlock" {
    app <<'X'
attach
process app outlives
    wait 1s lock name=left owner=101 main transfer:1 pthread_mutex_lock@libc
thread audit outlives
    wait 1s lock name=right owner=100 audit:2 pthread_mutex_lock@libc
X
    holds out.json '[.tables.blockers[] | [.resource, .holder_tid, .holder_resource]] | sort == [["left", 101, "right"], ["right", 100, "left"]]'
    says 'transfer waits for `left`, which audit holds while it waits for right in audit (app.c:2)'
}

@test "PostgreSQL's wait for a row is a lock, and its wait for a latch is not" {
    local latch='WaitLatch WaitEventSetWait epoll_wait@libc'
    app <<X
attach
process postgres outlives
    wait 600ms poll call=epoll_wait woken_by=101 main heap_update XactLockTableWait LockAcquire ProcSleep $latch
    run 1ms main
    wait 399ms poll call=epoll_wait main CheckpointerMain $latch
process postgres outlives
    run 1s main ExecScan:3
X
    holds out.json '[.tables.wait_sites[] | [.kind, .resource]] | sort == [["lock", "a row lock"], ["poll", "several descriptors"]]'
    says 'XactLockTableWait waits for a row lock, which another process, postgres, holds while in ExecScan'
}

@test "a holder that is not known is not made up" {
    app <<'X'
process app
    run 10ms main
    wait 990ms lock name=table main pthread_mutex_lock@libc
process stranger
    run 1s main
X
    rows '.holder_tid, .holder_function, .quality' '[[null, null, "unavailable", 990]]'
    says 'Threads queue for the lock table'
}

@test "a narrowed report still knows a holder that it leaves out" {
    held owner=100 'run 80ms main rebuild:40'
    report perfset.pset --thread 101 --from 0.5
    rows .holder_function '[["rebuild", 400]]'
}
