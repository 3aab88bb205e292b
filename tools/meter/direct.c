/*
 * The total of this thread or process, read by whoever asks. Once it is open, it needs neither a
 * thread of its own nor more memory, so that it adds no faults or switches to what it counts.
 */
#include "tools/meter/metering.h"

#include "events/base/each.h"
#include "events/base/lock.h"
#include "events/count/account/own.h"
#include "events/count/evlist.h"
#include "events/kernel/footprint.h"
#include "events/kernel/perf.h"
#include "events/kernel/ticks.h"

#include <unistd.h>

enum { NO_FIGURE = -1 };

typedef struct {
    Metering *metering;
    Evlist *evlist; /* or NULL */
    OwnAccount account;
    OwnUsage last;
    int *figures;    /* by counter */
    uint64_t cpu_ns; /* in all stretches */
    uint32_t known;  /* the figures that every read has had */
    bool looks;      /* at pages */
    uint64_t next_look, most_resident;
} Direct;

static const Event *event_at(const Direct *direct, unsigned counter)
{
    return &AT(Counter, direct->metering->plan->counters, counter)->event;
}

static int figure_of(const Event *event)
{
    if (event->kind == EVENT_PROC)
        return (int)event->config;
    if (event->kind == EVENT_SWITCH && event->config == SWITCH_RUNQUEUE_NS)
        return OWN_RUNQUEUE_NS;
    return event->kind == EVENT_SWITCH && event->config == SWITCH_MIGRATIONS ? OWN_MIGRATIONS
                                                                             : NO_FIGURE;
}

static bool is_split(int figure)
{
    return figure == PROC_USER_NS || figure == PROC_SYSTEM_NS;
}

/* What the counter's reading is before anything is added to it. */
static Value blank_of(const Event *event)
{
    if (event_is_proc(event, PROC_PEAK_RSS))
        return value_degrade(value_exact(0), QUALITY_ESTIMATED, peak_so_far_reason(false));
    if (event->kind == EVENT_PAGES)
        return value_unavailable(hidden_figure_reason());
    return value_exact(0);
}

static const Reason *refuses(const Event *event)
{
    /* The other switches are those of idle tasks and exits, so there are none. */
    if (event->kind != EVENT_SWITCH || event->config == SWITCH_OTHER ||
        figure_of(event) != NO_FIGURE)
        return NULL;
    return watching_driver.refuses(event)
               ?: reason_new("Ask for rows by thread, for which each switch is traced.",
                             "a meter without rows does not trace switches");
}

static void clear_direct(void *state)
{
    Direct *direct = state;
    FOR_EACH (Reading, reading, direct->metering->readings) {
        *reading = (Reading){.counter = reading->counter, .cpu = -1};
        reading_set(reading, blank_of(event_at(direct, reading->counter)));
    }
    direct->known = G_MAXUINT32;
    direct->metering->elapsed_ns = direct->cpu_ns = direct->next_look = direct->most_resident = 0;
}

static perfset_status start_direct(void *state)
{
    Direct *direct = state;
    Metering *metering = direct->metering;
    if (direct->evlist)
        shortcut_prepare(&metering->shortcut, direct->evlist, metering->plan, metering->formulas,
                         metering->readings);
    own_account_read(&direct->account, false, &direct->last);
    if (direct->evlist)
        evlist_enable(direct->evlist);
    return PERFSET_OK;
}

static void add_figure(Direct *direct, Reading *reading, int figure, const OwnUsage *now)
{
    if (!(direct->known & 1U << figure)) {
        reading->quality = QUALITY_UNAVAILABLE;
        reading->reason = own_account_lack(&direct->account, figure);
    } else if (figure == PROC_PEAK_RSS) {
        reading->count = now->of[figure];
    } else {
        reading->count += now->of[figure] - MIN(direct->last.of[figure], now->of[figure]);
    }
}

static void judge_split(const Direct *direct, Reading *reading)
{
    const Reason *refusal = split_refusal(direct->cpu_ns);
    reading->quality = refusal ? QUALITY_UNAVAILABLE : QUALITY_ESTIMATED;
    reading->reason = refusal ?: split_doubt();
}

/* A look walks the page tables, so looks get a hundredth of the time. */
static void look_at_pages(Direct *direct, uint64_t now)
{
    enum { PAUSE_PER_COST = 100 };
    Footprint look;
    if (now < direct->next_look || !footprint_read(getpid(), &look))
        return;
    direct->next_look = now + PAUSE_PER_COST * (now_ns() - now);
    if (look.resident < direct->most_resident)
        return;
    direct->most_resident = look.resident;
    const uint64_t bytes[] = {
        [PAGES_RESIDENT] = look.resident, [PAGES_HUGE] = look.huge, [PAGES_HUGETLB] = look.hugetlb};
    const Reason *doubt = reason_new(NULL, "it is of the whole process, from the stop or read at "
                                           "which most memory was seen to be resident");
    FOR_EACH (Reading, reading, direct->metering->readings) {
        const Event *event = event_at(direct, reading->counter);
        if (event->kind == EVENT_PAGES)
            reading_set(reading, value_degrade(value_exact((double)bytes[event->config]),
                                               QUALITY_ESTIMATED, doubt));
    }
}

static void read_account(Direct *direct, bool last)
{
    OwnUsage now;
    if (last)
        own_account_read(&direct->account, true, &now);
    else
        own_account_follow(&direct->account, &now);
    now.of[PROC_CPU_NS] = MAX(now.of[PROC_CPU_NS], direct->last.of[PROC_CPU_NS]);
    direct->known &= direct->last.known & now.known;
    if (direct->known & 1U << PROC_CPU_NS)
        direct->cpu_ns += now.of[PROC_CPU_NS] - direct->last.of[PROC_CPU_NS];
    FOR_EACH (Reading, reading, direct->metering->readings) {
        int figure = direct->figures[reading->counter];
        if (is_split(figure))
            judge_split(direct, reading);
        if (figure != NO_FIGURE)
            add_figure(direct, reading, figure, &now);
    }
    direct->last = now;
}

static void read_direct(void *state, bool last)
{
    Direct *direct = state;
    Metering *metering = direct->metering;
    if (direct->evlist && last)
        evlist_disable(direct->evlist);
    else if (direct->evlist)
        evlist_add_up(direct->evlist, metering->tid == own_tid(), metering->readings);
    uint64_t before = direct->last.at;
    if (direct->account.wanted)
        read_account(direct, last);
    else
        direct->last.at = now_ns();
    metering->elapsed_ns += direct->last.at - before;
    if (direct->evlist && last)
        evlist_add_up(direct->evlist, false, metering->readings);
    if (direct->looks)
        look_at_pages(direct, direct->last.at);
}

static bool open_evlist(Direct *direct, GError **error)
{
    Metering *metering = direct->metering;
    EvlistOptions options = {
        .per_cpu = evlist_is_hybrid(metering->plan), .with_uncore = true, .joins_software = true};
    options.in_user_space = metering->tid && !options.per_cpu;
    bool needed = false;
    FOR_EACH (Counter, counter, metering->plan->counters)
        needed |= evlist_takes(counter, &options);
    for (int tries = 1; needed; tries++) {
        g_autoptr(Attachment) attachment = metering_attach(metering, 0);
        if (!attachment->tasks->len)
            return fail(error, ERROR_UNAVAILABLE, "/proc does not show this process's threads");
        if (!(direct->evlist = evlist_open(metering->plan, attachment, &options, error)))
            return false;
        needed = metering_missed_threads(metering, attachment, 0);
        if (needed && tries == ATTACH_TRIES) {
            metering_warn(metering, MISSED_THREADS);
            break;
        }
        if (needed)
            g_clear_pointer(&direct->evlist, evlist_close);
    }
    return true;
}

static void close_direct(void *state)
{
    Direct *direct = state;
    process_lock();
    evlist_close(direct->evlist);
    process_unlock();
    g_free(direct->figures);
    g_free(direct);
}

static void *open_direct(Metering *metering, GError **error)
{
    unsigned count = metering->plan->counters->len;
    Direct *direct = g_memdup2(&(Direct){metering, .figures = g_new(int, count)}, sizeof *direct);
    uint32_t wanted = 0;
    for (unsigned i = 0; i < count; i++) {
        int figure = direct->figures[i] = figure_of(event_at(direct, i));
        wanted |= (figure != NO_FIGURE ? 1U << figure : 0) | is_split(figure) << PROC_CPU_NS;
        direct->looks |= event_at(direct, i)->kind == EVENT_PAGES;
        g_array_append_val(metering->readings, (Reading){.counter = i});
    }
    direct->account = own_account(metering->tid, wanted);
    clear_direct(direct);
    if (open_evlist(direct, error))
        return direct;
    close_direct(direct);
    return NULL;
}

const MeterDriver direct_driver = {open_direct,  start_direct, read_direct,
                                   clear_direct, close_direct, refuses};
