/* What a meter counts, and what its driver has counted so far. */
#pragma once

#include "events/base/error.h"
#include "events/kernel/attach.h"
#include "events/model/run.h"
#include "include/perfset/meter.h"
#include "sets/compiler/compiler.h"
#include "tools/meter/shortcut.h"

typedef struct {
    const struct MeterDriver *driver;
    Machine *machine;
    Target target;
    bool is_own; /* the target is this process, */
    int tid;     /* or only this thread of it */
    unsigned levels;
    Plan *plan;
    GPtrArray *arena;
    GPtrArray *formulas; /* the Nodes of the plan's metrics, of its counts, and of `elapsed` */

    /* The driver keeps these, as of its last read. */
    bool has_run;
    uint64_t elapsed_ns;
    GArray *readings;
    GArray *threads;
    GPtrArray *warnings;
    Shortcut shortcut; /* for the stretch that runs */
} Metering;

/* The caller holds the process's lock around open only. */
typedef struct MeterDriver {
    void *(*open)(Metering *metering, GError **error);
    /* Adds a warning if it fails. */
    perfset_status (*start)(void *state);
    /* While it runs. Nothing after the `last` is counted. */
    void (*read)(void *state, bool last);
    /* While it is stopped. */
    void (*clear)(void *state);
    void (*close)(void *state);
    /* Why it cannot count the event, or NULL. */
    const Reason *(*refuses)(const Event *event);
} MeterDriver;

/* For a total of this thread or process. Its readings are one for each counter, in their order. */
extern const MeterDriver direct_driver;
/* For all else, which takes a thread to read records and to poll. */
extern const MeterDriver watching_driver;

/*
 * Fills in all but what the driver keeps. Closing the compiler's events before the driver has
 * opened its own takes milliseconds, so it is handed back. Clear the metering even after a failure.
 */
Compiler *metering_prepare(Metering *metering, const MeterDriver *driver, const char *names,
                           const perfset_meter_options *options, GError **error);
void metering_clear(Metering *metering);

static inline bool metering_is_direct(const Metering *metering)
{
    return metering->driver == &direct_driver;
}

/* The threads that there are now, but for `left_out`. */
Attachment *metering_attach(const Metering *metering, int left_out);
/* A thread that was born while events were opened may or may not have inherited them. */
bool metering_missed_threads(const Metering *metering, const Attachment *attachment, int left_out);
enum { ATTACH_TRIES = 5 };
#define MISSED_THREADS "threads kept starting while the meter attached; some may be missing"

/* Adds a warning, unless the same one is there. */
void metering_warn(void *metering, const char *text);
perfset_status status_of_error(const GError *error);
