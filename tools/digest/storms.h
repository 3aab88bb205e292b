/* In a storm, switches are recorded only in windows. This keeps a ledger for each thread then, in
 * place of the timeline's account, and learns from the windows what looks cannot tell. */
#pragma once

#include "events/model/record.h"
#include "tools/digest/timeline.h"
#include "tools/digest/wakers.h"

typedef struct Storms Storms;

Storms *storms_new(Profile *profile, Timeline *timeline, Wakers *wakers);
void storms_free(Storms *storms);

/* Every record, in order of time: this before anything else learns of it. */
void storms_see(Storms *storms, const Record *record, uint64_t time);
/* A RECORD_SWITCH_IN, after the wakers and before the timeline. */
void storms_see_waker(Storms *storms, unsigned thread, uint64_t time);
/* A RECORD_WAIT_SAMPLE, with the wait that it found, if any. Returns whether it has taken the
 * kernel's totals; if not, they are for the timeline. */
bool storms_take_look(Storms *storms, const Record *look, uint64_t time, unsigned wait);

/* As those of the timeline. */
void storms_flush(Storms *storms, uint64_t time, bool all);
void storms_open_spans(const Storms *storms, uint64_t time, GArray *spans);
void storms_mark_waits(const Storms *storms, bool *waits);
