/* Which CPython, if any, a binary holds. */
#pragma once

#include "events/symbol/elf/image.h"
#include "events/symbol/python/layout.h"

typedef struct {
    Extent runtime;   /* of _PyRuntime, in the file's addresses; empty if it is not known */
    uint32_t version; /* as sys.hexversion; 0 if it is not known */
    bool has_layout;
    PythonLayout layout;
} PythonBuild;

/* False if it holds no interpreter. */
bool python_build_of(const Image *image, PythonBuild *build);
