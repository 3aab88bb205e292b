/* The memory of a made-up CPython process, in which `outer` has called `inner`. */
#pragma once

#include "events/symbol/python/reader.h"

#include <string.h>

enum { BASE = 0x10000, MEMORY_BYTES = 0x4000, SLOT = 256, TID = 77 };
/* Each thing has a slot of its own. */
enum { RUNTIME, INTERPRETER, STATE, PTHREAD, CFRAME = PTHREAD + 3, ROOT_CFRAME = CFRAME + 2 };
enum { FRAME = ROOT_CFRAME + 1, ENTRY = FRAME + 2, CODE, NAME = CODE + 2, FILE_NAME = NAME + 2 };
enum { LINES = FILE_NAME + 1, CODE_TYPE, LOCK_TYPE, LOCK, SEMAPHORE, SLOTS };
enum { FIRST_LINE = 40, TYPE_NAME_AT = 64 };

static uint8_t memory[MEMORY_BYTES];

static uint64_t at(unsigned slot)
{
    return BASE + slot * SLOT;
}

static void put(unsigned slot, unsigned offset, uint64_t value, size_t size)
{
    memcpy(memory + (size_t)slot * SLOT + offset, &value, size);
}

static void put_text(unsigned slot, unsigned offset, const char *text)
{
    memcpy(memory + (size_t)slot * SLOT + offset, text, strlen(text) + 1);
}

static void put_string(const PythonLayout *layout, unsigned slot, const char *text)
{
    enum { COMPACT_ASCII = 0x19 };
    put(slot, layout->string_length, strlen(text), 8);
    put(slot, layout->string_state, COMPACT_ASCII << (layout->is_free_threaded ? 8 : 2), 2);
    put_text(slot, layout->ascii_string_size, text);
}

static void put_type(const PythonLayout *layout, unsigned slot, const char *name)
{
    put(slot, layout->type_name, at(slot) + TYPE_NAME_AT, 8);
    put_text(slot, TYPE_NAME_AT, name);
}

/* Frame 0 is called by frame 1. Each is at its second instruction, two lines into its function. */
static void put_frame(const PythonLayout *layout, unsigned i)
{
    uint64_t last = layout->minor >= 12 ? at(ENTRY) : 0;
    put(FRAME + i, layout->frame_previous, i ? last : at(FRAME + 1), 8);
    put(FRAME + i, layout->frame_code, at(CODE + i), 8);
    put(FRAME + i, layout->frame_instruction,
        layout->minor == 10 ? 1 : at(CODE + i) + layout->code_instructions + 2, 8);
    if (layout->minor == 11)
        put(FRAME + i, layout->frame_owner, i, 1);
    put(CODE + i, layout->object_type, at(CODE_TYPE), 8);
    put(CODE + i, layout->bytes_size, 8, 8);
    put(CODE + i, layout->code_name, at(NAME + i), 8);
    put(CODE + i, layout->code_file, at(FILE_NAME), 8);
    put(CODE + i, layout->code_lines, at(LINES), 8);
    put(CODE + i, layout->code_first_line, FIRST_LINE, 4);
    put_string(layout, NAME + i, i ? "outer" : "inner");
}

static void lay_out(const PythonLayout *layout)
{
    memset(memory, 0, sizeof memory);
    put(RUNTIME, layout->runtime_interpreters, at(INTERPRETER), 8);
    put(INTERPRETER, layout->interpreter_threads, at(STATE), 8);
    put(STATE, layout->thread_interpreter, at(INTERPRETER), 8);
    put(STATE, layout->thread_pthread, at(PTHREAD), 8);
    put(PTHREAD, 720, TID, 4);
    put(PTHREAD, 208, TID, 4);
    if (layout->thread_tid)
        put(STATE, layout->thread_tid, TID, 4);
    if (layout->thread_frame)
        put(STATE, layout->thread_frame, at(FRAME), 8);
    if (layout->thread_cframe)
        put(STATE, layout->thread_cframe, at(CFRAME), 8);
    put(CFRAME, layout->cframe_frame, at(FRAME), 8);
    put(CFRAME, layout->cframe_previous, at(layout->minor == 10 ? CFRAME + 1 : ROOT_CFRAME), 8);
    put(CFRAME + 1, layout->cframe_previous, at(ROOT_CFRAME), 8);
    put(ENTRY, layout->frame_owner, 3, 1);
    put_frame(layout, 0);
    put_frame(layout, 1);
    put_string(layout, FILE_NAME, "/usr/lib/python3.11/threading.py");
    put(LINES, layout->bytes_size, 4, 8);
    put_text(LINES, layout->bytes_data, layout->minor == 10 ? "\2\1\2\1" : "\xe8\2\xe8\2");
    put_type(layout, CODE_TYPE, "code");
    put_type(layout, LOCK_TYPE, "_thread.lock");
    put(LOCK, layout->object_type, at(LOCK_TYPE), 8);
    put(LOCK, layout->object_size, at(SEMAPHORE), 8);
    put(SEMAPHORE - 1, SLOT - 8, at(LOCK) + layout->object_size, 8);
}

static size_t read_memory(const struct iovec *pieces, size_t count, void *buffer)
{
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = (uint64_t)pieces[i].iov_base - BASE;
        if (offset > MEMORY_BYTES || pieces[i].iov_len > MEMORY_BYTES - offset)
            break;
        memcpy((char *)buffer + done, memory + offset, pieces[i].iov_len);
        done += pieces[i].iov_len;
    }
    return done;
}

static PythonLayout layout_for(unsigned choice)
{
    PythonLayout layout;
    unsigned minor = 10 + choice % 5;
    g_assert_true(python_layout(&layout, 0x030002f0 | MIN(minor, 12) << 16, NULL, 0));
    if (minor >= 13) {
        layout.minor = minor;
        layout.thread_frame = layout.thread_cframe;
        layout.thread_cframe = 0;
        layout.interpreter_size = SLOT;
    }
    if (minor == 14) {
        layout.is_free_threaded = true;
        layout.frame_copy = 64;
        layout.code_copies = 144;
    }
    return layout;
}
