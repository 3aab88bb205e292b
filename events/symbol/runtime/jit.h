/* The generated code of one process. Its names come from its virtual machine's memory, its jitdump,
 * its perf map, or those of the process that it was forked from.
 *
 * A frame in it is a site: an address, with a number above its 48 bits that tells which of the
 * functions that have been there is meant. Times are on CLOCK_MONOTONIC; UINT64_MAX is now. */
#pragma once

#include "events/symbol/elf/extent.h"
#include "events/symbol/runtime/vm.h"

#include <sys/types.h>

typedef struct Jit Jit;

/* Plus a site of its virtual machine's. */
#define JIT_SITE_OF_VM (UINT64_C(1) << 62)

/* A recording that was made earlier, while nobody watched the files grow. */
typedef struct {
    int64_t ended_ns;  /* on the wall clock; 0 if it is from another host */
    bool is_monotonic; /* the clock of its records */
} PastRun;

/* `started_ns` is on the wall clock. `parent` and `past` may be NULL, and must outlive any lookup.
 */
Jit *jit_new(pid_t pid, int64_t started_ns, Jit *parent, uint64_t forked_ns, const PastRun *past);
void jit_free(Jit *jit);
const char *jit_map_path(const Jit *jit);
void jit_follow_dump(Jit *jit, const char *path);
/* Takes it. */
void jit_adopt(Jit *jit, Vm *vm);
Vm *jit_vm(const Jit *jit);
/* When the process has ended: reads what is left, and lets go of its files and memory. */
void jit_finish(Jit *jit);

uint64_t jit_site(Jit *jit, uint64_t address, uint64_t time_ns);
/* Fills up to MAX_SOURCE_FRAMES frames, innermost first, and counts them. Sets the extent if it is
 * known. */
size_t jit_frames_at(Jit *jit, uint64_t site, Extent *extent, SourceFrame *frames);
/* Since the last call. */
bool jit_has_new_names(Jit *jit);
NamingNotes jit_notes(const Jit *jit);
