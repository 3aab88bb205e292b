#include "tools/run/sample/scripts.h"

#include "events/base/each.h"
#include "events/kernel/perf.h"
#include "events/model/scripts.h"
#include "events/sample/preempter.h"
#include "tools/run/sample/interpreters.h"

/* Catching samples costs every program a little, so it ends after this many without a script. */
enum { PATIENCE_SAMPLES = 2000, REMEMBERED_SAMPLES = 32 };

/* What a CPU's preempter has read. Without an interpreter, it says that no earlier sample follows.
 */
typedef struct {
    Interpreter *interpreter; /* held */
    int pid, tid, cpu;
    uint64_t time;
    ScriptStack *stack;
} Haul;

struct Scripts {
    Session *session;
    GArray *streams;
    ScriptLooks *looks;
    Interpreters *interpreters;
    Preempter *preempter; /* NULL until the first script */
    GMutex lock;
    GArray *hauls; /* that are yet to be confirmed; under the lock */
    bool is_engaged;
    unsigned other_samples; /* since a script last ran */
    double share;           /* that scripts have of the latest samples */
};

Scripts *scripts_new(Session *session, int stream, int fault_stream)
{
    Scripts scripts = {.session = session, .streams = ARRAY_OF(int), .looks = script_looks_new()};
    g_array_append_val(scripts.streams, stream);
    if (fault_stream >= 0)
        g_array_append_val(scripts.streams, fault_stream);
    scripts.interpreters = interpreters_new(session, scripts.looks);
    scripts.hauls = ARRAY_OF(Haul);
    return g_memdup2(&scripts, sizeof scripts);
}

void scripts_free(Scripts *scripts)
{
    preempter_free(scripts->preempter);
    scripts_tick(scripts);
    script_looks_expect(scripts->looks, UINT64_MAX);
    interpreters_free(scripts->interpreters);
    script_looks_unref(scripts->looks);
    g_array_unref(scripts->streams);
    g_array_unref(scripts->hauls);
    g_free(scripts);
}

ScriptLooks *scripts_looks(const Scripts *scripts)
{
    return scripts->looks;
}

static void add_haul(Scripts *scripts, Haul haul)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scripts->lock);
    g_array_append_val(scripts->hauls, haul);
}

/* The program stands still meanwhile, so all that can wait is left to scripts_tick. */
static void look_at_sample(void *data, const CaughtSample *sample)
{
    Scripts *scripts = data;
    Interpreter *interpreter = interpreters_hold(scripts->interpreters, sample->pid);
    PythonReader *reader = interpreter ? interpreter_reader(interpreter, sample->cpu) : NULL;
    ScriptStack *stack = reader && sample_is_still(sample)
                             ? python_snatch_stack(reader, sample->tid, sample->time)
                             : NULL;
    if (stack)
        add_haul(scripts,
                 (Haul){interpreter, sample->pid, sample->tid, sample->cpu, sample->time, stack});
    else
        interpreter_release(interpreter);
}

static void pass_samples(void *data, int cpu, uint64_t time)
{
    add_haul(data, (Haul){.cpu = cpu, .time = time});
}

void scripts_tick(Scripts *scripts)
{
    g_autoptr(GArray) hauls = ARRAY_OF(Haul);
    g_mutex_lock(&scripts->lock);
    g_array_append_vals(hauls, scripts->hauls->data, scripts->hauls->len);
    g_array_set_size(scripts->hauls, 0);
    g_mutex_unlock(&scripts->lock);
    uint64_t now = now_ns();
    FOR_EACH (Haul, haul, hauls) {
        Interpreter *interpreter = haul->interpreter;
        if (!interpreter)
            script_looks_pass(scripts->looks, haul->cpu, haul->time);
        else if (python_confirm_stack(interpreter_reader(interpreter, -1),
                                      interpreter_reader(interpreter, haul->cpu), haul->pid,
                                      haul->stack, now))
            script_looks_put(scripts->looks, haul->tid, haul->time, haul->stack);
        else
            g_free(haul->stack);
        interpreter_release(interpreter);
    }
}

static void engage(Scripts *scripts, bool engaged)
{
    if (engaged == scripts->is_engaged)
        return;
    if (!scripts->preempter)
        scripts->preempter =
            preempter_new(scripts->session->tracer, scripts->streams,
                          (PreempterClient){look_at_sample, pass_samples, scripts});
    preempter_engage(scripts->preempter, scripts->is_engaged = engaged);
    script_looks_expect(scripts->looks, engaged ? now_ns() : UINT64_MAX);
}

static void note_script(Scripts *scripts)
{
    scripts->other_samples = 0;
    engage(scripts, true);
}

void scripts_see(Scripts *scripts, const Record *record)
{
    bool is_sample = record->kind == RECORD_SAMPLE && record->sample.stream == STREAM_CPU;
    bool may_resume =
        record->kind == RECORD_SWITCH_IN && scripts->preempter && !scripts->is_engaged;
    interpreters_see(scripts->interpreters, record);
    if (record->pid <= 0 || !(is_sample || may_resume || record->kind == RECORD_MAP))
        return;
    const Interpreter *interpreter = interpreters_find(scripts->interpreters, record->pid);
    bool is_script = interpreter && interpreter->is_readable;
    if (is_sample)
        scripts->share += (is_script - scripts->share) / REMEMBERED_SAMPLES;
    if (is_script)
        note_script(scripts);
    else if (is_sample && ++scripts->other_samples == PATIENCE_SAMPLES)
        engage(scripts, false);
}

/* NULL unless the thread has been in that very call throughout. */
static ScriptStack *read_blocked(PythonReader *reader, Peek *peek, const WaitSample *wait_sample)
{
    Turns before, after;
    Blockage blockage;
    bool has_turns = peek_turns(peek, &before);
    if (peek_blockage(peek, &blockage) != PEEK_BLOCKED ||
        memcmp(&blockage, &wait_sample->blockage, sizeof blockage) != 0)
        return NULL;
    g_autofree ScriptStack *stack = python_read_stack(reader, peek->tid, wait_sample->time);
    bool has_run = has_turns && (!peek_turns(peek, &after) || after.count != before.count);
    return has_run ? NULL : g_steal_pointer(&stack);
}

void scripts_look_at_wait(Scripts *scripts, Peek *peek, WaitSample *wait_sample)
{
    Interpreter *interpreter = wait_sample->blocked || wait_sample->runnable
                                   ? interpreters_find(scripts->interpreters, peek->pid)
                                   : NULL;
    if (interpreter && interpreter->is_readable)
        note_script(scripts);
    if (!interpreter || !wait_sample->blocked)
        return;
    Resource *resource = &wait_sample->resource;
    /* Nothing else in _PyRuntime is a futex. */
    if (resource->address && extent_holds(&interpreter->process.runtime, resource->address))
        *resource = interpreter_lock();
    if (!interpreter->is_readable || !wait_sample->stack_size)
        return;
    PythonReader *reader = interpreter_reader(interpreter, -1);
    ScriptStack *stack = read_blocked(reader, peek, wait_sample);
    if (stack && resource->address)
        python_name_futex(reader, peek->tid, stack, wait_sample->blockage.sp,
                          bytes_over(wait_sample->stack, wait_sample->stack_size), resource);
    script_looks_put(scripts->looks, peek->tid, wait_sample->time, stack);
}

bool scripts_prevail(const Scripts *scripts)
{
    return scripts->share > 0.5;
}
