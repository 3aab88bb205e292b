/* Only a thread that ran during a wait can have ended it. Of those that could, this picks the one
 * whose timing fits best. */
#include "tools/digest/wakers-private.h"

#include "events/base/each.h"

enum { MOST_TRIED = 16, MOST_ANCESTORS = 8 };
/* A woken thread seldom waits longer than this for a CPU. */
enum { LONGEST_DELAY_NS = 30000000 };
/* Each counts like having left the CPU that much earlier. */
enum { STEADY_NS = 100000, WRONG_SIDE_NS = 1000000, UNUSUAL_NS = 3000000, SAME_POOL_NS = 20000000 };

static unsigned resource_of(const Profile *profile, unsigned wait)
{
    return AT(Wait, profile->waits, wait)->resource;
}

static const Resource *resource_in(const EndedWait *ended)
{
    return AT(Resource, ended->profile->resources, resource_of(ended->profile, ended->wait));
}

static ResourceKind kind_of(const EndedWait *ended)
{
    return resource_in(ended)->kind;
}

/* A process that is forked after the search has its parent's descriptors. */
static bool is_peer(const Habit *habit, const Actor *actor)
{
    for (int depth = 0; actor && depth < MOST_ANCESTORS; depth++, actor = actor->parent) {
        for (unsigned i = 0; i < habit->peers.count; i++)
            if (habit->peers.pids[i] == actor->pid)
                return true;
        if (actor->born_at < habit->seen_at)
            break;
    }
    return false;
}

static bool is_ended_child(const EndedWait *ended, const Actor *actor)
{
    int wanted = ended->waiter->was_seen ? ended->habit->awaited.child : 0;
    return actor->is_gone && actor->parent && actor->parent->pid == ended->waiter->pid &&
           (!wanted || actor->pid == wanted);
}

static bool can_wake(const EndedWait *ended, const Actor *actor)
{
    const Habit *habit = ended->habit;
    bool is_sibling = actor->pid == ended->waiter->pid;
    bool has_other_end = !habit->peers.has_outsider && is_peer(habit, actor);
    switch (kind_of(ended)) {
    case RESOURCE_LOCK:
    case RESOURCE_CONDITION:
        return is_sibling || habit->awaited.is_shared ||
               (habit->awaited.is_epoll && actor->parent == ended->waiter->parent);
    case RESOURCE_JOIN:
        return is_sibling && actor->is_gone;
    case RESOURCE_UNKNOWN:
        return is_sibling ? actor->is_gone : is_ended_child(ended, actor);
    case RESOURCE_CHILD:
        /* A child that was made by vfork lets its parent go on at its exec. */
        return is_ended_child(ended, actor) ||
               (actor->parent && actor->parent->pid == ended->waiter->pid &&
                !habit->awaited.child && actor->born_at + STEADY_NS > ended->waiter->blocked_at);
    case RESOURCE_SIGNAL:
        return is_sibling ? actor->is_gone : is_ended_child(ended, actor);
    case RESOURCE_POLL:
        return has_other_end || is_ended_child(ended, actor);
    case RESOURCE_PIPE:
        return has_other_end || (!habit->knows_peers && is_ended_child(ended, actor));
    default:
        return has_other_end;
    }
}

/* A condition is waited on at two addresses in turn, so its stack tells too. */
static bool waits_there_too(const EndedWait *ended, const Actor *actor)
{
    const Wait *own = AT(Wait, ended->profile->waits, ended->wait);
    for (const Habit *habit = actor->habits; habit && habit < actor->habits + HABITS; habit++) {
        const Wait *other = AT(Wait, ended->profile->waits, habit->wait);
        if (other->resource == own->resource ||
            (kind_of(ended) == RESOURCE_CONDITION && own->stack && other->stack == own->stack))
            return true;
    }
    return false;
}

/* A lock is let go by one of those who queue for it, but a pool is woken from outside. And a waker
 * has often just been woken, or blocks at once. */
static uint64_t misfit_ns(const EndedWait *ended, const Actor *actor)
{
    uint64_t ran_at = actor->runs ? ended->time : actor->left_at;
    uint64_t misfit = ended->time - MIN(ran_at, ended->time) +
                      MIN(ran_at - MIN(actor->turned_at, ran_at), STEADY_NS);
    bool is_lock = kind_of(ended) == RESOURCE_LOCK, is_alike = waits_there_too(ended, actor);
    bool is_usual = is_lock ? actor == ended->successor && !actor->was_seen
                    : kind_of(ended) == RESOURCE_CHILD
                        ? actor->is_gone
                        : actor == ended->habit->usual_waker && !is_alike;
    /* A thread seldom keeps a lock while it waits on a condition. */
    if (is_lock && actor->blocked_at <= ended->waiter->blocked_at &&
        AT(Resource, ended->profile->resources, resource_of(ended->profile, actor->last_wait))
                ->kind == RESOURCE_CONDITION)
        misfit += WRONG_SIDE_NS;
    return misfit +
           (is_alike == is_lock                    ? 0
            : kind_of(ended) == RESOURCE_CONDITION ? SAME_POOL_NS
                                                   : WRONG_SIDE_NS) +
           (is_usual ? 0 : UNUSUAL_NS);
}

/* Whether only the one that was found can have ended it, whatever the timing. */
static bool is_beyond_doubt(const EndedWait *ended, const Guess *guess, bool no_other_ran)
{
    ResourceKind kind = kind_of(ended);
    const Awaited *awaited = &ended->habit->awaited;
    if (!ended->waiter->was_seen || !guess->is_sole)
        return false;
    if (kind == RESOURCE_LOCK || kind == RESOURCE_CONDITION)
        return no_other_ran && resource_in(ended)->address && !awaited->is_shared &&
               !awaited->timeout_ns && !awaited->deadline_ns;
    if (kind == RESOURCE_CHILD || kind == RESOURCE_JOIN)
        return guess->actor->is_gone;
    return kind != RESOURCE_POLL && ended->habit->peers.count &&
           is_peer(ended->habit, guess->actor);
}

static bool is_in_doubt(const EndedWait *ended)
{
    const Habit *habit = ended->habit;
    ResourceKind kind = kind_of(ended);
    if (kind == RESOURCE_PIPE || kind == RESOURCE_SOCKET || kind == RESOURCE_POLL ||
        habit->awaited.locks_file)
        return !habit->knows_peers || (habit->peers.has_outsider && habit->peers.count);
    return kind == RESOURCE_UNKNOWN || kind == RESOURCE_LOCK || kind >= RESOURCE_CONDITION;
}

/* A large process is torn down after its last record, but for no longer than it took to grow. */
static bool is_too_early(const EndedWait *ended, const Actor *actor)
{
    uint64_t exit_ns = actor->is_gone && kind_of(ended) != RESOURCE_POLL
                           ? actor->left_at - MIN(actor->born_at, actor->left_at)
                           : 0;
    return !actor->runs && actor->left_at + LONGEST_DELAY_NS + exit_ns < ended->time;
}

Guess waker_guess(const Actors *actors, const EndedWait *ended)
{
    const GQueue *queues[] = {&actors->running, &actors->stopped, &actors->ended};
    const Actor *best = NULL;
    uint64_t best_ns = G_MAXUINT64;
    unsigned able = 0, others = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        const GList *link = queues[i]->head;
        for (int tried = 0; link && tried < MOST_TRIED; tried++, link = link->next) {
            const Actor *actor = link->data;
            if (!actor->runs &&
                actor->left_at + STEADY_NS * actor->is_gone < ended->waiter->blocked_at)
                break;
            if (actor == ended->waiter)
                continue;
            others++;
            if (!can_wake(ended, actor) || is_too_early(ended, actor))
                continue;
            able++;
            uint64_t misfit = misfit_ns(ended, actor);
            best = misfit < best_ns ? actor : best;
            best_ns = MIN(misfit, best_ns);
        }
    }
    /* In a storm, a lock's holder may have run unseen. */
    bool any_ran = others || (actors->has_gaps && kind_of(ended) == RESOURCE_LOCK);
    if (!best)
        return (Guess){.basis = any_ran && is_in_doubt(ended) ? WAKER_UNKNOWN : WAKER_NONE};
    Guess guess = {best, WAKER_GUESSED, able == 1};
    if (is_beyond_doubt(ended, &guess, others == 1 && !actors->has_gaps))
        guess.basis = WAKER_SEEN;
    return guess;
}

typedef struct {
    const EndedWait *ended;
    uint64_t earliest;
    const Actor *first, *best;
    uint64_t best_ns;
} Review;

/* A waker is often put off its CPU by the thread that it wakes, or has just got there itself. */
static void consider(Review *review, Turn turn)
{
    /* The kernel counts from when the woken thread is queued, which another CPU may be slow to do.
     */
    enum { QUICKEST_NS = 3000, SLOWEST_NS = 150000, LATE_FACTOR = 4, NEAR_NS = 40000 };
    enum { NOT_FIRST_NS = 10000, UNBROKEN_NS = 15000 };
    const EndedWait *ended = review->ended;
    int64_t before_ns = (int64_t)(review->earliest - turn.to) - QUICKEST_NS;
    int64_t after_ns = (int64_t)(turn.from - ended->time) + QUICKEST_NS;
    if (turn.actor == ended->waiter || turn.from > ended->time || before_ns > SLOWEST_NS ||
        !can_wake(ended, turn.actor))
        return;
    bool is_unbroken = turn.from + NEAR_NS < review->earliest && turn.to > ended->time + NEAR_NS;
    uint64_t misfit = MAX(before_ns, 0) + LATE_FACTOR * MAX(after_ns, 0) +
                      (turn.actor == review->first ? 0 : NOT_FIRST_NS) +
                      (is_unbroken ? UNBROKEN_NS : 0);
    review->best = misfit < review->best_ns ? turn.actor : review->best;
    review->best_ns = MIN(misfit, review->best_ns);
}

const Actor *waker_guess_again(const Actors *actors, const EndedWait *ended, uint64_t earliest,
                               const Actor *first)
{
    Review review = {ended, earliest, first, first, G_MAXUINT64};
    const GList *link = actors->running.head;
    for (int tried = 0; link && tried < MOST_TRIED; tried++, link = link->next) {
        const Actor *actor = link->data;
        consider(&review, (Turn){actor, actor->left_at, G_MAXINT64});
    }
    for (uint64_t age = 1; age <= actors->turn_count; age++) {
        const Turn *turn = &actors->turns[(actors->turn_count - age) % TURNS];
        if (age > TURNS)
            return first;
        if (turn->to + WRONG_SIDE_NS < earliest)
            break;
        consider(&review, *turn);
    }
    return review.best;
}
