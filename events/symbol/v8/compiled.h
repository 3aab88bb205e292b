/* What V8 has compiled functions to: bytecodes, and machine code with its inlined calls. */
#pragma once

#include "events/symbol/v8/functions.h"

typedef enum { V8_OPTIMIZED, V8_BASELINE, V8_REGEXP, V8_STUB } V8CodeKind;

typedef struct {
    V8CodeKind kind;
    Extent code;
    uint64_t data;        /* its deoptimization data, or a baseline's bytecodes */
    V8Function *function; /* if it is optimized */
    GArray *positions;    /* of the machine code; for a baseline, the offset of each bytecode */
    GArray *inlinings;
} V8Code;

typedef struct {
    V8Function *function;
    uint64_t table, length; /* to tell them from later ones at their address */
    GArray *positions;
} V8Bytecodes;

typedef struct V8Compiled V8Compiled;

/* Borrows both. */
V8Compiled *v8_compiled_new(const V8Heap *heap, V8Functions *functions);
void v8_compiled_free(V8Compiled *compiled);

/* Both give NULL for what they do not find, and else what is valid until they are next called. */
const V8Code *v8_code_at(V8Compiled *compiled, uint64_t pc);
/* `shared` is the SharedFunctionInfo that they seem to belong to. If they do not, they are only
 * found if they have been before: the collector moves closures too often to rely on one. */
const V8Bytecodes *v8_bytecodes_at(V8Compiled *compiled, uint64_t array, uint64_t shared);

/* Of optimized code: fills up to MAX_SOURCE_FRAMES frames, innermost first, and counts them. */
size_t v8_code_frames(const V8Code *code, uint64_t pc, SourceFrame *frames);
