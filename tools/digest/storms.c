#include "tools/digest/storms.h"

#include "events/base/each.h"
#include "events/sample/wait_sample.h"
#include "tools/digest/ledger.h"

/* A wait that goes on for this long after a round of looks was not being held up by it. */
enum { LASTING_NS = 150000, FRESH_LOOK_NS = 500000, MOST_VOTES = 8 };
/* A thread's manner is that of about this much of its time in windows. */
enum { MANNER_NS = 8000000 };

typedef struct {
    Ledger *ledger; /* NULL while the timeline accounts for it */
    unsigned wait;  /* in which a look found it, if it is yet to be seen how long that lasts */
    uint64_t looked_at, switched_at;
    /* In windows. */
    double running_ns, active_ns, turns, blocks;
    bool is_listed, runs;
    double since_ns, share_since_ns;
} Watch;

typedef struct {
    uint64_t time;
    unsigned thread;
    bool arrives;
} Switch;

struct Storms {
    Profile *profile;
    Timeline *timeline;
    Wakers *wakers;
    GRand *chance;
    GArray *watches; /* by thread */
    GArray *polled;  /* the threads that have a ledger */
    GArray *lasting; /* votes, by wait */
    bool rages;
    uint64_t traced_from, traced_until; /* the latest window, or the calm since the storm */
    GArray *switches;                   /* in that window */
    GArray *listed;                     /* the threads that ran in it */
    uint64_t looked_at;
    Storm row;
    double steps_ns, squared_steps_ns;
};

static void clear_watch(gpointer watch)
{
    g_clear_pointer(&((Watch *)watch)->ledger, ledger_free);
}

Storms *storms_new(Profile *profile, Timeline *timeline, Wakers *wakers)
{
    Storms storms = {.profile = profile,
                     .timeline = timeline,
                     .wakers = wakers,
                     .chance = g_rand_new_with_seed(0),
                     .watches = ARRAY_OF(Watch),
                     .polled = ARRAY_OF(unsigned),
                     .lasting = ARRAY_OF(int),
                     .traced_until = G_MAXUINT64,
                     .switches = ARRAY_OF(Switch),
                     .listed = ARRAY_OF(unsigned)};
    g_array_set_clear_func(storms.watches, clear_watch);
    return g_memdup2(&storms, sizeof storms);
}

void storms_free(Storms *storms)
{
    GArray *arrays[] = {storms->watches, storms->polled, storms->lasting, storms->switches,
                        storms->listed};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_rand_free(storms->chance);
    g_free(storms);
}

static Watch *watch_of(Storms *storms, unsigned thread)
{
    if (thread >= storms->watches->len)
        g_array_set_size(storms->watches, thread + 1);
    return AT(Watch, storms->watches, thread);
}

static Manner manner_of(const Storms *storms, const Watch *watch)
{
    double switch_ns = (double)timeline_mean_switch_ns(storms->timeline);
    double inside_ns = switch_ns * watch->turns;
    return (Manner){.switch_ns = switch_ns,
                    .switch_share = inside_ns > 0 ? inside_ns / (inside_ns + watch->running_ns) : 0,
                    .active_share =
                        watch->running_ns > 0 ? MIN(watch->active_ns / watch->running_ns, 1) : 1,
                    .blocks = watch->blocks > 0,
                    .lasting = storms->lasting};
}

static void vote(Storms *storms, Watch *watch, bool lasts)
{
    if (!watch->wait)
        return;
    if (watch->wait >= storms->lasting->len)
        g_array_set_size(storms->lasting, watch->wait + 1);
    int *votes = AT(int, storms->lasting, watch->wait);
    *votes = CLAMP(*votes + (lasts ? 1 : -1), -MOST_VOTES, MOST_VOTES);
    watch->wait = 0;
}

static Watch *list(Storms *storms, unsigned thread, bool runs)
{
    Watch *watch = watch_of(storms, thread);
    if (watch->is_listed)
        return watch;
    g_array_append_val(storms->listed, thread);
    watch->is_listed = true;
    watch->runs = runs;
    watch->since_ns = watch->share_since_ns = 0;
    return watch;
}

typedef struct {
    double now_ns, share_ns; /* from the window's start; the second as in the timeline */
    unsigned running;
} Sweep;

static void sweep_to(Sweep *sweep, double now_ns)
{
    sweep->share_ns += sweep->running ? (now_ns - sweep->now_ns) / sweep->running : 0;
    sweep->now_ns = now_ns;
}

static void turn(Sweep *sweep, Watch *watch, bool runs)
{
    if (watch->runs) {
        watch->running_ns += sweep->now_ns - watch->since_ns;
        watch->active_ns += sweep->share_ns - watch->share_since_ns;
    }
    sweep->running += runs - watch->runs;
    watch->turns += runs;
    watch->runs = runs;
    watch->since_ns = sweep->now_ns;
    watch->share_since_ns = sweep->share_ns;
}

/* How much the threads ran at once. Who ran as the window opened is known only afterwards. */
static void measure_window(Storms *storms)
{
    Sweep sweep = {0};
    FOR_EACH (Switch, one, storms->switches)
        list(storms, one->thread, !one->arrives);
    FOR_EACH (unsigned, thread, storms->polled)
        if (ledger_is_busy(watch_of(storms, *thread)->ledger))
            list(storms, *thread, true);
    FOR_EACH (unsigned, thread, storms->listed)
        sweep.running += watch_of(storms, *thread)->runs;
    FOR_EACH (Switch, one, storms->switches) {
        sweep_to(&sweep, (double)(one->time - storms->traced_from));
        turn(&sweep, watch_of(storms, one->thread), one->arrives);
    }
    sweep_to(&sweep, (double)(storms->traced_until - storms->traced_from));
    FOR_EACH (unsigned, thread, storms->listed) {
        Watch *watch = watch_of(storms, *thread);
        turn(&sweep, watch, false);
        double kept = watch->running_ns > MANNER_NS ? MANNER_NS / watch->running_ns : 1;
        watch->running_ns *= kept;
        watch->active_ns *= kept;
        watch->turns *= kept;
        watch->is_listed = false;
    }
    g_array_set_size(storms->listed, 0);
    g_array_set_size(storms->switches, 0);
}

/* From here on, it is not known who runs and who waits. */
static void begin_gap(Storms *storms, uint64_t time)
{
    FOR_EACH (unsigned, thread, storms->polled) {
        Watch *watch = watch_of(storms, *thread);
        if (time > storms->looked_at + LASTING_NS)
            vote(storms, watch, true);
        watch->wait = 0;
        if (watch->switched_at >= storms->traced_from)
            timeline_suspend(storms->timeline, *thread, time);
    }
    wakers_forget(storms->wakers);
    storms->traced_from = storms->traced_until = 0;
}

static void close_window(Storms *storms, uint64_t time)
{
    if (!storms->traced_until || time < storms->traced_until)
        return;
    measure_window(storms);
    begin_gap(storms, storms->traced_until);
}

static void add_row(Storms *storms, uint64_t time)
{
    Storm *row = &storms->row;
    row->length_ns = time - MIN(time, row->start_ns);
    if (storms->steps_ns > 0)
        row->look_ns = (uint64_t)(storms->squared_steps_ns / storms->steps_ns);
    if (row->length_ns)
        g_array_append_val(storms->profile->storms, *row);
    *row = (Storm){.start_ns = row->start_ns + row->length_ns, .look_ns = row->look_ns};
    storms->steps_ns = storms->squared_steps_ns = 0;
}

static void take_turn_of_storm(Storms *storms, const Record *record, uint64_t time)
{
    if (record->storm.turn == STORM_BEGINS) {
        storms->rages = true;
        storms->row.start_ns = time;
        begin_gap(storms, time);
        return;
    }
    /* A wait that was seen early in the gap may be long over. */
    FOR_EACH (unsigned, thread, storms->polled)
        if (watch_of(storms, *thread)->looked_at + FRESH_LOOK_NS < time)
            watch_of(storms, *thread)->wait = 0;
    storms->traced_from = time;
    storms->traced_until = time + record->storm.window_ns;
    storms->row.windows++;
    storms->row.traced_ns += record->storm.window_ns;
    if (record->storm.turn == STORM_ENDS) {
        add_row(storms, storms->traced_until);
        storms->rages = false;
        storms->traced_until = G_MAXUINT64;
    }
}

static void open_ledger(Storms *storms, unsigned thread, const Look *look)
{
    timeline_suspend(storms->timeline, thread, look->time);
    watch_of(storms, thread)->ledger = ledger_new(storms->profile, thread, look, storms->chance);
    g_array_append_val(storms->polled, thread);
}

/* `phase` is PHASE_UNSEEN if the timeline knows it. */
static void close_ledger(Storms *storms, unsigned thread, uint64_t time, Phase phase)
{
    Watch *watch = watch_of(storms, thread);
    Manner manner = manner_of(storms, watch);
    Look paid = ledger_finish(watch->ledger, time, &manner);
    timeline_resume(storms->timeline, thread, paid.time, phase, paid.running_ns, paid.runqueue_ns);
    clear_watch(watch);
    for (unsigned i = storms->polled->len; i-- > 0;)
        if (*AT(unsigned, storms->polled, i) == thread)
            g_array_remove_index_fast(storms->polled, i);
}

void storms_see(Storms *storms, const Record *record, uint64_t time)
{
    close_window(storms, time);
    if (record->kind == RECORD_STORM)
        take_turn_of_storm(storms, record, time);
    if (record->thread < 0)
        return;
    Watch *watch = watch_of(storms, record->thread);
    if (record->kind == RECORD_FORK && !watch->ledger) /* its row may have been another's */
        *watch = (Watch){0};
    bool arrives = record->kind == RECORD_SWITCH_IN;
    if (arrives || record->kind == RECORD_SWITCH_OUT) {
        vote(storms, watch,
             arrives && time > MAX(storms->looked_at, storms->traced_from) + LASTING_NS);
        watch->switched_at = time;
        watch->blocks += storms->rages && !arrives && !record->preempted;
        if (storms->rages && storms->traced_until)
            g_array_append_val(storms->switches, ((Switch){time, record->thread, arrives}));
    }
    if (watch->ledger && (record->kind == RECORD_EXIT || record->leaves))
        close_ledger(storms, record->thread, time, PHASE_RUNNING);
    else if (!watch->ledger && storms->rages && record->kind == RECORD_FORK && !record->joins)
        open_ledger(storms, record->thread, &(Look){.time = time});
}

void storms_see_waker(Storms *storms, unsigned thread, uint64_t time)
{
    Ledger *ledger = watch_of(storms, thread)->ledger;
    if (ledger)
        ledger_learn_waker(ledger, timeline_likely_wait(storms->timeline, thread, time),
                           timeline_take_waker(storms->timeline, thread));
}

/* These end by themselves, whatever the program's other threads do. */
static bool lasts_anyway(const Profile *profile, unsigned wait)
{
    ResourceKind kind =
        AT(Resource, profile->resources, AT(Wait, profile->waits, wait)->resource)->kind;
    return kind == RESOURCE_TIMER || kind == RESOURCE_STOP ||
           (kind >= RESOURCE_FILE && kind <= RESOURCE_FAULT);
}

bool storms_take_look(Storms *storms, const Record *record, uint64_t time, unsigned wait)
{
    const WaitSample *seen = record->detail;
    unsigned thread = record->thread;
    Watch *watch = watch_of(storms, thread);
    storms->looked_at = watch->looked_at = time;
    watch->wait = wait;
    if (wait && lasts_anyway(storms->profile, wait))
        vote(storms, watch, true);
    if (!watch->ledger && (!storms->rages || !timeline_has(storms->timeline, thread)))
        return false;
    if (!seen->has_runqueue)
        return true;
    Look look = {.time = time,
                 .turns = seen->turns,
                 .running_ns = seen->running_ns,
                 .runqueue_ns = seen->runqueue_ns,
                 .blocked = !seen->runnable,
                 .wait = wait};
    if (!watch->ledger) {
        look.wait = seen->is_still ? timeline_likely_wait(storms->timeline, thread, time) : wait;
        look.waker = timeline_take_waker(storms->timeline, thread);
        open_ledger(storms, thread, &look);
        return true;
    }
    look.trap_ns = timeline_take_trap(storms->timeline, thread);
    look.waker = wait ? timeline_take_waker(storms->timeline, thread) : (Waker){0};
    Manner manner = manner_of(storms, watch);
    if (ledger_look(watch->ledger, &look, &manner))
        ledger_settle(watch->ledger, &manner);
    double step_ns = (double)ledger_last_step(watch->ledger);
    if (ledger_is_mixed(watch->ledger)) {
        storms->steps_ns += step_ns;
        storms->squared_steps_ns += step_ns * step_ns;
    }
    wait = ledger_last_wait(watch->ledger);
    if (step_ns == 0 && look.blocked)
        vote(storms, &(Watch){.wait = wait}, true);
    if (storms->rages)
        return true;
    bool knows_phase = watch->switched_at >= storms->traced_from;
    close_ledger(storms, thread, time,
                 knows_phase    ? PHASE_UNSEEN
                 : look.blocked ? PHASE_BLOCKED
                                : PHASE_RUNNING);
    if (look.blocked && wait)
        timeline_seen_waiting(storms->timeline, thread, time, wait);
    return true;
}

void storms_flush(Storms *storms, uint64_t time, bool all)
{
    close_window(storms, time);
    if (storms->rages)
        add_row(storms, time);
    FOR_EACH (unsigned, thread, storms->polled) {
        Watch *watch = watch_of(storms, *thread);
        Manner manner = manner_of(storms, watch);
        if (all)
            ledger_finish(watch->ledger, time, &manner);
        else
            ledger_settle(watch->ledger, &manner);
    }
}

void storms_open_spans(const Storms *storms, uint64_t time, GArray *spans)
{
    FOR_EACH (unsigned, thread, storms->polled)
        ledger_open_spans(AT(Watch, storms->watches, *thread)->ledger, time, spans);
}

void storms_mark_waits(const Storms *storms, bool *waits)
{
    FOR_EACH (unsigned, thread, storms->polled)
        ledger_mark_waits(AT(Watch, storms->watches, *thread)->ledger, waits);
}
