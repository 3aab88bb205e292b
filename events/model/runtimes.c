#include "events/model/runtimes.h"

#include "events/base/each.h"

#include <string.h>

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

#define STARTS_WITH_ANY(text, ...) has_any_prefix(text, (const char *const[]){__VA_ARGS__, NULL})

static bool is_gos_own(const Function *function)
{
    static const char packages[] =
        " archive bufio bytes cmp compress container context crypto database debug embed encoding"
        " errors expvar flag fmt go hash html image index internal io iter log maps math mime net"
        " os path plugin reflect regexp runtime slices sort strconv strings sync syscall testing"
        " text time type type: unicode unique vendor weak ";
    const char *name = function->symbol;
    size_t length = strcspn(name, "./");
    /* Some of the runtime's assembly is in no package. */
    if (!name[length])
        return function->file && g_str_has_suffix(function->file, ".s");
    /* As in "go.uber.org/zap.New". */
    if (name[length] == '.' && name[length + strcspn(name + length, "/[(")] == '/')
        return false;
    for (const char *space = packages; space[1]; space = strchr(space + 1, ' '))
        if (strncmp(space + 1, name, length) == 0 && space[length + 1] == ' ')
            return true;
    return false;
}

bool function_is_runtimes(const CodeModule *module, const Function *function)
{
    if (!module->runtime)
        return false;
    if (g_str_equal(module->runtime, "go"))
        return is_gos_own(function);
    if (g_str_equal(module->runtime, "node"))
        return STARTS_WITH_ANY(function->symbol, "stub:", "Builtins_CEntry", "Builtins_CallApi") ||
               (function->file && g_str_has_prefix(function->file, "node:"));
    return g_str_equal(module->runtime, "jvm") &&
           STARTS_WITH_ANY(function->symbol, "stub:", "java.", "javax.", "jdk.", "sun.",
                           "com.sun.");
}

static const struct {
    const char *prefix;
    ResourceKind kind;
    const char *name;
} waits[] = {
    {"ObjectMonitor::enter", RESOURCE_LOCK, "a Java monitor"},
    {"ObjectMonitor::EnterI", RESOURCE_LOCK, "a Java monitor"},
    {"ObjectMonitor::ReenterI", RESOURCE_LOCK, "a Java monitor"},
    {"ObjectMonitor::reenter", RESOURCE_LOCK, "a Java monitor"},
    {"stub:_complete_monitor_locking", RESOURCE_LOCK, "a Java monitor"},
    {"stub:monitorenter", RESOURCE_LOCK, "a Java monitor"},
    {"java.util.concurrent.locks.ReentrantLock.lock", RESOURCE_LOCK, "a ReentrantLock"},
    {"java.util.concurrent.locks.ReentrantLock.tryLock", RESOURCE_LOCK, "a ReentrantLock"},
    {"java.util.concurrent.locks.ReentrantReadWriteLock$", RESOURCE_LOCK,
     "a ReentrantReadWriteLock"},
    {"java.util.concurrent.locks.StampedLock.", RESOURCE_LOCK, "a StampedLock"},
    {"java.lang.Thread.sleep", RESOURCE_TIMER, NULL},
    {"java.lang.Thread.join", RESOURCE_JOIN, NULL},

    {"v8::internal::FutexEmulation::Wait", RESOURCE_CONDITION, "Atomics.wait"},

    {"sync.(*Mutex).", RESOURCE_LOCK, "a sync.Mutex"},
    {"internal/sync.(*Mutex).", RESOURCE_LOCK, "a sync.Mutex"},
    {"sync.(*RWMutex).", RESOURCE_LOCK, "a sync.RWMutex"},
    {"sync.(*WaitGroup).Wait", RESOURCE_CONDITION, "a sync.WaitGroup"},
    {"sync.(*Cond).Wait", RESOURCE_CONDITION, "a sync.Cond"},
    {"runtime.chanrecv", RESOURCE_CONDITION, "a channel"},
    {"runtime.chansend", RESOURCE_CONDITION, "a channel"},
    {"runtime.selectgo", RESOURCE_CONDITION, "a channel"},
    {"internal/poll.runtime_pollWait", RESOURCE_CONDITION, "the network or a pipe"},
    {"time.Sleep", RESOURCE_TIMER, NULL},
    {"runtime.gcAssistAlloc", RESOURCE_CONDITION, "the garbage collector"},
    {"runtime.gcStart", RESOURCE_CONDITION, "the garbage collector"},
    {"runtime.gcBgMarkWorker", RESOURCE_CONDITION, "work for the garbage collector"},
    {"runtime.bgs", RESOURCE_CONDITION, "work for the garbage collector"},
    /* It naps all the time, which holds nothing up. */
    {"runtime.sysmon", RESOURCE_CONDITION, GO_IDLE_NAME},
};

bool runtime_refine_wait(const Profile *profile, unsigned stack, Resource *resource)
{
    enum { NEAR_FRAMES = 16 };
    if (resource->kind != RESOURCE_CONDITION && resource->kind != RESOURCE_POLL &&
        resource->kind != RESOURCE_TIMER)
        return false;
    bool is_in_go = false;
    for (int depth = 0; stack && depth < NEAR_FRAMES; depth++) {
        const Stack *frame = AT(Stack, profile->stacks, stack);
        const Function *function = AT(Function, profile->functions,
                                      AT(Location, profile->locations, frame->location)->function);
        const CodeModule *module = AT(CodeModule, profile->modules, function->module);
        is_in_go |= depth == 0 && g_strcmp0(module->runtime, "go") == 0;
        if (frame->location != LOCATION_INCOMPLETE && !module_is_system(module) &&
            !function_is_runtimes(module, function))
            return false;
        for (size_t i = 0; module->runtime && i < G_N_ELEMENTS(waits); i++) {
            if (!g_str_has_prefix(function->symbol, waits[i].prefix))
                continue;
            /* For a goroutine, the thread that polls the network says more than a channel does. */
            if (resource->kind == RESOURCE_POLL && waits[i].kind == RESOURCE_CONDITION)
                return false;
            *resource =
                (Resource){.kind = waits[i].kind, .name = g_intern_static_string(waits[i].name)};
            return true;
        }
        stack = frame->caller;
    }
    /* What is left of Go's is an idle thread, or a goroutine of the runtime that awaits a chore. */
    if (stack || !is_in_go || resource->kind != RESOURCE_CONDITION)
        return false;
    *resource =
        (Resource){.kind = RESOURCE_CONDITION, .name = g_intern_static_string(GO_IDLE_NAME)};
    return true;
}

static Chore chore_in_v8(const char *name)
{
    if (STARTS_WITH_ANY(name, "Heap::CollectGarbage", "Heap::PerformGarbageCollection", "Scavenger",
                        "MarkCompact", "MinorMark", "ConcurrentMarking", "IncrementalMarking",
                        "Sweeper", "PageEvacuationJob", "PointersUpdatingJob",
                        "MemoryAllocator::Unmapper", "ArrayBufferSweeper"))
        return CHORE_COLLECTING;
    return STARTS_WITH_ANY(
               name, "Compiler::", "compiler::", "maglev::", "baseline::", "OptimizingCompile")
               ? CHORE_COMPILING
               : CHORE_NONE;
}

Chore chore_of_function(const CodeModule *module, const Function *function)
{
    const char *name = function->symbol;
    if (!module->runtime || module->kind != CODE_FILE)
        return CHORE_NONE;
    if (g_str_has_prefix(name, "v8::internal::"))
        return chore_in_v8(name + strlen("v8::internal::"));
    if (g_str_has_prefix(name, "CompileBroker::compiler_thread_loop"))
        return CHORE_COMPILING;
    return STARTS_WITH_ANY(name, "GangWorker::", "WorkerThread::run", "GCTaskThread::run",
                           "ConcurrentGCThread::run", "VM_G1", "VM_GenCollect", "VM_Serial",
                           "VM_Parallel", "runtime.gcBgMarkWorker", "runtime.gcAssistAlloc",
                           "runtime.gcDrain", "runtime.gcStart", "runtime.gcMark",
                           "runtime.wbBufFlush", "runtime.sweepone", "runtime.bgsweep",
                           "runtime.bgscavenge")
               ? CHORE_COLLECTING
               : CHORE_NONE;
}

Chore chore_of_thread(const char *name)
{
    if (STARTS_WITH_ANY(name, "C1 Compiler", "C2 Compiler", "JVMCI"))
        return CHORE_COMPILING;
    return STARTS_WITH_ANY(name, "GC Thread#", "G1 ", "ZWorker", "ZDriver", "Shenandoah")
               ? CHORE_COLLECTING
               : CHORE_NONE;
}
