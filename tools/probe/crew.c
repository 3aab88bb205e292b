#include "tools/probe/crew.h"

#include "events/base/idlist.h"
#include "events/kernel/clock.h"
#include "events/kernel/host.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Crew *crew;
    GThread *thread;
    unsigned index;
    int cpu, bind_error;
    double work[DRILL_WINDOWS];
    CrewLog log; /* of the latest timing */
} Member;

struct Crew {
    Member *members;
    unsigned count;
    CrewLog *log;
    GMutex lock;
    GCond posted, finished;
    unsigned jobs, working;
    void (*job)(void *data, unsigned member); /* NULL: go home */
    void *data;
};

static void *serve(void *data)
{
    Member *member = data;
    Crew *crew = member->crew;
    g_mutex_lock(&crew->lock);
    for (unsigned done = 0;; done++) {
        while (crew->jobs == done)
            g_cond_wait(&crew->posted, &crew->lock);
        g_mutex_unlock(&crew->lock);
        if (!crew->job)
            return NULL;
        crew->job(crew->data, member->index);
        g_mutex_lock(&crew->lock);
        if (--crew->working == 0)
            g_cond_signal(&crew->finished);
    }
}

void crew_do(Crew *crew, void (*job)(void *data, unsigned member), void *data)
{
    g_mutex_lock(&crew->lock);
    crew->job = job;
    crew->data = data;
    crew->jobs++;
    crew->working = job ? crew->count : 0;
    g_cond_broadcast(&crew->posted);
    while (crew->working)
        g_cond_wait(&crew->finished, &crew->lock);
    g_mutex_unlock(&crew->lock);
}

static void take_seat(void *crew, unsigned index)
{
    Member *member = &((Crew *)crew)->members[index];
    g_autoptr(GArray) cpu = idlist_new();
    idlist_add(cpu, member->cpu);
    member->bind_error = host_set_affinity(0, cpu) ? 0 : errno;
}

Crew *crew_new(const int *cpus, unsigned count, CrewLog *log, GError **error)
{
    g_autoptr(Crew) crew = g_new0(Crew, 1);
    crew->members = g_new0(Member, count);
    crew->log = log;
    g_mutex_init(&crew->lock);
    g_cond_init(&crew->posted);
    g_cond_init(&crew->finished);
    for (; crew->count < count; crew->count++) {
        Member *member = &crew->members[crew->count];
        *member = (Member){.crew = crew, .index = crew->count, .cpu = cpus[crew->count]};
        if (!(member->thread = g_thread_try_new("probe", serve, member, error)))
            return NULL;
    }
    crew_do(crew, take_seat, crew);
    for (unsigned i = 0; i < count; i++) {
        if ((errno = crew->members[i].bind_error)) {
            fail_errno(error, "cannot bind a thread to CPU %d", cpus[i]);
            return NULL;
        }
    }
    return g_steal_pointer(&crew);
}

void crew_free(Crew *crew)
{
    if (!crew)
        return;
    crew_do(crew, NULL, NULL);
    for (unsigned i = 0; i < crew->count; i++)
        g_thread_join(crew->members[i].thread);
    g_mutex_clear(&crew->lock);
    g_cond_clear(&crew->posted);
    g_cond_clear(&crew->finished);
    g_free(crew->members);
    g_free(crew);
}

typedef struct {
    Crew *crew;
    Drill drill;
    atomic_uint warm;          /* how many members are */
    _Atomic(int64_t) start_ns; /* of the first window; 0 until all are warm */
} Timing;

/* Times are from the start of the first window. */
static void share_out(double *windows, int64_t window_ns, double work, int64_t from, int64_t to)
{
    for (int64_t i = MAX(from, 0) / window_ns; i < DRILL_WINDOWS && i * window_ns < to; i++) {
        int64_t inside = MIN(to, (i + 1) * window_ns) - MAX(from, i * window_ns);
        windows[i] += to > from ? work * (double)inside / (double)(to - from) : work;
    }
}

/* Nobody waits for anybody: those that are warm go on working, so the load is steady when the
 * windows start, and a slow core or one that was taken away only adds less to them. */
static void run_drill(void *data, unsigned index)
{
    Timing *timing = data;
    Member own = timing->crew->members[index];
    const Drill drill = timing->drill;
    int64_t began = clock_now_ns(CLOCK_MONOTONIC), now = began, start = 0;
    uint64_t cpu_ns = own_cpu_ns(), done = 0;
    bool is_warm = false;
    memset(own.work, 0, sizeof own.work);
    own.log = (CrewLog){0};
    while (!start || now < start + DRILL_WINDOWS * (int64_t)drill.window_ns) {
        uint64_t work = drill.step(drill.data, index);
        int64_t before = now;
        now = clock_now_ns(CLOCK_MONOTONIC);
        own.log.miscounted |= work == STEP_WRONG;
        if (!is_warm && (own.log.miscounted || (done += work) >= drill.warm_work)) {
            is_warm = true;
            if (atomic_fetch_add(&timing->warm, 1) + 1 == timing->crew->count)
                timing->start_ns = now;
        }
        if ((start = start ?: timing->start_ns))
            share_out(own.work, (int64_t)drill.window_ns, (double)work, before - start,
                      now - start);
    }
    own.log.timed_ns = now - began;
    cpu_ns = own_cpu_ns() - cpu_ns;
    own.log.lost_ns = own.log.timed_ns - MIN(cpu_ns, own.log.timed_ns);
    own.log.strayed = sched_getcpu() != own.cpu;
    timing->crew->members[index] = own;
}

void crew_time(Crew *crew, const Drill *drill, Rates *rates)
{
    g_assert(rates->count + DRILL_WINDOWS <= MOST_RATES);
    crew_do(crew, run_drill, &(Timing){.crew = crew, .drill = *drill});
    bool disturbed = false;
    for (const Member *member = crew->members; member < crew->members + crew->count; member++) {
        for (unsigned i = 0; i < DRILL_WINDOWS; i++)
            rates->of[rates->count + i] += member->work[i] * 1e9 / (double)drill->window_ns;
        crew->log->timed_ns += member->log.timed_ns;
        crew->log->lost_ns += member->log.lost_ns;
        disturbed |= member->log.lost_ns > member->log.timed_ns / 20;
        crew->log->strayed |= member->log.strayed;
        crew->log->miscounted |= member->log.miscounted;
    }
    crew->log->timings++;
    crew->log->disturbed += disturbed;
    rates->count += DRILL_WINDOWS;
}

static int compare_falling(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

static Rates sorted(Rates rates)
{
    qsort(rates.of, rates.count, sizeof *rates.of, compare_falling);
    return rates;
}

double rates_best(const Rates *rates)
{
    return sorted(*rates).of[rates->count / 8];
}

double rates_median(const Rates *rates)
{
    return sorted(*rates).of[rates->count / 2];
}

double rates_spread_pct(const Rates *rates)
{
    Rates own = sorted(*rates);
    double median = own.of[own.count / 2];
    return median > 0 ? 100 * (own.of[own.count / 4] - own.of[own.count * 3 / 4]) / median : 100;
}

void ceiling_take(Ceiling *ceiling, const Rates *rates)
{
    double best = rates_best(rates);
    ceiling->value =
        best > 0
            ? value_exact(g_str_equal(ceiling_units[ceiling->kind], "s") ? 1 / best : best)
            : value_unavailable(reason_new(probe_remedy(), BUSY_MACHINE
                                           ": the probe's threads never ran at the same time"));
    ceiling->spread_pct = best > 0 ? rates_spread_pct(rates) : 0;
}
