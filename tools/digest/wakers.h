/* Decides who ended each wait: by the kernel's word, by what a look saw, or by who ran just then.
 */
#pragma once

#include "events/model/record.h"
#include "tools/digest/timeline.h"

typedef struct Wakers Wakers;

Wakers *wakers_new(const Profile *profile, Timeline *timeline, unsigned frequency);
void wakers_free(Wakers *wakers);

/* Takes every record, in order of time, before the timeline learns of it. */
void wakers_see(Wakers *wakers, const Record *record, uint64_t time);
/* A look found the thread blocked in that wait. */
void wakers_see_wait(Wakers *wakers, const Record *look, uint64_t time, unsigned wait);
void wakers_see_sample(Wakers *wakers, unsigned thread, uint64_t time, unsigned stack);
/* Switches were not recorded for a while, so it is not known who runs and who waits. */
void wakers_forget(Wakers *wakers);
