/*
 * Code is freed, and other code takes its address, often with its strings at the old addresses too.
 * So a name is proved each time that it is used: by comparing the code with what is remembered.
 */
#include "events/symbol/python/reader-private.h"

#include "events/base/pairkey.h"

enum { MAX_KEPT_BYTES = 16 << 20, FIRST_PROOFS_NEEDED = 16, MOST_DOUBLINGS = 16 };

PythonReader *python_reader_new(const PythonProcess *process)
{
    PythonReader reader = {.process = process,
                           .layout = &process->layout,
                           .states = g_hash_table_new(NULL, NULL),
                           .inner_ids = g_hash_table_new(NULL, NULL),
                           .codes = pair_table_new((GDestroyNotify)python_code_free),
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
    for (size_t i = 0; i < G_N_ELEMENTS(reader->habits); i++)
        g_free(reader->habits[i]);
    g_free(reader);
}

static Forecast *forecast_for(PythonReader *reader, int tid)
{
    Habit **habit = &reader->habits[(unsigned)tid % G_N_ELEMENTS(reader->habits)];
    *habit = *habit ?: g_new0(Habit, 1);
    if ((*habit)->tid != tid)
        (*habit)->forecast.count = 0;
    (*habit)->tid = tid;
    return &(*habit)->forecast;
}

static bool find_codes(PythonReader *reader, Glimpse *glimpse, FrameChain *chain, uint64_t now_ns)
{
    for (RawFrame *frame = chain->frames; frame < chain->frames + chain->count; frame++) {
        gpointer key = GSIZE_TO_POINTER(frame->code_address);
        if ((frame->code = g_hash_table_lookup(reader->codes, key)))
            continue;
        PythonCode *code = frame->code =
            reader->code_bytes < (size_t)2 * MAX_KEPT_BYTES
                ? python_code_read(glimpse, reader->layout, frame->code_address)
                : NULL;
        if (!code)
            return false;
        code->proven_ns = now_ns;
        reader->code_bytes += python_code_bytes(code);
        g_hash_table_insert(reader->codes, key, code);
    }
    return true;
}

/* A module's code is freed once it has run, so a later proof would often come too late. */
static bool is_due(const PythonCode *code, uint64_t now_ns, uint64_t proofs_needed)
{
    return code->proven_ns != now_ns && (code->proofs < proofs_needed || code->is_module);
}

typedef enum { CHECK_PASSED, CHECK_STALE, CHECK_MOVED } Check;

/* One call reads whether the thread has moved, and whether its code is still there. */
static Check check(PythonReader *reader, Glimpse *glimpse, FrameChain *chain, uint64_t now_ns,
                   uint64_t proofs_needed)
{
    const Witness *witnesses_end = chain->witnesses + chain->witnessed;
    const RawFrame *frames_end = chain->frames + chain->count;
    Forecast forecast;
    forecast.count = 0;
    for (const Witness *witness = chain->witnesses; witness < witnesses_end; witness++)
        forecast_add(&forecast, witness->address, sizeof witness->value);
    for (const RawFrame *frame = chain->frames; frame < frames_end; frame++)
        if (is_due(frame->code, now_ns, proofs_needed))
            python_code_forecast(frame->code, reader->layout, &forecast);
    glimpse_start(glimpse, glimpse->tid, glimpse->read, &forecast);

    for (const Witness *witness = chain->witnesses; witness < witnesses_end; witness++)
        if (!glimpse_finds(glimpse, witness->address, &witness->value, sizeof witness->value))
            return CHECK_MOVED;
    g_autoptr(GPtrArray) gone = NULL;
    for (const RawFrame *frame = chain->frames; frame < frames_end; frame++) {
        if (!is_due(frame->code, now_ns, proofs_needed))
            continue;
        frame->code->proven_ns = now_ns;
        frame->code->proofs++;
        if (python_code_is_there(frame->code, reader->layout, glimpse))
            continue;
        gone = gone ?: g_ptr_array_new_with_free_func((GDestroyNotify)python_code_free);
        g_ptr_array_add(gone, frame->code);
        g_hash_table_steal(reader->codes, GSIZE_TO_POINTER(frame->code_address));
        reader->code_bytes -= python_code_bytes(frame->code);
    }
    return gone ? CHECK_STALE : CHECK_PASSED;
}

/* Gives each frame its code. That which has passed so many proofs is taken on trust. */
static bool resolve_codes(PythonReader *reader, Glimpse *glimpse, FrameChain *chain,
                          uint64_t now_ns, uint64_t proofs_needed)
{
    if (reader->code_bytes > MAX_KEPT_BYTES) {
        g_hash_table_remove_all(reader->codes);
        reader->code_bytes = 0;
    }
    Check verdict = CHECK_STALE;
    for (int tries = 0; tries < 2 && verdict == CHECK_STALE; tries++)
        verdict = find_codes(reader, glimpse, chain, now_ns)
                      ? check(reader, glimpse, chain, now_ns, proofs_needed)
                      : CHECK_MOVED;
    return verdict == CHECK_PASSED;
}

static ScriptStack *name_frames(const PythonLayout *layout, Glimpse *glimpse,
                                const FrameChain *chain, uint64_t now_ns)
{
    g_autofree ScriptStack *stack = g_malloc(sizeof *stack + chain->count * sizeof *stack->frames);
    *stack = (ScriptStack){.is_whole = chain->is_whole, .collects = chain->collects};
    memcpy(stack->loop, chain->loop, sizeof stack->loop);
    for (const RawFrame *frame = chain->frames; frame < chain->frames + chain->count; frame++) {
        PythonCode *code = frame->code;
        if (code->is_trampoline)
            continue;
        uint64_t number = python_instruction_number(frame, layout, glimpse);
        if (number > code->identity.units + 1 || glimpse->failed) {
            code->proofs = 0;
            return NULL;
        }
        unsigned unit = MAX(number, 1) - 1;
        stack->frames[stack->count++] =
            (ScriptFrame){.function = code->name,
                          .file = code->file,
                          .first_line = code->first_line,
                          .line = python_code_line(code, unit),
                          .anchor = frame->anchor,
                          .trusted_code = code->proven_ns == now_ns ? 0 : code->address,
                          .unit = unit};
    }
    return g_steal_pointer(&stack);
}

static ScriptStack *read_stack(PythonReader *reader, int tid, uint64_t now_ns,
                               uint64_t proofs_needed)
{
    Glimpse glimpse;
    FrameChain chain;
    Forecast *forecast = forecast_for(reader, tid);
    glimpse_start(&glimpse, tid, reader->process->read, forecast);
    uint64_t state = python_thread_state(reader, &glimpse, now_ns);
    bool is_sound = python_follow_frames(&chain, reader->layout, &glimpse, state);
    glimpse_forecast(&glimpse, forecast);
    return is_sound && resolve_codes(reader, &glimpse, &chain, now_ns, proofs_needed)
               ? name_frames(reader->layout, &glimpse, &chain, now_ns)
               : NULL;
}

ScriptStack *python_read_stack(PythonReader *reader, int tid, uint64_t now_ns)
{
    return read_stack(reader, tid, now_ns, UINT64_MAX);
}

/* Each time that trust proves misplaced, it takes twice as long to earn. */
ScriptStack *python_snatch_stack(PythonReader *reader, int tid, uint64_t now_ns)
{
    if (g_atomic_int_compare_and_exchange(&reader->was_refuted, true, false)) {
        GHashTableIter codes;
        g_hash_table_iter_init(&codes, reader->codes);
        for (gpointer code; g_hash_table_iter_next(&codes, NULL, &code);)
            ((PythonCode *)code)->proofs = 0;
        reader->doublings = MIN(reader->doublings + 1, MOST_DOUBLINGS);
    }
    return read_stack(reader, tid, now_ns, FIRST_PROOFS_NEEDED << reader->doublings);
}

static bool names_code(const ScriptFrame *frame, const PythonCode *code)
{
    return frame->function == code->name && frame->file == code->file &&
           frame->first_line == code->first_line &&
           frame->line == python_code_line(code, frame->unit);
}

bool python_confirm_stack(PythonReader *reader, PythonReader *snatcher, int pid,
                          const ScriptStack *stack, uint64_t now_ns)
{
    Glimpse glimpse;
    FrameChain chain;
    chain.count = chain.witnessed = 0;
    for (unsigned i = 0; i < stack->count; i++)
        if (stack->frames[i].trusted_code)
            chain.frames[chain.count++] = (RawFrame){.code_address = stack->frames[i].trusted_code};
    glimpse_start(&glimpse, pid, reader->process->read, NULL);
    bool holds = resolve_codes(reader, &glimpse, &chain, now_ns, UINT64_MAX);
    for (unsigned i = 0, next = 0; i < stack->count && holds; i++)
        holds = !stack->frames[i].trusted_code ||
                names_code(&stack->frames[i], chain.frames[next++].code);
    if (holds)
        return true;
    /* A process that has ended can refute nothing. */
    glimpse_start(&glimpse, pid, reader->process->read, NULL);
    if (!glimpse_word(&glimpse,
                      reader->process->runtime.start + reader->layout->runtime_interpreters))
        return true;
    g_atomic_int_set(&snatcher->was_refuted, true);
    return false;
}
