/* The few instruction patterns that unwinding must recognise; one file for each architecture. */
#pragma once

#include "events/symbol/elf/image.h"

#if defined(__x86_64__)
enum {
    RELOCATION_JUMP_SLOT = R_X86_64_JUMP_SLOT,
    RELOCATION_GOT_ENTRY = R_X86_64_GLOB_DAT,
    RELOCATION_IFUNC = R_X86_64_IRELATIVE,
    RELOCATION_RELATIVE = R_X86_64_RELATIVE,
    STUB_ALIGNMENT = 8,
    INSTRUCTION_ALIGNMENT = 1,
    CALL_PUSHES_BYTES = 8,
};
#else
enum {
    RELOCATION_JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    RELOCATION_GOT_ENTRY = R_AARCH64_GLOB_DAT,
    RELOCATION_IFUNC = R_AARCH64_IRELATIVE,
    RELOCATION_RELATIVE = R_AARCH64_RELATIVE,
    STUB_ALIGNMENT = 4,
    INSTRUCTION_ALIGNMENT = 4,
    CALL_PUSHES_BYTES = 0,
};
#endif

typedef enum { BRANCH_NONE, BRANCH_DIRECT, BRANCH_INDIRECT } Branch;

/* The call that ends at a return address. */
Branch code_call_before(const Image *image, uint64_t return_address, uint64_t *target);
/* Whether the bytes, which need not start an instruction, read as a jump. */
Branch code_jump(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *target);
/* The size of the PLT entry at the bytes, and its GOT slot; 0 if there is none. */
size_t code_stub(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *slot);
/* Whether the address is in the code that returns from a signal handler. */
bool code_is_signal_return(const Image *image, uint64_t address);
/* Whether it follows the call with which musl starts a thread. */
bool code_is_thread_start(const Image *image, uint64_t return_address);
/* Where a signal frame keeps a register, counted from the stack pointer in that code. */
size_t code_signal_slot(unsigned number);
/* Whether the instruction shows that the function has nothing of its own on the stack. */
bool code_is_frameless(const Image *image, uint64_t address);
/* The same for an address in a PLT section, where some entries do push. */
bool code_plt_is_frameless(const Image *image, Extent section, uint64_t address);
/* How far at least the function's prologue puts the stack pointer below the frame pointer. */
uint64_t code_locals_size(const Image *image, uint64_t function);
/* Without pointer authentication bits. */
static inline uint64_t code_plain_address(uint64_t address)
{
#if defined(__aarch64__)
    return address & ((UINT64_C(1) << 48) - 1);
#else
    return address;
#endif
}
