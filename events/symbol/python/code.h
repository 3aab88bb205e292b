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

/* The fields that stay as they are for as long as the object lives. */
typedef struct {
    uint64_t type, file, name, lines, units, first_line;
} CodeIdentity;

typedef struct {
    uint64_t address;
    CodeIdentity identity;
    RemoteText name_text, file_text;
    const char *name, *file; /* interned */
    unsigned first_line;
    bool is_lasting;    /* an installed library's function, which is hardly ever freed */
    bool is_trampoline; /* the interpreter's own, around a call of __init__ */
    GArray *lines;
    uint64_t found_ns, proven_ns; /* when it was read, and last found unchanged */
    uint64_t asked_in;            /* the reader's count of checks, so that each asks once */
} PythonCode;

/* NULL if there is no code object at the address. */
PythonCode *python_code_read(Glimpse *glimpse, const PythonLayout *layout, uint64_t address);
void python_code_free(PythonCode *code);
/* Of an instruction, counted in units of two bytes. */
unsigned python_code_line(const PythonCode *code, uint64_t unit);

size_t python_code_header_size(const PythonLayout *layout);
CodeIdentity python_code_identity(const PythonLayout *layout, const uint8_t *header);

/* Whether the object's type has that name. Forgets a failure to read. */
bool python_type_is(Glimpse *glimpse, const PythonLayout *layout, uint64_t object,
                    const char *name);
