/* The threads' recent states, summed for the live monitor while the digest has their spans. */
#pragma once

#include "events/model/load.h"
#include "events/model/profile.h"

typedef struct LoadMeter LoadMeter;

LoadMeter *load_meter_new(void);
void load_meter_free(LoadMeter *meter);

/* Between the timeline's flush at `now_ns` and the writing of the profile's spans. `open` has
 * spans for what lags. */
void load_meter_feed(LoadMeter *meter, const Profile *profile, const GArray *open, uint64_t now_ns);
/* From any thread. */
void load_meter_read(LoadMeter *meter, Load *load);
