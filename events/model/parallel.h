/* The parallel loops of a profile, and what each of its stacks means in OpenMP. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    OMP_NONE,
    OMP_WORK,    /* in the body of a parallel region or a task */
    OMP_RUNTIME, /* starting a team, or handing out work */
    OMP_LOCK,    /* from here on it waits, asleep or spinning */
    OMP_BARRIER,
    OMP_IDLE, /* between regions; LLVM's runtime does that in a barrier */
    OMP_ACTIVITY_COUNT
} OmpActivity;

/* A parallel region: where its directive is. */
typedef struct {
    unsigned function;
    const char *file; /* or NULL */
    unsigned line;
} ParallelLoop;

typedef struct {
    OmpActivity activity;
    unsigned loop;  /* its index + 1; 0 outside one, or where a worker's stack does not tell */
    bool of_worker; /* the runtime started the thread */
} OmpStack;

typedef struct OpenMP {
    GArray *loops;
    GArray *stacks; /* OmpStack, by stack */
} OpenMP;
