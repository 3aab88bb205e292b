/* From one start to its stop, counted as `perfset stat` counts a process or CPUs. */
#pragma once

#include "tools/meter/metering.h"

typedef struct Stretch Stretch;

/* The calling thread is left out of the target, and makes all the other calls too. */
Stretch *stretch_start(Metering *metering, GError **error);
void stretch_free(Stretch *stretch);

/* Readable when records pile up; or -1. */
int stretch_fd(const Stretch *stretch);
/* How soon to call stretch_tick in any case; -1 for never. */
int stretch_tick_ms(const Stretch *stretch);
void stretch_tick(Stretch *stretch);
/* Adds all that it has counted to `sums`, and names the metering's threads. Returns its length. */
uint64_t stretch_read(Stretch *stretch, bool last, GHashTable *sums);
