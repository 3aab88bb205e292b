/* Split DWARF where libdw does not find it: in a .dwp package, or in a .dwo file that was moved
 * along with the program or is compressed with zstd. */
#pragma once

#include "events/symbol/elf/sections.h"

#include <elfutils/libdw.h>

typedef struct SplitUnits SplitUnits;

/* Borrows the sections that hold the skeletons, and `root`. That and `path` are the program's, as
 * for debug_file_find(). */
SplitUnits *split_units_new(const Sections *skeletons, const char *root, const char *path);
void split_units_free(SplitUnits *units);
/* The whole unit for a skeleton, which lasts as long as `units`. It has no line table. */
bool split_units_find(SplitUnits *units, Dwarf_Die *skeleton, Dwarf_Die *whole);
