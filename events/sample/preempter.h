/*
 * Catches sampled threads before they run on. A thread of perfset's is bound to each CPU, and the
 * kernel wakes it at each sample there. It takes the CPU as the interrupt returns, so what it
 * reads of the sampled thread is as it was at the sample. Read from another CPU, a stack that
 * changes every microsecond would be another one by then, and often torn.
 */
#pragma once

#include "events/sample/tracer.h"

typedef struct Preempter Preempter;

typedef struct {
    int pid, tid, cpu;
    uint64_t time;
    bool in_kernel;
    bool has_blocked;
    uint64_t left_at;  /* when it lost the CPU; 0 if no record says */
    uint64_t usual_ns; /* within which the CPU changes hands, if it does so at once */
} CaughtSample;

/* Each is called by the thread of the sample's CPU. */
typedef struct {
    void (*visit)(void *data, const CaughtSample *sample);
    /* No sample on that CPU from before `time` is still to be visited. */
    void (*pass)(void *data, int cpu, uint64_t time);
    void *data;
} PreempterClient;

/* For the samples of these streams, which are ints, and have PERF_SAMPLE_IP. The tracer must
 * outlive it. */
Preempter *preempter_new(Tracer *tracer, const GArray *streams, PreempterClient client);
void preempter_free(Preempter *preempter);
/* Only while it is engaged are samples caught, and does it cost anything. */
void preempter_engage(Preempter *preempter, bool engaged);

/* Whether the thread has run none of its own code since the sample. Ask just before reading. */
bool sample_is_still(const CaughtSample *sample);
