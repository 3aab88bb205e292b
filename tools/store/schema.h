/* The tables of a recording, each mapped onto a struct: see docs/recording-format.md. */
#pragma once

#include "events/model/recording.h"

enum { FORMAT_VERSION = 4, APPLICATION_ID = 0x70736574 /* "pset" */ };

/* A table refers only to those above it. From TABLE_SAMPLING on they are the profile's. */
typedef enum {
    TABLE_TASK,
    TABLE_WORDS,
    TABLE_PLACES,
    TABLE_SETS,
    TABLE_REASONS,
    TABLE_COUNTERS,
    TABLE_METRICS,
    TABLE_COUNTS,
    TABLE_RUNS,
    TABLE_INTERVALS,
    TABLE_THREADS,
    TABLE_PROCESSES,
    TABLE_READINGS,
    TABLE_MEMORY_NODES,
    TABLE_APPLIED,
    TABLE_BINDINGS,
    TABLE_PAGES,
    TABLE_STAYS,
    TABLE_EXPERIMENT,
    TABLE_CANDIDATES,
    TABLE_GAUGES,
    TABLE_TRIALS,
    TABLE_OUTCOMES,
    TABLE_PORTIONS,
    TABLE_GATES,
    TABLE_SETTINGS,
    TABLE_EVENT_PORTIONS,
    TABLE_REGIONS,
    TABLE_REGION_TOTALS,
    TABLE_REGION_READINGS,
    TABLE_CEILINGS,
    TABLE_WORK,
    TABLE_SAMPLING,
    TABLE_MODULES,
    TABLE_FUNCTIONS,
    TABLE_LOCATIONS,
    TABLE_STACKS,
    TABLE_SAMPLES,
    TABLE_RESOURCES,
    TABLE_WAITS,
    TABLE_SPANS,
    TABLE_REGION_SPANS,
    TABLE_TRANSFERS,
    TABLE_DEVICES,
    TABLE_ACCESSES,
    TABLE_BURSTS,
    TABLE_FINGERPRINTS,
    TABLE_TOUCHES,
    TABLE_EVENTS,
    TABLE_MEMORY_SAMPLES,
    TABLE_OBJECTS,
    TABLE_COSTS,
    TABLE_MEMORY_LOOKS,
    TABLE_KEPT_PAGES,
    TABLE_STORMS,
    TABLE_COUNT
} TableId;

typedef enum {
    FIELD_INT,
    FIELD_UNSIGNED,
    FIELD_U64, /* stored with the same bits as a signed integer */
    FIELD_BOOL,
    FIELD_ENUM,      /* unsigned, and less than `limit` */
    FIELD_QUALITY,   /* a Quality, stored as quality_swap has it */
    FIELD_REFERENCE, /* unsigned: a row of the table `limit` */
    FIELD_DOUBLE,
    FIELD_TEXT, /* interned, never NULL */
    FIELD_OPTIONAL_TEXT,
    FIELD_NAME,   /* char[16] */
    FIELD_IDLIST, /* or NULL */
    FIELD_CAUSE,  /* of a Reason pointer; its FIELD_REMEDY comes next */
    FIELD_REMEDY,
} FieldType;

/* Between a Quality and its stored number, either way: `simulated` is stored after `unavailable`.
 */
static inline unsigned quality_swap(unsigned quality)
{
    return quality < QUALITY_SIMULATED ? quality
                                       : QUALITY_SIMULATED + QUALITY_UNAVAILABLE - quality;
}

typedef struct {
    const char *name;
    FieldType type;
    unsigned offset;
    unsigned limit;
    int since;          /* the format version that added it to its table, or 0 */
    const char *before; /* SQL for its value in earlier versions */
} Field;

typedef enum { HOME_NONE, HOME_RECORDING, HOME_MACHINE, HOME_PLAN, HOME_PROFILE } Home;

typedef enum {
    ROWS_CHANGING,
    ROWS_GROWING,  /* a row never changes */
    ROWS_STREAMED, /* the profile forgets them once they are written */
} RowLife;

/* Every table also has `id`, the row's index. */
typedef struct {
    const char *name;
    size_t row_size;
    const Field *fields; /* ends with a NULL name */
    Home home;
    unsigned array; /* the offset, in its home, of the GArray of rows */
    RowLife life;
    int since; /* the format version that added it; it is empty in earlier ones */
} Schema;

extern const Schema schemas[TABLE_COUNT];

/* The one row of `task`. */
typedef struct {
    const char *target, *failure, *host, *kernel, *cpu_name, *cpu_model, *simulated;
    GArray *cpus, *online, *allowed;
    unsigned target_kind, levels, end_cause, passes, cache_line, threads_per_core;
    int exit_status, rank;
    unsigned job_size;
    uint64_t started_at;
} TaskRow;

typedef enum { WORD_COMMAND, WORD_OPTION, WORD_WARNING, WORD_KIND_COUNT } WordKind;

typedef struct {
    WordKind kind;
    const char *text;
} WordRow;

/* The array that holds the table's rows, or NULL if they have to be put together. */
GArray *schema_array(const Recording *recording, TableId table);
GArray *schema_profile_array(const Profile *profile, TableId table);
