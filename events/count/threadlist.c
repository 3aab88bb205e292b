#include "events/count/threadlist.h"

#include "events/base/each.h"
#include "events/base/rows.h"
#include "events/kernel/life.h"
#include "events/kernel/task.h"

Thread *threadlist_find(ThreadList list, int tid)
{
    unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(list.index, GINT_TO_POINTER(tid)));
    return index ? AT(Thread, list.threads, index - 1) : NULL;
}

Thread *threadlist_add(ThreadList list, int pid, int tid, uint64_t start_ns)
{
    Thread thread = {.run = list.run, .pid = pid, .tid = tid, .start_ns = start_ns};
    unsigned row = rows_add(list.threads, list.unused, &thread);
    g_hash_table_insert(list.index, GINT_TO_POINTER(tid), GUINT_TO_POINTER(row + 1));
    return AT(Thread, list.threads, row);
}

void threadlist_add_running(ThreadList list, const GArray *tids)
{
    FOR_EACH (int, tid, tids) {
        int pid = task_process_of(*tid);
        if (pid <= 0)
            continue;
        Thread *thread = threadlist_add(list, pid, *tid, 0);
        task_name(pid, *tid, thread->name);
        thread->ended = *tid == pid && thread_has_ended(pid, pid);
    }
}

void threadlist_follow(ThreadList list, const Record *record, uint64_t time_ns)
{
    if (record->kind < RECORD_FORK || record->kind > RECORD_EXEC)
        return;
    Thread *thread = threadlist_find(list, record->tid);
    if (record->kind == RECORD_FORK || !thread) {
        const Thread *parent =
            record->kind == RECORD_FORK ? threadlist_find(list, record->parent.tid) : NULL;
        Thread inherited = parent ? *parent : (Thread){0};
        thread = threadlist_add(list, record->pid, record->tid, time_ns);
        thread->creator = record->kind == RECORD_FORK ? record->parent.tid : 0;
        g_strlcpy(thread->name, inherited.name, sizeof thread->name);
    }
    if (record->kind == RECORD_NAME || record->kind == RECORD_EXEC)
        g_strlcpy(thread->name, record->name, sizeof thread->name);
    /* A thread that execs takes over the id of the main thread, which has just exited. */
    thread->ended = record->kind == RECORD_EXIT || (thread->ended && record->kind != RECORD_EXEC);
    if (record->kind == RECORD_EXIT)
        thread->end_ns = time_ns;
}

bool threadlist_untold_exit(ThreadList list, const Record *next, Record *end)
{
    const Thread *first = next->kind == RECORD_EXEC ? threadlist_find(list, next->tid) : NULL;
    if (!first || !first->ended)
        return false;
    FOR_EACH (Thread, thread, list.threads) {
        if (thread->run != first->run || thread->pid != next->pid || thread->ended)
            continue;
        *end = (Record){.kind = RECORD_EXIT,
                        .pid = thread->pid,
                        .tid = thread->tid,
                        .cpu = next->cpu,
                        .takes_main_id = true,
                        .time = next->time};
        return true;
    }
    return false;
}
