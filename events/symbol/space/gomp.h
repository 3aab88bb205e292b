/* Names for the functions in which threads wait in GCC's OpenMP runtime, which ships stripped. */
#pragma once

#include "events/symbol/space/module.h"

/* Of the nameless function that begins there, or NULL. */
const char *gomp_function_name(Module *module, uint64_t start);
