#include "events/symbol/v8/heap.h"

#include "events/base/each.h"
#include "events/symbol/runtime/vm.h"

enum { ARRAY_LENGTH = 8, ARRAY_DATA = 16, MAX_ARRAY_BYTES = 4 << 20, MAX_NAME_UNITS = 1024 };
/* The bits of a string's type. */
enum { SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5, SHAPE_MASK = 7 };
enum { ONE_BYTE = 8, UNCACHED = 16 };

static const struct {
    size_t member;
    int64_t otherwise;
    const char *prefixes[2];
} wanted[] = {
#define AS_ROW(name, otherwise, ...) {offsetof(V8Heap, name), otherwise, {__VA_ARGS__}},
    V8_CONSTANTS(AS_ROW)};

/* A field's name ends in its type, which changes. "=" stands for the end of a name. */
static uint64_t address_of(GHashTable *exports, const char *prefix)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, exports);
    size_t length = prefix ? strcspn(prefix, "=") : 0;
    for (gpointer name, address; prefix && g_hash_table_iter_next(&iterator, &name, &address);)
        if (strncmp(name, prefix, length) == 0 && (!prefix[length] || strlen(name) == length))
            return GPOINTER_TO_SIZE(address);
    return 0;
}

void v8_add_bytecode_sizes(GHashTable *exports, Extent variable)
{
    g_hash_table_insert(exports, g_strdup("sizes.start"), GSIZE_TO_POINTER(variable.start));
    g_hash_table_insert(exports, g_strdup("sizes.end"), GSIZE_TO_POINTER(variable.end));
}

bool v8_heap_open(V8Heap *heap, Remote *memory, GHashTable *exports, uint64_t bias)
{
    heap->memory = memory;
    heap->bytecode_sizes = (Extent){address_of(exports, "sizes.start") + bias,
                                    address_of(exports, "sizes.end") + bias};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
        uint64_t address = address_of(exports, wanted[i].prefixes[0])
                               ?: address_of(exports, wanted[i].prefixes[1]);
        int32_t value = (int32_t)wanted[i].otherwise;
        if (address ? !remote_read(memory, address + bias, &value, sizeof value)
                    : value == V8_NEEDED)
            return false;
        G_STRUCT_MEMBER(int64_t, heap, wanted[i].member) = value;
    }
    return heap->tagged_size == V8_WORD;
}

uint64_t v8_field(const V8Heap *heap, uint64_t object, int64_t offset)
{
    return v8_is_object(object) ? remote_word(heap->memory, object - 1 + offset) : 0;
}

uint64_t v8_element(const V8Heap *heap, uint64_t array, int64_t index)
{
    const uint64_t weak = 2;
    if (index < 0 || index >= v8_integer(v8_field(heap, array, ARRAY_LENGTH)))
        return 0;
    uint64_t element = v8_field(heap, array, ARRAY_DATA + index * V8_WORD);
    return element & 1 ? element & ~weak : element;
}

int v8_type(const V8Heap *heap, uint64_t object)
{
    /* Every map has a map that is its own. */
    uint64_t map = v8_field(heap, object, 0), meta = v8_field(heap, map, 0);
    if (!v8_is_object(meta) || v8_field(heap, meta, 0) != meta)
        return -1;
    return (int)remote_number(heap->memory, map - 1 + heap->map_type, sizeof(uint16_t));
}

bool v8_is_string(const V8Heap *heap, uint64_t object)
{
    int type = v8_type(heap, object);
    return type >= 0 && type < heap->first_nonstring;
}

static uint64_t length_of(const V8Heap *heap, uint64_t string)
{
    return remote_number(heap->memory, string - 1 + heap->string_length, sizeof(uint32_t));
}

static bool append_flat(const V8Heap *heap, uint64_t address, int type, uint64_t from,
                        uint64_t count, GArray *units)
{
    size_t width = type & ONE_BYTE ? 1 : 2;
    g_autofree uint8_t *raw = remote_copy(heap->memory, address + from * width, count * width);
    if (!raw)
        return false;
    g_array_set_size(units, units->len + count);
    uint16_t *added = (uint16_t *)(void *)units->data + units->len - count;
    for (size_t i = 0; i < count; i++)
        added[i] = width == 1 ? raw[i] : raw[2 * i] | raw[2 * i + 1] << 8;
    return true;
}

/* Appends `count` units, from `from` on. A string may be a tree of others, so `steps` runs down. */
static bool append(const V8Heap *heap, uint64_t string, uint64_t from, uint64_t count,
                   GArray *units, unsigned *steps)
{
    if (!count)
        return true;
    if (!*steps || !v8_is_string(heap, string) || from + count > length_of(heap, string))
        return false;
    --*steps;
    int type = v8_type(heap, string);
    uint64_t first = v8_field(heap, string, heap->string_body),
             second = v8_field(heap, string, heap->string_body + V8_WORD);
    switch (type & SHAPE_MASK) {
    case SEQUENTIAL:
        return append_flat(heap, string - 1 + heap->string_body, type, from, count, units);
    case EXTERNAL:
        return !(type & UNCACHED) && append_flat(heap, second, type, from, count, units);
    case SLICED:
        return append(heap, first, from + (second >> 32), count, units, steps);
    case THIN:
        return append(heap, first, from, count, units, steps);
    case CONS: {
        uint64_t split = length_of(heap, first), left = MIN(count, split - MIN(from, split));
        return append(heap, first, from, left, units, steps) &&
               append(heap, second, from + left - split, count - left, units, steps);
    }
    default:
        return false;
    }
}

GArray *v8_units(const V8Heap *heap, uint64_t string, size_t most)
{
    unsigned steps = 256;
    uint64_t length = length_of(heap, string);
    g_autoptr(GArray) units = ARRAY_OF(uint16_t);
    bool is_read = v8_is_string(heap, string) && length <= most &&
                   append(heap, string, 0, length, units, &steps);
    return is_read ? g_steal_pointer(&units) : NULL;
}

const char *v8_text(const V8Heap *heap, uint64_t string)
{
    g_autoptr(GArray) units = v8_units(heap, string, MAX_NAME_UNITS);
    const char *text =
        units && units->len
            ? vm_intern(g_utf16_to_utf8(AT(gunichar2, units, 0), units->len, NULL, NULL, NULL))
            : NULL;
    return text && *text ? text : NULL;
}

GBytes *v8_bytes(const V8Heap *heap, uint64_t array)
{
    int type = v8_type(heap, array);
    int64_t length = v8_integer(v8_field(heap, array, ARRAY_LENGTH));
    bool fits = type > 0 && (type == heap->type_bytes || type == heap->type_trusted_bytes) &&
                length > 0 && length <= MAX_ARRAY_BYTES;
    void *copy = fits ? remote_copy(heap->memory, array - 1 + ARRAY_DATA, length) : NULL;
    return g_bytes_new_take(copy, copy ? length : 0);
}
