/* Arrays whose rows keep their indices, and are used again once they are no longer needed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Takes the place of one of the `unused` indices, if there is any; that may be NULL. */
unsigned rows_add(GArray *rows, GArray *unused, const void *row);
/* `index` maps keys to a row's index plus `offset`. Moves those that are not marked to `unused`. */
void rows_forget(GHashTable *index, unsigned offset, const bool *is_used, GArray *unused);
