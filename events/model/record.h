/* One thing that the kernel reported through a ring buffer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RECORD_SWITCH_IN,
    RECORD_SWITCH_OUT,
    RECORD_FORK, /* of a process or a thread; pid and tid are the new task's */
    RECORD_EXIT,
    RECORD_NAME,
    RECORD_EXEC,
    RECORD_MAP,
    RECORD_SAMPLE,
    RECORD_THROTTLE, /* of sample.stream, which is -1 if it is not known */
    RECORD_LOST,
    RECORD_WAIT_SAMPLE, /* these two come from perfset itself, through /proc */
    RECORD_TRANSFER,
    RECORD_WAKING, /* of the thread that is woken */
    RECORD_PEERS,  /* who has the other ends of what the thread was last seen waiting for */
    RECORD_MEMORY_LOOK,
    RECORD_STORM, /* of no thread */
} RecordKind;

/* In a storm of switches, they and the samples of CPU time are recorded only in windows. */
typedef enum {
    STORM_BEGINS,
    STORM_WINDOW,
    STORM_ENDS, /* a last window, after which all is recorded again */
} StormTurn;

typedef struct {
    uint64_t start, length, offset, inode;
    uint32_t major, minor, prot, flags;
    char path[];
} MapDetail;

/* One allocation: the pointers lead into `data`. */
typedef struct {
    uint64_t data_source;  /* a perf_mem_data_src */
    uint64_t register_abi; /* PERF_SAMPLE_REGS_ABI_* */
    uint32_t chain_length, register_count, stack_size, raw_size;
    const uint64_t *chain, *registers;
    const uint8_t *stack, *raw;
    uint64_t data[];
} SampleDetail;

typedef struct {
    uint64_t time; /* CLOCK_MONOTONIC, in nanoseconds */
    RecordKind kind;
    int pid, tid, cpu;
    int thread;         /* its index in the recording, or -1 */
    bool takes_main_id; /* of an exit: the thread has run exec, and goes on as tid `pid` */
    bool joins;         /* of a fork: the thread is older, and has only now come into the target */
    bool leaves;        /* the thread is not followed from here on, until it is back on a CPU */
    union {
        bool preempted;
        struct {
            int pid, tid;
        } parent;
        struct {
            int thread;      /* -1: an interrupt, or a thread that is not recorded */
            bool in_softirq; /* which the thread may or may not have raised itself */
        } waker;
        struct {
            StormTurn turn;
            uint64_t window_ns;
        } storm;
        char name[16];
        uint64_t lost;
        struct {
            uint64_t anonymous, shared, reserved; /* as in a MemoryLook */
        } memory;
        struct {
            int stream; /* which of the sampled events took it */
            bool in_kernel;
            uint32_t page_bytes; /* of what is mapped at the address; 0: nothing, or not asked */
            uint64_t ip, address, period;
        } sample;
    };
    void *detail; /* owned; one allocation, such as a MapDetail, or NULL */
} Record;
