/* The threads' recent states, summed for the live monitor while the digest has their spans. */
#pragma once

#include "tools/run/timeline.h"

typedef enum {
    PULSE_RUNNING,
    PULSE_WAITING,
    PULSE_BLOCKED,
    PULSE_SLEEPING,
    PULSE_STATES
} PulseState;
enum { PULSE_SLICE_NS = 250000000, PULSE_SLICES = 400, PULSE_THREADS = 64 };

typedef struct {
    unsigned thread;
    double share[PULSE_STATES]; /* of the period, from 0 to 1 */
} ThreadPulse;

/* Has no pointers, so that it can be sent to another process. */
typedef struct {
    /* The mean number of threads in each state. Slice n is at n % PULSE_SLICES. */
    float slices[PULSE_SLICES][PULSE_STATES];
    uint64_t slice_count;

    /* The rest is of the latest period. */
    double period_s; /* 0 until the first has ended */
    double mean[PULSE_STATES];
    bool waits_unexplained; /* so those that are blocked pass for sleeping */
    bool records_lost;
    unsigned thread_count;
    ThreadPulse busiest[PULSE_THREADS];
} Pulse;

typedef struct PulseMeter PulseMeter;

PulseMeter *pulse_meter_new(void);
void pulse_meter_free(PulseMeter *meter);

/* Between the timeline's flush at `now_ns` and the writing of the profile's spans. */
void pulse_meter_feed(PulseMeter *meter, const Profile *profile, Timeline *timeline,
                      uint64_t now_ns);
/* From any thread. */
void pulse_meter_read(PulseMeter *meter, Pulse *pulse);
