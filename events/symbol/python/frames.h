/* A thread's chain of frames, before its code has names. */
#pragma once

#include "events/symbol/python/code.h"

enum { MAX_SCRIPT_FRAMES = 512, LOOP_BYTES = 512 };

typedef struct {
    uint64_t address, code_address, instruction, anchor;
    unsigned copy; /* of the bytecode, where each thread has its own */
    PythonCode *code;
} RawFrame;

/* A word that must still be as it was once all has been read. */
typedef struct {
    uint64_t address, value;
} Witness;

typedef struct {
    unsigned count, anchored, witnessed;
    bool is_whole, collects;
    Witness witnesses[2];
    uint8_t loop[LOOP_BYTES]; /* as in ScriptStack */
    RawFrame frames[MAX_SCRIPT_FRAMES];
} FrameChain;

/* The address of the pointer to a thread's innermost frame. */
uint64_t python_top_slot(const PythonLayout *layout, Glimpse *glimpse, uint64_t state);
/* False if the frames do not hold together. A state of 0 has none. */
bool python_follow_frames(FrameChain *chain, const PythonLayout *layout, Glimpse *glimpse,
                          uint64_t state);
/* Counts from 1, as a frame that has not started is just before its first instruction. */
uint64_t python_instruction_number(const RawFrame *frame, const PythonLayout *layout,
                                   Glimpse *glimpse);
