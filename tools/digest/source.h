/* What a digest may ask of the source of its records: everything that it knows of binaries, files
 * and processes. A source is called by one thread at a time, in the order of its records.
 *
 * A Module is a handle that only the source that gave it can read. It and its names last as long
 * as the source. A source that cannot know something says so; it never guesses. */
#pragma once

#include "events/kernel/maps.h"
#include "events/kernel/pagemap.h"
#include "events/model/record.h"
#include "events/sample/watch.h"
#include "events/symbol/space/symbolize.h"

enum { MAX_FRAMES = 1024 };

/* Innermost first. */
typedef struct {
    Frame frames[MAX_FRAMES];
    size_t count;
    bool complete; /* it reaches the thread's entry */
} CallChain;

/* The instruction behind a sampled load or store. */
typedef struct {
    Frame code;
    uint64_t address, stack_pointer; /* either may be 0, for unknown */
    unsigned width;
    bool reads, writes;
} MemoryOperand;

typedef struct RecordSource RecordSource;

struct RecordSource {
    /* A mapping, a fork, an exec, or the exit of a process's last thread. */
    void (*follow)(RecordSource *source, const Record *record);

    /* Of a RECORD_SAMPLE or a RECORD_WAIT_SAMPLE. One without a detail gives only its address. */
    void (*unwind)(RecordSource *source, const Record *record, CallChain *chain);
    CodeModule (*describe)(RecordSource *source, Module *module);
    /* Brings the row's notes on its names up to date. NULL, like the next, if there are none. */
    void (*explain)(RecordSource *source, Module *module, CodeModule *row);
    /* Whether names have come since the last call, as from a map that is written at the end. */
    bool (*has_new_names)(RecordSource *source, Module *module);
    /* Always fills *symbol. The frame's module may be NULL. */
    void (*symbolize)(RecordSource *source, Frame frame, Detail detail, Symbol *symbol);
    /* The checksum of a source file, or of a module if `module` is set; or NULL. Free it. */
    char *(*fingerprint)(RecordSource *source, const char *path, Module *module);

    bool (*variable_at)(RecordSource *source, int pid, uint64_t address, Variable *variable);
    /* Such as "stats[2].hits", or NULL. Free it. */
    char *(*field_of)(RecordSource *source, const Variable *variable);
    /* A `precise` sample is at its instruction and has its own address; any other only interrupted
     * the thread near one. */
    bool (*operand_of)(RecordSource *source, const Record *sample, bool precise,
                       MemoryOperand *operand);

    /* The mapping that holds data of the sample's process, or NULL. Valid until the next call. */
    const MemoryArea *(*area_at)(RecordSource *source, const Record *sample, uint64_t address);

    /* As it is now. NULL, like the next two, if the processes are not running. */
    PageState (*page_state)(RecordSource *source, int pid, uint64_t address);
    /* As watch_burst. */
    bool (*watch)(RecordSource *source, const Watched pair[2], Burst *burst);
    /* Spaces out the calls of `watch`. */
    uint64_t (*now_ns)(RecordSource *source);

    void (*free)(RecordSource *source);
};
