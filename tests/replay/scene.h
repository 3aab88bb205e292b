/* What the statements of a script build, for main.c to feed to a digest. */
#pragma once

#include "events/sample/wait_sample.h"
#include "tests/replay/script.h"
#include "tools/digest/digest.h"
#include "tools/digest/source.h"

/* A thread, as far as the script has taken it. */
typedef struct {
    int pid, tid, cpu;
    unsigned thread; /* its row */
    uint64_t now;
    bool on_cpu, blocked, outlives;
    uint64_t running_ns, kernel_ns, runqueue_ns;
    uint64_t anonymous;    /* the memory of its process */
    uint64_t unsampled_ns; /* on a CPU since its last sample */
    uint64_t blocks, preemptions, migrations, faults, major_faults;
} Actor;

/* A stack, and what its innermost instruction does to memory. */
typedef struct {
    GArray *frames; /* Frame, innermost first */
    bool complete, in_kernel;
    MemoryOperand operand; /* its address is 0 if it does nothing */
    bool hit_modified;
} Site;

typedef struct {
    Recording *recording;
    DigestOptions options;
    Batch batch; /* the only one; its records are sorted at the end */
    GPtrArray *actors;
    GPtrArray *kept;    /* whatever must last to the end */
    const char *cgroup; /* of the processes to come, or NULL */
} Scene;

extern Scene scene;

/* After the last statement, these run by rising `order`: 10 ends the threads and the run, 20 adds
 * what follows from them, 30 drops records, and 40 does what `set` asked. */
void scene_add_ending(int order, void (*function)(void));
#define ENDING(order, name)                                   \
    static void name(void);                                   \
    __attribute__((constructor)) static void add_##name(void) \
    {                                                         \
        scene_add_ending(order, name);                        \
    }                                                         \
    static void name(void)

/* A copy that lasts to the end. */
void *scene_keep(const void *data, size_t size);

/* threads.c */

/* The thread that statements are about. */
Actor *actor_of(const Line *line);
/* Adds a record at the thread's present time. The result is valid until the next. */
Record *actor_emit(const Actor *actor, RecordKind kind);
Record *actor_sample(const Actor *actor, int role, const Site *site);

/* code.c */

/* Takes all the words that are left, as frames. */
Site *site_of(Line *line);
/* The same, with the kernel's handler of page faults on top. */
const Site *site_in_fault(const Line *line, const Site *site);
/* Fills in all that concerns code. */
void code_serve(RecordSource *source);

/* memory.c */

/* Takes the options that describe an access. */
Site access_of(Line *line);
/* Of VARIABLE, AREA, either with +OFFSET, or a number. A name that is new becomes a variable. */
uint64_t address_of(const Line *line, const char *text);
void memory_serve(RecordSource *source);

/* services.c */

PageState services_page_state(RecordSource *source, int pid, uint64_t address);

/* wakers.c */

/* What tells who ends a wait. */
typedef struct {
    Awaited awaited;
    Peers peers;
    int woken_by; /* a tid, 0 for an interrupt, or -1 if the kernel does not say */
} Clues;

/* Takes the options that give them. */
Clues clues_of(Line *line);

/* rows.c */

void machine_describe(Line *line);
/* Does what `set task` asked. */
void task_amend(TaskRow *task);
