#include "tools/source/weave.h"

#include "events/model/scripts.h"
#include "events/symbol/space/scripts.h"

#include <string.h>

struct Weaver {
    Spaces *spaces;
    ScriptLooks *looks;
    GHashTable *interpreters; /* Module -> 1 + whether it is one */
    uint64_t stack_pointers[MAX_FRAMES];
    CallChain woven;
};

Weaver *weaver_new(Spaces *spaces, ScriptLooks *looks)
{
    Weaver *weaver = g_new0(Weaver, 1);
    weaver->spaces = spaces;
    weaver->looks = script_looks_ref(looks);
    weaver->interpreters = g_hash_table_new(NULL, NULL);
    return weaver;
}

void weaver_free(Weaver *weaver)
{
    script_looks_unref(weaver->looks);
    g_hash_table_unref(weaver->interpreters);
    g_free(weaver);
}

uint64_t *weaver_stack_pointers(Weaver *weaver)
{
    return weaver->stack_pointers;
}

void weaver_forget(Weaver *weaver, int pid)
{
    script_looks_follow(weaver->looks, pid, false);
}

static bool is_of_kind(Frame frame, ModuleKind kind)
{
    return frame.module && module_kind(frame.module) == kind;
}

static bool is_interpreters(Weaver *weaver, Frame frame)
{
    if (!is_of_kind(frame, MODULE_FILE))
        return false;
    int answer = GPOINTER_TO_INT(g_hash_table_lookup(weaver->interpreters, frame.module));
    if (!answer) {
        answer = 1 + file_is_interpreter(module_name(frame.module), module_path(frame.module));
        g_hash_table_insert(weaver->interpreters, frame.module, GINT_TO_POINTER(answer));
    }
    return answer > 1;
}

/* A stripped binary has no name for the cold part of that function. */
static bool runs_bytecode(Frame frame, bool if_nameless)
{
    Symbol symbol;
    if (!is_of_kind(frame, MODULE_FILE))
        return false;
    symbolize(frame.module, frame.address, DETAIL_FUNCTION, &symbol);
    return symbol.function ? g_str_has_prefix(symbol.function, "_PyEval_EvalFrame") : if_nameless;
}

/* What lies outside that call belongs to another greenlet, and has been moved away. */
static bool starts_greenlet(Frame frame)
{
    return is_of_kind(frame, MODULE_FILE) &&
           g_str_has_prefix(module_name(frame.module), "_greenlet.");
}

static void add(Weaver *weaver, Frame frame)
{
    CallChain *woven = &weaver->woven;
    if (woven->count < MAX_FRAMES)
        woven->frames[woven->count++] = frame;
    else
        woven->complete = false;
}

static void add_marker(Weaver *weaver, const char *module, const char *name)
{
    add(weaver, script_frame(weaver->spaces, g_intern_static_string(module),
                             g_intern_static_string(name), 0, 0));
}

/* Outside the interpreter's code, the thread may not have the lock. */
static bool collects(Weaver *weaver, const CallChain *chain, const ScriptStack *stack)
{
    size_t leaf = 0;
    while (stack->collects && leaf < chain->count && is_of_kind(chain->frames[leaf], MODULE_KERNEL))
        leaf++;
    return stack->collects && leaf < chain->count && is_interpreters(weaver, chain->frames[leaf]);
}

/* The program's entry stays, so that all of its stacks have one root. */
static void add_native(Weaver *weaver, const CallChain *chain, size_t index)
{
    if (!is_interpreters(weaver, chain->frames[index]) ||
        (chain->complete && index + 1 == chain->count))
        add(weaver, chain->frames[index]);
}

/* Adds those from `next` on whose anchors lie below `limit`, and returns the one after them. */
static unsigned add_scripts(Weaver *weaver, const ScriptStack *stack, unsigned next, uint64_t limit)
{
    for (; next < stack->count && stack->frames[next].anchor <= limit; next++) {
        const ScriptFrame *frame = &stack->frames[next];
        add(weaver, script_frame(weaver->spaces, frame->file, frame->function, frame->first_line,
                                 frame->line));
    }
    return next;
}

/* In a stack that was too deep to be read whole, the last frames have no anchor. */
static bool runs_frame(const Weaver *weaver, const CallChain *chain, size_t index, uint64_t anchor)
{
    const uint64_t *sp = weaver->stack_pointers;
    if (!sp[index] || index + 1 == chain->count)
        return false;
    return anchor == UINT64_MAX ? runs_bytecode(chain->frames[index], false)
                                : anchor < sp[index + 1];
}

/*
 * Whether the interpreter's loop, whose frame starts at `sp`, was read as the sample had copied it.
 * On a busy machine, a thread can keep its CPU for a moment, typically until its next system call.
 */
static bool has_stood_still(const Weaver *weaver, const Record *sample, const ScriptStack *stack,
                            uint64_t sp)
{
    uint64_t anchor = stack->frames->anchor;
    if (sample->kind != RECORD_SAMPLE || anchor == UINT64_MAX)
        return true;
    const SampleDetail *detail = sample->detail;
    const uint64_t *copied_from = weaver->stack_pointers;
    while (!*copied_from)
        copied_from++;
    size_t size = MIN(anchor - MAX(sp - sizeof sp, *copied_from), LOOP_BYTES);
    return anchor < *copied_from || anchor - *copied_from > detail->stack_size ||
           memcmp(detail->stack + (anchor - *copied_from - size), stack->loop + LOOP_BYTES - size,
                  size) == 0;
}

/* False if the two stacks are not of one moment: each anchor must lie in the interpreter's loop. */
static bool merge(Weaver *weaver, const Record *sample, const CallChain *chain,
                  const ScriptStack *stack)
{
    const uint64_t *sp = weaver->stack_pointers;
    unsigned next = 0;
    weaver->woven.count = 0;
    weaver->woven.complete = chain->complete && stack->is_whole;
    for (size_t i = 0; i < chain->count && (next < stack->count || stack->is_whole); i++) {
        Frame frame = chain->frames[i];
        if (next == stack->count || !runs_frame(weaver, chain, i, stack->frames[next].anchor)) {
            add_native(weaver, chain, i);
            if (next < stack->count || !starts_greenlet(frame))
                continue;
            weaver->woven.complete = true;
            return true;
        }
        if (stack->frames[next].anchor < sp[i] ||
            !(is_interpreters(weaver, frame) || runs_bytecode(frame, true)))
            return false;
        if (!next && !has_stood_still(weaver, sample, stack, sp[i]))
            return false;
        if (!next && collects(weaver, chain, stack))
            add_marker(weaver, COLLECTOR_MODULE, COLLECTOR_NAME);
        next = add_scripts(weaver, stack, next, MAX(sp[i + 1] - 1, stack->frames[next].anchor));
        /* With -X perf, a trampoline that has the function's name calls the loop. */
        i += is_of_kind(chain->frames[i + 1], MODULE_JIT);
    }
    if (next < stack->count && chain->complete)
        return false;
    add_scripts(weaver, stack, next, UINT64_MAX);
    return true;
}

/* False if the thread was running no script. */
static bool mark_unread(Weaver *weaver, const CallChain *chain)
{
    size_t loop = 0;
    while (loop < chain->count && !runs_bytecode(chain->frames[loop], false))
        loop++;
    if (loop == chain->count)
        return false;
    weaver->woven.count = 0;
    weaver->woven.complete = chain->complete;
    for (size_t i = 0; i < chain->count; i++)
        if (i == loop)
            add_marker(weaver, UNREAD_SCRIPT_MODULE, UNREAD_SCRIPT_NAME);
        else
            add_native(weaver, chain, i);
    return true;
}

void weaver_weave(Weaver *weaver, const Record *sample, CallChain *chain)
{
    if (!script_looks_follows(weaver->looks, sample->pid))
        return;
    g_autofree ScriptStack *stack = script_looks_take(weaver->looks, sample);
    if (!(stack && stack->count && merge(weaver, sample, chain, stack)) &&
        !mark_unread(weaver, chain))
        return;
    memcpy(chain->frames, weaver->woven.frames, weaver->woven.count * sizeof *chain->frames);
    chain->count = weaver->woven.count;
    chain->complete = weaver->woven.complete;
}
