#include "tools/store/bound.h"

#include "events/model/fold.h"

enum { MOST_SPANS = 1000000, MOST_SAMPLES = 1500000, MOST_TRANSFERS = 300000 };
/* Samples and spans just outside the focus tell about those inside. */
static const uint64_t FRINGE_NS = 1000000000;

Bound *bound_init(Bound *bound, Sampling *sampling, Interval focus)
{
    *bound = (Bound){.sampling = sampling,
                     .most = {[TABLE_SPANS] = MOST_SPANS,
                              [TABLE_SAMPLES] = MOST_SAMPLES,
                              [TABLE_TRANSFERS] = MOST_TRANSFERS}};
    if (focus.end_ns)
        bound->focus = (Interval){focus.start_ns - MIN(focus.start_ns, FRINGE_NS),
                                  MIN(focus.end_ns, G_MAXINT64) + FRINGE_NS};
    return bound;
}

static void fold(Bound *bound, TableId table, GArray *rows, FoldLimits limits)
{
    if (table == TABLE_SPANS) {
        spans_fold(rows, limits);
    } else if (table == TABLE_TRANSFERS) {
        transfers_fold(rows, limits);
    } else {
        limits.rows /= 2;
        samples_sum_counters(rows, limits);
        bound->sampling->thinned |= samples_thin(rows, bound->sampling, limits);
    }
}

void bound_make_room(Bound *bound, TableId table, GArray *rows)
{
    unsigned *most = &bound->most[table];
    if (!*most || rows->len < *most)
        return;
    unsigned wanted = *most / 3 * 2;
    if (bound->focus.end_ns)
        fold(bound, table, rows, (FoldLimits){.rows = wanted / 2, .spared = bound->focus});
    if (rows->len > *most / 10 * 9)
        fold(bound, table, rows, (FoldLimits){.rows = wanted});
    /* A thread keeps a few rows, so among very many the limit gives way. */
    if (rows->len > *most / 10 * 9)
        *most = MIN(*most, G_MAXUINT / 2) / 2 * 3;
}
