/* The functions and variables of an ELF file. Lookups accept a NULL table. */
#pragma once

#include "events/symbol/elf/image.h"

typedef struct Symbols Symbols;

typedef struct {
    Extent extent;    /* empty for an assembly label without a size */
    const char *name; /* mangled, without a version */
    const char *unit; /* of a local function: "util.c", "util.c#2" or "#2" */
    uint32_t rank;    /* the lowest among aliases is shown */
    uint32_t reach;   /* how many entries back the furthest one that overlaps this lies */
    bool is_resolver; /* an ifunc: calls to this name go somewhere else */
    bool is_stub;     /* a PLT entry, named "target@plt" */
    bool is_local;
} ElfSymbol;

/* `debug` may be NULL. The table needs neither image afterwards. */
Symbols *symbols_load(const Image *image, const Image *debug);
void symbols_free(Symbols *symbols);

/* The innermost symbol that holds the address; a label holds its own address only. */
const ElfSymbol *symbols_function_at(const Symbols *symbols, uint64_t address);
const ElfSymbol *symbols_variable_at(const Symbols *symbols, uint64_t address);
/* Steps through the exported functions of a name, one for each version. Start with NULL. */
const ElfSymbol *symbols_next_export(const Symbols *symbols, const char *name,
                                     const ElfSymbol *previous);

/* The exported variables whose names begin with `prefix`: the rest of the name -> its address. */
GHashTable *symbols_exported_data(const Image *image, const char *prefix);
/* Empty if there is none of that name. */
Extent symbols_exported_variable(const Image *image, const char *name);
