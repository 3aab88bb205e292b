/* The view's spans, and its threads' times by state, in agreement with the kernel's CPU time. */
#include "tools/analyse/view/view.h"

#include "events/base/each.h"
#include "events/model/fold.h"
#include "tools/analyse/view/balance.h"
#include "tools/analyse/view/storms.h"

/* Less than any clock tells. */
static const double ROUNDING_S = 1e-10;

typedef struct {
    uint64_t blind_ns; /* that is still to be found in its spans */
    double alone;      /* of its last time on a CPU, the part in which no other thread ran */
} Progress;

typedef struct {
    View *view;
    CpuBalance balance;
    Progress *threads;
    double active_s; /* from the spans' active_ns */
    double merged_s; /* on a CPU, at times that are only roughly known */
    double cut_s;    /* in windows of which the view has only a part */
    bool knows_active;
} Tally;

bool span_is_wait(const Span *span)
{
    return !state_is_running(span->state) && span->state != STATE_LAT;
}

static void add_part(Tally *tally, const Span *whole, uint64_t blind_ns, Interval range)
{
    View *view = tally->view;
    uint64_t start = MAX(whole->start_ns, range.start_ns);
    uint64_t end = MIN(whole->start_ns + whole->length_ns, range.end_ns);
    if (end <= start)
        return;
    ThreadTimes *times = &view->threads[whole->thread];
    double part = (double)(end - start) / (double)whole->length_ns,
           seconds = (double)(end - start) / 1e9;
    Span span = *whole;
    span.start_ns = start;
    span.length_ns = end - start;
    bool running = state_is_running(span.state);
    double switch_s = running ? MIN(part * (double)whole->switch_ns / 1e9, seconds) : 0;
    double trap_s = running ? MIN(part * (double)whole->trap_ns / 1e9, seconds - switch_s) : 0;
    span.trap_ns = (uint64_t)(trap_s * 1e9);
    span.switch_ns = (uint64_t)(switch_s * 1e9);
    g_array_append_val(view->spans, span);
    times->life_s += seconds;
    times->state_s[running ? STATE_USR : span.state] += seconds - trap_s - switch_s;
    times->state_s[STATE_TRP] += trap_s;
    times->switch_s += switch_s;
    times->blind_s += part * (double)blind_ns / 1e9;
    tally->active_s +=
        part * (double)whole->active_ns / 1e9 + switch_s * tally->threads[span.thread].alone;
    tally->merged_s += running && span.merged ? seconds : 0;
    if (span_is_wait(&span))
        view->waits[span.wait].wait_s += seconds;
}

static void add_span(Tally *tally, const Span *span)
{
    const View *view = tally->view;
    const ThreadTimes *times = &view->threads[span->thread];
    Progress *progress = &tally->threads[span->thread];
    uint64_t seen_ns =
        state_is_running(span->state) ? span->length_ns - MIN(span->switch_ns, span->length_ns) : 0;
    uint64_t blind_ns = MIN(progress->blind_ns, seen_ns);
    progress->blind_ns -= blind_ns;
    if (seen_ns)
        progress->alone = CLAMP(2 * (double)span->active_ns / (double)seen_ns - 1, 0, 1);
    tally->knows_active |= span->active_ns > 0;
    if (times->shown && !times->windows)
        add_part(tally, span, blind_ns, (Interval){view->options.from_ns, view->options.to_ns});
    for (const Interval *window = times->windows ? view_window_after(times, span->start_ns) : NULL;
         window && window->start_ns < span->start_ns + span->length_ns;
         window = view_window_after(times, window->end_ns))
        add_part(tally, span, blind_ns, *window);
}

static void add_balanced(Tally *tally, const Span *stored)
{
    Span span = *stored;
    uint64_t switch_ns = MIN(balance_switch_ns(&tally->balance, stored), span.length_ns);
    span.length_ns -= switch_ns;
    add_span(tally, &span);
    if (switch_ns)
        add_span(tally, &(Span){.start_ns = span.start_ns + span.length_ns,
                                .length_ns = switch_ns,
                                .switch_ns = switch_ns,
                                .thread = span.thread,
                                .merged = span.merged,
                                .continues = span.merged,
                                .parts = span.parts});
}

static uint64_t scaled(uint64_t number, double scale)
{
    return (uint64_t)((double)number * scale);
}

/* The spans of a window are in no order, so a part of it has that part of each. */
static void add_window_part(Tally *tally, const Span *first, unsigned size, Interval range)
{
    const Span *last = first + size - 1;
    uint64_t start = MAX(first->start_ns, range.start_ns),
             whole_end = last->start_ns + last->length_ns;
    uint64_t end = MIN(whole_end, range.end_ns);
    if (end <= start)
        return;
    double scale = (double)(end - start) / (double)(whole_end - first->start_ns);
    tally->cut_s += scale < 1 ? (double)(end - start) / 1e9 : 0;
    for (const Span *whole = first; whole <= last; whole++) {
        Span span = *whole;
        span.start_ns = start;
        span.length_ns =
            whole == last ? end - start : MIN(scaled(whole->length_ns, scale), end - start);
        span.trap_ns = scaled(whole->trap_ns, scale);
        span.switch_ns = scaled(whole->switch_ns, scale);
        span.active_ns = scaled(whole->active_ns, scale);
        span.parts = whole->parts ? MAX(scaled(whole->parts, scale), 1) : 0;
        start += span.length_ns;
        add_balanced(tally, &span);
    }
}

static void add_stored_spans(Tally *tally)
{
    const View *view = tally->view;
    const Span *span = AT(Span, view->profile->spans, 0), *end = span + view->profile->spans->len;
    for (unsigned size; span < end; span += size) {
        const ThreadTimes *times = &view->threads[span->thread];
        size = span_window_size(span, end);
        if (size == 1) {
            add_balanced(tally, span);
            continue;
        }
        if (times->shown && !times->windows)
            add_window_part(tally, span, size,
                            (Interval){view->options.from_ns, view->options.to_ns});
        uint64_t end_ns = span[size - 1].start_ns + span[size - 1].length_ns;
        for (const Interval *inside = times->windows ? view_window_after(times, span->start_ns)
                                                     : NULL;
             inside && inside->start_ns < end_ns; inside = view_window_after(times, inside->end_ns))
            add_window_part(tally, span, size, *inside);
    }
}

/* An exit belongs wholly to the view that has the thread's last record. */
static void add_exits(Tally *tally)
{
    View *view = tally->view;
    uint64_t elapsed_ns = AT(Run, view->recording->runs, 0)->elapsed_ns;
    uint64_t until_ns = MIN(last_exit_ns(view->recording), view->options.to_ns);
    for (unsigned i = 0; i < view->recording->threads->len; i++) {
        uint64_t start_ns = MIN(AT(Thread, view->recording->threads, i)->end_ns, elapsed_ns);
        uint64_t exit_ns = tally->balance.exit_ns[i];
        if (!exit_ns || view->threads[i].windows || !view_shows(view, i, start_ns))
            continue;
        view->threads[i].exit_s = (double)exit_ns / 1e9;
        view->threads[i].life_s += view->threads[i].exit_s;
        Span span = {.start_ns = start_ns,
                     .length_ns = MIN(exit_ns, until_ns - MIN(start_ns, until_ns)),
                     .thread = i};
        span.switch_ns = span.length_ns;
        tally->active_s += (double)span.length_ns / 1e9 * tally->threads[i].alone;
        if (span.length_ns)
            g_array_append_val(view->spans, span);
    }
}

/* Time that a hypervisor took from a running thread is, to the kernel, a wait for a CPU. */
static void scale_threads(View *view, double scale)
{
    scale = ABS(scale - 1) < ROUNDING_S ? 1 : scale;
    for (ThreadTimes *times = view->threads; times < view->threads + view->recording->threads->len;
         times++) {
        double *parts[] = {&times->state_s[STATE_USR], &times->state_s[STATE_TRP], &times->switch_s,
                           &times->exit_s};
        double gain_s = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
            gain_s += *parts[i] * (scale - 1);
            *parts[i] *= scale;
            view->cpu_s += *parts[i];
        }
        times->blind_s *= scale;
        times->state_s[STATE_LAT] += MAX(-gain_s, 0);
        times->life_s += MAX(gain_s, 0);
        times->added_s = times->exit_s + MAX(gain_s, 0);
        view->switch_s += times->switch_s;
        view->exit_s += times->exit_s;
    }
}

/* A recording from before it was measured has each thread on one CPU, at the rate asked for. */
static Progress *start_threads(const Recording *recording)
{
    Progress *threads = g_new0(Progress, recording->threads->len);
    FOR_EACH (Span, span, recording->profile->spans)
        threads[span->thread].blind_ns += state_is_running(span->state) ? span->length_ns : 0;
    for (unsigned i = 0; i < recording->threads->len; i++)
        threads[i].blind_ns =
            AT(Thread, recording->threads, i)->blind_ns
                ?: blind_time(threads[i].blind_ns,
                              1000000000 / recording->profile->sampling.frequency);
    return threads;
}

static int compare_starts(gconstpointer left, gconstpointer right)
{
    const Span *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int key_if_running(G_GNUC_UNUSED const View *view, const Span *span,
                          G_GNUC_UNUSED const void *data)
{
    return state_is_running(span->state) ? 0 : -1;
}

static Value estimated(Value value, const char *cause)
{
    return value_degrade(value, QUALITY_ESTIMATED, reason_new(NULL, "%s", cause));
}

static bool is_notable(double seconds, double whole_s)
{
    return seconds > whole_s / 50 && seconds > 0.005;
}

static void judge_cpu(View *view, const CpuBalance *balance)
{
    Value *trust = &view->cpu_trust;
    if (!value_available(balance->kernel_s))
        *trust = estimated(
            *trust, "the recording lacks the kernel's total, so the end of each thread is missing");
    else
        *trust = value_depend(*trust, balance->kernel_s);
    if (!view_is_partial(view) && !view->options.region)
        return;
    if (balance->unfollowed_s > 0)
        *trust = estimated(
            *trust,
            "CPU time that was not followed belongs to no thread or moment, and is left out");
    else if (view->switch_s + view->exit_s + ABS(balance->scale - 1) * view->cpu_s >
             view->cpu_s / 100)
        *trust = estimated(
            *trust,
            "time inside switches and exits is divided among threads and moments by estimate");
}

static void judge_wait(View *view, const Tally *tally)
{
    const CpuBalance *balance = &tally->balance;
    const ViewOptions *options = &view->options;
    unsigned shown = 0;
    for (unsigned i = 0; i < view->recording->threads->len; i++)
        shown += view->threads[i].life_s > 0;
    bool summed = tally->knows_active && !options->thread && !view_chooses_processes(view) &&
                  !options->region;
    g_autofree double *covered_s = summed ? NULL : view_coverage(view, 1, key_if_running, NULL);
    uint64_t gone_ns = CLAMP(last_exit_ns(view->recording), options->from_ns, options->to_ns);
    view->after_s = options->region ? 0 : (double)(options->to_ns - gone_ns) / 1e9;
    double active_s = (summed ? tally->active_s : *covered_s) * balance->scale;
    view->wait_s = view->run_s - view->after_s - active_s - view->unfollowed_s;
    view->wait_s = view->wait_s < ROUNDING_S ? 0 : view->wait_s;

    Value *trust = &view->wait_trust;
    if (balance->unfollowed_s > 0 || AT(Run, view->recording->runs, 0)->escaped)
        *trust = estimated(*trust, "some CPU time was not followed, as that of a set-uid program, "
                                   "so when it ran is not known");
    else if (shown > 1 && is_notable(view->switch_s + view->exit_s + view_storms(view).storm_s +
                                         (summed ? 0 : tally->merged_s),
                                     view->run_s))
        *trust = estimated(
            *trust,
            "threads switch or end so often that it is only roughly known which ran at once");
    else if (is_notable(ABS(balance->scale - 1) * active_s, view->run_s))
        *trust = estimated(*trust, "the kernel's CPU time differs from the time between switches, "
                                   "as when a hypervisor takes some");
}

void view_add_times(View *view)
{
    if (!view->profile->spans->len)
        return;
    Tally tally = {.view = view,
                   .balance = balance_cpu_time(view->recording),
                   .threads = start_threads(view->recording)};
    add_stored_spans(&tally);
    add_exits(&tally);
    g_array_sort(view->spans, compare_starts);
    scale_threads(view, tally.balance.scale);
    if (!view_is_partial(view) && !view->options.region &&
        value_available(tally.balance.kernel_s)) {
        view->unfollowed_s = tally.balance.unfollowed_s;
        view->cpu_s = tally.balance.kernel_s.number;
    }
    judge_cpu(view, &tally.balance);
    judge_wait(view, &tally);
    if (is_notable(tally.cut_s, view->run_s)) {
        static const char cause[] = "short stretches are stored as sums, of which this is a part";
        view->cpu_trust = estimated(view->cpu_trust, cause);
        view->wait_trust = estimated(view->wait_trust, cause);
    }
    balance_clear(&tally.balance);
    g_free(tally.threads);
}
