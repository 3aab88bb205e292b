#pragma once

#include <stdbool.h>

/* A C++, Rust or Fortran name as its source spells it, without parameters, or any other as it is;
 * always valid UTF-8. A suffix such as "@plt" is kept. The caller frees the result. */
char *demangle(const char *name);
/* Of a C++ function, such as "(int) const"; else NULL. Newly allocated. */
char *demangle_parameters(const char *name);
/* Whether a local symbol of this name is private to its unit. One that is not is a part or a copy
 * of a function that units share. */
bool name_is_private(const char *name);
