#include "events/symbol/jvm/layout.h"

enum { MAX_ENTRIES = 8192, FIRST_RELEASE_WITHOUT_ZEROS = 20 };

static const struct {
    size_t member;
    bool is_needed;
    const char *names[2];
} wanted[] = {
#define AS_ROW(name, is_needed, ...) {offsetof(JvmLayout, name), is_needed, {__VA_ARGS__}},
    JVM_FIELDS(AS_ROW)};

typedef struct {
    Remote *memory;
    GHashTable *exports;
    uint64_t bias;
} Exports;

static uint64_t exported(const Exports *from, const char *name)
{
    uint64_t address = GPOINTER_TO_SIZE(g_hash_table_lookup(from->exports, name));
    return address ? remote_word(from->memory, address + from->bias) : 0;
}

static unsigned size_of(const char *type)
{
    if (!type || g_str_has_suffix(type, "*") || g_str_equal(type, "address") ||
        g_str_equal(type, "size_t"))
        return sizeof(uint64_t);
    if (g_str_equal(type, "u2") || strstr(type, "int16_t") || strstr(type, "short"))
        return sizeof(uint16_t);
    return g_str_equal(type, "bool") ? 1 : sizeof(uint32_t);
}

static JvmField *field_named(JvmLayout *layout, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (g_str_equal(name, wanted[i].names[0]) || g_strcmp0(name, wanted[i].names[1]) == 0)
            return G_STRUCT_MEMBER_P(layout, wanted[i].member);
    return NULL;
}

static void read_fields(JvmLayout *layout, const Exports *from)
{
    Remote *memory = from->memory;
    uint64_t entry = exported(from, "Structs"), stride = exported(from, "StructEntryArrayStride"),
             owner_at = exported(from, "StructEntryTypeNameOffset"),
             name_at = exported(from, "StructEntryFieldNameOffset");
    for (int i = 0; i < MAX_ENTRIES && remote_word(memory, entry + owner_at);
         i++, entry += stride) {
        g_autofree char *owner = remote_string(memory, remote_word(memory, entry + owner_at));
        g_autofree char *member = remote_string(memory, remote_word(memory, entry + name_at));
        g_autofree char *name = g_strconcat(owner ?: "", ".", member, NULL);
        JvmField *field = field_named(layout, name);
        if (!field)
            continue;
        bool is_static =
            remote_number(memory, entry + exported(from, "StructEntryIsStaticOffset"), 4);
        g_autofree char *type = remote_string(
            memory, remote_word(memory, entry + exported(from, "StructEntryTypeStringOffset")));
        uint64_t at =
            exported(from, is_static ? "StructEntryAddressOffset" : "StructEntryOffsetOffset");
        *field = (JvmField){remote_word(memory, entry + at), size_of(type)};
    }
}

static void read_types(JvmLayout *layout, const Exports *from)
{
    Remote *memory = from->memory;
    uint64_t entry = exported(from, "Types"), stride = exported(from, "TypeEntryArrayStride"),
             name_at = exported(from, "TypeEntryTypeNameOffset");
    for (int i = 0; i < MAX_ENTRIES && remote_word(memory, entry + name_at); i++, entry += stride) {
        g_autofree char *name = remote_string(memory, remote_word(memory, entry + name_at));
        JvmField *field = field_named(layout, name ?: "");
        uint64_t size = remote_word(memory, entry + exported(from, "TypeEntrySizeOffset"));
        if (field && size && size <= UINT16_MAX)
            *field = (JvmField){size, sizeof size};
    }
}

bool jvm_layout_read(JvmLayout *layout, Remote *memory, GHashTable *exports, uint64_t bias)
{
    *layout = (JvmLayout){.memory = memory};
    Exports from = {memory, exports, bias};
    read_fields(layout, &from);
    read_types(layout, &from);
    /* Java 8, with its one heap, gives HotSpot's own number as its release. */
    layout->excluded_bytes =
        layout->heaps.size && jvm_get(layout, 0, layout->release) >= FIRST_RELEASE_WITHOUT_ZEROS;
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (wanted[i].is_needed && !G_STRUCT_MEMBER(JvmField, layout, wanted[i].member).size)
            return false;
    return layout->heaps.size || layout->only_heap.size;
}

uint32_t jvm_unpack(const JvmLayout *layout, Bytes *bytes)
{
    enum { FIRST_UNFINISHED = 192, BITS = 6, MAX_BYTES = 5 };
    uint32_t value = 0;
    for (unsigned i = 0, byte = FIRST_UNFINISHED; i < MAX_BYTES && byte >= FIRST_UNFINISHED; i++) {
        byte = bytes_u8(bytes);
        value += (byte - layout->excluded_bytes) << (BITS * i);
    }
    return value;
}
