#include "tools/analyse/view/walk.h"

#include "events/base/each.h"

/* A thread's samples that are still ahead. */
typedef struct {
    unsigned next, end;
} Cursor;

static int compare_samples(gconstpointer left, gconstpointer right)
{
    const Sample *a = *(const Sample *const *)left, *b = *(const Sample *const *)right;
    return a->thread != b->thread ? (a->thread > b->thread) - (a->thread < b->thread)
                                  : (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

void view_walk(const View *view, void (*visit)(const Stretch *stretch, void *data), void *data)
{
    g_autofree Cursor *cursors = g_new0(Cursor, view->recording->threads->len);
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    FOR_EACH (Sample, sample, view->profile->samples)
        if (sample->stream == STREAM_CPU && sample->stack &&
            view_shows(view, sample->thread, sample->time_ns))
            g_ptr_array_add(samples, sample);
    g_ptr_array_sort(samples, compare_samples);
    for (unsigned i = samples->len; i-- > 0;) {
        Cursor *cursor = &cursors[((const Sample *)samples->pdata[i])->thread];
        *cursor = (Cursor){i, MAX(cursor->end, i + 1)};
    }
    FOR_EACH (Span, span, view->spans) {
        Cursor *cursor = &cursors[span->thread];
        unsigned stack = span_is_wait(span) ? AT(Wait, view->profile->waits, span->wait)->stack : 0;
        if (stack)
            visit(&(Stretch){span, span->start_ns, span->length_ns, stack}, data);
        uint64_t at = span->start_ns, end = at + span->length_ns;
        while (!stack && at < end && cursor->next < cursor->end) {
            const Sample *sample = samples->pdata[cursor->next];
            uint64_t until = CLAMP(sample->time_ns, at, end);
            if (until > at)
                visit(&(Stretch){span, at, until - at, sample->stack}, data);
            cursor->next += sample->time_ns <= end;
            at = until;
        }
    }
}
