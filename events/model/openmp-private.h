/* What the files behind profile_join_openmp share. */
#pragma once

#include "events/base/each.h"
#include "events/model/openmp.h"

/* What is known of a stack. Its members that are stacks are 0 for none. */
typedef struct {
    unsigned entry;      /* the first frame of its last run of the runtime's frames */
    unsigned site;       /* the user's frame that first called the runtime */
    unsigned first_body; /* the outermost frame that the runtime called */
    unsigned last_body;
    unsigned body_function; /* of the last body; with Clang, that of the wrapper around it */
    OmpActivity activity;
    bool in_runtime; /* no body follows that run */
    bool of_worker;
} OmpFrame;

static inline Stack *stack_at(const Profile *profile, unsigned stack)
{
    return AT(Stack, profile->stacks, stack);
}

static inline Location *location_of(const Profile *profile, unsigned stack)
{
    return AT(Location, profile->locations, stack_at(profile, stack)->location);
}

static inline Function *function_of(const Profile *profile, unsigned stack)
{
    return AT(Function, profile->functions, location_of(profile, stack)->function);
}

/* By stack, or NULL if no runtime is on any. Of the runtime's frames above a body, only the first
 * is left. Free the array. */
OmpFrame *openmp_read_frames(Profile *profile);

/* Whether the user's line is the directive of that body. */
bool openmp_starts_body(const Profile *profile, const Location *line, const Function *body);
/* Makes each body a part of its function, in the locations and the loops. `frames` is for the first
 * `count` stacks, and may be NULL. */
void openmp_merge_bodies(Profile *profile, const OmpFrame *frames, unsigned count);
