/* The memory of a CPython process. A sound one is laid out, and the input says what is overwritten
 * in it, and after how many reads, as if it ran meanwhile. */
#include "events/symbol/python/reader.h"
#include "tests/fuzz/harness.h"

#include <string.h>

enum { BASE = 0x10000, MEMORY_BYTES = 0x4000, SLOT = 256, TID = 77, MOST_READS = 200000 };
/* Each thing has a slot of its own. */
enum { RUNTIME, INTERPRETER, STATE, PTHREAD, CFRAME = PTHREAD + 3, ROOT_CFRAME = CFRAME + 2 };
enum { FRAME = ROOT_CFRAME + 1, ENTRY = FRAME + 2, CODE, NAME = CODE + 2, FILE_NAME = NAME + 2 };
enum { LINES = FILE_NAME + 1, CODE_TYPE, LOCK_TYPE, LOCK, SEMAPHORE, SLOTS };
enum { FIRST_LINE = 40, TYPE_NAME_AT = 64 };

typedef struct __attribute__((packed)) {
    uint8_t slot, offset, form, after_reads;
    uint32_t value;
} Damage;

static uint8_t memory[MEMORY_BYTES];
static Bytes damages;
static unsigned reads;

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

static void do_damage(void)
{
    for (Bytes rest = damages; bytes_left(&rest) >= sizeof(Damage);) {
        Damage damage;
        memcpy(&damage, bytes_take(&rest, 1, sizeof damage), sizeof damage);
        uint64_t values[] = {damage.value, at(damage.value % SLOTS), -(uint64_t)damage.value,
                             BASE + damage.value % MEMORY_BYTES};
        if (damage.after_reads % 16 == reads)
            put(damage.slot % SLOTS, damage.form & 4 ? damage.offset : damage.offset & -8U,
                values[damage.form % 4], damage.form & 8 ? 1 : 8);
    }
}

static size_t read_pieces(G_GNUC_UNUSED int tid, const struct iovec *pieces, size_t count,
                          void *buffer)
{
    size_t done = 0;
    do_damage();
    g_assert_cmpuint(++reads, <, MOST_READS);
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

/* From 3.13 on, the offsets come from the binary, and may be anything too. */
static void take_table(PythonLayout *layout, Bytes *input)
{
    uint32_t version = 0x030001f0 | (13 + bytes_u8(input) % 2) << 16;
    uint64_t table[96] = {[1] = version};
    memcpy(table, "xdebugpy", sizeof *table);
    for (size_t i = 2; i < G_N_ELEMENTS(table); i++)
        table[i] = bytes_u8(input) * (i == 43 || i == 48 ? 2 : 1);
    PythonLayout told;
    if (python_layout(&told, version, (const uint8_t *)table, sizeof table))
        *layout = told;
}

static void read_once(PythonReader *reader, uint64_t now_ns, bool is_sound)
{
    g_autofree ScriptStack *stack = python_read_stack(reader, TID, now_ns);
    uint64_t native[] = {0, at(LOCK), at(CODE)};
    Resource resource = {.kind = RESOURCE_CONDITION, .address = at(SEMAPHORE)};
    if (stack)
        python_name_futex(reader, TID, stack, now_ns % 2 ? at(SEMAPHORE) - 8 : BASE / 2,
                          bytes_over(native, sizeof native), &resource);
    for (unsigned i = 0; stack && i < stack->count; i++) {
        g_assert_cmpuint(i, <, MAX_SCRIPT_FRAMES);
        g_assert_true(g_utf8_validate(stack->frames[i].function, -1, NULL));
        g_assert_true(*stack->frames[i].function && *stack->frames[i].file);
        g_assert_cmpuint(MAX(stack->frames[i].line, stack->frames[i].first_line), <, 1 << 24);
    }
    if (!is_sound)
        return;
    g_assert_true(stack && stack->count == 2 && stack->is_whole);
    g_assert_cmpstr(stack->frames[1].function, ==, "outer");
    g_assert_cmpuint(stack->frames[0].line, ==, FIRST_LINE + 2);
    g_assert_true(resource.kind == RESOURCE_LOCK && resource.address == at(LOCK));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes input = bytes_over(data, size);
    unsigned choice = bytes_u8(&input);
    PythonProcess process = {layout_for(choice), {at(RUNTIME), at(INTERPRETER)}, read_pieces, NULL};
    lay_out(&process.layout);
    bool has_table = choice >= 224;
    if (has_table)
        take_table(&process.layout, &input);
    damages = input;
    reads = 0;
    g_autoptr(PythonReader) reader = python_reader_new(&process);
    for (uint64_t turn = 0; turn < 3; turn++)
        read_once(reader, turn * 1000000001, !has_table && bytes_left(&input) < sizeof(Damage));
    return 0;
}
