/* Which counters a hardware event can use, and which ones a PMU has free. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t general; /* bit n: general counter n can count it */
    uint32_t fixed;   /* bit n: fixed counter n can count it */
    bool pair;        /* takes an even general counter from `general`, and the odd one after it */
    bool alone;       /* no other event of its group may be on a general counter */
    bool follower;    /* takes no counter, but its leader must be first in its group */
    uint64_t offcore; /* the value that it needs in an offcore register, or 0 */
} Constraint;

typedef struct {
    uint64_t general;
    uint32_t fixed;
    unsigned max_general; /* general counters usable at once: the watchdog may hold any one */
    unsigned offcore;     /* distinct offcore values that fit in one group */
} Capacity;
