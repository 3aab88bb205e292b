/* Small kernels whose work is known by construction. They count and time nothing themselves. */
#pragma once

#include "events/model/value.h"
#include "tools/microbench/kernel.h"

/* The kernels of this architecture, in order; NULL after the last. */
const Kernel *kernel_at(unsigned index);
const Kernel *kernel_named(const char *name);
/* In each round. */
unsigned kernel_flops(const Kernel *kernel);

/* Takes no memory for its area yet. */
Bench *bench_new(const Kernel *kernel, const Geometry *geometry, bool simulated);
void bench_free(Bench *bench);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bench, bench_free)

/* Anonymous memory, on huge pages if the kernel gives them, or on small ones. NULL on failure. */
char *bench_map(size_t bytes, bool writable, bool huge);

/* Before each run: warms or empties the caches. Returns why the kernel cannot run, or NULL. */
const Reason *bench_ready(Bench *bench);
void bench_run(Bench *bench);
