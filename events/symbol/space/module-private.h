/* What the files of this folder share about a module. Every part is loaded on first need. */
#pragma once

#include "events/symbol/elf/image.h"
#include "events/symbol/elf/lines.h"
#include "events/symbol/space/module.h"

struct Module {
    unsigned id;
    ModuleKind kind;
    char *path;
    char *name;
    GStringChunk *strings; /* shared by all modules */
    struct Registry *registry;

    Image *image; /* NULL unless readable ELF */
    Image *debug_image;
    struct Root *root;   /* of the process that first mapped it; NULL for ours */
    struct Rules *rules; /* the unwinder's */
    void (*free_rules)(struct Rules *rules);
    struct Symbols *symbols;
    Lines *lines;
    LinesLack lines_lack;
    struct GoTable *go_table;
    GArray *fde_extents;
    GHashTable *call_verdicts;
    struct Jit *jit;
    struct Kallsyms *kallsyms;
    GArray *script_functions;
    GHashTable *script_numbers;
    bool sought_debug_image;
    bool sought_lines;
    bool sought_go_table;
    bool is_no_vm;

    bool has_frames;
    unsigned regions; /* how many map it now */
    GList idle_link;  /* in the registry's queue while it is open but unmapped */
};

Module *module_new(unsigned id, ModuleKind kind, const char *path, GStringChunk *strings);
void module_free(Module *module);
/* Gives up descriptors and bulky tables, keeping the names if frames point here. */
void module_close(Module *module);

/* Each may return NULL. */
Image *module_debug_image(Module *module);
struct Symbols *module_symbols(Module *module);
Lines *module_lines(Module *module);
struct GoTable *module_go_table(Module *module);

/* The range of the .eh_frame entry that holds the address, or else the last one before it. */
bool module_fde_before(Module *module, uint64_t address, Extent *extent);
/* The function around an address, by its unwind entry or else its symbol. */
bool module_function_extent(Module *module, uint64_t address, Extent *extent);
