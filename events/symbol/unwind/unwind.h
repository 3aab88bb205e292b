/* Call stacks from registers and a copy of the stack.
 *
 * Frames come innermost first. The leaf, and a frame that a signal interrupted, have the address
 * of their next instruction; every other has one inside its call. Only the leaf can lack a module,
 * except as said below. Any bytes are safe to pass as a stack. `stack_pointers`, unless NULL, gets
 * that of each frame, if there are several. */
#pragma once

#include "events/symbol/elf/registers.h"
#include "events/symbol/space/spaces.h"

typedef enum {
    UNWIND_COMPLETE,  /* the last frame is the thread's entry */
    UNWIND_TRUNCATED, /* the copy, or the room for frames, ran out */
    UNWIND_LOST,      /* the last frame's caller could not be found */
} UnwindEnd;

typedef struct {
    size_t count;
    UnwindEnd end;
} Unwound;

/* `stack` starts at the stack pointer, and `size` is perf's dyn_size. A 32-bit task gives only its
 * leaf. Code without CFI is crossed by its frame pointer. The kernel ends a copy at the first page
 * that is not in memory, so a large untouched local buffer truncates a stack of any depth. */
Unwound unwind_stack_placed(Spaces *spaces, pid_t pid, const Registers *registers,
                            const void *stack, size_t size, Frame *frames, uint64_t *stack_pointers,
                            size_t max);

static inline Unwound unwind_stack(Spaces *spaces, pid_t pid, const Registers *registers,
                                   const void *stack, size_t size, Frame *frames, size_t max)
{
    return unwind_stack_placed(spaces, pid, registers, stack, size, frames, NULL, max);
}

/* The same from the sp and pc in /proc/PID/task/TID/syscall. Where a frame needs another register,
 * the stack is searched, and a find is used only if it leads to the thread's entry with every
 * return address fitting its callee. Otherwise the result stops at that frame. A call through a
 * pointer fits any callee, so a stale chain made only of such calls can still pass.
 *
 * On arm64 the caller of a leaf that saved no link register is inferred from the code. If it calls
 * the leaf in several places, its frame is its first instruction; if it was itself called through
 * a pointer, its frame has no module. */
Unwound unwind_blocked_placed(Spaces *spaces, pid_t pid, uint64_t sp, uint64_t pc,
                              const void *stack, size_t size, Frame *frames,
                              uint64_t *stack_pointers, size_t max);

static inline Unwound unwind_blocked(Spaces *spaces, pid_t pid, uint64_t sp, uint64_t pc,
                                     const void *stack, size_t size, Frame *frames, size_t max)
{
    return unwind_blocked_placed(spaces, pid, sp, pc, stack, size, frames, NULL, max);
}
