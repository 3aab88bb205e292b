/* A function's instructions, and the memory access that a sample in it interrupted. */
#pragma once

#include "events/insn/insn.h"

typedef struct {
    GArray *insns;
    bool *starts_block; /* by instruction */
} Routine;

/* Decodes up to the first bytes that are no instruction. */
Routine *routine_new(Isa isa, const uint8_t *code, size_t size, uint64_t address);
void routine_free(Routine *routine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Routine, routine_free)

/* The index of the instruction that holds the address, or -1. */
int routine_find(const Routine *routine, uint64_t address);

/* A thread as a sample found it. */
typedef struct {
    uint64_t pc;   /* in the module */
    uint64_t bias; /* a runtime address, less the module's */
    const uint64_t *registers;
    uint64_t known; /* a bit for each of those */
    uint64_t stack_start;
    const uint8_t *stack;
    size_t stack_size;
    /* Reads memory as it is now; may be NULL. */
    size_t (*peek)(int tid, uint64_t address, void *buffer, size_t size);
    int tid;
} Interrupted;

typedef struct {
    uint64_t code_address; /* in the module */
    uint64_t address;
    unsigned width;
    bool reads, writes;
} Touch;

/*
 * An interrupt mostly lands just after the slow instruction, so this is the access before the pc,
 * or else the one at it. A load that a store to the same place follows counts as writing too.
 */
bool routine_recover(const Routine *routine, const Interrupted *thread, Touch *touch);
