/* An OpenMP program's stacks as its source has them, and what each thread was doing in them. */
#pragma once

#include "events/model/parallel.h"
#include "events/model/recording.h"

/*
 * For a complete profile, before profile_name_apart. Bodies become parts of the functions that they
 * were written in, a worker's stack continues that of the thread that started its loop, and all the
 * frames of a wait in the runtime become one. Sets profile->openmp if the program uses a runtime.
 */
void profile_join_openmp(Recording *recording);

static inline OmpStack openmp_of(const Profile *profile, unsigned stack)
{
    const OpenMP *openmp = profile->openmp;
    return openmp && stack < openmp->stacks->len ? g_array_index(openmp->stacks, OmpStack, stack)
                                                 : (OmpStack){0};
}

/* A sample with such a stack is of a thread that only spins. */
static inline bool openmp_is_waiting(const Profile *profile, unsigned stack)
{
    return openmp_of(profile, stack).activity >= OMP_LOCK;
}
