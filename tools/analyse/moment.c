/* Each thread's state and stack at one moment. */
#include "tools/analyse/analyses.h"

#include "events/model/each.h"

#include <stdlib.h>

/* For a thread that is running, its nearest sample; for one that is held up, its last. */
static const Sample *sample_near(const View *view, const Span *span, uint64_t moment)
{
    enum { NEAR_NS = 20000000 };
    bool running = span->state <= STATE_TRP;
    const Sample *best = NULL;
    FOR_EACH (Sample, sample, view->profile->samples) {
        if (sample->thread != span->thread || sample->stream != STREAM_CPU ||
            (!running && sample->time_ns > moment) || sample->time_ns + NEAR_NS < span->start_ns ||
            sample->time_ns > span->start_ns + span->length_ns + NEAR_NS)
            continue;
        if (!best ||
            llabs((int64_t)(sample->time_ns - moment)) < llabs((int64_t)(best->time_ns - moment)))
            best = sample;
    }
    return best;
}

static void add_thread(Table *table, const View *view, const Span *span, uint64_t moment)
{
    const Thread *thread = AT(Thread, view->recording->threads, span->thread);
    const Sample *sample = span_is_wait(span) ? NULL : sample_near(view, span, moment);
    unsigned stack = sample               ? sample->stack
                     : span_is_wait(span) ? AT(Wait, view->profile->waits, span->wait)->stack
                                          : 0;
    State state = span->state;
    if (state == STATE_USR &&
        (sample ? sample->in_kernel
                : !view->profile->sampling.sees_kernel &&
                      span->length_ns > 2e9 / view->profile->sampling.frequency))
        state = STATE_SYS;
    if (span->merged)
        table_note(table,
                   "Thread %d was switching too fast to tell; this is one of the states that it "
                   "had around then.",
                   thread->tid);
    if (sample)
        table_note(table, "The stack of thread %d is from its sample at %.4f s.", thread->tid,
                   sample->time_ns / 1e9);
    int depth = 0;
    do {
        const Location *location = stack ? view_location(view, stack) : NULL;
        TABLE_APPEND(table, cell_integer(thread->tid), cell_text(thread->name),
                     cell_text(state_names[state]),
                     cell_text(span_is_wait(span) && depth == 0
                                   ? view_resource_of(view, span->wait)->name
                                   : NULL),
                     cell_integer(depth));
        append_location(table, view, location);
        TABLE_APPEND(table, cell_text(location ? view_module_name(view, location) : NULL));
        depth++;
    } while (stack && (stack = view_caller(view, stack)));
}

void analyse_moment(Report *report)
{
    static const Column columns[] = {{"tid", COLUMN_ID},
                                     {"name", COLUMN_DETAIL},
                                     {"state", 0},
                                     {"resource", COLUMN_NAME},
                                     {"depth", COLUMN_DETAIL},
                                     {"function", COLUMN_NAME},
                                     {"file", COLUMN_PATH},
                                     {"line", COLUMN_ID},
                                     {"module", COLUMN_NAME},
                                     {NULL, 0}};
    const View *view = report->view;
    uint64_t moment = view->options.moment_ns;
    if (!view->options.has_moment)
        return;
    FOR_EACH_PTR (Table, other, report->tables)
        other->in_summary = false;
    Table *table = report_add_table(report, "moment",
                                    report_printf(report, "At %.4f s", moment / 1e9), columns);
    FOR_EACH (Span, span, view->spans)
        if (span->start_ns <= moment && moment < span->start_ns + span->length_ns)
            add_thread(table, view, span, moment);
    if (table_rows(table) == 0)
        table_note(table, "No such thread was alive then.");
}
