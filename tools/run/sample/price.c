/* Each cost is the CPU time that some work takes with events like the recording's, less what it
 * takes without. Their records go to a ring that nobody reads. */
#include "tools/run/sample/price.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/clock.h"
#include "events/kernel/host.h"
#include "events/kernel/perf.h"
#include "events/sample/decode.h"
#include "events/symbol/elf/registers.h"

#include <math.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BATCHES = 3, RING_PAGES = 64, STACK_BYTES = 16 << 10 };
/* Fewer than these cost less than measuring them would. */
enum { LEAST_SAMPLES = 100, LEAST_EVENTS = 500 };

typedef struct {
    const Sampling *sampling;
    GArray *fds;
    void *ring;
    bool failed;
} Rig;

static size_t ring_bytes(void)
{
    return (RING_PAGES + 1) * sysconf(_SC_PAGESIZE);
}

static void add_event(Rig *rig, struct perf_event_attr attr)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.sample_type |= DECODE_BASE_FIELDS | PERF_SAMPLE_IP;
    attr.sample_id_all = 1;
    attr.exclude_kernel = attr.exclude_hv = !rig->sampling->sees_kernel;
    int fd = perf->open(&attr, 0, -1, -1, 0);
    rig->failed |= fd < 0;
    if (fd < 0)
        return;
    g_array_append_val(rig->fds, fd);
    /* The kernel writes over a ring that is mapped for reading only. */
    if (!rig->ring)
        rig->ring = mmap(NULL, ring_bytes(), PROT_READ, MAP_SHARED, fd, 0);
    else
        rig->failed |= perf->ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, *AT(int, rig->fds, 0)) != 0;
    rig->failed |= rig->ring == MAP_FAILED;
}

static void add_clock(Rig *rig, uint64_t period_ns)
{
    bool sees_kernel = rig->sampling->sees_kernel;
    add_event(rig, (struct perf_event_attr){.config = PERF_COUNT_SW_TASK_CLOCK,
                                            .sample_period = period_ns,
                                            .sample_type =
                                                PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                                                (sees_kernel ? PERF_SAMPLE_CALLCHAIN : 0),
                                            .exclude_callchain_user = sees_kernel,
                                            .sample_regs_user = registers_perf_mask(),
                                            .sample_stack_user = STACK_BYTES});
}

static void add_faults(Rig *rig)
{
    static const int configs[] = {PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                  PERF_COUNT_SW_PAGE_FAULTS_MAJ};
    for (size_t i = 0; i < G_N_ELEMENTS(configs); i++)
        add_event(rig, (struct perf_event_attr){.config = configs[i], .sample_period = 1});
}

/* Returns the cost, or 0 if it could not be measured. */
static uint64_t take_down(Rig *rig, double cost_ns)
{
    if (rig->ring && rig->ring != MAP_FAILED)
        munmap(rig->ring, ring_bytes());
    FOR_EACH (int, fd, rig->fds)
        perf->close(*fd);
    g_array_unref(rig->fds);
    return rig->failed || !isfinite(cost_ns) ? 0 : (uint64_t)MAX(cost_ns, 1);
}

static int compare_gaps(gconstpointer left, gconstpointer right)
{
    return *(const int *)left - *(const int *)right;
}

/* An interrupt is a gap between two readings of the clock. Ticks are among them, so the middle one
 * is taken. */
static uint64_t price_sample(const Sampling *sampling)
{
    enum { PERIOD_NS = 200000, SAMPLES = 9, LEAST_GAP_NS = 700, PATIENCE_NS = 20000000 };
    Rig rig = {sampling, ARRAY_OF(int), NULL, false};
    g_autoptr(GArray) gaps = ARRAY_OF(int);
    add_clock(&rig, PERIOD_NS);
    for (uint64_t start = now_ns(), last = start;
         !rig.failed && gaps->len < SAMPLES && last - start < PATIENCE_NS;) {
        uint64_t now = now_ns();
        if (now - last >= LEAST_GAP_NS && now - last < PERIOD_NS)
            g_array_append_val(gaps, (int){(int)(now - last)});
        last = now - last >= LEAST_GAP_NS ? now_ns() : now;
    }
    g_array_sort(gaps, compare_gaps);
    unsigned middle = gaps->len / 2;
    return take_down(&rig, gaps->len == SAMPLES ? (double)*AT(int, gaps, middle) : NAN);
}

static double time_faults(void)
{
    enum { PAGES = 48 };
    size_t page = sysconf(_SC_PAGESIZE);
    double least_ns = INFINITY;
    for (int batch = 0; batch < BATCHES; batch++) {
        volatile char *pages =
            mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED)
            return NAN;
        uint64_t start = own_cpu_ns();
        for (size_t i = 0; i < PAGES; i++)
            pages[i * page] = 1;
        least_ns = fmin(least_ns, (double)(own_cpu_ns() - start) / PAGES);
        munmap((void *)pages, PAGES * page);
    }
    return least_ns;
}

static uint64_t price_fault(const Sampling *sampling)
{
    Rig rig = {sampling, ARRAY_OF(int), NULL, false};
    double bare_ns = time_faults();
    add_faults(&rig);
    return take_down(&rig, time_faults() - bare_ns);
}

typedef struct {
    sem_t there, back;
    bool ends;
} Rally;

static gpointer answer(gpointer data)
{
    Rally *rally = data;
    while (sem_wait(&rally->there) != 0 || !rally->ends)
        sem_post(&rally->back);
    return NULL;
}

/* In each round, this thread leaves its CPU once, and gets it back. */
static double time_rally(Rally *rally)
{
    enum { ROUNDS = 16 };
    double least_ns = INFINITY;
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t start = clock_now_ns(CLOCK_PROCESS_CPUTIME_ID);
        for (int round = 0; round < ROUNDS; round++) {
            sem_post(&rally->there);
            sem_wait(&rally->back);
        }
        least_ns =
            fmin(least_ns, (double)(clock_now_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / ROUNDS);
    }
    return least_ns;
}

static void price_switches(Overhead *overhead, const Sampling *sampling)
{
    Rally rally = {0};
    sem_init(&rally.there, 0, 0);
    sem_init(&rally.back, 0, 0);
    GThread *partner = g_thread_try_new("price", answer, &rally, NULL);
    if (!partner)
        return;
    Rig rig = {sampling, ARRAY_OF(int), NULL, false};
    double bare_ns = time_rally(&rally);
    add_event(&rig, (struct perf_event_attr){.config = PERF_COUNT_SW_DUMMY, .context_switch = 1});
    add_clock(&rig, 1000000000 / sampling->frequency);
    add_faults(&rig);
    double traced_ns = time_rally(&rally);
    FOR_EACH (int, fd, rig.fds)
        perf->ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
    double paused_ns = time_rally(&rally);
    overhead->switch_ns = take_down(&rig, traced_ns - bare_ns);
    overhead->untraced_switch_ns = overhead->switch_ns ? (uint64_t)MAX(paused_ns - bare_ns, 1) : 0;
    rally.ends = true;
    sem_post(&rally.there);
    g_thread_join(partner);
}

void price_overhead(Overhead *overhead, const Sampling *sampling)
{
    bool switches = overhead->switches >= LEAST_EVENTS;
    if (overhead->samples < LEAST_SAMPLES && !switches)
        return;
    g_autoptr(GArray) before = host_affinity(0);
    g_autoptr(GArray) here = idlist_new();
    idlist_add(here, sched_getcpu());
    if (!before || !host_set_affinity(0, here))
        return;
    overhead->sample_ns = price_sample(sampling);
    overhead->fault_ns = price_fault(sampling);
    price_switches(overhead, sampling);
    host_set_affinity(0, before);
}
