#include "events/symbol/python/reader-private.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"

#include <string.h>

enum { MAX_KEPT_BYTES = 16 << 20, FARTHEST_ANCHOR = 64 << 10 };
/* Lasting code that has stayed for a while is compared again only after this part of its age. */
enum { SETTLED_NS = 30000000, PROOFS_PER_AGE = 16, LONGEST_UNPROVEN_NS = 50000000 };

typedef struct {
    uint64_t address, code_address, instruction, anchor;
    PythonCode *code;
} RawFrame;

/* A word that must still be as it was once all has been read. */
typedef struct {
    uint64_t address, value;
} Witness;

typedef struct {
    const PythonLayout *layout;
    Glimpse glimpse;
    RawFrame frames[MAX_SCRIPT_FRAMES];
    unsigned count, anchored;
    bool is_whole;
    Witness witnesses[2];
    uint64_t collector_flag; /* its address */
    bool collects;
} Walk;

PythonReader *python_reader_new(const PythonProcess *process)
{
    PythonReader reader = {.process = process,
                           .layout = &process->layout,
                           .states = g_hash_table_new(NULL, NULL),
                           .inner_ids = g_hash_table_new(NULL, NULL),
                           .codes = pair_table_new((GDestroyNotify)python_code_free),
                           .pieces = ARRAY_OF(struct iovec),
                           .answer = g_byte_array_new(),
                           .futexes = pair_table_new(NULL)};
    return g_memdup2(&reader, sizeof reader);
}

void python_reader_free(PythonReader *reader)
{
    if (!reader)
        return;
    g_hash_table_unref(reader->states);
    g_hash_table_unref(reader->inner_ids);
    g_hash_table_unref(reader->codes);
    g_hash_table_unref(reader->futexes);
    g_array_unref(reader->pieces);
    g_byte_array_unref(reader->answer);
    g_free(reader);
}

static uint64_t word(Walk *walk, uint64_t address)
{
    return glimpse_word(&walk->glimpse, address);
}

static void anchor_frames(Walk *walk, uint64_t anchor)
{
    while (walk->anchored < walk->count)
        walk->frames[walk->anchored++].anchor = anchor;
}

static void add_frame(Walk *walk, uint64_t frame)
{
    enum { TAG_BITS = 3 };
    const PythonLayout *layout = walk->layout;
    walk->frames[walk->count++] =
        (RawFrame){.address = frame,
                   .code_address = word(walk, frame + layout->frame_code) & ~(uint64_t)TAG_BITS,
                   .instruction = word(walk, frame + layout->frame_instruction)};
}

/* In 3.10 each frame has a call of its own, and each call a CFrame. The last is the thread's. */
static void anchor_each(Walk *walk, uint64_t cframe)
{
    uint64_t anchors[MAX_SCRIPT_FRAMES + 1], first = cframe;
    unsigned count = 0;
    bool is_at_root = false;
    while (count <= walk->count && !is_at_root) {
        uint64_t previous = word(walk, cframe + walk->layout->cframe_previous);
        is_at_root = !previous;
        if (!is_at_root && cframe - first > FARTHEST_ANCHOR)
            break;
        anchors[count] = cframe;
        count += !is_at_root;
        cframe = previous;
    }
    /* A call links its CFrame before its frame, and unlinks it first. */
    unsigned early = walk->is_whole && count > walk->count;
    unsigned late = walk->is_whole && is_at_root && count + 1 == walk->count;
    walk->count -= late;
    memmove(walk->frames, walk->frames + late, walk->count * sizeof *walk->frames);
    for (; walk->anchored < walk->count && walk->anchored + early < count; walk->anchored++)
        walk->frames[walk->anchored].anchor = anchors[walk->anchored + early];
}

/*
 * One native call runs many frames. In 3.11 the outermost of them is marked, and the call has a
 * CFrame; later they are followed by a frame that lies on the native stack.
 */
static bool follow_frames(Walk *walk, uint64_t state)
{
    enum { FIRST_NATIVE_OWNER = 3 };
    const PythonLayout *layout = walk->layout;
    uint64_t slot = python_top_slot(layout, &walk->glimpse, state), frame = word(walk, slot);
    uint64_t cframe = layout->minor < 12 ? word(walk, state + layout->thread_cframe) : 0;
    walk->witnesses[0] = walk->witnesses[1] = (Witness){slot, frame};
    for (unsigned steps = 0;
         frame && walk->count < MAX_SCRIPT_FRAMES && steps < 2 * MAX_SCRIPT_FRAMES; steps++) {
        unsigned owner =
            layout->minor > 10 ? glimpse_number(&walk->glimpse, frame + layout->frame_owner, 1) : 0;
        if (layout->minor >= 12 && owner >= FIRST_NATIVE_OWNER)
            anchor_frames(walk, frame);
        else
            add_frame(walk, frame);
        frame = word(walk, frame + layout->frame_previous);
        if (layout->minor == 11 && owner) {
            anchor_frames(walk, cframe);
            cframe = word(walk, cframe + layout->cframe_previous);
            if (word(walk, cframe + layout->cframe_frame) != frame)
                return false;
        }
    }
    walk->is_whole = !frame;
    if (layout->minor == 10)
        anchor_each(walk, cframe);
    else if (walk->is_whole && walk->anchored < walk->count)
        return false;
    anchor_frames(walk, UINT64_MAX);
    if (walk->count)
        walk->witnesses[1] =
            (Witness){walk->frames->address + layout->frame_instruction, walk->frames->instruction};
    return !walk->glimpse.failed;
}

static bool find_codes(PythonReader *reader, Walk *walk, uint64_t now_ns)
{
    for (RawFrame *frame = walk->frames; frame < walk->frames + walk->count; frame++) {
        gpointer key = GSIZE_TO_POINTER(frame->code_address);
        if ((frame->code = g_hash_table_lookup(reader->codes, key)))
            continue;
        PythonCode *code = frame->code =
            reader->code_bytes < (size_t)2 * MAX_KEPT_BYTES
                ? python_code_read(&walk->glimpse, walk->layout, frame->code_address)
                : NULL;
        if (!code)
            return false;
        code->found_ns = code->proven_ns = now_ns;
        reader->code_bytes += sizeof *code + code->name_text.size + code->file_text.size +
                              code->lines->len * sizeof(uint64_t);
        g_hash_table_insert(reader->codes, key, code);
    }
    return true;
}

static bool is_due_for_proof(const PythonReader *reader, const PythonCode *code, uint64_t now_ns)
{
    uint64_t age_ns = now_ns - code->found_ns;
    return code->proven_ns != now_ns &&
           (!code->is_lasting || age_ns < SETTLED_NS || code->proven_ns <= reader->changed_ns ||
            now_ns - code->proven_ns > MIN(age_ns / PROOFS_PER_AGE, LONGEST_UNPROVEN_NS));
}

static void ask_for(PythonReader *reader, uint64_t address, size_t size)
{
    struct iovec piece = piece_at(address, size);
    g_array_append_val(reader->pieces, piece);
    g_byte_array_set_size(reader->answer, reader->answer->len + size);
}

static bool is_next(Bytes *answer, const void *expected, size_t size)
{
    const uint8_t *found = bytes_take(answer, size, 1);
    return found && memcmp(found, expected, size) == 0;
}

static bool share_file(const PythonCode *a, const PythonCode *b)
{
    return a->file_text.address == b->file_text.address && a->file == b->file &&
           a->file_text.size == b->file_text.size;
}

/* Lists the code that is due for proof, and returns how much that is. */
static size_t ask_for_codes(PythonReader *reader, const Walk *walk, uint64_t now_ns,
                            PythonCode **codes)
{
    size_t count = 0;
    reader->checks++;
    for (unsigned i = 0; i < walk->count; i++) {
        PythonCode *code = walk->frames[i].code;
        if (code->asked_in == reader->checks || !is_due_for_proof(reader, code, now_ns))
            continue;
        code->asked_in = reader->checks;
        ask_for(reader, code->address, python_code_header_size(walk->layout));
        ask_for(reader, code->name_text.address, code->name_text.size);
        if (!count || !share_file(code, codes[count - 1]))
            ask_for(reader, code->file_text.address, code->file_text.size);
        codes[count++] = code;
    }
    return count;
}

/* Forgets the code that is no longer there, and returns whether all is. */
static bool prove_codes(PythonReader *reader, Bytes *answer, PythonCode **codes, size_t count,
                        uint64_t now_ns)
{
    bool has_file = false, has_all = true;
    for (size_t i = 0; i < count; i++) {
        PythonCode *code = codes[i];
        const uint8_t *header = bytes_take(answer, python_code_header_size(reader->layout), 1);
        CodeIdentity identity =
            header ? python_code_identity(reader->layout, header) : (CodeIdentity){0};
        bool has_name = is_next(answer, code->name_text.bytes, code->name_text.size);
        if (!i || !share_file(code, codes[i - 1]))
            has_file = is_next(answer, code->file_text.bytes, code->file_text.size);
        if (has_name && has_file && memcmp(&identity, &code->identity, sizeof identity) == 0)
            code->proven_ns = now_ns;
    }
    for (size_t i = 0; i < count; i++) {
        if (codes[i]->proven_ns == now_ns)
            continue;
        g_hash_table_remove(reader->codes, GSIZE_TO_POINTER(codes[i]->address));
        reader->changed_ns = now_ns;
        has_all = false;
    }
    return has_all;
}

typedef enum { CHECK_PASSED, CHECK_STALE, CHECK_MOVED } Check;

/* Code is freed, and other code takes its address, often with its strings at the old addresses too.
 * One call reads all that tells, and whether the thread has moved. */
static Check check(PythonReader *reader, Walk *walk, uint64_t now_ns)
{
    PythonCode *codes[MAX_SCRIPT_FRAMES];
    g_array_set_size(reader->pieces, 0);
    g_byte_array_set_size(reader->answer, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(walk->witnesses); i++)
        ask_for(reader, walk->witnesses[i].address, sizeof(uint64_t));
    size_t count = ask_for_codes(reader, walk, now_ns, codes);
    ask_for(reader, walk->collector_flag, sizeof(int));
    size_t size = reader->process->read(walk->glimpse.tid, AT(struct iovec, reader->pieces, 0),
                                        reader->pieces->len, reader->answer->data);
    Bytes answer = bytes_over(reader->answer->data, size);
    for (size_t i = 0; i < G_N_ELEMENTS(walk->witnesses); i++)
        if (!is_next(&answer, &walk->witnesses[i].value, sizeof(uint64_t)))
            return CHECK_MOVED;
    if (!prove_codes(reader, &answer, codes, count, now_ns))
        return CHECK_STALE;
    /* Without a lock, other threads run beside a part of the collection. */
    walk->collects = !walk->layout->is_free_threaded && bytes_u32(&answer) == 1;
    return CHECK_PASSED;
}

/* Counts from 1, as a frame that has not started is just before its first instruction. */
static uint64_t instruction_number(Walk *walk, const RawFrame *frame)
{
    enum { UNIT_BYTES = 2 };
    const PythonLayout *layout = walk->layout;
    if (layout->minor == 10)
        return (uint32_t)(frame->instruction + 1);
    uint64_t start = frame->code_address + layout->code_instructions;
    unsigned copy = layout->frame_copy
                        ? glimpse_number(&walk->glimpse, frame->address + layout->frame_copy, 4)
                        : 0;
    if (copy) /* they are in an array that starts with its length */
        start = word(walk, word(walk, frame->code_address + layout->code_copies) +
                               (copy + UINT64_C(1)) * sizeof start);
    return (frame->instruction + UNIT_BYTES - start) / UNIT_BYTES;
}

static ScriptStack *name_frames(Walk *walk)
{
    g_autofree ScriptStack *stack = g_malloc(sizeof *stack + walk->count * sizeof *stack->frames);
    *stack = (ScriptStack){.is_whole = walk->is_whole, .collects = walk->collects};
    for (const RawFrame *frame = walk->frames; frame < walk->frames + walk->count; frame++) {
        const PythonCode *code = frame->code;
        if (code->is_trampoline)
            continue;
        uint64_t number = instruction_number(walk, frame);
        if (number > code->identity.units + 1 || walk->glimpse.failed)
            return NULL;
        stack->frames[stack->count++] =
            (ScriptFrame){code->name, code->file, code->first_line,
                          python_code_line(code, MAX(number, 1) - 1), frame->anchor};
    }
    return g_steal_pointer(&stack);
}

ScriptStack *python_read_stack(PythonReader *reader, int tid, uint64_t now_ns)
{
    Walk walk;
    walk.layout = reader->layout;
    walk.count = walk.anchored = 0;
    walk.is_whole = true;
    walk.collects = false;
    glimpse_start(&walk.glimpse, tid, reader->process->read);
    if (reader->code_bytes > MAX_KEPT_BYTES) {
        g_hash_table_remove_all(reader->codes);
        reader->code_bytes = 0;
    }
    if (tid == reader->last_tid)
        glimpse_prefetch(&walk.glimpse, &reader->last_pages);
    uint64_t state = python_thread_state(reader, &walk.glimpse, now_ns);
    if (!state)
        return name_frames(&walk);
    walk.collector_flag = word(&walk, state + walk.layout->thread_interpreter) +
                          walk.layout->interpreter_collector + walk.layout->collector_is_busy;
    bool is_sound = follow_frames(&walk, state);
    reader->last_tid = tid;
    glimpse_list_used(&walk.glimpse, &reader->last_pages);
    if (!is_sound)
        return NULL;
    Check verdict = CHECK_STALE;
    for (int tries = 0; tries < 3 && verdict == CHECK_STALE; tries++)
        verdict = find_codes(reader, &walk, now_ns) ? check(reader, &walk, now_ns) : CHECK_MOVED;
    return verdict == CHECK_PASSED ? name_frames(&walk) : NULL;
}
