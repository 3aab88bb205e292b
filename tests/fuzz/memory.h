/* The memory of a made-up virtual machine. A target fills it once; each input then damages a copy.
 */
#pragma once

#include "events/symbol/runtime/vm.h"
#include "tests/fuzz/harness.h"

enum { MEMORY_START = 0x100000, MEMORY_BYTES = 0x20000, MAX_WRITTEN = 2048 };

static uint8_t intact[MEMORY_BYTES], memory[MEMORY_BYTES];
static uint64_t free_address = MEMORY_START, written[MAX_WRITTEN];
static size_t written_count;

static uint64_t allocate(size_t size)
{
    uint64_t address = free_address;
    free_address += (size + 63) & ~(size_t)63;
    g_assert_cmpuint(free_address, <=, MEMORY_START + MEMORY_BYTES - sizeof address);
    return address;
}

static void put_bytes(uint64_t address, const void *bytes, size_t size)
{
    memcpy(intact + (address - MEMORY_START), bytes, size);
    for (size_t at = 0; at < size && written_count < MAX_WRITTEN; at += sizeof address)
        written[written_count++] = address + at - MEMORY_START;
}

static void put(uint64_t address, uint64_t word)
{
    put_bytes(address, &word, sizeof word);
}

static size_t read_memory(G_GNUC_UNUSED int pid, uint64_t address, void *buffer, size_t size)
{
    Bytes part = bytes_within(bytes_over(memory, sizeof memory), address - MEMORY_START, size);
    if (!part.overrun)
        memcpy(buffer, part.at, size);
    return part.overrun ? 0 : size;
}

/* Each edit changes a word that means something: a little, to another of them, or to an extreme. */
static void damage(const uint8_t *data, size_t size)
{
    memcpy(memory, intact, sizeof memory);
    for (Bytes edits = bytes_over(data, size); bytes_left(&edits);) {
        uint8_t *target = memory + written[bytes_u16(&edits) % written_count];
        uint8_t how = bytes_u8(&edits);
        uint64_t amount = bytes_u16(&edits), word;
        memcpy(&word, how % 4 == 0 ? intact + written[amount % written_count] : target,
               sizeof word);
        amount <<= how / 4 % 8 * 8;
        word = how % 4 == 1 ? word ^ amount : how % 4 == 2 ? amount : how % 4 == 3 ? ~amount : word;
        memcpy(target, &word, sizeof word);
    }
}

/* Walks the stack that lies in the memory, and gives its frames as "name:line ...". Frees the Vm.
 */
static char *frames_from(Vm *taken, VmRegisters start, uint64_t generated_from)
{
    enum { STACK_BYTES = 256, MAX_STEPS = 8 };
    g_autoptr(Vm) vm = taken;
    GString *text = g_string_new("");
    VmPosition position = {bytes_over(memory + (start.sp - MEMORY_START), STACK_BYTES), start.sp,
                           .at = start};
    for (int step = 0; step < MAX_STEPS && position.at.pc; step++, position.is_call = true) {
        VmFrame frame = {0};
        SourceFrame sources[MAX_SOURCE_FRAMES];
        position.is_generated = position.at.pc >= generated_from;
        if (!vm->read_frame(vm, &position, &frame))
            break;
        for (size_t i = 0, count = vm_frames_at(vm, frame.site, sources); i < count; i++)
            g_string_append_printf(text, "%s:%u ", sources[i].function, sources[i].line);
        uint64_t fp = position.at.fp;
        position.at = frame.caller.pc ? frame.caller
                                      : (VmRegisters){vm_stack_word(&position, fp + 8), fp + 16,
                                                      vm_stack_word(&position, fp)};
    }
    g_assert_true(g_utf8_validate(text->str, -1, NULL));
    return g_string_free(text, FALSE);
}
