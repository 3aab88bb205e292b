#include "tools/run/escort.h"

#include "events/kernel/task.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

struct Escort {
    EscortHook *hook;
    void *data;
    GHashTable *tasks;   /* tid -> pid */
    GHashTable *early;   /* those that stopped before their parent told of them */
    uint64_t suspend_at; /* 0 unless a SIGTSTP is pending */
    bool may_suspend;
};

bool escort_hold_suspension(bool hold)
{
    sigset_t set, before;
    sigemptyset(&set);
    sigaddset(&set, SIGTSTP);
    pthread_sigmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &set, &before);
    return sigismember(&before, SIGTSTP);
}

static long request(int what, int tid, long data)
{
    return ptrace(what, tid, NULL, data);
}

Escort *escort_new(int pid, EscortHook *hook, void *data)
{
    if (request(PTRACE_SEIZE, pid,
                PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                    PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT) != 0)
        return NULL;
    Escort escort = {hook, data, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                     .may_suspend = !escort_hold_suspension(true)};
    g_hash_table_insert(escort.tasks, GINT_TO_POINTER(pid), GINT_TO_POINTER(pid));
    return g_memdup2(&escort, sizeof escort);
}

static int process_of(const Escort *escort, int tid)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(escort->tasks, GINT_TO_POINTER(tid)));
}

static void meet(Escort *escort, int tid)
{
    int pid = task_process_of(tid);
    if (pid <= 0)
        return;
    g_hash_table_insert(escort->tasks, GINT_TO_POINTER(tid), GINT_TO_POINTER(pid));
    if (escort->hook)
        escort->hook(escort->data, TASK_BORN, pid, tid);
}

static void take_event(Escort *escort, int tid, int event)
{
    unsigned long other = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &other);
    if (event == PTRACE_EVENT_EXEC) {
        /* A thread that execs takes over the id of the main thread. */
        g_hash_table_remove(escort->tasks, GINT_TO_POINTER((int)other));
        g_hash_table_insert(escort->tasks, GINT_TO_POINTER(tid), GINT_TO_POINTER(tid));
    } else if (!process_of(escort, tid)) {
        g_hash_table_add(escort->early, GINT_TO_POINTER(tid));
        meet(escort, tid);
    }
    bool begets =
        event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK;
    if (begets && !g_hash_table_remove(escort->early, GINT_TO_POINTER((int)other)))
        meet(escort, (int)other);
    if (escort->hook && (event == PTRACE_EVENT_EXEC || event == PTRACE_EVENT_EXIT))
        escort->hook(escort->data, event == PTRACE_EVENT_EXEC ? TASK_EXECS : TASK_EXITS,
                     process_of(escort, tid), tid);
}

static void take_stop(Escort *escort, int tid, int status)
{
    int event = status >> 16, signal = event ? 0 : WSTOPSIG(status);
    if (escort && event)
        take_event(escort, tid, event);
    /* One that dies untraced is its parent's alone to wait for. */
    if (!escort || !escort->hook || event == PTRACE_EVENT_EXIT) {
        if (request(PTRACE_DETACH, tid, signal) == 0 && escort)
            escort_forget(escort, tid);
        return;
    }
    bool job_control = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    request(job_control ? PTRACE_LISTEN : PTRACE_CONT, tid, signal);
}

/* Only a stop is taken: an exit is for whoever waits for that. */
void escort_resume(Escort *escort, int tid)
{
    siginfo_t stop = {0};
    if (waitid(P_PID, tid, &stop, WSTOPPED | WNOHANG | __WALL) == 0 && stop.si_code == CLD_TRAPPED)
        take_stop(escort, tid, stop.si_status << 8);
}

/* The signal stays pending meanwhile, so a SIGCONT cancels it as usual. */
void escort_tick(Escort *escort, uint64_t now)
{
    enum { HANDOVER_NS = 100000000 };
    sigset_t pending;
    sigpending(&pending);
    if (!escort->may_suspend || !sigismember(&pending, SIGTSTP)) {
        escort->suspend_at = 0;
    } else if (!escort->suspend_at) {
        escort->suspend_at = now + HANDOVER_NS;
    } else if (now >= escort->suspend_at) {
        escort->suspend_at = 0;
        escort_hold_suspension(false);
        escort_hold_suspension(true);
    }
}

bool escort_forget(Escort *escort, int tid)
{
    return escort && g_hash_table_remove(escort->tasks, GINT_TO_POINTER(tid));
}

/* Only a stopped task can be let go. One that takes long to stop is let go when it does. */
void escort_free(Escort *escort)
{
    enum { STEP_US = 200, STEPS = 1000 };
    if (!escort)
        return;
    escort->hook = NULL;
    for (int step = 0; step < STEPS && g_hash_table_size(escort->tasks); step++) {
        g_autoptr(GList) tids = g_hash_table_get_keys(escort->tasks);
        for (GList *link = tids; link; link = link->next)
            if (request(PTRACE_INTERRUPT, GPOINTER_TO_INT(link->data), 0) != 0)
                escort_forget(escort, GPOINTER_TO_INT(link->data));
        g_usleep(STEP_US);
        for (GList *link = tids; link; link = link->next)
            escort_resume(escort, GPOINTER_TO_INT(link->data));
    }
    escort_hold_suspension(!escort->may_suspend);
    g_hash_table_unref(escort->tasks);
    g_hash_table_unref(escort->early);
    g_free(escort);
}
