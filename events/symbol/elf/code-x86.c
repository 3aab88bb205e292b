#include "events/symbol/elf/code.h"

#if defined(__x86_64__)

#include "events/symbol/elf/registers.h"

#include <string.h>
#include <ucontext.h>

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define STARTS_WITH(bytes, pattern) (memcmp(bytes, pattern, sizeof(pattern) - 1) == 0)

enum {
    CALL_RELATIVE = 0xe8,
    JUMP_RELATIVE = 0xe9,
    JUMP_SHORT = 0xeb,
    INDIRECT = 0xff, /* the ModRM byte's middle field then says which */
    INDIRECT_CALL = 2,
    INDIRECT_JUMP = 4,
    BOUND_PREFIX = 0xf2,
    PUSH_IMMEDIATE = 0x68,
    RETURN = 0xc3,
};

static int64_t read_int32(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static bool is_indirect(const uint8_t *bytes, unsigned operation)
{
    return bytes[0] == INDIRECT && (bytes[1] >> 3 & 7) == operation;
}

static size_t indirect_size(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    if (mode == 3)
        return 2;
    size_t size = base == 4 ? 3 : 2;
    if (mode == 0)
        return size + ((base == 4 ? sib & 7 : base) == 5 ? 4 : 0);
    return size + (mode == 1 ? 1 : 4);
}

Branch code_call_before(const Image *image, uint64_t return_address, uint64_t *target)
{
    enum { LONGEST = 7 };
    uint8_t bytes[LONGEST + 1] = {0};
    if (!image_read(image, return_address - LONGEST, bytes, LONGEST))
        return BRANCH_NONE;
    const uint8_t *end = bytes + LONGEST;
    *target = return_address + read_int32(end - 4);
    if (end[-5] == CALL_RELATIVE && image_holds(image, *target))
        return BRANCH_DIRECT;
    for (size_t size = 2; size <= LONGEST; size++) {
        const uint8_t *start = end - size;
        if (is_indirect(start, INDIRECT_CALL) && indirect_size(start[1], start[2]) == size)
            return BRANCH_INDIRECT;
    }
    return BRANCH_NONE;
}

Branch code_jump(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *target)
{
    if (size >= 5 && bytes[0] == JUMP_RELATIVE)
        *target = address + 5 + read_int32(bytes + 1);
    else if (size >= 6 && bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80)
        *target = address + 6 + read_int32(bytes + 2);
    else if (size >= 2 && (bytes[0] == JUMP_SHORT || (bytes[0] & 0xf0) == 0x70))
        *target = address + 2 + (int8_t)bytes[1];
    else
        return size >= 2 && is_indirect(bytes, INDIRECT_JUMP) ? BRANCH_INDIRECT : BRANCH_NONE;
    return BRANCH_DIRECT;
}

size_t code_stub(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *slot)
{
    if (size < 8)
        return 0;
    size_t at = STARTS_WITH(bytes, ENDBR64) ? 4 : 0;
    at += bytes[at] == BOUND_PREFIX;
    if (at + 6 > size || !STARTS_WITH(bytes + at, "\xff\x25"))
        return 0;
    *slot = address + at + 6 + read_int32(bytes + at + 2);
    return MIN(size, at >= 4 || bytes[at + 6] == PUSH_IMMEDIATE ? 16 : 8);
}

static bool starts_signal_return(const Image *image, uint64_t address)
{
    uint8_t bytes[9];
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    return image_read(image, address, bytes, sizeof bytes) &&
           STARTS_WITH(bytes, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05");
}

bool code_is_signal_return(const Image *image, uint64_t address)
{
    return starts_signal_return(image, address) || starts_signal_return(image, address - 7) ||
           starts_signal_return(image, address - 9);
}

bool code_is_thread_start(const Image *image, uint64_t return_address)
{
    uint8_t bytes[6];
    /* xor %ebp, %ebp; pop %rdi; call *%r9 */
    return image_read(image, return_address - sizeof bytes, bytes, sizeof bytes) &&
           STARTS_WITH(bytes, "\x31\xed\x5f\x41\xff\xd1");
}

size_t code_signal_slot(unsigned number)
{
    static const uint8_t slots[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * sizeof(greg_t);
}

bool code_is_frameless(const Image *image, uint64_t address)
{
    uint8_t bytes[4];
    /* The last is push %rbp; mov %rsp, %rbp. */
    return image_read(image, address, bytes, sizeof bytes) &&
           (bytes[0] == RETURN || STARTS_WITH(bytes, ENDBR64) ||
            STARTS_WITH(bytes, "\x55\x48\x89\xe5"));
}

bool code_plt_is_frameless(const Image *image, Extent section, uint64_t address)
{
    uint8_t bytes[16];
    uint64_t slot, start = address - (address - section.start) % STUB_ALIGNMENT;
    return image_read(image, start, bytes, sizeof bytes) &&
           code_stub(bytes, sizeof bytes, start, &slot);
}

uint64_t code_locals_size(const Image *image, uint64_t function)
{
    uint8_t bytes[40];
    if (!image_read(image, function, bytes, sizeof bytes))
        return 0;
    const uint8_t *at = bytes + (STARTS_WITH(bytes, ENDBR64) ? 4 : 0);
    if (!STARTS_WITH(at, "\x55\x48\x89\xe5"))
        return 0;
    uint64_t pushed = 0;
    for (at += 4; at < bytes + 24; pushed += 8) {
        size_t prefix = at[0] == 0x41;
        if ((at[prefix] & 0xf8) != 0x50)
            break;
        at += prefix + 1;
    }
    if (STARTS_WITH(at, "\x48\x83\xec")) /* sub $byte, %rsp */
        return pushed + MAX((int8_t)at[3], 0);
    if (STARTS_WITH(at, "\x48\x81\xec")) /* sub $long, %rsp */
        return pushed + MAX(read_int32(at + 3), 0);
    return pushed + (STARTS_WITH(at, "\x48\x83\xc4\x80") ? 128 : 0); /* add $-128, %rsp */
}

#endif
