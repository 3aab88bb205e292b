/* Keeps a long recording small. Rows are written as they come, so that a kill loses none; every few
 * seconds, if they were too many, fewer take their place. */
#pragma once

#include "tools/store/store.h"

typedef struct Compactor Compactor;

Compactor *compactor_new(void);
void compactor_free(Compactor *compactor);
/* Before each write of the profile. `store` is NULL before the first. */
void compactor_prepare(Compactor *compactor, Profile *profile, Store *store, uint64_t now_ns,
                       bool last);
