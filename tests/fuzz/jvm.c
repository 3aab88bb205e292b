/* A JVM in which an interpreted method calls a compiled one, which has a third inlined. */
#include "events/symbol/jvm/jvm.h"
#include "events/symbol/jvm/layout.h"
#include "tests/fuzz/memory.h"

#define AS_INDEX(name, ...) FIELD_##name,
#define AS_NAME(name, is_needed, first, ...) first,
enum { JVM_FIELDS(AS_INDEX) FIELD_COUNT };
static const char *const field_names[] = {JVM_FIELDS(AS_NAME)};

/* Every type has room for every field. */
enum { OBJECT_BYTES = 512, SEGMENT_SHIFT = 11, CODE_OFFSET = 768, ENTRY_BYTES = 32 };

static GHashTable *exports;
static VmRegisters start;

static uint64_t offset_of(int field)
{
    return field == FIELD_heap_segments ? OBJECT_BYTES : (uint64_t)field * 8;
}

#define SET(object, field, value) put((object) + offset_of(FIELD_##field), value)

static uint64_t bytes(const void *contents, size_t size)
{
    uint64_t address = allocate(size);
    put_bytes(address, contents, size);
    return address;
}

static uint64_t string(const char *text)
{
    return bytes(text, strlen(text) + 1);
}

static void export(const char *name, uint64_t value)
{
    g_hash_table_insert(exports, (gpointer)name, GSIZE_TO_POINTER(bytes(&value, sizeof value)));
}

/* Returns the object that holds the static fields. */
static uint64_t describe_layout(void)
{
    uint64_t statics = allocate(OBJECT_BYTES), field = allocate((size_t)FIELD_COUNT * ENTRY_BYTES),
             type = allocate((size_t)FIELD_COUNT * ENTRY_BYTES);
    export("Structs", field);
    export("Types", type);
    export("StructEntryArrayStride", ENTRY_BYTES);
    export("TypeEntryArrayStride", ENTRY_BYTES);
    export("StructEntryFieldNameOffset", 8);
    export("StructEntryOffsetOffset", 16);
    export("StructEntryAddressOffset", 16);
    export("TypeEntrySizeOffset", 16);
    export("StructEntryTypeStringOffset", 24);
    for (int i = 0; i < FIELD_COUNT; i++) {
        g_auto(GStrv) parts = g_strsplit(field_names[i], ".", 2);
        bool is_static = i == FIELD_heaps || (i >= FIELD_call_stub_return && i <= FIELD_flag_count);
        uint64_t *entry = parts[1] ? &field : &type;
        if (i == FIELD_only_heap)
            continue;
        put(*entry, string(parts[0]));
        put(*entry + 8, string(parts[1] ?: ""));
        put(*entry + 16, parts[1] ? offset_of(i) + (is_static ? statics : 0) : OBJECT_BYTES);
        *entry += ENTRY_BYTES;
    }
    return statics;
}

static uint64_t symbol(const char *text)
{
    uint64_t object = allocate(OBJECT_BYTES);
    SET(object, symbol_length, strlen(text));
    put_bytes(object + offset_of(FIELD_symbol_text), text, strlen(text));
    return object;
}

/* It has 8 bytecodes: 4 on `line`, and 4 on the next. */
static uint64_t method(const char *name, uint8_t line, uint64_t *bytecodes)
{
    uint64_t object = allocate(OBJECT_BYTES), body = allocate(OBJECT_BYTES + 16),
             pool = allocate(OBJECT_BYTES + 32), class = allocate(OBJECT_BYTES);
    const char *texts[] = {name, "(I[Lp/A;)V", "A.java"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        put(pool + OBJECT_BYTES + 8 * (i + 1), symbol(texts[i]));
    SET(object, method_body, body);
    SET(body, body_pool, pool);
    SET(body, body_name, 1);
    SET(body, body_signature, 2);
    SET(body, body_flags, 1);
    SET(body, body_locals, 1);
    SET(body, body_code_size, 8);
    SET(body, body_words, OBJECT_BYTES / 8 + 2);
    put_bytes(body + OBJECT_BYTES + 8, (uint8_t[]){0xff, 1, 2 * line + 1, 4 * 8 + 1, 0}, 5);
    SET(pool, pool_source, 3);
    SET(pool, pool_class, class);
    SET(class, class_pool, pool);
    SET(class, class_name, symbol("p/A"));
    *bytecodes = body + OBJECT_BYTES;
    return object;
}

static uint64_t blob(uint64_t block, const char *name)
{
    uint64_t object = block + OBJECT_BYTES;
    SET(block, block_used, 1);
    SET(object, blob_name, string(name));
    SET(object, blob_code_offset, CODE_OFFSET);
    SET(object, blob_size, CODE_OFFSET + 256);
    return object;
}

static void compile(uint64_t object)
{
    uint64_t unused, methods[] = {method("outer", 20, &unused), method("inner", 30, &unused)},
                     tables = allocate(OBJECT_BYTES + 16);
    SET(object, blob_frame_size, 4);
    SET(object, compiled_method, methods[0]);
    SET(object, compiled_id, 1);
    SET(object, blob_mutable, bytes(methods, sizeof methods));
    SET(object, compiled_immutable, tables);
    SET(object, compiled_scopes_offset, OBJECT_BYTES);
    SET(object, compiled_immutable_size, OBJECT_BYTES + 9);
    SET(tables, point_offset, 64);
    SET(tables, point_scope, 5);
    put_bytes(tables + OBJECT_BYTES, (uint8_t[]){0, 1, 2, 6, 1, 2, 3, 2, 1}, 9);
}

static void build(void)
{
    exports = g_hash_table_new(g_str_hash, g_str_equal);
    uint64_t statics = describe_layout(), heaps = allocate(OBJECT_BYTES),
             heap = allocate((size_t)2 * OBJECT_BYTES), cache = allocate(2 << SEGMENT_SHIFT),
             flag = allocate(OBJECT_BYTES), bytecodes;
    SET(statics, release, 25);
    SET(statics, heaps, heaps);
    SET(statics, flags, flag);
    SET(statics, flag_count, 1);
    SET(flag, flag_name, string("DebugNonSafepoints"));
    SET(flag, flag_value, string("\1"));
    SET(heaps, array_length, 1);
    SET(heaps, array_data, bytes(&heap, sizeof heap));
    SET(heap, heap_shift, SEGMENT_SHIFT);
    SET(heap + offset_of(FIELD_heap_memory), space_start, cache);
    SET(heap + offset_of(FIELD_heap_memory), space_end, cache + (2 << SEGMENT_SHIFT));
    SET(heap + offset_of(FIELD_heap_segments), space_start, bytes("\0", 2));
    uint64_t interpreter = blob(cache, "Interpreter"),
             compiled = blob(cache + (1 << SEGMENT_SHIFT), "nmethod");
    compile(compiled);

    start = (VmRegisters){compiled + CODE_OFFSET + 32, allocate(256), 0};
    uint64_t fp = start.sp + 128;
    put(start.sp + 16, fp);
    put(start.sp + 24, interpreter + CODE_OFFSET + 8);
    put(fp - 24, method("main", 10, &bytecodes));
    put(fp - 64, bytecodes + 5);
    put(fp - 72, bytecodes + 5);
    damage(NULL, 0);
    g_autofree char *frames =
        frames_from(jvm_open(remote_new(0, read_memory), exports, 0), start, 0);
    g_assert_cmpstr(frames, ==, "p.A.inner:30 p.A.outer:21 p.A.main:11 ");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!exports)
        build();
    damage(data, size);
    g_free(frames_from(jvm_open(remote_new(0, read_memory), exports, 0), start, 0));
    return 0;
}
