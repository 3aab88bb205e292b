#include "tools/digest/wakers-private.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/sample/wait_sample.h"

enum { LONGEST_EXIT_NS = 100000000, MOST_LOCKS = 1 << 16 };

typedef struct {
    const Actor *owner;     /* seen to hold it since a waiter was last woken, or NULL */
    const Actor *successor; /* that waiter, or NULL */
} Lock;

typedef struct {
    Actor *main;
    int threads; /* that live, of those that were seen to start */
} Family;

struct Wakers {
    const Profile *profile;
    Timeline *timeline;
    GPtrArray *by_thread;
    GHashTable *by_tid;   /* the living */
    GHashTable *families; /* pid -> Family */
    GHashTable *locks;    /* pid, or 0 if it is shared, and resource -> Lock */
    GHashTable *early;    /* tid that has had no record yet -> the Actors seen waiting for it */
    Actors actors;
    uint64_t period_ns;
};

static void free_actor(gpointer actor)
{
    if (actor)
        g_free(((Actor *)actor)->habits);
    g_free(actor);
}

static WakerReview review_waker;

Wakers *wakers_new(const Profile *profile, Timeline *timeline, unsigned frequency)
{
    Wakers wakers = {.profile = profile,
                     .timeline = timeline,
                     .by_thread = g_ptr_array_new_with_free_func(free_actor),
                     .by_tid = g_hash_table_new(NULL, NULL),
                     .families = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                     .locks = pair_table_new(g_free),
                     .early =
                         g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
                     .period_ns = 1000000000 / MAX(frequency, 1)};
    Wakers *kept = g_memdup2(&wakers, sizeof wakers);
    timeline_review_wakers(timeline, review_waker, kept);
    return kept;
}

void wakers_free(Wakers *wakers)
{
    g_ptr_array_unref(wakers->by_thread);
    g_hash_table_unref(wakers->by_tid);
    g_hash_table_unref(wakers->families);
    g_hash_table_unref(wakers->locks);
    g_hash_table_unref(wakers->early);
    g_free(wakers);
}

static Family *family_of(const Wakers *wakers, int pid)
{
    Family *family = g_hash_table_lookup(wakers->families, GINT_TO_POINTER(pid));
    if (!family)
        g_hash_table_insert(wakers->families, GINT_TO_POINTER(pid), family = g_new0(Family, 1));
    return family;
}

static Actor *known_actor(const Wakers *wakers, int thread)
{
    return thread >= 0 && (unsigned)thread < wakers->by_thread->len
               ? wakers->by_thread->pdata[thread]
               : NULL;
}

static GQueue *queue_of(Wakers *wakers, const Actor *actor)
{
    return actor->is_gone ? &wakers->actors.ended
           : actor->runs  ? &wakers->actors.running
                          : &wakers->actors.stopped;
}

static void move(Wakers *wakers, Actor *actor, bool runs, bool is_gone, uint64_t time)
{
    Actors *actors = &wakers->actors;
    if (actor->runs)
        actors->turns[actors->turn_count++ % TURNS] = (Turn){actor, actor->left_at, time};
    g_queue_unlink(queue_of(wakers, actor), &actor->link);
    actor->is_lost = false;
    actor->runs = runs;
    actor->is_gone = is_gone;
    actor->left_at = time;
    g_queue_push_head_link(queue_of(wakers, actor), &actor->link);
}

static void enlist(Wakers *wakers, Actor *actor, const Record *record)
{
    g_hash_table_insert(wakers->by_tid, GINT_TO_POINTER(record->tid), actor);
    Family *family = family_of(wakers, record->pid);
    family->threads++;
    family->main = record->tid == record->pid ? actor : family->main;
}

static Actor *actor_of(Wakers *wakers, const Record *record, uint64_t time)
{
    Actor *actor = known_actor(wakers, record->thread);
    if (actor && record->kind != RECORD_FORK)
        return actor;
    if ((unsigned)record->thread >= wakers->by_thread->len)
        g_ptr_array_set_size(wakers->by_thread, record->thread + 1);
    if (actor) { /* with --keep, the row of a thread that ended long ago */
        g_queue_unlink(queue_of(wakers, actor), &actor->link);
        g_free(actor->habits);
    }
    actor = wakers->by_thread->pdata[record->thread] = actor ?: g_new(Actor, 1);
    *actor = (Actor){.thread = record->thread, .pid = record->pid, .link = {.data = actor}};
    g_queue_push_tail_link(queue_of(wakers, actor), &actor->link);
    enlist(wakers, actor, record);
    if (record->kind != RECORD_FORK)
        return actor;
    actor->born_at = time;
    const Family *parents =
        g_hash_table_lookup(wakers->families, GINT_TO_POINTER(record->parent.pid));
    if (parents && parents->main)
        actor->parent = record->parent.pid == record->pid ? parents->main->parent : parents->main;
    return actor;
}

static Habit *habit_in(const Actor *actor, unsigned wait)
{
    for (Habit *habit = actor->habits; habit && habit < actor->habits + HABITS; habit++)
        if (habit->wait == wait && wait)
            return habit;
    return NULL;
}

static const Resource *resource_in(const Wakers *wakers, unsigned wait)
{
    const Profile *profile = wakers->profile;
    return AT(Resource, profile->resources, AT(Wait, profile->waits, wait)->resource);
}

/* NULL if the wait is for no lock. */
static Lock *lock_of(Wakers *wakers, const Actor *actor, const Habit *habit)
{
    const Resource *resource = resource_in(wakers, habit->wait);
    if (resource->kind != RESOURCE_LOCK)
        return NULL;
    if (g_hash_table_size(wakers->locks) > MOST_LOCKS)
        g_hash_table_remove_all(wakers->locks);
    gpointer key = pair_key(resource->address && !habit->awaited.is_shared ? actor->pid : 0,
                            AT(Wait, wakers->profile->waits, habit->wait)->resource);
    Lock *lock = g_hash_table_lookup(wakers->locks, key);
    if (!lock)
        g_hash_table_insert(wakers->locks, key, lock = g_new0(Lock, 1));
    return lock;
}

static void set_waker(Wakers *wakers, Actor *actor, WakerBasis basis, const Actor *waker)
{
    actor->waker = (Waker){basis, waker ? waker->thread : 0, 0};
    timeline_set_waker(wakers->timeline, actor->thread, actor->waker);
}

/* The id may be any word of the program's memory, or be of another namespace. */
static const Actor *owner_in(const Wakers *wakers, const Actor *actor, const Awaited *awaited)
{
    const Actor *owner = g_hash_table_lookup(wakers->by_tid, GINT_TO_POINTER(awaited->owner));
    return owner && owner != actor && (owner->pid == actor->pid || awaited->is_shared) ? owner
                                                                                       : NULL;
}

static void note_owner(Wakers *wakers, Actor *actor)
{
    const Habit *habit = actor->habit;
    Lock *lock = lock_of(wakers, actor, habit);
    const Actor *owner = lock || resource_in(wakers, habit->wait)->kind == RESOURCE_JOIN
                             ? owner_in(wakers, actor, &habit->awaited)
                             : NULL;
    if (owner && lock)
        lock->owner = owner;
    if (owner && actor->is_blocked && actor->waker.basis != WAKER_TRACED)
        set_waker(wakers, actor, WAKER_SEEN, owner);
}

/* With -p, a thread that stays blocked is looked at just once, and perhaps before the owner is. */
static void await_owner(Wakers *wakers, Actor *actor)
{
    gpointer tid = GINT_TO_POINTER(actor->habit->awaited.owner);
    if (!tid || actor->left_at || g_hash_table_contains(wakers->by_tid, tid))
        return;
    if (!g_hash_table_contains(wakers->early, tid))
        g_hash_table_insert(wakers->early, tid, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(wakers->early, tid), actor);
}

static void meet_owner(Wakers *wakers, int tid)
{
    const GPtrArray *waiters = g_hash_table_lookup(wakers->early, GINT_TO_POINTER(tid));
    if (!waiters)
        return;
    FOR_EACH_PTR (Actor, waiter, waiters)
        if (!waiter->left_at)
            note_owner(wakers, waiter);
    g_hash_table_remove(wakers->early, GINT_TO_POINTER(tid));
}

void wakers_see_wait(Wakers *wakers, const Record *look, uint64_t time, unsigned wait)
{
    Actor *actor = actor_of(wakers, look, time);
    if (actor->is_gone)
        return;
    actor->habits = actor->habits ?: g_new0(Habit, HABITS);
    Habit *habit = habit_in(actor, wait);
    if (!habit) {
        habit = actor->habits;
        for (Habit *other = actor->habits; other < actor->habits + HABITS; other++)
            habit = other->seen_at < habit->seen_at ? other : habit;
        *habit = (Habit){.wait = wait};
    }
    actor->habit = habit;
    habit->seen_at = time;
    const WaitSample *seen = look->detail;
    habit->awaited = seen->awaited;
    if (seen->knows_peers) {
        habit->knows_peers = true;
        habit->peers = seen->peers;
    }
    if (habit->awaited.deadline_ns)
        habit->awaited.deadline_ns -= MIN(look->time - time, habit->awaited.deadline_ns - 1);
    /* With -p, the wait may be older than the first record. */
    actor->is_blocked |= !actor->left_at;
    actor->was_seen = actor->is_blocked;
    note_owner(wakers, actor);
    await_owner(wakers, actor);
}

static void add_samples(Actor *actor, uint64_t count, Glimpse glimpse)
{
    uint64_t before = actor->samples;
    actor->samples += count;
    for (int level = 0; level < GLIMPSES && actor->samples >> level != before >> level; level++)
        actor->glimpses[level] = glimpse;
}

/* A wait may be summed with others, and then cannot be set against samples. So it keeps one, of no
 * particular part of it; or 0. */
static unsigned stack_within(const Actor *holder, uint64_t from, uint64_t to)
{
    for (int level = GLIMPSES; level-- > 0;)
        if (holder->glimpses[level].time > from && holder->glimpses[level].time <= to)
            return holder->glimpses[level].stack;
    return 0;
}

void wakers_see_sample(Wakers *wakers, unsigned thread, uint64_t time, unsigned stack)
{
    Actor *actor = known_actor(wakers, (int)thread);
    if (!actor)
        return;
    add_samples(actor, 1, (Glimpse){time, stack});
    /* With -p or after a storm, a thread may run without ever switching. */
    actor->is_blocked &= !actor->is_lost;
    if (!actor->left_at || actor->is_lost)
        move(wakers, actor, true, false, time);
}

static bool has_timed_out(const Actor *actor, const Habit *habit, uint64_t time)
{
    enum { ENTRY_NS = 50000 }; /* the timer starts before the thread has left its CPU */
    const Awaited *awaited = &habit->awaited;
    return (awaited->timeout_ns && time - actor->blocked_at + ENTRY_NS >= awaited->timeout_ns) ||
           (awaited->deadline_ns && actor->was_seen && time >= awaited->deadline_ns);
}

/* A thread that blocks while it holds a lock takes no samples, so its waits are sampled here. */
static void sample_wait(const Wakers *wakers, Actor *actor, uint64_t time, unsigned wait)
{
    actor->unsampled_wait_ns += time - MIN(actor->blocked_at, time);
    add_samples(actor, actor->unsampled_wait_ns / wakers->period_ns,
                (Glimpse){time, AT(Wait, wakers->profile->waits, wait)->stack});
    actor->unsampled_wait_ns %= wakers->period_ns;
}

/* Settles who ended the thread's wait. `traced` is the kernel's word for it, or NULL. */
static void end_wait(Wakers *wakers, Actor *actor, uint64_t time, const Guess *traced)
{
    unsigned wait = timeline_likely_wait(wakers->timeline, actor->thread, time);
    Habit unseen = {.wait = wait}, *habit = habit_in(actor, wait) ?: &unseen;
    Lock *lock = lock_of(wakers, actor, habit);
    bool timed_out = has_timed_out(actor, habit, time);
    Guess guess = {.basis = WAKER_NONE};
    if (traced && (traced->actor || !lock))
        guess = *traced;
    else if (lock && lock->owner && lock->owner != actor)
        guess = (Guess){lock->owner, actor->was_seen ? WAKER_SEEN : WAKER_GUESSED, false};
    else if (!lock && actor->waker.basis == WAKER_SEEN)
        guess = (Guess){known_actor(wakers, (int)actor->waker.thread), WAKER_SEEN, true};
    else if (lock || !timed_out)
        guess = waker_guess(&wakers->actors, &(EndedWait){wakers->profile, actor, wait, habit,
                                                          lock ? lock->successor : NULL, time});
    if (guess.is_sole)
        habit->usual_waker = guess.actor;
    /* A look's word stands, if nobody has a better one. */
    if (guess.actor || actor->waker.basis != WAKER_SEEN)
        set_waker(wakers, actor, guess.basis, guess.actor);
    if (lock && guess.actor) {
        /* The end of a brief wait is the way back to a CPU, when the lock has been let go. */
        uint64_t length = time - MIN(actor->blocked_at, time);
        uint64_t until = traced || length > wakers->period_ns ? time : time - length / 2;
        actor->waker.stack = stack_within(guess.actor, actor->blocked_at, until);
        timeline_set_waker(wakers->timeline, actor->thread, actor->waker);
    }
    if (lock && !timed_out)
        *lock = (Lock){.successor = actor};
    if (!lock)
        sample_wait(wakers, actor, time, wait);
    actor->is_blocked = false;
    actor->last_wait = wait;
}

static Waker review_waker(void *data, const Span *span, uint64_t earliest, uint64_t latest)
{
    const Wakers *wakers = data;
    const Actor *waiter = known_actor(wakers, (int)span->thread);
    const Actor *first = known_actor(wakers, (int)span->waker.thread);
    const Habit *habit = waiter ? habit_in(waiter, span->wait) : NULL;
    ResourceKind kind = resource_in(wakers, span->wait)->kind;
    /* An exit wakes after the thread's last record. */
    if (!habit || !first || first->is_gone || kind >= RESOURCE_JOIN)
        return span->waker;
    EndedWait ended = {wakers->profile, waiter, span->wait, habit, NULL, latest};
    const Actor *waker = waker_guess_again(&wakers->actors, &ended, earliest, first);
    return waker == first ? span->waker : (Waker){WAKER_GUESSED, waker->thread, 0};
}

/* What goes over the loopback device is delivered in a softirq that the sender raises. */
static void see_waking(Wakers *wakers, Actor *actor, const Record *record, uint64_t time)
{
    if (!actor->is_blocked)
        return;
    const Actor *waker = known_actor(wakers, record->waker.thread);
    timeline_woken(wakers->timeline, actor->thread, time);
    ResourceKind kind =
        resource_in(wakers, timeline_likely_wait(wakers->timeline, actor->thread, time))->kind;
    bool awaits_exit = kind >= RESOURCE_JOIN || kind == RESOURCE_UNKNOWN;
    /* An exit wakes after the thread's last record, and any thread may be the last of a child. */
    if (record->waker.in_softirq || (awaits_exit && (!waker || waker->is_gone)))
        end_wait(wakers, actor, time, NULL);
    else
        end_wait(wakers, actor, time,
                 &(Guess){waker, waker ? WAKER_TRACED : WAKER_NONE, waker != NULL});
}

/* The main thread stands for a process whose other threads merely died with it. */
static void see_exit(Wakers *wakers, Actor *actor, const Record *record, uint64_t time)
{
    if (actor->is_gone)
        return;
    move(wakers, actor, false, true, time);
    actor->turned_at = time;
    g_clear_pointer(&actor->habits, g_free);
    actor->habit = NULL;
    g_hash_table_remove(wakers->by_tid, GINT_TO_POINTER(record->tid));
    Family *family = family_of(wakers, record->pid);
    bool is_last = --family->threads <= 0;
    Actor *main = family->main;
    bool main_stands = main && main->is_gone && main->left_at + LONGEST_EXIT_NS > time;
    if (actor != main && (!is_last || main_stands))
        actor->parent = NULL;
    if (!is_last)
        return;
    if (main_stands)
        move(wakers, main, false, true, time);
    else if (main)
        main->parent = NULL;
    g_hash_table_remove(wakers->families, GINT_TO_POINTER(record->pid));
}

void wakers_see(Wakers *wakers, const Record *record, uint64_t time)
{
    if (record->thread < 0 || record->tid <= 0)
        return;
    time = MAX(time, 1);
    bool is_new = !known_actor(wakers, record->thread);
    Actor *actor = actor_of(wakers, record, time);
    if (is_new)
        meet_owner(wakers, record->tid);
    if (record->kind == RECORD_EXEC && actor->is_gone)
        enlist(wakers, actor, record);
    else if (actor->is_gone)
        return;
    switch (record->kind) {
    case RECORD_SWITCH_IN:
        if (actor->is_blocked)
            end_wait(wakers, actor, time, NULL);
        if (actor->blocked_at == actor->left_at)
            actor->turned_at = time;
        G_GNUC_FALLTHROUGH;
    case RECORD_EXEC:
        move(wakers, actor, true, false, time);
        break;
    case RECORD_SWITCH_OUT:
        move(wakers, actor, false, false, time);
        actor->is_blocked = !record->preempted;
        actor->was_seen = false;
        actor->waker = (Waker){0};
        if (actor->is_blocked)
            actor->blocked_at = actor->turned_at = time;
        break;
    case RECORD_EXIT:
        see_exit(wakers, actor, record, time);
        break;
    case RECORD_WAKING:
        see_waking(wakers, actor, record, time);
        break;
    case RECORD_PEERS:
        if (actor->habit) {
            actor->habit->peers = *(const Peers *)record->detail;
            actor->habit->knows_peers = true;
        }
        break;
    default:
        break;
    }
}

void wakers_forget(Wakers *wakers)
{
    /* They may block unseen, and a look may then name who holds them up. */
    for (Actor *actor; (actor = g_queue_peek_head(&wakers->actors.running));) {
        move(wakers, actor, false, false, actor->left_at);
        actor->is_blocked = actor->is_lost = true;
        actor->blocked_at = actor->left_at;
    }
    g_hash_table_remove_all(wakers->locks);
    wakers->actors.turn_count = 0;
    wakers->actors.has_gaps = true;
}
