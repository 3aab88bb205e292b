/* The table of functions that the runtime of Go 1.18 and later keeps, stripped or not: names,
 * lines, inlined calls and the sizes of frames. Nothing in it is trusted. */
#pragma once

#include "events/symbol/elf/frame.h"
#include "events/symbol/elf/image.h"

typedef struct GoTable GoTable;

/* Borrows the image. NULL unless it is a Go program. */
GoTable *go_table_open(const Image *image);
void go_table_free(GoTable *table);
bool image_is_go(const Image *image);

typedef struct {
    Extent extent;
    const char *name;
    bool is_root;         /* a stack begins with it */
    bool switches_stacks; /* to the thread's own, but leaves the frame pointer to its callers */
    int64_t sp_offset;    /* how far the stack pointer has moved since its entry; -1 if unknown */
} GoFunction;

/* Both accept a NULL table. */
bool go_function_at(const GoTable *table, uint64_t address, GoFunction *function);
/* Empty if there is none. */
Extent go_function_named(const GoTable *table, const char *name);
/* Fills up to MAX_SOURCE_FRAMES frames, innermost first, and counts them. The strings are the
 * table's. */
size_t go_frames_at(const GoTable *table, uint64_t address, SourceFrame *frames);
