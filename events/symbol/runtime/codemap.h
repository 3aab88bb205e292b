/* Which generated function was at an address at a given time. Addresses are reused, and the time at
 * which a function arrived may be known only roughly. */
#pragma once

#include "events/symbol/elf/extent.h"
#include "events/symbol/elf/frame.h"

typedef struct CodeMap CodeMap;

/* Something happened between these times. */
typedef struct {
    uint64_t earliest, latest;
} Moment;

/* The line of the code from `offset` up to the next such row. */
typedef struct {
    Extent offset; /* only `start` is used */
    const char *file;
    unsigned line;
} CodeLine;

typedef struct {
    Extent extent;
    Moment arrival;
    const char *name; /* NULL where a function has left */
    DefinitionSite definition;
    GArray *lines; /* sorted, or NULL */
    unsigned serial;
} Code;

CodeMap *code_map_new(void);
void code_map_free(CodeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeMap, code_map_free)
unsigned code_map_size(const CodeMap *map);
/* A copy that lasts as long as the map. */
const char *code_map_keep(CodeMap *map, const char *text);
/* Takes the decorations off a label of V8's or a JVM's, and fills in the name and definition.
 * Returns whether it is V8's. */
bool code_map_name(CodeMap *map, const char *label, Code *code);
/* In order of arrival. Takes a reference to the lines. NULL if the extent is absurd. */
const Code *code_map_add(CodeMap *map, Code code);

typedef struct {
    const Code *code; /* NULL if there is none, or if in doubt */
    bool is_doubtful; /* functions of several names may have been there */
    bool is_early;    /* nothing is known to have been there yet; this is the first that came */
} CodeFind;

CodeFind code_map_find(const CodeMap *map, uint64_t address, uint64_t time_ns);
SourceFrame code_frame_at(const Code *code, uint64_t address);
