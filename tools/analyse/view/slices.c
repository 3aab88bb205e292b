#include "tools/analyse/view/slices.h"

#include "events/base/each.h"

/* A span, or of one on a CPU the part that lies nearest to one sample. */
typedef struct {
    const Span *span;
    uint64_t start_ns, end_ns;
    double user_ns;
    Moment moment;
} Piece;

typedef struct {
    const View *view;
    const GPtrArray *samples;
    unsigned credited;               /* how many samples have added to the credit */
    double credit_ns, ns_per_sample; /* user time that is yet to be placed */
    double user_share;               /* of its time on a CPU, outside switches and its exit */
} Cutter;

static Cutter cutter_new(const View *view, unsigned thread, const GPtrArray *samples)
{
    const double *state_s = view->threads[thread].state_s;
    unsigned first = samples_after(samples, view->options.from_ns);
    unsigned count = samples_after(samples, view->options.to_ns) - first;
    double ns_per_sample = count ? state_s[STATE_USR] * 1e9 / (count + 0.5) : 0;
    double running_s = state_s[STATE_USR] + state_s[STATE_SYS] - view->threads[thread].switch_s -
                       view->threads[thread].exit_s;
    return (Cutter){.view = view,
                    .samples = samples,
                    .credited = first,
                    .credit_ns = ns_per_sample / 2,
                    .ns_per_sample = ns_per_sample,
                    .user_share = running_s > 0 ? MIN(state_s[STATE_USR] / running_s, 1) : 1};
}

/* Its part of some of its span's time. */
static double part_of(const Piece *piece, uint64_t span_ns)
{
    const Span *span = piece->span;
    return (double)MIN(span_ns, span->length_ns) * (double)(piece->end_ns - piece->start_ns) /
           (double)span->length_ns;
}

/* Where the kernel may not be sampled, its time is what the samples of user code leave over. */
static double user_ns_of(Cutter *cutter, const Piece *piece)
{
    double running_ns = (double)(piece->end_ns - piece->start_ns) -
                        part_of(piece, piece->span->trap_ns + piece->span->switch_ns);
    if (cutter->view->profile->sampling.sees_kernel && piece->moment.sample)
        return piece->moment.sample->in_kernel ? 0 : running_ns;
    if (cutter->view->profile->sampling.sees_kernel || cutter->ns_per_sample == 0)
        return running_ns * cutter->user_share;
    unsigned taken = samples_after(cutter->samples, piece->end_ns);
    cutter->credit_ns += (taken - MIN(cutter->credited, taken)) * cutter->ns_per_sample;
    cutter->credited = taken;
    double user_ns = MIN(cutter->credit_ns, running_ns);
    cutter->credit_ns -= user_ns;
    return user_ns;
}

static uint64_t time_of(const GPtrArray *samples, unsigned index)
{
    return ((const Sample *)samples->pdata[index])->time_ns;
}

static void cut(Cutter *cutter, const Span *span, GArray *pieces)
{
    const GPtrArray *samples = cutter->samples;
    uint64_t start = span->start_ns, end = start + span->length_ns;
    bool running = span->state == STATE_USR;
    for (unsigned i = samples_after(samples, start); start < end; i++) {
        Piece piece = {.span = span, .start_ns = start, .end_ns = end};
        bool sampled = running && i < samples->len && time_of(samples, i) < end;
        if (sampled && !span->merged && i + 1 < samples->len && time_of(samples, i + 1) < end)
            piece.end_ns = (time_of(samples, i) + time_of(samples, i + 1)) / 2;
        if (piece.end_ns <= start)
            continue;
        piece.moment = moment_in(cutter->view, span, samples,
                                 sampled ? time_of(samples, i) : (start + end) / 2);
        piece.user_ns = running ? user_ns_of(cutter, &piece) : 0;
        start = piece.end_ns;
        g_array_append_val(pieces, piece);
    }
}

static int compare_threads(gconstpointer left, gconstpointer right)
{
    const Span *a = *(const Span *const *)left, *b = *(const Span *const *)right;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

static GArray *pieces_new(const View *view)
{
    g_autoptr(GPtrArray) samples = samples_by_thread(view);
    g_autoptr(GPtrArray) spans = g_ptr_array_new();
    FOR_EACH (Span, span, view->spans)
        g_ptr_array_add(spans, span);
    g_ptr_array_sort(spans, compare_threads);
    GArray *pieces = ARRAY_OF(Piece);
    Cutter cutter = {0};
    FOR_EACH_PTR (Span, span, spans) {
        if (!cutter.samples || cutter.samples != samples->pdata[span->thread])
            cutter = cutter_new(view, span->thread, samples->pdata[span->thread]);
        cut(&cutter, span, pieces);
    }
    return pieces;
}

/* The spans of one such window are sums in no order, so only all of them together are true. */
static bool in_one_window(const Piece *first, const Piece *next)
{
    enum { LONGEST_WINDOW = 64 };
    /* Since windows have been marked, their spans have parts. */
    if (next->span->parts)
        return next->span->continues;
    for (const Piece *piece = next - 1; piece >= first; piece--)
        if (!piece->span->merged || next - piece > LONGEST_WINDOW ||
            (piece->span->state == next->span->state && piece->span->wait == next->span->wait))
            return false;
    return next->span->merged;
}

/* The piece after the last one of the slice that begins with `first`. */
static const Piece *slice_end(const Piece *first, const Piece *limit, uint64_t resolution_ns)
{
    const Piece *next = first + 1;
    for (; next < limit && next->span->thread == first->span->thread &&
           next->start_ns == next[-1].end_ns;
         next++) {
        bool both_short = next->start_ns - first->start_ns < resolution_ns &&
                          next->end_ns - next->start_ns < resolution_ns;
        if (!both_short && !in_one_window(first, next))
            break;
    }
    return next;
}

static unsigned count_slices(const Piece *piece, const Piece *limit, uint64_t resolution_ns)
{
    unsigned count = 0;
    for (; piece < limit; piece = slice_end(piece, limit, resolution_ns))
        count++;
    return count;
}

static bool is_alike(const Moment *a, const Moment *b)
{
    return a->state == b->state && a->stack == b->stack && a->resource == b->resource;
}

static Slice join(const Piece *first, const Piece *end)
{
    Slice slice = {
        .thread = first->span->thread, .start_ns = first->start_ns, .end_ns = end[-1].end_ns};
    const Piece *chosen = NULL;
    State prevailing = STATE_USR;
    double span_ns[STATE_COUNT] = {0};
    for (const Piece *piece = first; piece < end; piece++) {
        State state = piece->span->state;
        double length_ns = (double)(piece->end_ns - piece->start_ns),
               trap_ns = part_of(piece, piece->span->trap_ns);
        slice.state_ns[STATE_TRP] += trap_ns;
        slice.state_ns[STATE_USR] += piece->user_ns;
        slice.state_ns[state == STATE_USR ? STATE_SYS : state] +=
            length_ns - trap_ns - piece->user_ns;
        slice.mixed |= piece->span->merged || !is_alike(&piece->moment, &first->moment);
        span_ns[state] += length_ns;
        prevailing = span_ns[state] > span_ns[prevailing] ? state : prevailing;
    }
    for (const Piece *piece = first; piece < end; piece++)
        if (piece->span->state == prevailing &&
            (!chosen || piece->end_ns - piece->start_ns > chosen->end_ns - chosen->start_ns))
            chosen = piece;
    slice.moment = (chosen ?: first)->moment;
    return slice;
}

/* The view's spans end with the last thread's last record, but exits go on. */
static void add_exit(const View *view, GArray *slices)
{
    const Slice *last = AT(Slice, slices, slices->len - 1);
    uint64_t ended_ns = AT(Thread, view->recording->threads, last->thread)->end_ns;
    double left_ns = view->threads[last->thread].exit_s * 1e9 -
                     (double)(last->end_ns - MIN(ended_ns, last->end_ns));
    Slice slice = {.thread = last->thread,
                   .start_ns = last->end_ns,
                   .state_ns[STATE_SYS] = left_ns,
                   .moment.state = STATE_SYS,
                   .mixed = true};
    if (left_ns < 1000)
        return;
    slice.end_ns = MIN(slice.start_ns + (uint64_t)left_ns, view->options.to_ns);
    g_array_append_val(slices, slice);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? MAX(part, 0) / whole : 0;
}

/* Makes one thread's slices add up to its times, which follow the kernel's CPU time. */
static void fit(Slice *first, const Slice *end, const ThreadTimes *times)
{
    double drawn[STATE_COUNT] = {0}, wanted[STATE_COUNT];
    for (State state = 0; state < STATE_COUNT; state++) {
        wanted[state] = times->state_s[state] * 1e9;
        for (const Slice *slice = first; slice < end; slice++)
            drawn[state] += slice->state_ns[state];
    }
    double running_ns = drawn[STATE_USR] + drawn[STATE_SYS];
    double scale = ratio(wanted[STATE_USR] + wanted[STATE_SYS], running_ns);
    double user_ns = drawn[STATE_USR] * scale;
    double to_system = ratio(user_ns - wanted[STATE_USR], user_ns);
    double to_user = ratio(wanted[STATE_USR] - user_ns, drawn[STATE_SYS] * scale);
    double stolen = ratio(wanted[STATE_LAT] - drawn[STATE_LAT], running_ns + drawn[STATE_TRP]);
    for (Slice *slice = first; slice < end; slice++) {
        double *ns = slice->state_ns;
        double moved_ns = ns[STATE_USR] * to_system - ns[STATE_SYS] * to_user;
        ns[STATE_LAT] += (ns[STATE_USR] + ns[STATE_SYS] + ns[STATE_TRP]) * stolen;
        ns[STATE_USR] = (ns[STATE_USR] - moved_ns) * scale;
        ns[STATE_SYS] = (ns[STATE_SYS] + moved_ns) * scale;
        ns[STATE_TRP] *= ratio(wanted[STATE_TRP], drawn[STATE_TRP]);
    }
}

GArray *slices_new(const View *view, unsigned most, uint64_t *resolution_ns)
{
    enum { FINEST_NS = 100000 };
    g_autoptr(GArray) pieces = pieces_new(view);
    GArray *slices = ARRAY_OF(Slice);
    *resolution_ns = 0;
    if (pieces->len == 0)
        return slices;
    const Piece *piece = AT(Piece, pieces, 0), *limit = piece + pieces->len;
    while (*resolution_ns < view->options.to_ns &&
           count_slices(piece, limit, *resolution_ns) > most)
        *resolution_ns = MAX(*resolution_ns + *resolution_ns / 2, FINEST_NS);
    unsigned first = 0;
    for (const Piece *end; piece < limit; piece = end) {
        end = slice_end(piece, limit, *resolution_ns);
        Slice slice = join(piece, end);
        g_array_append_val(slices, slice);
        if (end < limit && end->span->thread == slice.thread)
            continue;
        add_exit(view, slices);
        fit(AT(Slice, slices, first), AT(Slice, slices, 0) + slices->len,
            &view->threads[slice.thread]);
        first = slices->len;
    }
    return slices;
}
