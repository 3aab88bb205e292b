/* Finds separate debug files, and accepts one only if its build id or checksum matches.
 * PERFSET_DEBUG_DIR replaces /usr/lib/debug. Only PERFSET_DEBUGINFOD=1 lets debuginfod be asked. */
#pragma once

#include "events/symbol/elf/image.h"

/* By build id, then by .gnu_debuglink. `path` is the image's name in its own process, and `root`
 * leads to that process's root folder, or is "". Files are sought both there and here. */
Image *debug_file_find(const Image *image, const char *root, const char *path);
/* The file into which dwz moved what several debug files share. */
Image *debug_file_find_shared(const Image *referrer, const char *root, const char *name,
                              const char *build_id);
