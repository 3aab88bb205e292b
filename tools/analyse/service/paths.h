/* A view's stacks as paths of functions, for rules that compare and name call paths. */
#pragma once

#include "tools/analyse/view/view.h"

typedef struct {
    const View *view;
    unsigned *of_stack; /* stacks that differ only in their addresses have one path; 0 is empty */
    unsigned count;
} Paths;

Paths paths_new(const View *view);
void paths_clear(Paths *paths);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Paths, paths_clear)

/* The part of the stack that ends in that frame of it, or 0. */
unsigned stack_up_to(const View *view, unsigned stack, const Location *frame);
/* The runtime that any of its frames belongs to or runs on, as in a CodeModule; or NULL. */
const char *stack_runtime(const View *view, unsigned stack);
/* As "main > serve > read", without the kernel; the middle of a long one is left out, but not
 * the frames around `focus`. Free it. */
char *stack_text(const View *view, unsigned stack, unsigned focus);
