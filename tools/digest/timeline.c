#include "tools/digest/timeline.h"

#include "events/base/each.h"
#include "events/model/fold.h"
#include "events/sample/wait_sample.h"
#include "tools/digest/waits.h"

/* Spans below SHORT_NS are summed over windows, so that the file grows with time, not switches. */
enum { SHORT_NS = FOLD_SHORT_NS, WINDOW_NS = FOLD_WINDOW_NS, MAX_HELD = 4096 };
/* More than this for each switch is an error in the totals, such as a lost record. */
enum { LONGEST_SWITCH_NS = 100000, LONGEST_MEAN_SWITCH_NS = 20000 };
/* Where switches are not recorded, a longer fault may have lost its CPU. */
enum { LONGEST_UNBROKEN_FAULT_NS = 300000, RECENT_FAULTS = 500 };

typedef struct {
    Span span;
    bool ends_in_switch;
    bool is_timed;      /* its wake-up was traced */
    uint64_t switch_ns; /* taken off its end */
    uint64_t queued_ns; /* of its end, the most that can have been a wait for a CPU */
} Held;

typedef struct {
    Phase phase;
    uint64_t since, accounted; /* the phase's start, and how far there are spans for it */
    unsigned wait;             /* what it was seen waiting for in this phase, or 0 */
    Waker waker;               /* likewise */
    uint64_t woken_at;         /* likewise */
    unsigned early_wait;       /* seen just before the record said that it blocked */
    uint64_t early_at;
    unsigned like[WAIT_CLASSES], like_fault;
    State fault; /* STATE_USR outside one */
    uint64_t fault_since, trap_ns;
    uint64_t counted_trap_ns; /* that is yet to be placed in spans */
    bool is_suspended;
    bool may_be_queued; /* it is taken to run only because a look found it runnable */
    uint64_t runqueue_ns, switch_ns, running_ns; /* in spans so far; the last without the second */
    uint64_t switches, timed_switches, timed_switch_ns; /* timed: up to the kernel's last total */
    double share_ns;                                    /* the timeline's, at `accounted` */
    GArray *held; /* until it is known how much of each wait was for a CPU, or in a switch */
    GArray *window;
    uint64_t window_ns;
    unsigned window_spans;
} Track;

struct Timeline {
    Profile *profile;
    GArray *tracks;
    uint64_t timed_switches, timed_switch_ns; /* of all tracks */
    double faults, faults_ns;                 /* of the latest that were timed */
    unsigned running;                         /* threads */
    uint64_t now, idle_ns;                    /* idle: with none running */
    double share_ns; /* time so far, each moment divided by the threads that ran in it */
    WakerReview *review;
    void *review_data;
};

static void clear_track(gpointer data)
{
    Track *track = data;
    g_clear_pointer(&track->held, g_array_unref);
    g_clear_pointer(&track->window, g_array_unref);
}

Timeline *timeline_new(Profile *profile)
{
    Timeline timeline = {.profile = profile, .tracks = ARRAY_OF(Track)};
    g_array_set_clear_func(timeline.tracks, clear_track);
    return g_memdup2(&timeline, sizeof timeline);
}

void timeline_free(Timeline *timeline)
{
    g_array_unref(timeline->tracks);
    g_free(timeline);
}

static Track *track_of(Timeline *timeline, unsigned thread)
{
    if (thread >= timeline->tracks->len)
        g_array_set_size(timeline->tracks, thread + 1);
    Track *track = AT(Track, timeline->tracks, thread);
    if (!track->held) {
        track->held = ARRAY_OF(Held);
        track->window = ARRAY_OF(Span);
    }
    return track;
}

static void close_window(Timeline *timeline, Track *track)
{
    uint64_t start = track->window->len ? AT(Span, track->window, 0)->start_ns : 0;
    FOR_EACH (Span, span, track->window) {
        span->start_ns = start;
        span->merged = track->window_spans > track->window->len;
        span->continues = span->merged && span != AT(Span, track->window, 0);
        span->parts *= span->merged;
        start += span->length_ns;
        g_array_append_val(timeline->profile->spans, *span);
    }
    g_array_set_size(track->window, 0);
    track->window_ns = track->window_spans = 0;
}

/* A sum keeps one of its parts' wakers: one with a stack, and of those the surest. */
static bool tells_more(Waker waker, Waker kept)
{
    if (waker.stack)
        return !kept.stack || waker.basis > kept.basis;
    return !kept.stack && kept.basis == WAKER_UNKNOWN;
}

static void emit(Timeline *timeline, Track *track, Span span)
{
    if (span.length_ns == 0)
        return;
    if (span.length_ns >= SHORT_NS || track->window_ns >= WINDOW_NS)
        close_window(timeline, track);
    if (span.length_ns >= SHORT_NS) {
        g_array_append_val(timeline->profile->spans, span);
        return;
    }
    track->window_ns += span.length_ns;
    track->window_spans++;
    FOR_EACH (Span, sum, track->window) {
        if (sum->state == span.state && sum->wait == span.wait) {
            sum->parts++;
            sum->length_ns += span.length_ns;
            sum->trap_ns += span.trap_ns;
            sum->switch_ns += span.switch_ns;
            sum->active_ns += span.active_ns;
            if (tells_more(span.waker, sum->waker))
                sum->waker = span.waker;
            return;
        }
    }
    span.parts = 1;
    g_array_append_val(track->window, span);
}

static unsigned held_switches(const Track *track)
{
    unsigned switches = 0;
    FOR_EACH (Held, held, track->held)
        switches += held->ends_in_switch;
    return switches;
}

/* Shares `switch_ns` out among the ends of the held waits, and gives it to what follows each. */
static void move_into_switches(Track *track, uint64_t switch_ns)
{
    unsigned switches = held_switches(track);
    FOR_EACH (Held, held, track->held) {
        uint64_t share = held->ends_in_switch && switches ? switch_ns / switches-- : 0;
        held->switch_ns = MIN(MIN(share, LONGEST_SWITCH_NS), held->span.length_ns);
        held->span.length_ns -= held->switch_ns;
        held->queued_ns -= MIN(held->switch_ns, held->queued_ns);
        switch_ns -= held->switch_ns;
        track->switch_ns += held->switch_ns;
        track->runqueue_ns -= held->span.state == STATE_LAT ? held->switch_ns : 0;
    }
}

static uint64_t most_queued_ns(const Track *track)
{
    uint64_t sum_ns = 0;
    FOR_EACH (Held, held, track->held)
        sum_ns += held->queued_ns;
    return sum_ns;
}

/* Each held wait had as much of `wakeup_ns` as the others cannot have had, or more. */
static void review_wakers(const Timeline *timeline, Track *track, uint64_t wakeup_ns)
{
    uint64_t all_ns = most_queued_ns(track);
    FOR_EACH (Held, held, track->held) {
        Span *span = &held->span;
        if (span->waker.basis != WAKER_GUESSED || span->length_ns < SHORT_NS || !held->queued_ns)
            continue;
        uint64_t most_ns = MIN(wakeup_ns, held->queued_ns);
        uint64_t least_ns = MIN(wakeup_ns - MIN(all_ns - held->queued_ns, wakeup_ns), most_ns);
        uint64_t end = span->start_ns + span->length_ns;
        span->waker = timeline->review(timeline->review_data, span, end - most_ns, end - least_ns);
    }
}

/* The share of `wakeup_ns` for each held wait, given that some can take only less. */
static uint64_t wakeup_share(const Track *track, uint64_t wakeup_ns)
{
    for (uint64_t share = 0, last;;) {
        uint64_t left_ns = wakeup_ns, longer = 0;
        FOR_EACH (Held, held, track->held) {
            if (held->queued_ns > share)
                longer++;
            else
                left_ns -= MIN(held->queued_ns, left_ns);
        }
        last = share;
        share = longer ? left_ns / longer + (left_ns % longer > 0) : share;
        if (share <= last)
            return last;
    }
}

/* Shares `wakeup_ns` out among the ends of the held waits. */
static void release(Timeline *timeline, Track *track, uint64_t wakeup_ns)
{
    uint64_t each_ns = wakeup_share(track, wakeup_ns);
    Span inside = {0};
    FOR_EACH (Held, held, track->held) {
        Span span = held->span;
        if (state_is_running(span.state)) {
            span.start_ns -= inside.length_ns;
            span.length_ns += inside.length_ns;
            span.switch_ns = inside.length_ns;
        } else {
            emit(timeline, track, inside);
        }
        uint64_t queued = MIN(MIN(each_ns, wakeup_ns), held->queued_ns);
        uint64_t end = span.start_ns + span.length_ns;
        span.length_ns -= queued;
        wakeup_ns -= queued;
        track->runqueue_ns += queued;
        emit(timeline, track, span);
        emit(timeline, track,
             (Span){.start_ns = end - queued,
                    .length_ns = queued,
                    .thread = span.thread,
                    .state = STATE_LAT});
        inside = (Span){.start_ns = end,
                        .length_ns = held->switch_ns,
                        .switch_ns = held->switch_ns,
                        .thread = span.thread};
    }
    emit(timeline, track, inside);
    g_array_set_size(track->held, 0);
}

uint64_t timeline_mean_switch_ns(const Timeline *timeline)
{
    return MIN(timeline->timed_switch_ns / MAX(timeline->timed_switches, 1),
               LONGEST_MEAN_SWITCH_NS);
}

/* Without the kernel's totals, a switch is taken to last as long as those that were timed, and only
 * traced wake-ups have a wait for a CPU. */
static void release_untimed(Timeline *timeline, Track *track)
{
    move_into_switches(track, timeline_mean_switch_ns(timeline) * held_switches(track));
    FOR_EACH (Held, held, track->held)
        held->queued_ns *= held->is_timed;
    release(timeline, track, most_queued_ns(track));
}

static void advance(Timeline *timeline, uint64_t time)
{
    uint64_t passed = time - MIN(time, timeline->now);
    if (timeline->running)
        timeline->share_ns += (double)passed / timeline->running;
    else
        timeline->idle_ns += passed;
    timeline->now += passed;
}

static void set_phase(Timeline *timeline, Track *track, Phase phase)
{
    timeline->running -= track->phase == PHASE_RUNNING;
    timeline->running += phase == PHASE_RUNNING;
    track->phase = phase;
    track->share_ns = timeline->share_ns;
}

static ResourceKind kind_of(const Timeline *timeline, unsigned wait)
{
    const Profile *profile = timeline->profile;
    return AT(Resource, profile->resources, AT(Wait, profile->waits, wait)->resource)->kind;
}

/* Whether it says no more than `other`, which is for the same resource. */
static bool lacks_only_stack(const Timeline *timeline, unsigned wait, unsigned other)
{
    const Wait *waits = AT(Wait, timeline->profile->waits, 0);
    return !waits[wait].stack && waits[wait].resource == waits[other].resource;
}

/* The last class is left out: it has waits of any length. */
static unsigned like_neighbour(const Track *track, unsigned class)
{
    if (class + 2 < WAIT_CLASSES && track->like[class + 1])
        return track->like[class + 1];
    return class > 0 && class + 1 < WAIT_CLASSES ? track->like[class - 1] : 0;
}

static void explain_wait(const Timeline *timeline, Track *track, uint64_t time, Span *span)
{
    unsigned class = wait_class(MAX(track->woken_at ?: time, track->since) - track->since);
    unsigned *like = track->fault ? &track->like_fault : &track->like[class];
    unsigned seen = lacks_only_stack(timeline, track->wait, *like) ? *like : track->wait;
    if (seen && kind_of(timeline, seen) != RESOURCE_STOP)
        *like = seen;
    span->wait = seen ?: *like ?: track->fault ? WAIT_UNSEEN_FAULT : like_neighbour(track, class);
    span->waker = track->waker;
    ResourceKind kind = kind_of(timeline, span->wait);
    span->state = kind == RESOURCE_STOP ? STATE_STP : track->fault ?: state_of_wait(kind);
    if (span->state == STATE_DFL && !track->fault && !timeline->profile->sampling.counts_faults)
        span->state = STATE_SLP;
}

static void account(Timeline *timeline, unsigned thread, uint64_t time, bool phase_ends)
{
    Track *track = track_of(timeline, thread);
    advance(timeline, time);
    if (track->phase == PHASE_UNSEEN || track->phase == PHASE_GONE || time <= track->accounted)
        return;
    if (track->is_suspended) {
        /* It still teaches what the waits of its length are for. */
        if (track->phase == PHASE_BLOCKED && phase_ends)
            explain_wait(timeline, track, time, &(Span){0});
        return;
    }
    Held held = {.span = {.start_ns = track->accounted,
                          .length_ns = time - track->accounted,
                          .thread = thread},
                 .ends_in_switch = phase_ends && track->phase != PHASE_RUNNING};
    if (track->phase == PHASE_BLOCKED) {
        explain_wait(timeline, track, time, &held.span);
        held.is_timed = track->woken_at;
        held.queued_ns = phase_ends ? time - CLAMP(track->woken_at, track->accounted, time) : 0;
    } else if (track->phase == PHASE_RUNNABLE) {
        held.span.state = STATE_LAT;
        track->runqueue_ns += held.span.length_ns;
    } else {
        uint64_t open_fault = track->fault ? time - MAX(track->fault_since, track->accounted) : 0;
        held.span.trap_ns = MIN(track->trap_ns + open_fault, held.span.length_ns);
        uint64_t counted_ns = MIN(track->counted_trap_ns, held.span.length_ns - held.span.trap_ns);
        held.span.trap_ns += counted_ns;
        track->counted_trap_ns = MIN(track->counted_trap_ns - counted_ns, WINDOW_NS);
        held.span.active_ns =
            MIN((uint64_t)(timeline->share_ns - track->share_ns + 0.5), held.span.length_ns);
        track->trap_ns = 0;
        track->running_ns += held.span.length_ns;
    }
    track->switches += held.ends_in_switch;
    track->accounted = time;
    track->share_ns = timeline->share_ns;
    if (g_array_append_val(track->held, held)->len >= MAX_HELD)
        release_untimed(timeline, track);
}

void timeline_assume(Timeline *timeline, unsigned thread, Phase phase)
{
    Track *track = track_of(timeline, thread);
    if (track->phase != PHASE_UNSEEN)
        return;
    set_phase(timeline, track, phase);
    /* It has been so from the start. */
    if (phase == PHASE_RUNNING) {
        track->share_ns -= (double)timeline->idle_ns;
        timeline->idle_ns = 0;
    }
}

void timeline_birth(Timeline *timeline, unsigned thread, uint64_t time)
{
    Track *track = track_of(timeline, thread);
    if (track->phase == PHASE_GONE) /* with --keep, the row of a thread that ended long ago */
        *track = (Track){.held = track->held, .window = track->window};
    set_phase(timeline, track, PHASE_RUNNABLE);
    track->since = track->accounted = time;
}

/* A command's records begin in the middle of its exec, before which it may have waited for a CPU.
 */
static void begin_with_exec(Timeline *timeline, unsigned thread, uint64_t time)
{
    enum { LONGEST_EXEC_NS = 1000000 };
    Track *track = track_of(timeline, thread);
    if (track->phase != PHASE_UNSEEN || time <= LONGEST_EXEC_NS)
        return;
    set_phase(timeline, track, PHASE_RUNNABLE);
    account(timeline, thread, time - LONGEST_EXEC_NS, false);
    set_phase(timeline, track, PHASE_RUNNING);
}

void timeline_enter(Timeline *timeline, unsigned thread, uint64_t time, Phase phase, Phase was)
{
    if (phase == PHASE_RUNNING && was == PHASE_RUNNING)
        begin_with_exec(timeline, thread, time);
    timeline_assume(timeline, thread, was);
    Track *track = track_of(timeline, thread);
    if (track->may_be_queued && was == PHASE_BLOCKED)
        set_phase(timeline, track, PHASE_RUNNABLE);
    track->may_be_queued = false;
    account(timeline, thread, time, true);
    set_phase(timeline, track, phase);
    track->since = track->accounted = MAX(time, track->accounted);
    track->waker = (Waker){0};
    track->woken_at = 0;
    track->wait = phase == PHASE_BLOCKED && time < track->early_at + WAIT_SAMPLE_SLACK_NS
                      ? track->early_wait
                      : 0;
    if (phase == PHASE_GONE) {
        release_untimed(timeline, track);
        close_window(timeline, track);
        clear_track(track);
        /* A thread that runs exec may take its place. */
        track->runqueue_ns = track->running_ns = track->switch_ns = 0;
        track->switches = track->timed_switches = track->timed_switch_ns = 0;
    }
}

void timeline_fault_begins(Timeline *timeline, unsigned thread, uint64_t time, State fault)
{
    Track *track = track_of(timeline, thread);
    track->fault = fault;
    track->fault_since = time;
}

void timeline_fault_ends(Timeline *timeline, unsigned thread, uint64_t time)
{
    Track *track = track_of(timeline, thread);
    uint64_t since = MAX(track->fault_since, track->accounted);
    bool ran_throughout = track->is_suspended
                              ? time < track->fault_since + LONGEST_UNBROKEN_FAULT_NS
                              : since == track->fault_since;
    if (track->fault && time > since && (ran_throughout || !track->is_suspended))
        track->trap_ns += time - since;
    if (track->fault && time > since && ran_throughout) {
        timeline->faults = timeline->faults * (1 - 1.0 / RECENT_FAULTS) + 1;
        timeline->faults_ns =
            timeline->faults_ns * (1 - 1.0 / RECENT_FAULTS) + (double)(time - since);
    }
    track->fault = STATE_USR;
}

void timeline_faults_counted(Timeline *timeline, unsigned thread, uint64_t count)
{
    if (timeline->faults > 0)
        track_of(timeline, thread)->counted_trap_ns +=
            (uint64_t)((double)count * timeline->faults_ns / timeline->faults);
}

void timeline_not_faulting(Timeline *timeline, unsigned thread)
{
    Track *track = track_of(timeline, thread);
    if (track->fault != STATE_KFL || track->phase == PHASE_RUNNING)
        track->fault = STATE_USR;
}

void timeline_seen_waiting(Timeline *timeline, unsigned thread, uint64_t time, unsigned wait)
{
    Track *track = track_of(timeline, thread);
    if (track->phase == PHASE_BLOCKED) {
        track->wait = wait;
    } else {
        track->early_wait = wait;
        track->early_at = time;
    }
}

void timeline_split_wait(Timeline *timeline, unsigned thread, uint64_t time)
{
    if (track_of(timeline, thread)->phase != PHASE_BLOCKED)
        return;
    account(timeline, thread, time, false);
    Track *track = track_of(timeline, thread);
    track->since = track->accounted;
}

unsigned timeline_likely_wait(Timeline *timeline, unsigned thread, uint64_t time)
{
    Track track = *track_of(timeline, thread);
    Span span = {0};
    explain_wait(timeline, &track, time, &span);
    return span.wait;
}

void timeline_set_waker(Timeline *timeline, unsigned thread, Waker waker)
{
    track_of(timeline, thread)->waker = waker;
}

void timeline_woken(Timeline *timeline, unsigned thread, uint64_t time)
{
    track_of(timeline, thread)->woken_at = time;
}

void timeline_review_wakers(Timeline *timeline, WakerReview *review, void *data)
{
    timeline->review = review;
    timeline->review_data = data;
}

/* The kernel's total for a thread that is running lags, so this errs only low, until the next. */
void timeline_kernel_totals(Timeline *timeline, unsigned thread, uint64_t time, uint64_t running_ns,
                            uint64_t runqueue_ns)
{
    Track *track = track_of(timeline, thread);
    uint64_t recorded_ns = track->running_ns;
    if (track->phase == PHASE_RUNNING)
        recorded_ns += time - MIN(time, track->accounted);
    uint64_t switch_ns = MAX(running_ns - MIN(running_ns, recorded_ns), track->timed_switch_ns);
    switch_ns = MIN(switch_ns, track->switches * LONGEST_SWITCH_NS);
    timeline->timed_switch_ns += switch_ns - track->timed_switch_ns;
    timeline->timed_switches += track->switches - track->timed_switches;
    track->timed_switch_ns = switch_ns;
    track->timed_switches = track->switches;
    move_into_switches(track, switch_ns - MIN(switch_ns, track->switch_ns));
    uint64_t wakeup_ns = runqueue_ns - MIN(runqueue_ns, track->runqueue_ns);
    if (timeline->review)
        review_wakers(timeline, track, wakeup_ns);
    release(timeline, track, wakeup_ns);
}

void timeline_suspend(Timeline *timeline, unsigned thread, uint64_t time)
{
    Track *track = track_of(timeline, thread);
    account(timeline, thread, time, false);
    release_untimed(timeline, track);
    close_window(timeline, track);
    set_phase(timeline, track, PHASE_UNSEEN);
    track->is_suspended = true;
    track->since = track->accounted = MAX(time, track->accounted);
    track->wait = 0;
    track->woken_at = 0;
    track->may_be_queued = false;
}

void timeline_resume(Timeline *timeline, unsigned thread, uint64_t time, Phase phase,
                     uint64_t running_ns, uint64_t runqueue_ns)
{
    Track *track = track_of(timeline, thread);
    advance(timeline, time);
    set_phase(timeline, track, phase == PHASE_UNSEEN ? track->phase : phase);
    track->may_be_queued = phase == PHASE_RUNNING;
    track->is_suspended = false;
    track->accounted = time;
    track->trap_ns = 0;
    track->switch_ns = track->timed_switch_ns = MIN(track->timed_switch_ns, running_ns);
    track->running_ns = running_ns - track->switch_ns;
    track->runqueue_ns = runqueue_ns;
}

Waker timeline_take_waker(Timeline *timeline, unsigned thread)
{
    Track *track = track_of(timeline, thread);
    Waker waker = track->waker;
    track->waker = track->is_suspended ? (Waker){0} : waker;
    return waker;
}

uint64_t timeline_take_trap(Timeline *timeline, unsigned thread)
{
    Track *track = track_of(timeline, thread);
    uint64_t trap_ns = track->trap_ns + track->counted_trap_ns;
    track->trap_ns = track->counted_trap_ns = 0;
    return trap_ns;
}

bool timeline_has(const Timeline *timeline, unsigned thread)
{
    Phase phase =
        thread < timeline->tracks->len ? AT(Track, timeline->tracks, thread)->phase : PHASE_UNSEEN;
    return phase != PHASE_UNSEEN && phase != PHASE_GONE;
}

void timeline_flush(Timeline *timeline, uint64_t time, bool all)
{
    for (unsigned thread = 0; thread < timeline->tracks->len; thread++) {
        Track *track = AT(Track, timeline->tracks, thread);
        if (!track->held || time < track->accounted)
            continue;
        /* An idle thread must not add a row at every flush, nor a new wait be cut before it is
         * seen. */
        bool lags =
            track->phase == PHASE_BLOCKED && (5 * (time - track->accounted) < time - track->since ||
                                              time - track->since < 2 * (uint64_t)WINDOW_NS);
        if (all || !lags)
            account(timeline, thread, time, false);
        release_untimed(timeline, track);
        close_window(timeline, track);
    }
}

GArray *timeline_open_waits(const Timeline *timeline, uint64_t time)
{
    GArray *spans = ARRAY_OF(Span);
    for (unsigned thread = 0; thread < timeline->tracks->len; thread++) {
        /* A copy, since a wait that has not ended must teach nothing about those of its length. */
        Track track = *AT(Track, timeline->tracks, thread);
        if (track.is_suspended || track.phase != PHASE_BLOCKED || time <= track.accounted)
            continue;
        Span span = {
            .start_ns = track.accounted, .length_ns = time - track.accounted, .thread = thread};
        explain_wait(timeline, &track, time, &span);
        g_array_append_val(spans, span);
    }
    return spans;
}

void timeline_mark_waits(const Timeline *timeline, bool *waits)
{
    FOR_EACH (Track, track, timeline->tracks) {
        waits[track->wait] = waits[track->early_wait] = waits[track->like_fault] = true;
        for (unsigned class = 0; class < WAIT_CLASSES; class ++)
            waits[track->like[class]] = true;
    }
}
