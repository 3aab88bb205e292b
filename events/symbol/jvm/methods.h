/* The names and lines of a JVM's methods. */
#pragma once

#include "events/symbol/elf/frame.h"
#include "events/symbol/jvm/layout.h"

typedef struct {
    uint64_t body; /* its ConstMethod */
    uint64_t bytecodes, bytecode_count;
    bool has_locals;
    const char *name; /* such as "shop.Till.queue" */
    DefinitionSite definition;
    GArray *lines;
} JvmMethod;

GHashTable *jvm_methods_new(void);
/* NULL unless a Method is at that address. It is valid until the next call. */
const JvmMethod *jvm_method_at(GHashTable *methods, const JvmLayout *layout, uint64_t address);
/* An index that is not one of its bytecodes gives no line. */
SourceFrame jvm_method_frame(const JvmMethod *method, uint64_t bytecode);
