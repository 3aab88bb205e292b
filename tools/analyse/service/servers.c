#include "tools/analyse/service/servers.h"

#include "events/base/each.h"
#include "events/model/runtimes.h"
#include "tools/analyse/view/moment.h"

/* What a process's threads add up to. */
typedef struct {
    double life_s, cpu_s, runqueue_s;
    double client_turns;
    bool has_clients;
} Process;

static const Thread *thread_at(const View *view, unsigned thread)
{
    return AT(Thread, view->recording->threads, thread);
}

static Process *process_of(Grouping *processes, const View *view, unsigned thread)
{
    return GROUPING_ROW(Process, processes, "%d", thread_at(view, thread)->pid);
}

/* The turns of all of its process's threads that rest in the same place. */
static double *pool_of(Grouping *pools, const View *view, const Server *server)
{
    return GROUPING_ROW(double, pools, "%d %u", thread_at(view, server->life.thread)->pid,
                        server->routine.path);
}

static void free_spans(gpointer spans)
{
    if (spans)
        g_ptr_array_unref(spans);
}

static void clear_server(gpointer server)
{
    g_array_unref(((Server *)server)->routine.rests);
}

/* Returns whether any thread lives for long enough. */
static bool sort_spans(Servers *servers, const View *view)
{
    static const double LEAST_LIFE_S = 0.3;
    GPtrArray *spans = servers->spans;
    bool any = false;
    g_ptr_array_set_size(spans, (int)view->recording->threads->len);
    FOR_EACH (Span, span, view->spans) {
        if (view->threads[span->thread].life_s < LEAST_LIFE_S)
            continue;
        spans->pdata[span->thread] = spans->pdata[span->thread] ?: g_ptr_array_new();
        g_ptr_array_add(spans->pdata[span->thread], span);
        any = true;
    }
    return any;
}

static void add_thread(Servers *servers, Process *process, unsigned thread)
{
    const View *view = servers->paths.view;
    const ThreadTimes *times = &view->threads[thread];
    process->life_s = MAX(process->life_s, times->life_s);
    process->cpu_s += thread_running_s(times);
    process->runqueue_s += times->state_s[STATE_LAT];
    Server server = {
        .life = {thread, servers->spans->pdata[thread], servers->samples->pdata[thread]}};
    if (!server.life.spans || chore_of_thread(thread_at(view, thread)->name))
        return;
    server.routine = routine_of(&servers->habits, &server.life);
    process->has_clients |= server.routine.meets_clients;
    process->client_turns += server.routine.source == SOURCE_CLIENTS ? server.routine.turns : 0;
    if (server.routine.turns >= LEAST_TURNS)
        g_array_append_val(servers->list, server);
    else
        clear_server(&server);
}

/* Other threads have a routine too, but nobody minds how long one of their turns takes. */
static bool answers_requests(const Routine *routine, const Process *process, double pool_turns)
{
    enum { RARE_PART = 20, IDLE_PART = 4 };
    /* Beside the clients' threads: a pool that they feed, or housekeeping. */
    if (process->has_clients)
        return routine->source >= SOURCE_DESCRIPTORS ||
               (routine->source == SOURCE_THREADS &&
                pool_turns >= process->client_turns / RARE_PART);
    /* A runtime's scheduler polls and sleeps in a batch job too, but that is hardly ever idle. */
    return !routine->runtime ||
           process->life_s - process->cpu_s - process->runqueue_s >= process->cpu_s / IDLE_PART;
}

Servers *servers_find(const View *view)
{
    Servers *servers = g_new0(Servers, 1);
    servers->spans = g_ptr_array_new_with_free_func(free_spans);
    servers->list = ARRAY_OF(Server);
    g_array_set_clear_func(servers->list, clear_server);
    if (!sort_spans(servers, view))
        return servers;
    servers->samples = samples_by_thread(view);
    servers->paths = paths_new(view);
    servers->habits = habits_new(&servers->paths);
    g_auto(Grouping) processes = grouping_new(sizeof(Process));
    g_auto(Grouping) pools = grouping_new(sizeof(double));
    for (unsigned i = 0; i < view->recording->threads->len; i++)
        if (view->threads[i].life_s > 0)
            add_thread(servers, process_of(&processes, view, i), i);
    FOR_EACH (Server, server, servers->list)
        *pool_of(&pools, view, server) += server->routine.turns;
    for (unsigned i = servers->list->len; i-- > 0;) {
        const Server *server = AT(Server, servers->list, i);
        if (!answers_requests(&server->routine, process_of(&processes, view, server->life.thread),
                              *pool_of(&pools, view, server)))
            g_array_remove_index(servers->list, i);
    }
    return servers;
}

void servers_free(Servers *servers)
{
    if (servers->samples) {
        habits_clear(&servers->habits);
        paths_clear(&servers->paths);
        g_ptr_array_unref(servers->samples);
    }
    g_ptr_array_unref(servers->spans);
    g_array_unref(servers->list);
    g_free(servers);
}
