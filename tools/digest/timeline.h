/* Accounts for each thread's whole life as spans, from switches, faults and wait samples. */
#pragma once

#include "events/model/profile.h"

typedef struct Timeline Timeline;

Timeline *timeline_new(Profile *profile);
void timeline_free(Timeline *timeline);

typedef enum { PHASE_UNSEEN, PHASE_RUNNING, PHASE_RUNNABLE, PHASE_BLOCKED, PHASE_GONE } Phase;

/* Calls come in order of time. A thread that is not born here was there from time 0. */
void timeline_birth(Timeline *timeline, unsigned thread, uint64_t time);
/* `was` is the likely phase before, for a thread of which nothing is known yet. */
void timeline_enter(Timeline *timeline, unsigned thread, uint64_t time, Phase phase, Phase was);
/* Says what a thread is doing, unless that is known. */
void timeline_assume(Timeline *timeline, unsigned thread, Phase phase);

/* `fault` is STATE_TFL, STATE_DFL or STATE_KFL. */
void timeline_fault_begins(Timeline *timeline, unsigned thread, uint64_t time, State fault);
void timeline_fault_ends(Timeline *timeline, unsigned thread, uint64_t time);
/* The thread is in user code or in a system call, so a fault of that code failed, and is over. */
void timeline_not_faulting(Timeline *timeline, unsigned thread);

void timeline_seen_waiting(Timeline *timeline, unsigned thread, uint64_t time, unsigned wait);
/* What a blocked thread was seen waiting for is over, though the thread does not wake. */
void timeline_split_wait(Timeline *timeline, unsigned thread, uint64_t time);
/* What a blocked thread's wait is taken to be for, if it ends at `time`. */
unsigned timeline_likely_wait(Timeline *timeline, unsigned thread, uint64_t time);
/* Of the wait that the thread is in. */
void timeline_set_waker(Timeline *timeline, unsigned thread, Waker waker);
/* The kernel says that the wait is over, so the rest of it is for a CPU. */
void timeline_woken(Timeline *timeline, unsigned thread, uint64_t time);
/* Is asked again for a guessed waker, once the kernel's totals tell about when the wait ended. */
typedef Waker WakerReview(void *data, const Span *wait, uint64_t earliest, uint64_t latest);
void timeline_review_wakers(Timeline *timeline, WakerReview *review, void *data);
/* The kernel's totals for the thread. Its CPU time has the part inside switches, and its waits for
 * a CPU the part that follows wake-ups, which no record shows. */
void timeline_kernel_totals(Timeline *timeline, unsigned thread, uint64_t time, uint64_t running_ns,
                            uint64_t runqueue_ns);

/* Faults that were not timed. Each is taken to last as long as those that were. */
void timeline_faults_counted(Timeline *timeline, unsigned thread, uint64_t count);

/* The thread's switches are no longer all recorded. It gets no spans from here on, until it resumes
 * with the totals that its spans have by then. With PHASE_UNSEEN, it is in its recorded phase. */
void timeline_suspend(Timeline *timeline, unsigned thread, uint64_t time);
void timeline_resume(Timeline *timeline, unsigned thread, uint64_t time, Phase phase,
                     uint64_t running_ns, uint64_t runqueue_ns);
/* For whoever makes its spans meanwhile: what has been set or timed since the last call. */
Waker timeline_take_waker(Timeline *timeline, unsigned thread);
uint64_t timeline_take_trap(Timeline *timeline, unsigned thread);
/* Whether the thread is known to live. */
bool timeline_has(const Timeline *timeline, unsigned thread);
/* The CPU time inside a switch. */
uint64_t timeline_mean_switch_ns(const Timeline *timeline);

/* Moves what is held back into the profile. Unless `all`, a long wait may lag by a fifth. */
void timeline_flush(Timeline *timeline, uint64_t time, bool all);
/* After a flush at `time`: spans for what lags, as far as it is known by now. */
GArray *timeline_open_waits(const Timeline *timeline, uint64_t time);
/* After a flush: marks the waits that later spans may get. */
void timeline_mark_waits(const Timeline *timeline, bool *waits);
