/* Which threads there were, with their names and lives. */
#include "tools/run/session.h"

#include "events/count/threadlist.h"

static ThreadList list_of(const Session *session)
{
    return (ThreadList){session->recording->threads, session->threads, session->now.run,
                        session->unused_threads};
}

Thread *session_thread(const Session *session, int tid)
{
    return threadlist_find(list_of(session), tid);
}

Thread *threads_add(Session *session, int pid, int tid, uint64_t start_ns)
{
    return threadlist_add(list_of(session), pid, tid, start_ns);
}

void threads_add_present(Session *session)
{
    if (session->options->target->kind == TARGET_COMMAND)
        threads_add(session, session->child->pid, session->child->pid, 0);
    if (session->options->target->kind == TARGET_PIDS)
        threadlist_add_running(list_of(session), session->attachment->tasks);
}

bool threads_untold_exit(const Session *session, const Record *next, Record *end)
{
    return threadlist_untold_exit(list_of(session), next, end);
}

void threads_follow(Session *session, Record *record)
{
    if (target_is_tasks(session->options->target) || session->members)
        threadlist_follow(list_of(session), record, session_time(session, record->time));
    record->thread =
        GPOINTER_TO_INT(g_hash_table_lookup(session->threads, GINT_TO_POINTER(record->tid))) - 1;
}
