/* What a perf.data file says of itself: its events, its machine and its binaries. */
#pragma once

#include "events/base/bytes.h"
#include "events/model/machine.h"

#include <linux/perf_event.h>

typedef struct {
    struct perf_event_attr attr;
    unsigned index;
    const char *name; /* interned; NULL if the file has none */
    uint64_t lost, throttles;
    uint64_t lost_in_ring; /* perf's own sum of what the LOST records tell too */
    bool has_stacks;
} PerfEvent;

/* Strings are interned. What the file does not say is NULL or 0. */
typedef struct {
    bool swapped;
    GPtrArray *events;
    GHashTable *ids;       /* sample id -> PerfEvent */
    GHashTable *build_ids; /* path -> hexadecimal, or "" if it has several */
    const char *host, *release, *arch, *cpu_name;
    unsigned cpus, cache_line;
    GPtrArray *command_line; /* perf's own */
    uint64_t last_sample;
    int64_t written_ns;     /* on the wall clock: the recording had ended by then */
    int64_t wall_offset_ns; /* from the records' clock to the wall clock */
} PerfHeader;

void perf_header_init(PerfHeader *header);
void perf_header_clear(PerfHeader *header);

/* Each fails if the bytes make no sense. */
bool perf_header_add_event(PerfHeader *header, Bytes attr, Bytes ids);
bool perf_header_add_feature(PerfHeader *header, uint64_t feature, Bytes section);
/* The body of a record that gives a build id, or that updates an event. */
bool perf_header_add_build_id(PerfHeader *header, unsigned misc, Bytes body);
bool perf_header_update_event(PerfHeader *header, Bytes body);

/* Whether perf_header_add_feature has a use for it. */
bool perf_feature_is_wanted(uint64_t feature);
/* The file's name for it, or else one made from its encoding. */
const char *perf_event_name(const PerfEvent *event);
/* In hexadecimal, interned. */
const char *perf_build_id_text(const uint8_t *bytes, size_t size);
