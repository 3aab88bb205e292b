#include "tools/analyse/service/rests.h"

#include "events/kernel/sockets.h"

#include <string.h>

/* A place is regular if it is met in half of the parts, each with as many of the thread's samples
 * and waits, and is not rare beside the most frequent place of rest. */
enum { PARTS = 16, LEAST_VISITS = 8, RARE_PART = 20 };

typedef enum { CALL_OTHER, CALL_TRANSFERS, CALL_LISTENS } CallKind;

typedef struct {
    unsigned stack;
    CallKind call;
    /* The rest is of the thread at hand. */
    unsigned thread, visits, parts; /* thread + 1; a bit for each part */
    bool can_rest, listens, has_clients;
} Place;

Habits habits_new(const Paths *paths)
{
    return (Habits){paths, grouping_new(sizeof(Place)),
                    g_new0(unsigned, paths->view->profile->stacks->len),
                    g_new0(bool, paths->count)};
}

void habits_clear(Habits *habits)
{
    grouping_clear(&habits->places);
    g_free(habits->of_stack);
    g_free(habits->leads_to_rest);
}

static CallKind kind_of_call(const char *name)
{
    static const char *const listening[] = {"poll", "select", "accept", NULL};
    static const char *const transferring[] = {"read", "write", "recv", "send", NULL};
    name += g_str_has_prefix(name, "__libc_") ? strlen("__libc_") : strspn(name, "_");
    for (const char *const *word = listening; *word; word++)
        if (strstr(name, *word))
            return CALL_LISTENS;
    for (const char *const *word = transferring; *word; word++)
        if (g_str_has_prefix(name, *word))
            return CALL_TRANSFERS;
    return CALL_OTHER;
}

/* A wait and the samples in its system call have one place: the calling line and its call path. */
static unsigned find_place(Habits *habits, unsigned stack)
{
    const View *view = habits->paths->view;
    Site site = view_site(view, stack);
    bool is_kernel =
        site.service &&
        AT(CodeModule, view->profile->modules, view_function(view, site.service)->module)->kind ==
            CODE_KERNEL;
    const Location *end = site.service && !is_kernel ? site.service : site.user;
    unsigned part = stack_up_to(view, stack, end);
    unsigned index = grouping_find(&habits->places, "%u %u", habits->paths->of_stack[part],
                                   site.user ? site.user->line : 0);
    Place *place = grouping_row(&habits->places, index);
    place->stack = part;
    /* Some runtimes make their system calls themselves. */
    if (end && site.service)
        place->call = MAX(place->call, kind_of_call(view_function(view, end)->name));
    return index;
}

static Place *place_of(Habits *habits, const Life *life, unsigned stack)
{
    if (!habits->of_stack[stack])
        habits->of_stack[stack] = find_place(habits, stack) + 1;
    Place *place = grouping_row(&habits->places, habits->of_stack[stack] - 1);
    if (place->thread != life->thread + 1)
        *place = (Place){place->stack, place->call, .thread = life->thread + 1};
    return place;
}

static unsigned stack_of(const View *view, const Span *span)
{
    return AT(Wait, view->profile->waits, span->wait)->stack;
}

static bool can_be_rest(ResourceKind kind)
{
    return kind == RESOURCE_UNKNOWN || kind == RESOURCE_PIPE || kind == RESOURCE_SOCKET ||
           kind == RESOURCE_DEVICE || kind == RESOURCE_POLL || kind == RESOURCE_TIMER ||
           kind >= RESOURCE_CONDITION;
}

static bool awaits_clients(const View *view, unsigned wait)
{
    return g_strcmp0(view_resource_of(view, wait)->name, CLIENTS_NAME) == 0;
}

static void note_wait(const View *view, Place *place, unsigned wait)
{
    ResourceKind kind = view_resource_of(view, wait)->kind;
    /* The workers of a batch job wait on conditions too, and no one minds how long one task takes.
     */
    bool is_service = view->recording->target_kind != TARGET_COMMAND;
    place->can_rest |= can_be_rest(kind);
    place->has_clients |= awaits_clients(view, wait);
    place->listens |= kind == RESOURCE_POLL || kind == RESOURCE_SOCKET || kind == RESOURCE_TIMER ||
                      (kind == RESOURCE_CONDITION && is_service);
}

static void count_visits(Habits *habits, const Life *life)
{
    const View *view = habits->paths->view;
    uint64_t all = life->spans->len + life->samples->len;
    for (unsigned spans = 0, samples = 0; spans + samples < all;) {
        unsigned part = 1U << (uint64_t)(spans + samples) * PARTS / all;
        const Span *span = spans < life->spans->len ? life->spans->pdata[spans] : NULL;
        const Sample *sample = samples < life->samples->len ? life->samples->pdata[samples] : NULL;
        bool is_span = span && (!sample || span->start_ns <= sample->time_ns);
        *(is_span ? &spans : &samples) += 1;
        if (is_span ? !span_is_wait(span)
                    : !sample || !view_shows(view, life->thread, sample->time_ns))
            continue;
        Place *place = place_of(habits, life, is_span ? stack_of(view, span) : sample->stack);
        place->visits++;
        place->parts |= part;
        if (is_span)
            note_wait(view, place, span->wait);
    }
}

typedef struct {
    unsigned most_visits,
        parts; /* of the places at which it can rest; the second, of all of them */
    bool serves, has_clients;
} Routine;

static bool may_rest(const Place *place)
{
    return place->can_rest || place->call == CALL_LISTENS;
}

static bool is_regular(const Routine *routine, const Place *place)
{
    return place->visits >= MAX(LEAST_VISITS, routine->most_visits / RARE_PART) &&
           2 * __builtin_popcount(place->parts) >= __builtin_popcount(routine->parts);
}

static Routine find_routine(const Habits *habits, const Life *life)
{
    Routine routine = {0};
    FOR_EACH (Place, place, habits->places.rows) {
        if (place->thread == life->thread + 1 && may_rest(place)) {
            routine.most_visits = MAX(routine.most_visits, place->visits);
            routine.parts |= place->parts;
        }
    }
    FOR_EACH (Place, place, habits->places.rows) {
        if (place->thread != life->thread + 1 || !may_rest(place) || !is_regular(&routine, place))
            continue;
        routine.serves |= place->listens || place->call == CALL_LISTENS;
        routine.has_clients |= place->has_clients;
    }
    routine.serves &= __builtin_popcount(routine.parts) >= PARTS / 4;
    return routine;
}

/* A wait whose place is not known is never blamed. Beside clients, another socket is a backend. */
static bool is_rest(Habits *habits, const Life *life, const Routine *routine, const Span *span)
{
    const View *view = habits->paths->view;
    if (!span_is_wait(span) || !can_be_rest(view_resource_of(view, span->wait)->kind))
        return false;
    const Place *place = place_of(habits, life, stack_of(view, span));
    return !place->stack || place->has_clients ||
           (!routine->has_clients && is_regular(routine, place));
}

/* Merged spans are sums in no order, so a rest among them may be anywhere in their window. */
static unsigned window_end(const Life *life, unsigned first)
{
    enum { MOST_SUMS = 64 };
    const Span *const *spans = (const Span *const *)life->spans->pdata;
    unsigned end = first + 1;
    /* An older recording does not say, but no window has one sum twice. */
    if (spans[first]->parts) {
        while (end < life->spans->len && spans[end]->continues)
            end++;
        return end;
    }
    for (; spans[first]->merged && end < MIN(life->spans->len, first + MOST_SUMS) &&
           spans[end]->merged;
         end++)
        for (unsigned i = first; i < end; i++)
            if (spans[i]->state == spans[end]->state && spans[i]->wait == spans[end]->wait)
                return end;
    return end;
}

static void mark_path(Habits *habits, unsigned stack)
{
    for (; stack && !habits->leads_to_rest[habits->paths->of_stack[stack]];
         stack = view_caller(habits->paths->view, stack))
        habits->leads_to_rest[habits->paths->of_stack[stack]] = true;
}

static int compare_starts(gconstpointer left, gconstpointer right)
{
    const Interval *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Until it first comes to a place of its routine, a thread is starting up, or is another program.
 */
static void drop_start(GArray *rests, uint64_t routine_ns)
{
    unsigned early = 0;
    while (early < rests->len && AT(Interval, rests, early)->start_ns < routine_ns)
        early++;
    g_array_remove_range(rests, 0, early);
}

GArray *rests_of(Habits *habits, const Life *life)
{
    const View *view = habits->paths->view;
    GArray *rests = ARRAY_OF(Interval);
    count_visits(habits, life);
    Routine routine = find_routine(habits, life);
    if (!routine.serves)
        return rests;
    uint64_t routine_ns = G_MAXUINT64;
    for (unsigned first = 0, end; first < life->spans->len; first = end) {
        end = window_end(life, first);
        const Span *start = life->spans->pdata[first], *last = life->spans->pdata[end - 1];
        for (unsigned i = first; i < end; i++) {
            if (!is_rest(habits, life, &routine, life->spans->pdata[i]))
                continue;
            g_array_append_val(rests,
                               ((Interval){start->start_ns, last->start_ns + last->length_ns}));
            const Span *rest = life->spans->pdata[i];
            if (stack_of(view, rest) || awaits_clients(view, rest->wait))
                routine_ns = MIN(routine_ns, start->start_ns);
            mark_path(habits, stack_of(view, rest));
        }
    }
    FOR_EACH_PTR (Sample, sample, life->samples) {
        const Place *place = place_of(habits, life, sample->stack);
        if (place->call && is_regular(&routine, place) &&
            view_shows(view, life->thread, sample->time_ns)) {
            g_array_append_val(rests, ((Interval){sample->time_ns, sample->time_ns}));
            routine_ns = MIN(routine_ns, sample->time_ns);
            mark_path(habits, place->stack);
        }
    }
    g_array_sort(rests, compare_starts);
    drop_start(rests, routine_ns);
    return rests;
}

bool rests_lie_under(const Habits *habits, unsigned stack)
{
    return habits->leads_to_rest[habits->paths->of_stack[stack]];
}
