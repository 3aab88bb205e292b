/* The names and lines of JavaScript functions. */
#pragma once

#include "events/symbol/elf/extent.h"
#include "events/symbol/elf/frame.h"
#include "events/symbol/v8/heap.h"

/* Counted, as by g_rc_box_acquire(). */
typedef struct {
    const char *name;
    DefinitionSite definition;
    uint64_t scope;      /* its ScopeInfo, to tell it from a later function at its address */
    GArray *line_starts; /* of its script; NULL if that could not be read */
    unsigned first_line;
} V8Function;

/* The place in the source of the code from `offset` up to the next such row. */
typedef struct {
    Extent offset;     /* only `start` is used */
    uint64_t position; /* V8's SourcePosition */
} V8Position;

typedef struct V8Functions V8Functions;

/* Borrows the heap. */
V8Functions *v8_functions_new(const V8Heap *heap);
void v8_functions_free(V8Functions *functions);
/* Of a SharedFunctionInfo; NULL if it is none, or is built in. Valid until the next call. */
V8Function *v8_function_of(V8Functions *functions, uint64_t shared);
void v8_function_release(V8Function *function);
/* A position of 0 gives no line. */
SourceFrame v8_function_frame(const V8Function *function, uint64_t position);

/* The rows of a table of positions; none if it cannot be read. */
GArray *v8_positions_read(const V8Heap *heap, uint64_t table);
/* 0 if there is none. */
uint64_t v8_position_at(GArray *positions, uint64_t offset);
/* Which inlined call a position is in, or -1. */
int v8_position_inlining(uint64_t position);
