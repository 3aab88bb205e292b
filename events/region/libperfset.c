/* One translation unit, so that calls are inlined and the archive defines only the public names. */
#define INTERNAL static __attribute__((unused))

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "events/region/gauges.c"
#include "events/region/lane.c"
#include "events/region/occupancy.c"
#include "events/region/others.c"
#include "events/region/overlap.c"
#include "events/region/roster.c"
#include "events/region/segment.c"
#include "events/region/simulated.c"
#include "events/region/timer.c"
#include "events/region/watch.c"

#include "events/region/region.c"
/* NOLINTEND(bugprone-suspicious-include) */
