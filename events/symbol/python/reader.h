/* The Python frames of a thread, from its process's memory. The thread must not be running, but
 * nothing that is read is trusted: any bytes give a stack of bounded size, or none.
 *
 * A reader is for one process, and for one thread of perfset's at a time. */
#pragma once

#include "events/base/bytes.h"
#include "events/model/profile.h"
#include "events/symbol/elf/extent.h"
#include "events/symbol/python/frames.h"

typedef struct {
    const char *function, *file; /* interned */
    unsigned first_line, line;   /* 0 if unknown */
    /* An address in the native frame that runs it; UINT64_MAX if that is too far out to matter. */
    uint64_t anchor;
    uint64_t trusted_code; /* the address of its code, if that is yet to be confirmed */
    unsigned unit;         /* the instruction */
} ScriptFrame;

/* Innermost first. One allocation. */
typedef struct {
    unsigned count; /* 0: the thread runs no Python now */
    bool is_whole;  /* else its outer frames are left out */
    bool collects;  /* whoever has the interpreter lock is collecting garbage */
    /* The native stack up to the first anchor: the loop's variables, and where its call returns. */
    uint8_t loop[LOOP_BYTES];
    ScriptFrame frames[];
} ScriptStack;

typedef struct {
    PythonLayout layout;
    Extent runtime; /* of _PyRuntime */
    PieceReader *read;
    /* A thread's id inside the process's namespace; NULL if that is perfset's. */
    int (*inner_id)(int tid);
} PythonProcess;

typedef struct PythonReader PythonReader;

/* The process must outlive the reader. */
PythonReader *python_reader_new(const PythonProcess *process);
void python_reader_free(PythonReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PythonReader, python_reader_free)

/* NULL if what was read does not hold together, or changed meanwhile. */
ScriptStack *python_read_stack(PythonReader *reader, int tid, uint64_t now_ns);
/* The same for a thread that is kept waiting meanwhile: code that has long stayed where it is keeps
 * its name on trust. The stack must be confirmed before it is used. */
ScriptStack *python_snatch_stack(PythonReader *reader, int tid, uint64_t now_ns);
/* Whether that code is still there, soon after. `snatcher` is the reader that gave the stack, and
 * may be in use by another thread. */
bool python_confirm_stack(PythonReader *reader, PythonReader *snatcher, int pid,
                          const ScriptStack *stack, uint64_t now_ns);

/* What a futex is to the interpreter, for a thread that has that stack and those native frames; the
 * resource stays as it is if it is nothing special. */
void python_name_futex(PythonReader *reader, int tid, const ScriptStack *stack, uint64_t sp,
                       Bytes native, Resource *resource);
