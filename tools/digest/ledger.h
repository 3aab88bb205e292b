/*
 * A thread's spans while its switches are not recorded. At each look, the kernel's accounting says
 * how long it has run and waited for a CPU. The rest of the time it was blocked, and the looks that
 * found it so say for what.
 */
#pragma once

#include "events/model/profile.h"

typedef struct {
    uint64_t time;
    uint64_t turns, running_ns, runqueue_ns; /* the kernel's totals */
    uint64_t trap_ns;                        /* since the look before */
    bool blocked;
    unsigned wait; /* if it is blocked; 0: not seen */
    Waker waker;   /* if the look could tell */
} Look;

/* What the windows of a storm showed of a thread. */
typedef struct {
    double switch_ns;    /* of CPU time, inside each switch */
    double switch_share; /* the most of its CPU time that this can be */
    double active_share; /* of the rest; see Span */
    bool blocks;         /* it leaves its CPU of its own accord */
    /* By wait: positive if it mostly outlasts a look. Looking holds up the thread that would end a
     * brief wait, so the looks do not find those in proportion to their time. */
    const GArray *lasting;
} Manner;

typedef struct Ledger Ledger;

/* Its spans begin at that look. */
Ledger *ledger_new(Profile *profile, unsigned thread, const Look *first, GRand *chance);
void ledger_free(Ledger *ledger);

/* In order of time. Returns whether it is time to settle. */
bool ledger_look(Ledger *ledger, const Look *look, const Manner *manner);
/* A window showed who ended a wait of that kind. */
void ledger_learn_waker(Ledger *ledger, unsigned wait, Waker waker);
/* Moves what is known into the profile. A long wait may lag by a fifth. */
void ledger_settle(Ledger *ledger, const Manner *manner);
/* Completes the spans up to `time`, as if the thread had gone on as it did last. Returns the totals
 * that they add up to. */
Look ledger_finish(Ledger *ledger, uint64_t time, const Manner *manner);
/* Adds spans for what lags at `time`, as far as it is known by now. */
void ledger_open_spans(const Ledger *ledger, uint64_t time, GArray *spans);
/* After settling: marks the waits that later spans may get. */
void ledger_mark_waits(const Ledger *ledger, bool *waits);

/* Whether it has stayed on a CPU since the look before the last. */
bool ledger_is_busy(const Ledger *ledger);
/* The time between its last two looks, or 0 if it did not move in it. */
uint64_t ledger_last_step(const Ledger *ledger);
/* Whether it last switched faster than the looks came. */
bool ledger_is_mixed(const Ledger *ledger);
/* What its last look found it waiting for. */
unsigned ledger_last_wait(const Ledger *ledger);
