/* Makes a profile's rows fewer. Every sum stays as it was; what is given up is their order, and
 * when exactly things happened. The same rows always give the same result. */
#pragma once

#include "events/model/profile.h"
#include "events/model/run.h"

/* Spans below FOLD_SHORT_NS are summed over windows of FOLD_WINDOW_NS. Each level doubles both. */
enum { FOLD_SHORT_NS = 200000, FOLD_WINDOW_NS = 10000000 };

/* How long a span's stretches are, on average. */
uint64_t span_part_ns(const Span *span);
/* How many spans, from `first` on, make up its window: 1 unless it is merged. */
unsigned span_window_size(const Span *first, const Span *end);

/* Sums of one thread's neighbouring spans. */
typedef struct {
    GArray *sums;
    uint64_t start_ns, length_ns;
    bool is_mixed;
} SpanWindow;

void span_window_add(SpanWindow *window, const Span *span, GRand *chance);
/* Lays the sums end to end, appends them to `spans`, and empties the window. */
void span_window_close(SpanWindow *window, GArray *spans, GRand *chance);
void span_window_clear(SpanWindow *window);

typedef struct {
    unsigned rows;       /* to come down to, if the rest allows */
    uint64_t longest_ns; /* a stretch of this length stays a span; 0: no limit */
    Interval spared;     /* rows in this time are left as they are */
} FoldLimits;

/* Each thread's spans must be in order of time. A stretch that is far longer than is usual for its
 * thread is the last to be summed. */
void spans_fold(GArray *spans, FoldLimits limits);
/* Keeps one of each few samples of a thread's CPU time, at random, which then stands for them all.
 * Returns whether any was dropped. */
bool samples_thin(GArray *samples, const Sampling *sampling, FoldLimits limits);
/* Adds up the samples of counters that are alike but for their time. */
void samples_sum_counters(GArray *samples, FoldLimits limits);
/* Adds up a thread's batches of transfers that are of the same files. */
void transfers_fold(GArray *transfers, FoldLimits limits);

static inline bool fold_spares(FoldLimits limits, uint64_t start_ns, uint64_t length_ns)
{
    return start_ns < limits.spared.end_ns && start_ns + length_ns >= limits.spared.start_ns;
}
