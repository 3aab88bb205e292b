/* Source lines and inlined calls from DWARF. */
#pragma once

#include "events/symbol/elf/frame.h"
#include "events/symbol/elf/image.h"

#include <elfutils/libdw.h>

typedef struct Lines Lines;

/* What of a file's debug information could not be had. */
typedef enum { LINES_WHOLE, LINES_UNREADABLE, LINES_LACK_SHARED, LINES_LACK_SPLIT } LinesLack;

/* Borrows the image, `root` and `lack`, which it keeps up to date. `root` and `path` are the
 * program's, as for debug_file_find(). NULL if it has no usable DWARF. */
Lines *lines_open(const Image *image, const char *root, const char *path, LinesLack *lack);
void lines_free(Lines *lines);
Dwarf *lines_dwarf(Lines *lines);
/* The rules in .debug_frame, or NULL. */
Dwarf_CFI *lines_cfi(Lines *lines);
/* Fills up to MAX_SOURCE_FRAMES frames, innermost first, and counts them. Names are still mangled,
 * and all strings are kept in `strings`. */
size_t lines_find(Lines *lines, uint64_t address, GStringChunk *strings, SourceFrame *frames);
