/* The memory of a CPython process. A sound one is laid out, and the input says what is overwritten
 * in it, and after how many reads, as if it ran meanwhile. */
#include "tests/fuzz/harness.h"
#include "tests/unit/python-memory.h"

enum { MOST_READS = 200000, READS_TO_TRUST = 17 };

typedef struct __attribute__((packed)) {
    uint8_t slot, offset, form, after_reads;
    uint32_t value;
} Damage;

static Bytes damages;
static unsigned reads;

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
    do_damage();
    g_assert_cmpuint(++reads, <, MOST_READS);
    return read_memory(pieces, count, buffer);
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

static void read_once(PythonReader *reader, PythonReader *snatcher, uint64_t now_ns, bool is_sound)
{
    g_autofree ScriptStack *stack = python_snatch_stack(snatcher, TID, now_ns);
    bool holds = stack && python_confirm_stack(reader, snatcher, TID, stack, now_ns);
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
    g_assert_true(holds && stack->count == 2 && stack->is_whole);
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
    g_autoptr(PythonReader) reader = python_reader_new(&process);
    g_autoptr(PythonReader) snatcher = python_reader_new(&process);
    damages = bytes_over(data, 0);
    reads = 0;
    for (uint64_t turn = 0; choice & 8 && turn < READS_TO_TRUST; turn++)
        g_free(python_snatch_stack(snatcher, TID, turn));
    damages = input;
    reads = 0;
    for (uint64_t turn = 1; turn <= 3; turn++)
        read_once(reader, snatcher, turn * 1000000001,
                  !has_table && bytes_left(&input) < sizeof(Damage));
    return 0;
}
