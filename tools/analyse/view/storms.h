/* How much less is known where switches were recorded only in windows, or stored as sums. */
#pragma once

#include "tools/analyse/view/view.h"

/* Within the view's time. All 0 without a storm. */
typedef struct {
    double storm_s, traced_s;
    double window_s, look_s; /* the usual length of a window, and time between looks */
} StormTimes;

StormTimes view_storms(const View *view);
bool view_is_in_storm(const View *view, uint64_t time_ns);

/* How many independent samples of one weight would tell as much as the view's. */
double view_sample_worth(const View *view);

/* At 95% confidence. */
typedef struct {
    double wait_s;    /* of the time summed over threads */
    double pending_s; /* of the time in which at least one thread waited */
} WaitMargin;

/* For each of `keys` groups of waits. `key_of` is by wait, and `covered_s` by key. */
WaitMargin *view_wait_margins(const View *view, unsigned keys, const int *key_of,
                              const double *covered_s);
/* In points: that of any wait's share of the time of the threads that were in storms. */
double view_storm_margin_pct(const View *view);

/* The width of the windows within which the view's spans are in no order, if they are wider than
 * usual; else 0. */
uint64_t view_window_ns(const View *view);
