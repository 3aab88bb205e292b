/* Words for who holds a lock, and why for so long. */
#pragma once

#include "tools/analyse/profile/blockers.h"
#include "tools/analyse/profile/waits.h"

/* Such as "reader waits for `table`, which main holds while in rebuild (index.c:40)"; NULL if the
 * holder of that site's lock is little more than a guess. Sets `*cited` to the row behind it. */
const char *describe_holding(Report *report, const WaitSiteRow *site, const BlockerRow **cited);
