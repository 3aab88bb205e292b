/* Which threads there were, with their names and lives. */
#include "tools/run/session.h"

#include "events/base/each.h"
#include "events/kernel/life.h"
#include "events/kernel/task.h"

Thread *session_thread(const Session *session, int tid)
{
    unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(session->threads, GINT_TO_POINTER(tid)));
    return index ? AT(Thread, session->recording->threads, index - 1) : NULL;
}

static Thread *add_thread(Session *session, int pid, int tid, uint64_t start_ns)
{
    Thread thread = {.run = session->now.run, .pid = pid, .tid = tid, .start_ns = start_ns};
    GArray *threads = g_array_append_val(session->recording->threads, thread);
    g_hash_table_insert(session->threads, GINT_TO_POINTER(tid), GUINT_TO_POINTER(threads->len));
    return AT(Thread, threads, threads->len - 1);
}

void threads_add_present(Session *session)
{
    if (session->options->target->kind == TARGET_COMMAND)
        add_thread(session, session->child->pid, session->child->pid, 0);
    if (session->options->target->kind != TARGET_PIDS)
        return;
    FOR_EACH (int, tid, session->attachment->tasks) {
        int pid = task_process_of(*tid);
        if (pid <= 0)
            continue;
        Thread *thread = add_thread(session, pid, *tid, 0);
        task_name(pid, *tid, thread->name);
        thread->ended = *tid == pid && thread_has_ended(pid, pid);
    }
}

static void update(Session *session, const Record *record)
{

    uint64_t time = session_time(session, record->time);
    Thread *thread = session_thread(session, record->tid);
    if (record->kind == RECORD_FORK || !thread) {
        const Thread *parent =
            record->kind == RECORD_FORK ? session_thread(session, record->parent.tid) : NULL;
        Thread inherited = parent ? *parent : (Thread){0};
        thread = add_thread(session, record->pid, record->tid, time);
        thread->creator = record->kind == RECORD_FORK ? record->parent.tid : 0;
        g_strlcpy(thread->name, inherited.name, sizeof thread->name);
    }
    if (record->kind == RECORD_NAME || record->kind == RECORD_EXEC)
        g_strlcpy(thread->name, record->name, sizeof thread->name);
    /* A thread that execs takes over the id of the main thread, which has just exited. */
    thread->ended = record->kind == RECORD_EXIT || (thread->ended && record->kind != RECORD_EXEC);
    if (record->kind == RECORD_EXIT)
        thread->end_ns = time;
}

bool threads_untold_exit(const Session *session, const Record *next, Record *end)
{
    const Thread *first = next->kind == RECORD_EXEC ? session_thread(session, next->tid) : NULL;
    if (!first || !first->ended)
        return false;
    FOR_EACH (Thread, thread, session->recording->threads) {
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

void threads_follow(Session *session, Record *record)
{
    if (record->kind >= RECORD_FORK && record->kind <= RECORD_EXEC &&
        target_is_tasks(session->options->target))
        update(session, record);
    record->thread =
        GPOINTER_TO_INT(g_hash_table_lookup(session->threads, GINT_TO_POINTER(record->tid))) - 1;
}
