/* What is kept of a code object: its names and lines, and enough to tell that it is still there. */
#pragma once

#include "events/symbol/python/glimpse.h"
#include "events/symbol/python/layout.h"

#include <glib.h>

/* A string's characters as the process has them. */
typedef struct {
    uint64_t address;
    size_t size;
    uint8_t *bytes;
} RemoteText;

/* The fields that stay as they are until something else takes the object's place. */
typedef struct {
    uint64_t file, name, lines, units, first_line;
} CodeIdentity;

typedef struct {
    uint64_t address;
    const char *name, *file; /* interned */
    unsigned first_line;
    bool is_module;     /* what lies outside any function */
    bool is_trampoline; /* the interpreter's own, around a call of __init__ */
    GArray *lines;
    uint64_t proven_ns, proofs; /* when and how often the reader has found it unchanged */
    CodeIdentity identity;
    RemoteText name_text, file_text;
} PythonCode;

/* NULL if there is no code object at the address. */
PythonCode *python_code_read(Glimpse *glimpse, const PythonLayout *layout, uint64_t address);
void python_code_free(PythonCode *code);
/* Of an instruction, counted in units of two bytes. */
unsigned python_code_line(const PythonCode *code, uint64_t unit);
/* The memory that it takes here. */
size_t python_code_bytes(const PythonCode *code);

/* Whether nothing else has taken its place. It need not be alive. */
bool python_code_is_there(const PythonCode *code, const PythonLayout *layout, Glimpse *glimpse);
/* Adds what that reads. */
void python_code_forecast(const PythonCode *code, const PythonLayout *layout, Forecast *forecast);

/* Whether the object's type has that name. Forgets a failure to read. */
bool python_type_is(Glimpse *glimpse, const PythonLayout *layout, uint64_t object,
                    const char *name);
