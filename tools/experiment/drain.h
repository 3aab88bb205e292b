/* Pipes for the commands' output, which this process empties. */
#pragma once

#include "events/base/error.h"

#include <poll.h>

typedef struct Drain Drain;

/* It keeps at least the last `kept_bytes` of the newest pipe, and reads none for 0. */
Drain *drain_new(size_t kept_bytes, GError **error);
void drain_free(Drain *drain);

/* The writing end of a new pipe, which the caller closes; or -1. */
int drain_add_pipe(Drain *drain, GError **error);
const GString *drain_kept(const Drain *drain);
/* As poll() without a time limit, while the pipes are kept from filling. */
void drain_await(Drain *drain, struct pollfd *waits, unsigned count);
