/* The group scheduler: packs one PMU's events into the fewest groups that can each run at once. */
#pragma once

#include "events/model/constraint.h"

#include <glib.h>

typedef struct {
    Constraint constraint;
    int leader; /* for a follower, the index of the event that must lead it; else -1 */
} ScheduleEvent;

/* The events of one metric, which should run together. */
typedef struct {
    const unsigned *events;
    unsigned count;
} ScheduleDemand;

typedef enum { SEAT_GENERAL, SEAT_FIXED, SEAT_NONE } SeatKind;

typedef struct {
    unsigned event;
    SeatKind kind; /* SEAT_NONE for a follower */
    unsigned counter;
} Seat;

typedef struct {
    /* Each a GArray of Seat, leader first. An event is in a group at most once. */
    GPtrArray *groups;
} Schedule;

/*
 * A demand that can run at once is whole in some group. The events of any other are each in some
 * group, except one that fits no free counter even alone.
 * The same input gives the same schedule. Never fails.
 */
Schedule *schedule_new(const ScheduleEvent *events, unsigned event_count,
                       const ScheduleDemand *demands, unsigned demand_count,
                       const Capacity *capacity);
void schedule_free(Schedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schedule, schedule_free)
