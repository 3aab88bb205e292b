#include "events/symbol/v8/compiled.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"

/* The first field of a SharedFunctionInfo, an InstructionStream, an array and some wrappers. */
enum { FIRST_FIELD = 8 };
enum { CHUNK_BYTES = 256 << 10, KIND_MASK = 15, KIND_REGEXP = 3, MAX_KEPT = 1 << 16 };

typedef struct {
    uint64_t position; /* of the call */
    V8Function *function;
} Inlining;

struct V8Compiled {
    const V8Heap *heap;
    V8Functions *functions;
    uint64_t header_map; /* of the object that holds machine code, once one has been seen */
    GHashTable *headers; /* pc -> the address of that object */
    GHashTable *codes;   /* that address -> V8Code */
    GHashTable *bytecodes;
};

static void free_code(gpointer data)
{
    V8Code *code = data;
    FOR_EACH (Inlining, inlining, code->inlinings)
        v8_function_release(inlining->function);
    g_array_unref(code->inlinings);
    g_clear_pointer(&code->positions, g_array_unref);
    v8_function_release(code->function);
    g_free(code);
}

static void free_bytecodes(gpointer data)
{
    V8Bytecodes *bytecodes = data;
    g_array_unref(bytecodes->positions);
    v8_function_release(bytecodes->function);
    g_free(bytecodes);
}

V8Compiled *v8_compiled_new(const V8Heap *heap, V8Functions *functions)
{
    V8Compiled compiled = {heap,
                           functions,
                           0,
                           pair_table_new(NULL),
                           pair_table_new(free_code),
                           pair_table_new(free_bytecodes)};
    return g_memdup2(&compiled, sizeof compiled);
}

void v8_compiled_free(V8Compiled *compiled)
{
    g_hash_table_unref(compiled->headers);
    g_hash_table_unref(compiled->codes);
    g_hash_table_unref(compiled->bytecodes);
    g_free(compiled);
}

static void keep(GHashTable *table, uint64_t key, gpointer value)
{
    if (g_hash_table_size(table) == MAX_KEPT)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, GSIZE_TO_POINTER(key), value);
}

static V8Function *hold_function(V8Compiled *compiled, uint64_t shared)
{
    V8Function *function = v8_function_of(compiled->functions, shared);
    return function ? g_rc_box_acquire(function) : NULL;
}

/* Node 22 dropped the field before this one. The table of positions comes next. */
static int64_t data_offset(const V8Heap *heap)
{
    return heap->code_wrapper ? FIRST_FIELD : FIRST_FIELD + V8_WORD;
}

/* Since Node 20, the instructions and what describes them are two objects. */
static uint64_t description_of(const V8Heap *heap, uint64_t header)
{
    return heap->type_stream ? v8_field(heap, header + 1, FIRST_FIELD) : header + 1;
}

static bool is_header(V8Compiled *compiled, uint64_t address, uint64_t map)
{
    const V8Heap *heap = compiled->heap;
    if (!compiled->header_map && v8_is_object(map) &&
        v8_type(heap, address + 1) == (heap->type_stream ?: heap->type_code))
        compiled->header_map = map;
    return map && map == compiled->header_map;
}

/* Goes back to the nearest header, within the chunk of the heap. */
static uint64_t find_header(V8Compiled *compiled, uint64_t pc)
{
    uint64_t words[64];
    for (uint64_t start = pc - pc % sizeof words;
         remote_read(compiled->heap->memory, start, words, sizeof words); start -= sizeof words) {
        for (size_t i = G_N_ELEMENTS(words); i-- > 0;)
            if (start + i * V8_WORD < pc && is_header(compiled, start + i * V8_WORD, words[i]))
                return start + i * V8_WORD;
        if (start % CHUNK_BYTES == 0)
            break;
    }
    return 0;
}

static void read_optimized(V8Compiled *compiled, V8Code *code, uint64_t table)
{
    const V8Heap *heap = compiled->heap;
    uint64_t shared = v8_element(heap, code->data, heap->deoptimization_shared),
             literals = v8_element(heap, code->data, heap->deoptimization_literals);
    code->function = hold_function(compiled, shared)
                         ?: hold_function(compiled, v8_field(heap, shared, FIRST_FIELD));
    if (!code->function)
        return;
    code->kind = V8_OPTIMIZED;
    code->positions = v8_positions_read(heap, table);
    g_autoptr(GBytes) calls =
        v8_bytes(heap, v8_element(heap, code->data, heap->deoptimization_inlinings));
    for (Bytes rest = bytes_over(g_bytes_get_data(calls, NULL), g_bytes_get_size(calls));
         bytes_left(&rest);) {
        Inlining inlining = {.position = bytes_u64(&rest)};
        int32_t literal = (int32_t)bytes_u64(&rest);
        /* A function that is inlined into itself is not among its literals. */
        inlining.function = literal < 0
                                ? g_rc_box_acquire(code->function)
                                : hold_function(compiled, v8_element(heap, literals, literal));
        g_array_append_val(code->inlinings, inlining);
    }
}

/* The table has the length of the prologue, and then that of the code for each bytecode in turn. */
static GArray *read_bytecode_offsets(const V8Heap *heap, uint64_t array, uint64_t table)
{
    enum { WIDTHS = 3, MAX_SIZES = WIDTHS * 256, MAX_BYTECODES = 1 << 20 };
    uint64_t size_count = heap->bytecode_sizes.end - heap->bytecode_sizes.start,
             count = size_count / WIDTHS, length = v8_integer(v8_field(heap, array, FIRST_FIELD));
    GArray *rows = ARRAY_OF(V8Position);
    uint8_t sizes[MAX_SIZES];
    if (!count || size_count > MAX_SIZES || length > MAX_BYTECODES ||
        !remote_read(heap->memory, heap->bytecode_sizes.start, sizes, size_count))
        return rows;
    g_autofree uint8_t *bytecodes =
        remote_copy(heap->memory, array - 1 + heap->bytecodes_data, length);
    g_autoptr(GBytes) packed = v8_bytes(heap, table);
    Bytes lengths = bytes_over(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    V8Position row = {{bytes_varint(&lengths), 0}, 0};
    while (bytecodes && row.position < length && bytes_left(&lengths)) {
        g_array_append_val(rows, row);
        row.offset.start += bytes_varint(&lengths);
        /* The first two bytecodes widen the operands of the next. */
        unsigned first = bytecodes[row.position], width = first < WIDTHS - 1 ? first + 1 : 0,
                 bytecode = bytecodes[row.position + (width > 0)];
        row.position +=
            bytecode < count ? (uint64_t)(width > 0) + sizes[width * count + bytecode] : length + 1;
    }
    if (row.position != length || bytes_left(&lengths))
        g_array_set_size(rows, 0);
    return rows;
}

static V8Code *read_code(V8Compiled *compiled, uint64_t description, Extent extent, uint64_t data)
{
    const V8Heap *heap = compiled->heap;
    V8Code code = {.kind = V8_STUB, .code = extent, .data = data, .inlinings = ARRAY_OF(Inlining)};
    uint64_t flags = remote_number(heap->memory, description - 1 + heap->code_flags, 1);
    uint64_t table = v8_field(heap, description, data_offset(heap) + V8_WORD);
    if (v8_type(heap, data) == heap->type_bytecodes) {
        code.kind = V8_BASELINE;
        code.positions = read_bytecode_offsets(heap, data, table);
    } else if ((flags & KIND_MASK) == KIND_REGEXP) {
        code.kind = V8_REGEXP;
    } else {
        read_optimized(compiled, &code, table);
    }
    return g_memdup2(&code, sizeof code);
}

static const V8Code *code_with_header(V8Compiled *compiled, uint64_t header, uint64_t pc)
{
    const V8Heap *heap = compiled->heap;
    if (!header || remote_word(heap->memory, header) != compiled->header_map)
        return NULL;
    uint64_t description = description_of(heap, header), start = header + heap->instructions,
             data = v8_field(heap, description, data_offset(heap));
    Extent extent = {start, start + remote_number(heap->memory, description - 1 + heap->code_size,
                                                  sizeof(uint32_t))};
    if (!extent_holds(&extent, pc) || v8_type(heap, description) != heap->type_code)
        return NULL;
    V8Code *code = g_hash_table_lookup(compiled->codes, GSIZE_TO_POINTER(header));
    /* Code that has been thrown away loses its data, but was this function's when it ran. */
    if (!code || code->code.end != extent.end ||
        (code->data != data && v8_field(heap, data, FIRST_FIELD)))
        keep(compiled->codes, header, code = read_code(compiled, description, extent, data));
    return code;
}

const V8Code *v8_code_at(V8Compiled *compiled, uint64_t pc)
{
    uint64_t header =
        GPOINTER_TO_SIZE(g_hash_table_lookup(compiled->headers, GSIZE_TO_POINTER(pc)));
    const V8Code *code = code_with_header(compiled, header, pc);
    if (code)
        return code;
    header = find_header(compiled, pc);
    keep(compiled->headers, pc, GSIZE_TO_POINTER(header));
    return code_with_header(compiled, header, pc);
}

/* A function holds its bytecodes itself, through its baseline code, or through InterpreterData. */
static bool owns(const V8Heap *heap, uint64_t shared, uint64_t array)
{
    uint64_t held = v8_field(heap, shared, FIRST_FIELD);
    return held == array || v8_field(heap, held, data_offset(heap)) == array ||
           v8_field(heap, held, FIRST_FIELD) == array;
}

const V8Bytecodes *v8_bytecodes_at(V8Compiled *compiled, uint64_t array, uint64_t shared)
{
    enum { TABLE_BEFORE_NODE_22 = 32 };
    const V8Heap *heap = compiled->heap;
    V8Bytecodes read = {.length = v8_field(heap, array, FIRST_FIELD),
                        .table =
                            v8_field(heap, array,
                                     heap->bytecodes_wrapper ? heap->bytecodes_wrapper + V8_WORD
                                                             : TABLE_BEFORE_NODE_22)};
    V8Bytecodes *known = g_hash_table_lookup(compiled->bytecodes, GSIZE_TO_POINTER(array));
    if (known && known->length == read.length && known->table == read.table)
        return known;
    if (v8_type(heap, array) != heap->type_bytecodes || !owns(heap, shared, array) ||
        !(read.function = hold_function(compiled, shared)))
        return NULL;
    read.positions = v8_positions_read(heap, read.table);
    keep(compiled->bytecodes, array, known = g_memdup2(&read, sizeof read));
    return known;
}

size_t v8_code_frames(const V8Code *code, uint64_t pc, SourceFrame *frames)
{
    uint64_t position = v8_position_at(code->positions, pc - code->code.start);
    size_t count = 0;
    for (int index; (index = v8_position_inlining(position)) >= 0;) {
        if ((unsigned)index >= code->inlinings->len || count == MAX_SOURCE_FRAMES - 1) {
            count = position = 0;
            break;
        }
        const Inlining *call = AT(Inlining, code->inlinings, index);
        if (call->function)
            frames[count++] = v8_function_frame(call->function, position);
        position = v8_position_inlining(call->position) < index ? call->position : 0;
    }
    frames[count] = v8_function_frame(code->function, position);
    /* What comes before the first position sets the function up. */
    if (!v8_position_at(code->positions, pc - code->code.start) && code->positions->len)
        frames[count].line = code->function->definition.line;
    return count + 1;
}
