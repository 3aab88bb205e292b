/* Which code is an interpreter's own, rather than the program's that it runs. */
#pragma once

#include <stdbool.h>

/* Its work that is no line's own, as a function in a module of kind CODE_SCRIPT. */
#define COLLECTOR_NAME "[garbage collector]"
#define COLLECTOR_MODULE "[python runtime]"

/* Whether the file is CPython, or a compiled part of its standard library. The path may be NULL. */
bool file_is_interpreter(const char *name, const char *path);
