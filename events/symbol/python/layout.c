#include "events/symbol/python/layout.h"

#include <glib.h>
#include <string.h>

#define OBJECTS                                                                               \
    .object_size = 16, .object_type = 8, .type_name = 24, .bytes_size = 16, .bytes_data = 32, \
    .string_state = 32, .string_length = 16, .thread_next = 8, .thread_interpreter = 16

/* clang-format off */
static const PythonLayout fixed_layouts[] = {
    {.minor = 10, OBJECTS, .ascii_string_size = 48,
     .runtime_interpreters = 32, .interpreter_threads = 8, .collector_is_busy = 816,
     .thread_pthread = 176, .thread_frame = 24, .thread_cframe = 48, .cframe_previous = 8,
     .frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
     .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40},
    {.minor = 11, OBJECTS, .ascii_string_size = 48,
     .runtime_interpreters = 40, .interpreter_threads = 16, .collector_is_busy = 848,
     .thread_pthread = 152, .thread_tid = 160, .thread_cframe = 56,
     .cframe_previous = 16, .cframe_frame = 8,
     .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_owner = 68,
     .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 72,
     .code_instructions = 184},
    {.minor = 12, OBJECTS, .ascii_string_size = 40,
     .runtime_interpreters = 40, .interpreter_threads = 72, .collector_is_busy = 312,
     .thread_pthread = 136, .thread_tid = 144, .thread_cframe = 56,
     .cframe_previous = 8, .cframe_frame = 0,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
     .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 68,
     .code_instructions = 192}};

/* Where _Py_DebugOffsets has each offset, in 3.13 and in 3.14; 0 if it has none. */
#define FIELD(name, ...) {offsetof(PythonLayout, name), {__VA_ARGS__}}
static const struct {
    size_t member;
    unsigned place[2];
} published[] = {
    FIELD(runtime_interpreters, 40, 40),
    FIELD(interpreter_size, 48, 48), FIELD(interpreter_next, 64, 64),
    FIELD(interpreter_threads, 72, 72),
    FIELD(interpreter_collector, 80, 88), FIELD(collector_is_busy, 576, 656),
    FIELD(thread_next, 168, 192), FIELD(thread_interpreter, 176, 200),
    FIELD(thread_frame, 184, 208), FIELD(thread_pthread, 192, 216), FIELD(thread_tid, 200, 224),
    FIELD(frame_previous, 232, 256), FIELD(frame_code, 240, 264),
    FIELD(frame_instruction, 248, 272), FIELD(frame_owner, 264, 288), FIELD(frame_copy, 0, 304),
    FIELD(code_file, 280, 320), FIELD(code_name, 296, 336), FIELD(code_lines, 304, 344),
    FIELD(code_first_line, 312, 352), FIELD(code_instructions, 344, 384),
    FIELD(code_copies, 0, 392),
    FIELD(object_size, 352, 400), FIELD(object_type, 360, 408), FIELD(type_name, 376, 424),
    FIELD(bytes_size, 520, 600), FIELD(bytes_data, 528, 608),
    FIELD(string_state, 544, 624), FIELD(string_length, 552, 632),
    FIELD(ascii_string_size, 560, 640)};
/* clang-format on */

enum { TABLE_VERSION = 8, TABLE_FREE_THREADED = 16, LARGEST_STRUCTURE = 1 << 24 };

static uint64_t entry_at(const uint8_t *table, size_t size, size_t place)
{
    uint64_t value = UINT64_MAX;
    if (place + sizeof value <= size)
        memcpy(&value, table + place, sizeof value);
    return value;
}

uint32_t python_table_version(const uint8_t *table, size_t size)
{
    bool is_table = size >= TABLE_FREE_THREADED && memcmp(table, "xdebugpy", TABLE_VERSION) == 0;
    return is_table ? (uint32_t)entry_at(table, size, TABLE_VERSION) : 0;
}

static bool read_table(PythonLayout *layout, unsigned minor, const uint8_t *table, size_t size)
{
    *layout = (PythonLayout){.minor = minor,
                             .is_free_threaded = entry_at(table, size, TABLE_FREE_THREADED)};
    for (size_t i = 0; i < G_N_ELEMENTS(published); i++) {
        unsigned place = published[i].place[minor - 13];
        uint64_t offset = place ? entry_at(table, size, place) : 0;
        if (offset > LARGEST_STRUCTURE)
            return false;
        G_STRUCT_MEMBER(unsigned, layout, published[i].member) = offset;
    }
    return layout->code_instructions && layout->thread_frame;
}

bool python_layout(PythonLayout *layout, uint32_t version, const uint8_t *table, size_t size)
{
    enum { RELEASE_CANDIDATE = 0xc };
    unsigned minor = version >> 16 & 0xff, micro = version >> 8 & 0xff;
    if (version >> 24 != 3 || minor < 10 || minor > 14 || (version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return false;
    if (minor >= 13)
        return python_table_version(table, size) == version &&
               read_table(layout, minor, table, size);
    *layout = fixed_layouts[minor - 10];
    /* In a forked child, these releases keep the parent's id. */
    if (minor == 11 && micro < 2)
        layout->thread_tid = 0;
    return true;
}
