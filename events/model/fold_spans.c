#include "events/model/fold.h"

#include "events/base/each.h"

enum { LEVELS = 24, MOST_WAKERS = 16 };
/* What makes a stretch stand out from its thread's others. */
enum { OUTLIER_NS = 10000000, OUTLIER_FACTOR = 8, ROWS_PER_OUTLIER = 16 };

uint64_t span_part_ns(const Span *span)
{
    /* Before they were counted, only stretches below FOLD_SHORT_NS were summed. */
    return !span->merged ? span->length_ns
           : span->parts ? span->length_ns / span->parts
                         : MIN(span->length_ns, FOLD_SHORT_NS / 2);
}

unsigned span_window_size(const Span *first, const Span *end)
{
    const Span *next = first + 1;
    while (first->merged && next < end && next->merged && next->continues &&
           next->thread == first->thread &&
           next->start_ns == next[-1].start_ns + next[-1].length_ns)
        next++;
    return next - first;
}

static bool has_waker(const Span *span)
{
    return span->waker.basis >= WAKER_GUESSED;
}

/* Brief stretches stay apart from the others, as a wake-up is not a wait for a time slice. */
static bool are_alike(const Span *a, const Span *b)
{
    return a->state == b->state && a->wait == b->wait &&
           (a->state != STATE_LAT ||
            (span_part_ns(a) < FOLD_SHORT_NS) == (span_part_ns(b) < FOLD_SHORT_NS)) &&
           (has_waker(a) ? has_waker(b) && a->waker.thread == b->waker.thread
                         : a->waker.basis == b->waker.basis);
}

static void add_to_sum(Span *sum, const Span *span, GRand *chance)
{
    sum->length_ns += span->length_ns;
    sum->trap_ns += span->trap_ns;
    sum->switch_ns += span->switch_ns;
    sum->active_ns += span->active_ns;
    sum->parts = MIN((uint64_t)sum->parts + span->parts, G_MAXUINT);
    /* A sum keeps the waker of one part, drawn by length; but a stack is too rare to lose. */
    bool is_drawn =
        has_waker(span) && g_rand_double(chance) * (double)sum->length_ns < (double)span->length_ns;
    bool has_stack = span->waker.stack;
    if (has_stack == (sum->waker.stack != 0) ? is_drawn : has_stack)
        sum->waker = span->waker;
}

static Span *find_sum(const SpanWindow *window, const Span *span)
{
    FOR_EACH (Span, sum, window->sums)
        if (are_alike(sum, span))
            return sum;
    return NULL;
}

void span_window_add(SpanWindow *window, const Span *span, GRand *chance)
{
    if (!span->length_ns)
        return;
    window->sums = window->sums ?: ARRAY_OF(Span);
    if (!window->sums->len)
        window->start_ns = span->start_ns;
    window->length_ns += span->length_ns;
    window->is_mixed |= span->merged;
    Span part = *span;
    part.parts = !span->merged ? 1 : span->parts ?: span->length_ns / span_part_ns(span);
    Span *sum = find_sum(window, &part);
    /* Among many threads that wake each other, each pair would have a row. */
    if (!sum && has_waker(&part) && window->sums->len >= MOST_WAKERS) {
        part.waker = (Waker){0};
        sum = find_sum(window, &part);
    }
    if (sum)
        add_to_sum(sum, &part, chance);
    else
        g_array_append_val(window->sums, part);
    window->is_mixed |= sum != NULL;
}

/* If every thread began with the same state, they would all seem to be in it at once. */
void span_window_close(SpanWindow *window, GArray *spans, GRand *chance)
{
    unsigned count = window->sums ? window->sums->len : 0;
    if (!count)
        return;
    unsigned first = window->is_mixed ? g_rand_int_range(chance, 0, (int)count) : 0;
    uint64_t start_ns = window->start_ns;
    for (unsigned i = 0; i < count; i++) {
        Span span = *AT(Span, window->sums, (first + i) % count);
        span.start_ns = start_ns;
        span.merged = window->is_mixed;
        span.continues = span.merged && i > 0;
        span.parts *= span.merged;
        start_ns += span.length_ns;
        g_array_append_val(spans, span);
    }
    *window = (SpanWindow){.sums = g_array_set_size(window->sums, 0)};
}

void span_window_clear(SpanWindow *window)
{
    g_clear_pointer(&window->sums, g_array_unref);
}

typedef struct {
    SpanWindow window;
    uint64_t width_ns; /* that this window is to have */
    /* Of its waits, and of its time on a CPU. */
    double total_ns[2], parts[2];
} Strand;

typedef struct {
    FoldLimits limits;
    GArray *strands;     /* by thread */
    uint64_t outlier_ns; /* those of this length stay */
    GRand *chance;
} Folder;

static void clear_strand(gpointer strand)
{
    span_window_clear(&((Strand *)strand)->window);
}

static bool stands_out(const Folder *folder, const Span *span)
{
    const Strand *strand = AT(Strand, folder->strands, span->thread);
    bool runs = state_is_running(span->state);
    return !span->merged && span->length_ns >= folder->outlier_ns &&
           (double)span->length_ns * (strand->parts[runs] - 1) >=
               OUTLIER_FACTOR * (strand->total_ns[runs] - (double)span->length_ns);
}

static int longer_first(gconstpointer left, gconstpointer right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a < b) - (a > b);
}

static void find_outliers(Folder *folder, const GArray *spans)
{
    FOR_EACH (Span, span, spans) {
        if (span->thread >= folder->strands->len)
            g_array_set_size(folder->strands, span->thread + 1);
        Strand *strand = AT(Strand, folder->strands, span->thread);
        bool runs = state_is_running(span->state);
        strand->total_ns[runs] += (double)span->length_ns;
        strand->parts[runs] += (double)span->length_ns / (double)MAX(span_part_ns(span), 1);
    }
    g_autoptr(GArray) lengths = ARRAY_OF(uint64_t);
    FOR_EACH (Span, span, spans)
        if (stands_out(folder, span))
            g_array_append_val(lengths, span->length_ns);
    unsigned most = folder->limits.rows / ROWS_PER_OUTLIER;
    g_array_sort(lengths, longer_first);
    if (lengths->len > most)
        folder->outlier_ns = *AT(uint64_t, lengths, most) + 1;
}

/* In place: a window gives no more rows than it took, and none before it has taken them. */
static void fold_once(Folder *folder, GArray *spans, uint64_t short_ns)
{
    g_autoptr(GArray) made = ARRAY_OF(Span);
    Span *const start = (Span *)(void *)spans->data, *end = start + spans->len, *out = start;
    for (const Span *span = start, *next; span < end; span = next) {
        next = span + span_window_size(span, end);
        Strand *strand = AT(Strand, folder->strands, span->thread);
        SpanWindow *window = &strand->window;
        uint64_t length_ns = next[-1].start_ns + next[-1].length_ns - span->start_ns;
        bool stays = fold_spares(folder->limits, span->start_ns, length_ns) ||
                     (!span->merged && length_ns >= short_ns) || stands_out(folder, span);
        if (stays || window->start_ns + window->length_ns != span->start_ns ||
            window->length_ns + length_ns / 2 > strand->width_ns)
            span_window_close(window, made, folder->chance);
        if (!stays && !window->length_ns)
            strand->width_ns = (uint64_t)(g_rand_double_range(folder->chance, 0.5, 1.5) *
                                          (double)short_ns * FOLD_WINDOW_NS / FOLD_SHORT_NS);
        for (const Span *member = span; member < next; member++) {
            if (stays)
                g_array_append_val(made, *member);
            else
                span_window_add(window, member, folder->chance);
        }
        FOR_EACH (Span, row, made)
            *out++ = *row;
        g_array_set_size(made, 0);
    }
    FOR_EACH (Strand, strand, folder->strands)
        span_window_close(&strand->window, made, folder->chance);
    g_array_set_size(spans, out - start);
    g_array_append_vals(spans, made->data, made->len);
}

void spans_fold(GArray *spans, FoldLimits limits)
{
    if (spans->len <= limits.rows)
        return;
    g_autoptr(GArray) strands = ARRAY_OF(Strand);
    g_autoptr(GRand) chance = g_rand_new_with_seed(spans->len);
    g_array_set_clear_func(strands, clear_strand);
    Folder folder = {limits, strands, OUTLIER_NS, chance};
    find_outliers(&folder, spans);
    for (unsigned level = 1; level < LEVELS && spans->len > limits.rows; level++) {
        uint64_t short_ns = (uint64_t)FOLD_SHORT_NS << level;
        if (limits.longest_ns && short_ns > limits.longest_ns)
            break;
        fold_once(&folder, spans, short_ns);
    }
}
