/* What a thread that is blocked in a system call is waiting for. */
#pragma once

#include "events/model/profile.h"

typedef enum {
    CALL_OTHER,
    CALL_READ, /* these four have a descriptor as their first argument */
    CALL_WRITE,
    CALL_SYNC,
    CALL_ON_DESCRIPTOR,
    CALL_POLL, /* an array of descriptors, and its length */
    CALL_FUTEX,
} CallShape;

typedef struct {
    long number;
    const char *name;
    CallShape shape;
    ResourceKind kind; /* unless a descriptor says more */
    bool has_offset;   /* as its fourth argument */
} Syscall;

/* NULL for a call that is not known to block. */
const Syscall *syscall_by_number(long number);
/* Whether this system call, or libc's function for it, opens, closes, names or locks files. */
bool is_file_management(const char *name);
bool is_sync_call(const char *name);
