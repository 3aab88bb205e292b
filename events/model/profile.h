/* What `record` collects beside the counts. Rows refer to each other by index; times count from
 * the start of the run; strings are interned. */
#pragma once

#include "events/model/region.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    CODE_FILE,
    CODE_VDSO,
    CODE_JIT,
    CODE_KERNEL,
    CODE_UNKNOWN,
    CODE_SCRIPT, /* a source file that an interpreter runs */
    CODE_KIND_COUNT
} CodeKind;

typedef struct {
    const char *name, *path, *build_id;
    CodeKind kind;
    const char *base_name;     /* what `name` was before profile_name_apart, or NULL */
    const char *runtime;       /* "jvm", "node" or "go", if it is a part of one or runs on one */
    const char *named_by;      /* where names came from, if not from its file's symbols */
    const char *lack, *remedy; /* why some of its code may have no names or lines; may be NULL */
} CodeModule;

typedef struct {
    unsigned module;
    const char *name;   /* as shown: see profile_name_apart */
    const char *symbol; /* what `name` was before that */
    /* Where it is defined, as far as that is known. Without a line, the file may be any label. */
    const char *file, *parameters;
    unsigned line;
} Function;

/* An address in a module. One with inlined calls has a location for each function. */
typedef struct {
    unsigned function;
    uint64_t address;
    const char *file; /* NULL without a line table */
    unsigned line;
    bool inlined;
} Location;

/* A location called from a stack with a lower index. Stack 0 is empty. */
typedef struct {
    unsigned caller, location;
} Stack;

/* Location 0 is the outermost frame of each stack that did not reach the thread's entry. */
enum { LOCATION_INCOMPLETE };

enum {
    STREAM_CPU,
    STREAM_USER_CLOCK, /* with cycles in user mode only, tells the time that they stand for */
    STREAM_COUNTERS,   /* plus the counter's index; the stack is just the sampled address */
};

typedef struct {
    uint64_t time_ns;
    unsigned thread, stack, stream;
    bool in_kernel;
    uint64_t period; /* events, or nanoseconds on the clock; there 0 means 1 / frequency */
} Sample;

typedef enum {
    STATE_USR,
    STATE_SYS,
    STATE_TRP,
    STATE_TFL,
    STATE_DFL,
    STATE_KFL,
    STATE_LCK,
    STATE_SLP,
    STATE_LAT,
    STATE_STP,
    STATE_COUNT
} State;

static inline bool state_is_running(State state)
{
    return state <= STATE_TRP;
}

typedef enum {
    RESOURCE_UNKNOWN,
    RESOURCE_FILE,
    RESOURCE_MANAGEMENT,
    RESOURCE_FAULT,
    RESOURCE_PIPE,
    RESOURCE_SOCKET,
    RESOURCE_DEVICE,
    RESOURCE_POLL,
    RESOURCE_LOCK,
    RESOURCE_TIMER,
    RESOURCE_STOP,
    RESOURCE_OTHER,
    RESOURCE_CONDITION, /* from here on, a thread waits for the program's own progress */
    RESOURCE_JOIN,
    RESOURCE_CHILD,
    RESOURCE_SIGNAL,
    RESOURCE_KIND_COUNT
} ResourceKind;

/* Of a thread that is blocked on it, as far as the kind alone tells. */
static inline State state_of_wait(ResourceKind kind)
{
    return kind == RESOURCE_STOP    ? STATE_STP
           : kind == RESOURCE_LOCK  ? STATE_LCK
           : kind == RESOURCE_FAULT ? STATE_DFL
                                    : STATE_SLP;
}

/* Resource 0 is unknown. */
typedef struct {
    ResourceKind kind;
    const char *name;
    const char *file_system, *device, *mode; /* of a file; each may be NULL */
    uint64_t size;                           /* of a file, when last seen */
    uint64_t address;                        /* of a lock */
} Resource;

/* Where a thread was seen blocked. Wait 0 stands for those that were too short to be seen. */
typedef struct {
    unsigned resource, stack;
    const char *call; /* the system call, or NULL */
} Wait;

/* How it is known who ended a wait. From WAKER_GUESSED on, there is such a thread. */
typedef enum {
    WAKER_UNKNOWN,
    WAKER_NONE,    /* a timer, an interrupt, or a program that was not recorded */
    WAKER_GUESSED, /* from which threads ran just then */
    WAKER_SEEN,    /* it held the lock or the other end, or it is what was joined or reaped */
    WAKER_TRACED,  /* by the kernel */
    WAKER_BASIS_COUNT
} WakerBasis;

typedef struct {
    WakerBasis basis;
    unsigned thread;
    unsigned stack; /* of its sample during a brief wait, which may lose its time; else 0 */
} Waker;

/* A stretch of one state. Time on a CPU is STATE_USR here: the samples tell how much was SYS. */
typedef struct {
    uint64_t start_ns, length_ns;
    uint64_t trap_ns;   /* of that, on a CPU handling page faults */
    uint64_t switch_ns; /* at its start, inside the switch: CPU time before the kernel's record */
    uint64_t active_ns; /* the rest on a CPU, each moment divided by the threads that ran in it */
    unsigned thread, wait;
    State state;
    bool merged;    /* a sum of stretches, in no particular order within its window */
    bool continues; /* it is merged, and in the window of the span before it */
    unsigned parts; /* of a merged span: how many stretches; 0: not known */
    Waker waker;    /* of a wait; if it is merged, of one of its parts */
} Span;

/* A time in which threads switched so fast that switches and samples were taken only in windows. */
typedef struct {
    uint64_t start_ns, length_ns;
    uint64_t traced_ns; /* in the windows */
    unsigned windows;
    uint64_t look_ns; /* the usual time between two looks at a thread that switched */
} Storm;

/* A thread's reads and writes of one resource, in the moments before time_ns. */
typedef struct {
    uint64_t time_ns;
    unsigned thread, resource;
    uint64_t reads, writes, read_bytes, write_bytes;
    uint64_t device_read_bytes, device_write_bytes;
    uint64_t sequential, random;      /* requests known to be so */
    uint64_t read_doubt, write_doubt; /* bytes by which those above may be off */
} Transfer;

/* Everyone's use of a block device during the run. */
typedef struct {
    const char *name;
    uint64_t reads, writes, read_bytes, write_bytes, busy_ns;
} DeviceUse;

/* A sampled load or store. */
typedef struct {
    uint64_t time_ns;
    unsigned thread, stack; /* the stack ends in the instruction itself */
    int cpu;
    uint64_t address;
    uint64_t space, position; /* the pid and address, or for shared memory its file and offset */
    unsigned width;           /* 0 if unknown */
    bool reads, writes;
    bool hit_modified;  /* the PMU saw the line come, modified, from another core */
    const char *object; /* a variable or a mapping */
    const char *field;  /* within the variable, or NULL */
} Access;

/* What watchpoints on two threads' accesses to one cache line saw. */
typedef struct {
    uint64_t space, position;
    unsigned hits, alternations;
} Burst;

enum { TOUCH_CHUNK_BYTES = 2 << 20 };

/* Pages that one thread was the first to touch, from one place and CPU, within one such chunk. */
typedef struct {
    uint64_t time_ns; /* of the first */
    unsigned thread, stack;
    int cpu;
    uint64_t start, end; /* there may be gaps between them */
    uint64_t bytes;
} FirstTouch;

/* The memory of a thread's process, which stands until its next look. */
typedef struct {
    uint64_t time_ns;
    unsigned thread;
    uint64_t anonymous_bytes, shared_bytes; /* resident; the second: of files and shared memory */
    uint64_t reserved_bytes;                /* private and writable, resident or not */
} MemoryLook;

/* A sampled page fault whose page stayed resident. */
typedef struct {
    uint64_t time_ns;
    unsigned thread, stack;
    uint64_t bytes; /* that it stands for */
} KeptPage;

typedef enum {
    DATA_OTHER,
    DATA_GLOBAL,
    DATA_HEAP,
    DATA_STACK,
    DATA_MAPPING,
    DATA_KIND_COUNT
} DataKind;

/* Memory that a simulated run used. Object 0 is all that lies in no other. */
typedef struct {
    DataKind kind;
    const char *name;   /* of a variable or a mapped file; else NULL */
    const char *module; /* the path of what defines a variable; else NULL */
    unsigned stack;     /* that asked for heap blocks or an anonymous mapping; else 0 */
    uint64_t bytes;     /* the most at one time; 0: not known */
} DataObject;

/* What one of the plan's counters counted at one instruction of a simulated run. */
typedef struct {
    unsigned thread, stack, object, counter;
    int64_t count; /* may take back a part of another row's, for the same instruction */
} Cost;

/* A source file, or a binary without a build id, as it was during the run. */
typedef struct {
    const char *path, *checksum;
} Fingerprint;

/* What recording cost. */
typedef struct {
    uint64_t elapsed_ns; /* that the rest is of; 0: nothing is known */
    uint64_t own_ns;     /* perfset's CPU time */
    uint64_t samples, switches, untraced_switches, faults;
    /* What one of each added to the program's CPU time; 0: not measured. */
    uint64_t sample_ns, switch_ns, untraced_switch_ns, fault_ns;
} Overhead;

typedef struct {
    const char *event; /* "cycles" or "task-clock" */
    unsigned frequency;
    bool sees_kernel, sees_faults, traces_io, attributes_counters;
    const char *sharing;      /* where accesses come from: "clock", "pebs" or "ibs"; or NULL */
    uint64_t sharing_samples; /* those taken for that, with an address or without */
    bool overflowed;
    bool escaped; /* the command is a set-uid or unreadable program, so nothing of it was seen */
    uint64_t lost, throttles;
    uint64_t quota_throttled_ns; /* for how long the cgroup's CPU quota held it back */
    bool counts_faults;          /* some were only counted, and taken to last as long as others */
    bool thinned;                /* some samples stand for several */
    Overhead overhead;
} Sampling;

/* An event of a perf.data file. Its samples have the stream STREAM_COUNTERS plus its index. */
typedef struct {
    const char *name;
    unsigned
        frequency; /* this or the period is 0; both for one that another event's samples read */
    uint64_t period;
    bool is_clock; /* its periods are nanoseconds on a CPU */
    bool sees_user, sees_kernel, has_stacks;
    uint64_t lost, throttles;
    bool chosen; /* see profile_choose_event; it is not stored */
} SampledEvent;

/* What the PMU told perf of a sampled load or store. */
typedef struct {
    unsigned sample;
    uint64_t data_source; /* a perf_mem_data_src */
    uint64_t latency;     /* in cycles; 0: not recorded */
} MemorySample;

typedef struct {
    Sampling sampling;
    GArray *modules, *functions, *locations, *stacks, *samples;
    GArray *resources, *waits, *spans, *transfers, *devices;
    GArray *region_spans;
    GArray *accesses, *bursts, *fingerprints, *touches;
    GArray *events, *memory_samples; /* only from perf.data */
    GArray *objects, *costs;
    GArray *memory_looks, *kept_pages, *storms;
    struct OpenMP *openmp; /* see profile_join_openmp; it is not stored */
} Profile;

extern const char *const state_names[STATE_COUNT];
extern const char *const resource_kind_names[RESOURCE_KIND_COUNT];

/* Without any rows. */
Profile *profile_new(void);
void profile_free(Profile *profile);

/* Of a thread's time on one CPU, the part that no sample can stand for: the first comes a whole
 * period after its start there, and stands for half a period to each side. */
static inline uint64_t blind_time(uint64_t ran_ns, uint64_t period_ns)
{
    return ran_ns < period_ns ? ran_ns : period_ns / 2;
}

/* Whether the module is the kernel, libc or a language's runtime library. */
bool module_is_system(const CodeModule *module);
/* Whether waiting for it is input or output. */
bool resource_is_io(ResourceKind kind);

/* Accesses this many sample periods apart count as simultaneous. */
enum { SHARING_PERIODS = 2, BURST_LEAST_HITS = 50 };
/* Of two accesses to one cache line: by two threads on two CPUs at once, with a write among them.
 */
bool accesses_contend(const Access *a, const Access *b, uint64_t window_ns);
/* Threads that use a line at the same time trap in turn; those that take turns do so in long runs.
 */
bool burst_interleaves(const Burst *burst);
