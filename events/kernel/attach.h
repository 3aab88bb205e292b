/* Where a collector's events are opened. */
#pragma once

#include "events/model/target.h"

#include <linux/perf_event.h>
#include <stdbool.h>

typedef struct {
    GArray *tasks; /* of int: the `pid` argument of each open */
    GArray *cpus;  /* idlist; borrowed */
    unsigned long flags;
    bool inherit, on_exec;
    bool threads_only;   /* of those that inherit: child processes do not */
    bool needs_cpu;      /* cannot be opened on any CPU */
    bool starts_members; /* of a group, each by itself; else they are enabled from the first */
} Attachment;

/*
 * A command's events are opened, disabled, on perfset itself. The forked child inherits them and
 * its exec enables them, so neither perfset's work nor the child's set-up is counted.
 */
Attachment *attachment_new(const Target *target, GArray *online);
/* One thread, without the tasks that it starts. */
Attachment *attachment_for_thread(int tid, bool on_exec);
void attachment_free(Attachment *attachment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attachment, attachment_free)

/* Whether it has each of the other's tasks. */
bool attachment_has_all(const Attachment *attachment, const Attachment *other);

/* Opens a disabled group leader, or with `group` >= 0 a member. */
int attachment_open(const Attachment *attachment, struct perf_event_attr attr, int task, int cpu,
                    int group);
