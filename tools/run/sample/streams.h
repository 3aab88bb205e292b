/* The events that `record` samples, and what the samples of each are. */
#pragma once

#include "tools/run/sample/profiling.h"

typedef struct Streams Streams;

/* As a collector's `wants`. */
bool streams_want(const Session *session, TracerOptions *options);
/* Fills in the profiling's sampling. Even with an error set, the result must be freed. */
Streams *streams_open(Session *session, GError **error);
void streams_free(Streams *streams);
/* The tracer's stream of CPU samples, as long as threads are not brief. */
int streams_steady(const Streams *streams);

/* Returns the sample's role, and may change its period. What else it stands for, such as a
 * counter's event, is added to the batch. */
int streams_take_sample(Streams *streams, Record *record);
/* Every other record. Returns whether it is wanted. */
bool streams_see(Streams *streams, const Record *record);
/* Returns whether a window of a storm has just opened. */
bool streams_tick(Streams *streams, uint64_t now);
/* After the counters were read. */
void streams_read(Streams *streams);
