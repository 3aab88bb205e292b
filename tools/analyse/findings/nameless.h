/* Stripped programs keep the names that they export, and those say what the rest is doing. */
#pragma once

#include "tools/analyse/view/view.h"

/* Whether a function is shown by its address, or by a name in brackets. */
bool is_nameless(const char *function);
/* Whether every part of a program runs under a function of this name. */
bool is_entry_point(const char *function);
/* The nearest named caller of most of that function's CPU time and stakes, or NULL. */
const char *named_caller(const View *view, const char *function);
