/* Gives each event of one group a counter, or finds that the group cannot run at once. */
#pragma once

#include "sets/compiler/schedule.h"

/*
 * `members` are distinct indexes into `events`, and must include the leader of any follower.
 * On success seats[i], unless `seats` is NULL, is the seat of members[i], and as many events as
 * possible are on fixed counters.
 */
bool seat_group(const ScheduleEvent *events, const unsigned *members, unsigned count,
                const Capacity *capacity, Seat *seats);
