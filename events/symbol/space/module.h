/* A body of code that frames point into. Modules belong to their Spaces and live as long as it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Module Module;

/* The kind also says what an address in the module is. */
typedef enum {
    MODULE_FILE,   /* an ELF virtual address; a file offset if the module is not readable */
    MODULE_VDSO,   /* the same */
    MODULE_JIT,    /* a site in the generated code of one process: see runtime/jit.h */
    MODULE_KERNEL, /* a runtime address */
    MODULE_SCRIPT, /* a function and a line in a source file: see scripts.h */
} ModuleKind;

typedef struct {
    Module *module; /* NULL if nothing is known to be mapped there; the address is then as found */
    uint64_t address;
} Frame;

/* Dense, from 0. Two builds of a program at one path are two modules. */
unsigned module_id(const Module *module);
ModuleKind module_kind(const Module *module);
const char *module_path(const Module *module);
/* The path's last part, or "[vdso]", "[jit]" or "[kernel]". */
const char *module_name(const Module *module);
/* In hexadecimal; NULL if there is none. */
const char *module_build_id(const Module *module);
/* False if the file that was mapped could not be had: its addresses then get no names. */
bool module_is_readable(const Module *module);
