/* The signals that ask perfset to stop, taken through a descriptor. */
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef struct {
    int fd; /* a signalfd; -1 with errno set */
    sigset_t caught;
    sigset_t before; /* the mask before the first call, which is the one for a command */
} Signals;

/* They stay blocked afterwards, so that a late one cannot cost the user the report. So do SIGPIPE
 * and SIGXFSZ: a write fails instead. */
Signals signals_catch(bool with_sigchld);
void signals_catch_too(Signals *signals, int number);
