#include "events/symbol/jvm/blobs.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/symbol/runtime/vm.h"

enum { MAX_HEAPS = 8, MAX_HOPS = 4096, FREE_SEGMENT = 0xff };
enum { MAX_TABLE_BYTES = 4 << 20, MAX_FRAME_WORDS = 1 << 16, MAX_KEPT_BYTES = 64 << 20 };

typedef struct {
    Extent memory;
    uint64_t segments;
    unsigned shift;
} Heap;

/* A PcDesc: it describes the code that ends at its address. */
typedef struct {
    Extent at; /* only `start` is used */
    uint32_t scope;
} Point;

/* One of the methods that run at a point, and where in it. */
typedef struct {
    uint32_t caller;
    uint64_t method, bytecode;
    bool has_locals;
} Scope;

struct Blobs {
    const JvmLayout *layout;
    Heap heaps[MAX_HEAPS];
    size_t heap_count, kept_bytes;
    GHashTable *known; /* its start -> Blob */
    GHashTable *methods;
};

static void free_blob(gpointer data)
{
    Blob *blob = data;
    g_clear_pointer(&blob->points, g_array_unref);
    g_bytes_unref(blob->scopes);
    g_free(blob);
}

Blobs *blobs_new(const JvmLayout *layout)
{
    Blobs blobs = {
        .layout = layout, .known = pair_table_new(free_blob), .methods = jvm_methods_new()};
    return g_memdup2(&blobs, sizeof blobs);
}

void blobs_free(Blobs *blobs)
{
    g_hash_table_unref(blobs->known);
    g_hash_table_unref(blobs->methods);
    g_free(blobs);
}

const JvmMethod *blobs_method_at(Blobs *blobs, uint64_t address)
{
    return jvm_method_at(blobs->methods, blobs->layout, address);
}

static void read_heaps(Blobs *blobs)
{
    const JvmLayout *layout = blobs->layout;
    uint64_t array = jvm_get(layout, 0, layout->heaps),
             list = array ? jvm_get(layout, array, layout->array_data) : layout->only_heap.at,
             count = array ? jvm_get(layout, array, layout->array_length) : 1;
    for (blobs->heap_count = 0; blobs->heap_count < MIN(count, MAX_HEAPS); blobs->heap_count++) {
        uint64_t heap = remote_word(layout->memory, list + blobs->heap_count * sizeof heap),
                 memory = heap + layout->heap_memory.at;
        blobs->heaps[blobs->heap_count] =
            (Heap){{jvm_get(layout, memory, layout->space_start),
                    jvm_get(layout, memory, layout->space_end)},
                   jvm_get(layout, heap + layout->heap_segments.at, layout->space_start),
                   jvm_get(layout, heap, layout->heap_shift) % 32};
    }
}

static const Heap *heap_of(const Blobs *blobs, uint64_t pc)
{
    for (const Heap *heap = blobs->heaps; heap < blobs->heaps + blobs->heap_count; heap++)
        if (extent_holds(&heap->memory, pc))
            return heap;
    return NULL;
}

/* Each segment has a byte that says how far to go back towards the start of its block. */
static uint64_t find_start(Blobs *blobs, uint64_t pc)
{
    const JvmLayout *layout = blobs->layout;
    if (!heap_of(blobs, pc))
        read_heaps(blobs);
    const Heap *heap = heap_of(blobs, pc);
    uint64_t segment = heap ? (pc - heap->memory.start) >> heap->shift : 0;
    for (int hops = 0; heap && hops < MAX_HOPS; hops++) {
        uint8_t back;
        if (!remote_read(layout->memory, heap->segments + segment, &back, 1) ||
            back == FREE_SEGMENT || back > segment)
            break;
        uint64_t block = heap->memory.start + (segment << heap->shift);
        if (!back)
            return jvm_get(layout, block, layout->block_used) ? block + layout->block_bytes.at : 0;
        segment -= back;
    }
    return 0;
}

static GBytes *read_table(Blobs *blobs, uint64_t start, uint64_t end)
{
    void *copy = end - start <= MAX_TABLE_BYTES
                     ? remote_copy(blobs->layout->memory, start, end - start)
                     : NULL;
    blobs->kept_bytes += copy ? end - start : 0;
    return g_bytes_new_take(copy, copy ? end - start : 0);
}

static Bytes bytes_in(GBytes *table)
{
    return bytes_over(g_bytes_get_data(table, NULL), g_bytes_get_size(table));
}

static void read_points(Blobs *blobs, Blob *blob, uint64_t start, uint64_t end)
{
    const JvmLayout *layout = blobs->layout;
    g_autoptr(GBytes) table = read_table(blobs, start, end);
    blob->points = ARRAY_OF(Point);
    for (Bytes rest = bytes_in(table); bytes_left(&rest);) {
        Bytes entry = bytes_part(&rest, 1, layout->point_bytes.at),
              offset = bytes_from(entry, layout->point_offset.at),
              scope = bytes_from(entry, layout->point_scope.at);
        Point point = {{blob->code.start + bytes_u32(&offset), 0}, bytes_u32(&scope)};
        if (point.scope && point.at.start <= blob->code.end)
            g_array_append_val(blob->points, point);
    }
    extents_sort(blob->points);
}

/* The tables moved out of the blob in Java 23, and the list of methods in 25. */
static void read_compiled(Blobs *blobs, Blob *blob, uint64_t start)
{
    const JvmLayout *layout = blobs->layout;
    bool are_apart = layout->compiled_immutable.size;
    uint64_t base = are_apart ? jvm_get(layout, start, layout->compiled_immutable) : start,
             points = base + jvm_get(layout, start, layout->compiled_points_offset),
             scopes = jvm_get(layout, start, layout->compiled_scopes)
                          ?: base + jvm_get(layout, start, layout->compiled_scopes_offset);
    read_points(blobs, blob, points,
                are_apart ? scopes : base + jvm_get(layout, start, layout->compiled_points_end));
    blob->scopes = read_table(
        blobs, scopes,
        are_apart ? base + jvm_get(layout, start, layout->compiled_immutable_size) : points);
    blob->metadata = layout->blob_mutable.size
                         ? jvm_get(layout, start, layout->blob_mutable) +
                               jvm_get(layout, start, layout->blob_relocation_size)
                         : start + jvm_get(layout, start, layout->compiled_metadata_offset) +
                               (are_apart ? jvm_get(layout, start, layout->blob_data_offset) : 0);
    blob->method = jvm_get(layout, start, layout->compiled_method);
    blob->compile_id = jvm_get(layout, start, layout->compiled_id);
    blob->original_pc_offset = jvm_get(layout, start, layout->compiled_original_pc);
}

static Blob *read_blob(Blobs *blobs, uint64_t start)
{
    const JvmLayout *layout = blobs->layout;
    const char *name =
        vm_intern(remote_string(layout->memory, jvm_get(layout, start, layout->blob_name)));
    if (!name)
        return NULL;
    uint64_t words = jvm_get(layout, start, layout->blob_frame_size);
    Blob blob = {.kind = g_str_has_suffix(name, "nmethod")  ? BLOB_METHOD
                         : g_str_equal(name, "Interpreter") ? BLOB_INTERPRETER
                                                            : BLOB_STUB,
                 .name = name,
                 .code = {jvm_get(layout, start, layout->blob_code)
                              ?: start + jvm_get(layout, start, layout->blob_code_offset),
                          start + jvm_get(layout, start, layout->blob_size)},
                 .frame_bytes = words <= MAX_FRAME_WORDS ? words * sizeof(uint64_t) : 0};
    blob.framed_from = blob.code.start + jvm_get(layout, start, layout->blob_frame_complete);
    if (blob.kind == BLOB_METHOD)
        read_compiled(blobs, &blob, start);
    blobs->kept_bytes += sizeof blob;
    return g_memdup2(&blob, sizeof blob);
}

Blob *blobs_find(Blobs *blobs, uint64_t pc)
{
    uint64_t start = find_start(blobs, pc);
    Blob *blob = g_hash_table_lookup(blobs->known, GSIZE_TO_POINTER(start));
    bool is_current =
        blob && extent_holds(&blob->code, pc) &&
        (blob->kind != BLOB_METHOD ||
         blob->compile_id == jvm_get(blobs->layout, start, blobs->layout->compiled_id));
    if (is_current || !start)
        return blob;
    if (blobs->kept_bytes > MAX_KEPT_BYTES) {
        g_hash_table_remove_all(blobs->known);
        blobs->kept_bytes = 0;
    }
    blob = read_blob(blobs, start);
    if (blob)
        g_hash_table_insert(blobs->known, GSIZE_TO_POINTER(start), blob);
    return blob && extent_holds(&blob->code, pc) ? blob : NULL;
}

bool blob_returns_to(const Blob *blob, uint64_t pc)
{
    size_t count = extents_up_to(blob->points, pc);
    return count && AT(Point, blob->points, count - 1)->at.start == pc;
}

static bool read_scope(const Blobs *blobs, const Blob *blob, uint32_t offset, Scope *scope)
{
    const JvmLayout *layout = blobs->layout;
    Bytes fields = bytes_from(bytes_in(blob->scopes), offset);
    scope->caller = jvm_unpack(layout, &fields);
    uint64_t index = jvm_unpack(layout, &fields), bytecode = jvm_unpack(layout, &fields);
    /* The method's entry comes before its first bytecode. */
    scope->bytecode = MAX(bytecode, 1) - 1;
    scope->has_locals = jvm_unpack(layout, &fields);
    scope->method = remote_word(layout->memory, blob->metadata + (index - 1) * sizeof(uint64_t));
    return index && !fields.overrun;
}

/* A safepoint lists the method's variables; any other point does not. */
bool blob_has_details(Blobs *blobs, Blob *blob)
{
    for (unsigned i = 0; !blob->has_details && i < blob->points->len; i++) {
        Scope scope;
        if (!read_scope(blobs, blob, AT(Point, blob->points, i)->scope, &scope) || scope.has_locals)
            continue;
        const JvmMethod *method = blobs_method_at(blobs, scope.method);
        blob->has_details = method && method->has_locals;
    }
    blob->has_details = blob->has_details ?: -1;
    return blob->has_details > 0;
}

/* Gives none unless all can be read, and they end in the blob's own method. */
static size_t frames_of_point(Blobs *blobs, const Blob *blob, size_t index, SourceFrame *frames)
{
    enum { MAX_INLINING = 256 };
    if (index >= blob->points->len)
        return 0;
    size_t count = 0;
    Scope scope = {.caller = AT(Point, blob->points, index)->scope};
    for (int depth = 0; scope.caller; depth++) {
        const JvmMethod *method =
            depth < MAX_INLINING && read_scope(blobs, blob, scope.caller, &scope)
                ? blobs_method_at(blobs, scope.method)
                : NULL;
        if (!method)
            return 0;
        count = MIN(count + 1, MAX_SOURCE_FRAMES);
        frames[count - 1] = jvm_method_frame(method, scope.bytecode);
    }
    return scope.method == blob->method ? count : 0;
}

/* Keeps the outer frames that `other` has too. */
static size_t keep_common(SourceFrame *frames, size_t count, const SourceFrame *other,
                          size_t other_count)
{
    size_t common = 0;
    while (common < MIN(count, other_count)) {
        SourceFrame *ours = &frames[count - 1 - common];
        const SourceFrame *theirs = &other[other_count - 1 - common];
        if (ours->function != theirs->function)
            break;
        common++;
        if (ours->line != theirs->line)
            break;
    }
    memmove(frames, frames + count - common, common * sizeof *frames);
    frames[0].line = 0;
    return common;
}

size_t blob_frames_at(Blobs *blobs, const Blob *blob, uint64_t pc, PcKind kind, SourceFrame *frames)
{
    size_t next = extents_up_to(blob->points, pc), count = 0;
    if (kind == AT_RETURN && blob_returns_to(blob, pc))
        count = frames_of_point(blobs, blob, next - 1, frames);
    else if (kind != AT_RETURN && pc >= blob->framed_from)
        count = frames_of_point(blobs, blob, next, frames);
    if (kind == AT_ROUGHLY) {
        SourceFrame before[MAX_SOURCE_FRAMES];
        count = keep_common(frames, count, before, frames_of_point(blobs, blob, next - 1, before));
    }
    const JvmMethod *method = count ? NULL : blobs_method_at(blobs, blob->method);
    if (method)
        frames[count++] = jvm_method_frame(method, pc < blob->framed_from ? 0 : UINT64_MAX);
    return count;
}
