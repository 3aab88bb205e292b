/* The measured command's life. */
#pragma once

#include "events/model/error.h"

#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>

typedef struct {
    int pid;
    int gate;
    struct ChildNotes *notes; /* shared with the child until its exec */
    bool exited, reaped;
    int exit_status; /* 128 + the signal, if one killed it */
    bool signalled;
    struct rusage usage; /* with that of the orphans reaped so far */
    unsigned orphans;    /* descendants that outlived their parent, and have ended */
} Child;

/* Forks a child that waits for child_release. `mask` is the signal mask that it should have. */
Child *child_fork(char **command, const GArray *pin, const sigset_t *mask, GError **error);
/* Lets it exec. If that fails, exit_status is 126 or 127. */
bool child_release(Child *child, const char *name, GError **error);
uint64_t child_exec_time(const Child *child);
/* The child's rusage just before its exec. */
const struct rusage *child_usage_before_exec(const Child *child);
/* From its exec on, with the descendants that were reaped. Known once it has exited. */
uint64_t child_cpu_ns(const Child *child);

/* Reaps orphans, and notes whether the command has exited. It stays a zombie for /proc's sake. */
void child_poll(Child *child);
/* Reaps the command. Returns whether any of its descendants still run. */
bool child_reap(Child *child);
/* Ends the descendants that outlived the command. */
void child_end_orphans(void);
/* Kills a command that is still there. */
void child_free(Child *child);
