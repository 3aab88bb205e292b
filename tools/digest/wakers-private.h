/* What is known of each thread, for wakers.c and for the guesses of waker_guess.c. */
#pragma once

#include "events/kernel/ends.h"
#include "events/sample/awaited.h"
#include "tools/digest/wakers.h"

typedef struct Actor Actor;

/* What a thread's last look in one wait showed. Its unseen waits there are taken to be alike. */
typedef struct {
    unsigned wait;
    uint64_t seen_at;
    Awaited awaited;
    bool knows_peers;
    Peers peers;
    const Actor *usual_waker; /* the last that was beyond doubt, or NULL */
} Habit;

typedef struct {
    uint64_t time;
    unsigned stack;
} Glimpse;

enum { HABITS = 4, GLIMPSES = 8 };

struct Actor {
    unsigned thread;
    int pid;
    const Actor *parent; /* the main thread of the process that forked its process, or NULL */
    bool runs, is_blocked, is_gone;
    bool was_seen; /* in its present wait */
    bool is_lost;  /* it ran when switches were last recorded */
    uint64_t born_at, blocked_at;
    uint64_t left_at;   /* or got its CPU; if it has ended its process, when the last thread went */
    uint64_t turned_at; /* when it last blocked, woke or ended */
    uint64_t samples;
    Glimpse glimpses[GLIMPSES]; /* the last sample, the last of every second, of every fourth... */
    unsigned last_wait;         /* that ended */
    uint64_t unsampled_wait_ns;
    Waker waker;
    Habit *habits, *habit; /* HABITS of them, or NULL; and the latest */
    GList link;
};

/* A time on a CPU that is over. */
typedef struct {
    const Actor *actor;
    uint64_t from, to;
} Turn;

enum { TURNS = 256 };

typedef struct {
    GQueue running, stopped, ended; /* each has the latest first */
    Turn turns[TURNS];              /* a ring */
    uint64_t turn_count;
    bool has_gaps; /* some switches were not recorded */
} Actors;

typedef struct {
    const Profile *profile;
    const Actor *waiter;
    unsigned wait;
    const Habit *habit;     /* never NULL */
    const Actor *successor; /* of a lock: who was last woken to take it, or NULL */
    uint64_t time;
} EndedWait;

typedef struct {
    const Actor *actor; /* NULL unless the basis says that there is one */
    WakerBasis basis;
    bool is_sole; /* nobody else came into question */
} Guess;

Guess waker_guess(const Actors *actors, const EndedWait *ended);
/* The wait is now known to have ended between `earliest` and its `time`. Returns the first guess,
 * unless another thread's timing fits that better. */
const Actor *waker_guess_again(const Actors *actors, const EndedWait *ended, uint64_t earliest,
                               const Actor *first);
