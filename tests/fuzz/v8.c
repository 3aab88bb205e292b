/* A heap of Node 20's, in which an interpreted function calls baseline code, and that an optimized
 * function with another inlined. */
#include "events/symbol/v8/v8.h"
#include "events/symbol/v8/heap.h"
#include "tests/fuzz/memory.h"

enum {
    FLAT = 8,
    CONS = 9,
    ODDBALL = 128,
    SHARED,
    SCRIPT,
    SCOPE,
    BYTECODES,
    CODE,
    STREAM,
    BYTES,
    OTHER
};
enum { BYTECODES_DATA = 54, INSTRUCTIONS = 16, BUILTIN = 0x1000 };

static const struct {
    const char *name;
    int value;
} constants[] = {{"TaggedSize", 8},
                 {"class_Map__instance_type__", 8},
                 {"FirstNonstringType", ODDBALL},
                 {"type_Oddball__", ODDBALL},
                 {"type_SharedFunctionInfo__", SHARED},
                 {"type_Script__", SCRIPT},
                 {"type_ScopeInfo__", SCOPE},
                 {"type_BytecodeArray__", BYTECODES},
                 {"type_Code__", CODE},
                 {"type_InstructionStream__", STREAM},
                 {"type_ByteArray__", BYTES},
                 {"class_JSFunction__shared__", 24},
                 {"class_SharedFunctionInfo__name_or_scope_info__", 16},
                 {"class_SharedFunctionInfo__script__", 32},
                 {"class_Script__name__", 16},
                 {"class_Script__source__", 8},
                 {"scopeinfo_idx_first_vars", 3},
                 {"scopeinfo_idx_ncontextlocals", 2},
                 {"class_String__length__", 8},
                 {"class_SeqOneByteString__chars__", 16},
                 {"class_BytecodeArray__data__", BYTECODES_DATA},
                 {"class_InstructionStream__instruction_start__", INSTRUCTIONS},
                 {"off_fp_context", -8},
                 {"off_fp_function", -16},
                 {"off_fp_bytecode_array", -32},
                 {"off_fp_bytecode_offset", -40}};

static GHashTable *exports;
static VmRegisters start;
static uint64_t script;

#define SMI(number) ((uint64_t)(number) << 32)
#define OBJECT(type, ...) object(type, (uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__})

static uint64_t map_of(int type)
{
    static uint64_t maps[OTHER + 2];
    if (!maps[type]) {
        maps[type] = allocate(16) + 1;
        put(maps[type] - 1, map_of(OTHER + 1));
        put(maps[type] + 7, type);
    }
    return maps[type];
}

static uint64_t object(int type, const uint64_t *fields, size_t size)
{
    uint64_t map = map_of(type), address = allocate(size + 96);
    put(address, map);
    put_bytes(address + 8, fields, size);
    return address + 1;
}

static uint64_t sequence(int type, const char *contents, size_t size)
{
    uint64_t made = OBJECT(type, type == FLAT ? size : SMI(size));
    put_bytes(made + 15, contents, size);
    return made;
}

#define STRING(text) sequence(FLAT, text, strlen(text))
#define TABLE(bytes) sequence(BYTES, bytes, sizeof(bytes) - 1)

/* The script's lines have one character each, so line N is at the offset 2N - 2. */
static uint64_t function(const char *name, uint64_t *bytecodes)
{
    *bytecodes = OBJECT(BYTECODES, SMI(2), 0, 0, TABLE("\x02\x04\x02\x08"));
    put_bytes(*bytecodes - 1 + BYTECODES_DATA, "\2\2", 2);
    return OBJECT(SHARED, *bytecodes,
                  OBJECT(SCOPE, 0, 0, 0, STRING(name), 0, OBJECT(ODDBALL, 0), SMI(2)), 0, script);
}

/* Returns the address of its instructions. */
static uint64_t code(uint64_t data, uint64_t table)
{
    return OBJECT(STREAM, OBJECT(CODE, 0, data, table, 0, 0, 0, 64)) - 1 + INSTRUCTIONS;
}

static uint64_t push_frame(uint64_t fp, uint64_t shared, uint64_t bytecodes,
                           uint64_t return_address)
{
    put(fp - 40, SMI(BYTECODES_DATA));
    put(fp - 32, bytecodes);
    put(fp - 16, OBJECT(OTHER, 0, 0, shared));
    put(fp - 8, script);
    put(fp, fp + 64);
    put(fp + 8, return_address);
    return fp + 64;
}

static char *walk(void)
{
    return frames_from(v8_open(remote_new(0, read_memory), exports, 0), start, MEMORY_START);
}

static void build(void)
{
    exports = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++) {
        uint64_t address = allocate(8);
        put(address, constants[i].value);
        g_hash_table_insert(exports, (gpointer)constants[i].name, GSIZE_TO_POINTER(address));
    }
    uint64_t sizes = allocate(9), bytecodes[4], shared[4];
    put_bytes(sizes, "\1\1\1\1\1\1\1\1\1", 9);
    v8_add_bytecode_sizes(exports, (Extent){sizes, sizes + 9});
    script =
        OBJECT(SCRIPT, OBJECT(CONS, 8, STRING("a\nb\n"), STRING("c\nd\n")), STRING("file:///a.js"));
    const char *names[] = {"inner", "outer", "warm", "cold"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        shared[i] = function(names[i], &bytecodes[i]);
    /* From line 4 of the first inlined call, which is on line 3. */
    uint64_t optimized = code(OBJECT(OTHER, SMI(8), 0, 0, OBJECT(OTHER, SMI(1), shared[0]), 0, 0, 0,
                                     shared[1], OBJECT(BYTES, SMI(16), 5 << 1, 0)),
                              TABLE("\x02\x9c\x80\x80\x80\x10"));
    start = (VmRegisters){optimized + 8, allocate(256), 0};
    start.fp = start.sp + 64;
    uint64_t fp =
        push_frame(start.fp, shared[1], 0, code(bytecodes[2], TABLE("\x08\x08\x08")) + 12);
    push_frame(push_frame(fp, shared[2], bytecodes[2], BUILTIN), shared[3], bytecodes[3], 0);
    damage(NULL, 0);
    g_autofree char *frames = walk();
    g_assert_cmpstr(frames, ==, "inner:4 outer:3 warm:1 cold:2 ");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!exports)
        build();
    damage(data, size);
    g_free(walk());
    return 0;
}
