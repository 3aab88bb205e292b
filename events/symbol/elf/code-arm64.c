#include "events/symbol/elf/code.h"

#if defined(__aarch64__)

#include <signal.h>
#include <string.h>
#include <ucontext.h>

#define BTI_C 0xd503245fU
#define PACIASP 0xd503233fU
#define RET 0xd65f03c0U
#define BR_X17 0xd61f0220U
#define MOV_X8_SIGRETURN 0xd2801168U
#define SVC_0 0xd4000001U

static uint32_t word_in(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* 0, which is no instruction, if it cannot be read. */
static uint32_t word_at(const Image *image, uint64_t address)
{
    uint32_t word;
    return address % 4 == 0 && image_read(image, address, &word, sizeof word) ? word : 0;
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    return (int64_t)((uint64_t)word << (64 - low - width)) >> (64 - width);
}

Branch code_call_before(const Image *image, uint64_t return_address, uint64_t *target)
{
    uint32_t word = word_at(image, return_address - 4);
    *target = return_address - 4 + signed_field(word, 0, 26) * 4;
    if ((word & 0xfc000000) == 0x94000000) /* bl */
        return BRANCH_DIRECT;
    return (word & 0xfefff000) == 0xd63f0000 ? BRANCH_INDIRECT : BRANCH_NONE; /* blr, blraa */
}

Branch code_jump(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *target)
{
    uint32_t word = size >= 4 ? word_in(bytes) : 0;
    if ((word & 0xfc000000) == 0x14000000) /* b */
        *target = address + signed_field(word, 0, 26) * 4;
    else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.eq, cbz */
        *target = address + signed_field(word, 5, 19) * 4;
    else
        return (word & 0xfefff000) == 0xd61f0000 ? BRANCH_INDIRECT : BRANCH_NONE; /* br, braa */
    return BRANCH_DIRECT;
}

size_t code_stub(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *slot)
{
    size_t at = size >= 4 && word_in(bytes) == BTI_C ? 4 : 0;
    if (at + 16 > size)
        return 0;
    /* adrp x16, page; ldr x17, [x16, offset]; one or two more; br x17 */
    uint32_t adrp = word_in(bytes + at), load = word_in(bytes + at + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    int64_t pages = signed_field(adrp, 5, 19) * 4 + (adrp >> 29 & 3);
    *slot = ((address + at) & ~UINT64_C(0xfff)) + pages * 4096 + (load >> 10 & 0xfff) * 8;
    return MIN(size, at + (word_in(bytes + at + 12) == BR_X17 ? 16 : 20));
}

bool code_is_signal_return(const Image *image, uint64_t address)
{
    for (uint64_t back = 0; back <= 8; back += 4)
        if (word_at(image, address - back) == MOV_X8_SIGRETURN &&
            word_at(image, address - back + 4) == SVC_0)
            return true;
    return false;
}

bool code_is_thread_start(const Image *image, uint64_t return_address)
{
    uint32_t words[2];
    /* ldp x1, x0, [sp], #16; blr x1 */
    return image_read(image, return_address - sizeof words, words, sizeof words) &&
           words[0] == 0xa8c103e1 && words[1] == 0xd63f0020;
}

size_t code_signal_slot(unsigned number)
{
    /* sp and pc follow x30, as in our numbering. */
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + number * sizeof(uint64_t);
}

bool code_is_frameless(const Image *image, uint64_t address)
{
    uint32_t word = word_at(image, address);
    /* The last is stp x29, x30, [sp, -size]! */
    return word == RET || word == BTI_C || word == PACIASP || (word & 0xffc07fff) == 0xa9807bfd;
}

bool code_plt_is_frameless(const Image *image, Extent section, uint64_t address)
{
    /* Only the lazy-binding header pushes: stp x16, x30, [sp, -16]! */
    uint64_t push = section.start + (word_at(image, section.start) == BTI_C ? 4 : 0);
    return word_at(image, push) != 0xa9bf7bf0 || address <= push || address >= section.start + 32;
}

uint64_t code_locals_size(const Image *image G_GNUC_UNUSED, uint64_t function G_GNUC_UNUSED)
{
    /* GCC keeps locals above the frame pointer. */
    return 0;
}

#endif
