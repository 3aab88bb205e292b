/* A plan's perf counters, opened on one attachment. */
#pragma once

#include "events/base/error.h"
#include "events/count/exits.h"
#include "events/kernel/attach.h"
#include "events/model/plan.h"
#include "events/model/reading.h"

typedef struct Evlist Evlist;

enum { MAX_GROUP = 64 };

/* What one read of a group's leader gives. */
typedef struct {
    uint64_t size, enabled, running, counts[MAX_GROUP];
} GroupCounts;

typedef struct {
    int pass;
    bool per_cpu;
    bool with_uncore;
    bool in_user_space;  /* for one thread on any CPU: it may read its own counters there */
    bool joins_software; /* for a plan of one pass: one read then takes all such events */
    Exits *exits;        /* optional, and only with per_cpu: gets each descriptor */
    /* Optional: make a counter sample too, and learn of each descriptor that then opened. */
    bool (*prepare_sampling)(void *sampler, unsigned counter, struct perf_event_attr *attr);
    void (*sampling_opened)(void *sampler, unsigned counter, int fd, int cpu);
    void *sampler;
} EvlistOptions;

/* Fails only at a resource limit: a counter that cannot be opened reads as unavailable. */
Evlist *evlist_open(const Plan *plan, const Attachment *attachment, const EvlistOptions *options,
                    GError **error);
void evlist_close(Evlist *evlist);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evlist, evlist_close)

/* Starts the counters that an exec does not start. */
void evlist_enable(Evlist *evlist);
void evlist_disable(Evlist *evlist);
/* Appends what each counter added since the last call, with the other fields as in `like`. */
void evlist_read(Evlist *evlist, Reading like, GArray *readings);
/*
 * The same, but added to a Reading for each of the plan's counters, whatever its task or CPU.
 * `by_counted_thread`: the caller is the one thread that is being counted, and they are enabled.
 */
void evlist_add_up(Evlist *evlist, bool by_counted_thread, GArray *totals);
/*
 * If one read gives all of the plan's counters in their order, the descriptor for it, and in `last`
 * their counts when they were last added up. Otherwise -1, as also if it needs no system call.
 */
int evlist_sole_group(const Evlist *evlist, GroupCounts *last);

/* Whether the plan's counters must be opened CPU by CPU, as some are for one kind of core. */
bool evlist_is_hybrid(const Plan *plan);
/* Whether an evlist with these options counts it. */
bool evlist_takes(const Counter *counter, const EvlistOptions *options);
/* Why a command was never seen to start. */
const Reason *set_uid_reason(void);
