/* One thread's CPU core: private caches, TLBs and predictors, in front of a shared L3 cache. */
#pragma once

#include "events/simulate/model/cache.h"
#include "events/simulate/model/predictor.h"
#include "events/simulate/model/prefetch.h"
#include "events/simulate/model/trace.h"

/* What in a batch caused an event. */
typedef struct {
    enum { CAUSE_ACCESS, CAUSE_FETCH, CAUSE_BRANCH } kind;
    unsigned index;   /* of the access or block; for a branch, of the block that it led to */
    uint64_t address; /* of the data, the code that was fetched, or the branch */
} SimCause;

/* What the cores of one process share. */
typedef struct {
    Geometry geometry;
    unsigned models;
    OuterLevel l3;
    uint32_t batch_number;
    /* The binary logarithm of the size of the page that holds the address. */
    unsigned (*page_shift)(uint64_t address);
    /* Told of each event but those of a block's own counts and the kinds of branch; or NULL. */
    void (*observer)(SimCounter counter, int change, const SimCause *cause);
} SimUncore;

typedef struct {
    uint64_t *counts; /* by SimCounter */
    SimUncore *uncore;
    uint64_t latest; /* the block whose branch is not resolved yet; 0: none */
    uint64_t interrupted;
    bool missed_code, calls_seldom; /* in the latest batch */
    uint32_t fetch_clock, access_clock;
    unsigned line_shift;
    SimCause cause;
    OuterLevel l2, itlb2, dtlb2;
    FirstLevel l1i, l1d, itlb, dtlb;
    Prefetcher prefetcher;
    Predictor predictor;
} SimCore;

/* For an uncore with its geometry and models set. `memory` has the bytes asked for, all 0. */
size_t uncore_bytes(const SimUncore *uncore);
void uncore_init(SimUncore *uncore, void *memory);
size_t core_bytes(const SimUncore *uncore);
SimCore *core_init(SimUncore *uncore, uint64_t *counts, void *memory);

void core_run(SimCore *core, const TraceBatch *batch);
/* A signal's handler runs between these two, so it is not where the latest branch led. */
void core_interrupt(SimCore *core);
void core_continue(SimCore *core);
/* The pages there are gone, or have changed their size. */
void core_unmap(SimCore *core, uint64_t start, uint64_t bytes);
