/* Many recordings into one file, which bundle.h reads. */
#pragma once

#include "tools/store/slot.h"

/*
 * `paths` may name merged files too. What is damaged, or repeats a rank, is noted in the file and
 * left out. Fails, leaving the slot as it was, if nothing is left or the file cannot be written.
 */
bool store_merge(StoreSlot *slot, const GPtrArray *paths, GError **error);
