/*
 * The kernel stops and starts each event at every switch, which in a virtual machine can double
 * what a switch costs. So while threads switch fast, in a storm, the events run only in short
 * windows at random times.
 */
#pragma once

#include "events/model/record.h"

#include <glib.h>

typedef struct StormWatch StormWatch;

/* `period_ns` is that of the samples of CPU time. It draws from `chance`. */
StormWatch *storm_watch_new(uint64_t period_ns, GRand *chance);
void storm_watch_free(StormWatch *watch);

/* Every record, in order of time. Returns what a switch or a sample then stands for: 1 in a calm,
 * more in a window, and 0 between windows. */
double storm_see(StormWatch *watch, const Record *record, bool is_cpu_sample);

typedef enum { STORM_WAIT, STORM_PAUSE, STORM_RESUME } StormOrder;

/* After each drain of the rings. Unless `allowed`, no storm begins, and one that rages ends. */
StormOrder storm_next_order(StormWatch *watch, uint64_t now, bool allowed);
/* The order was carried out from `began` to `ended`, using that much CPU time. Returns whether
 * there is a record of it to inject. */
bool storm_order_done(StormWatch *watch, uint64_t began, uint64_t ended, uint64_t cpu_ns,
                      Record *record);

bool storm_rages(const StormWatch *watch);
/* When the next order is due; 0: at no particular time. */
uint64_t storm_due(const StormWatch *watch);
/* Switches a second, in the latest windows. */
double storm_rate(const StormWatch *watch);
/* How many switches were recorded, and how many of those in storms. */
void storm_totals(const StormWatch *watch, uint64_t *traced, uint64_t *in_storms);
