/* How each process's memory went over time, and whether it keeps growing. */
#pragma once

#include "tools/analyse/view/view.h"

/* The first of the fifths is left for warming up. */
enum { GROWTH_PARTS = 5, GROWTH_SECONDS = 2, GROWTH_MIB = 4, GROWTH_PCT = 5 };

typedef enum { TREND_BRIEF, TREND_STEADY, TREND_UNEVEN, TREND_FILLING, TREND_GROWING } Trend;

typedef struct {
    const Thread *thread; /* its first */
    GArray *threads;      /* the rows of all */
    GPtrArray *looks;     /* MemoryLook, in order of time; the first may be from before `life` */
    GPtrArray *samples;   /* of CPU time, within `life` */
    GPtrArray *pages;     /* KeptPage */
    Interval life;        /* the part in the view for which its memory is known */
    Interval judged;      /* that which the trend is of */
    Trend trend;
    bool has_ended; /* by itself */
    /* These are known only if it grows or fills. */
    bool serves;
    const char *runtime; /* with a garbage collector, as in a CodeModule; or NULL */
} Usage;

/* A Usage for each process of the view whose memory was looked at. */
GPtrArray *usages_new(const View *view);
/* The look that stands at that time. */
const MemoryLook *usage_at(const Usage *usage, uint64_t time_ns);
/* Whether its CPU time goes to the same functions early and late in the time that was judged. */
bool usage_works_evenly(const View *view, const Usage *usage);
/* The share of its CPU time then that was in that line, or in what the line called. */
double usage_line_pct(const View *view, const Usage *usage, const char *file, unsigned line);
