/* One position on a copied stack. */
#pragma once

#include "events/symbol/elf/registers.h"
#include "events/symbol/space/process.h"

#include <string.h>

typedef enum {
    STEP_DONE,
    STEP_AT_ENTRY,
    STEP_PAST_COPY,
    STEP_NEEDS_REGISTER, /* Walk.missing says which */
    STEP_LOST,
} Step;

typedef struct {
    Process *process;
    const uint8_t *stack;
    uint64_t stack_start;
    size_t stack_size;

    Registers registers;
    Frame frame;
    bool is_call;       /* the pc is a return address */
    bool sp_is_minimum; /* on arm64 a frame record does not tell where its frame ends */
    bool is_guess;      /* a register was searched for on the way here */
    unsigned missing;
    uint64_t *stack_pointers; /* gets that of each frame that is reported; or NULL */
} Walk;

static inline void walk_report(const Walk *walk, Frame frame, Frame *frames, size_t index)
{
    frames[index] = frame;
    if (walk->stack_pointers)
        walk->stack_pointers[index] = walk->registers.value[REGISTER_SP];
}

static inline Step walk_read(const Walk *walk, uint64_t address, uint64_t *value)
{
    if (address < walk->stack_start)
        return STEP_LOST;
    if (walk->stack_size < sizeof *value ||
        address - walk->stack_start > walk->stack_size - sizeof *value)
        return STEP_PAST_COPY;
    memcpy(value, walk->stack + (address - walk->stack_start), sizeof *value);
    return STEP_DONE;
}

static inline Step walk_register(Walk *walk, uint64_t number, uint64_t *value)
{
    if (number >= REGISTER_COUNT)
        return STEP_LOST;
    walk->missing = number;
    *value = walk->registers.value[number];
    return registers_has(&walk->registers, number) ? STEP_DONE : STEP_NEEDS_REGISTER;
}
