/* A plan's perf counters, opened on one attachment. */
#pragma once

#include "events/count/exits.h"
#include "events/kernel/attach.h"
#include "events/model/error.h"
#include "events/model/plan.h"
#include "events/model/reading.h"

typedef struct Bank Bank;

typedef struct {
    int pass;
    bool per_cpu;
    bool with_uncore;
    Exits *exits; /* optional, and only with per_cpu: gets each descriptor */
    /* Optional: make a counter sample too, and learn of each descriptor that then opened. */
    bool (*prepare_sampling)(void *sampler, unsigned counter, struct perf_event_attr *attr);
    void (*sampling_opened)(void *sampler, unsigned counter, int fd, int cpu);
    void *sampler;
} BankOptions;

/* Fails only at a resource limit: a counter that cannot be opened reads as unavailable. */
Bank *bank_open(const Plan *plan, const Attachment *attachment, const BankOptions *options,
                GError **error);
void bank_close(Bank *bank);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bank, bank_close)

/* Starts the counters that an exec does not start. */
void bank_enable(Bank *bank);
/* Appends what each counter added since the last call, with the other fields as in `like`. */
void bank_read(Bank *bank, Reading like, GArray *readings);

/* Whether a bank with these options counts it. */
bool bank_takes(const Counter *counter, const BankOptions *options);
/* Why a command was never seen to start. */
const Reason *set_uid_reason(void);
