#include "tools/source/perfdata/source.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/kernel/clock.h"
#include "events/symbol/unwind/unwind.h"
#include "tools/source/binaries.h"
#include "tools/source/perfdata/kernel.h"
#include "tools/source/perfdata/provenance.h"

#include <sys/stat.h>
#include <sys/utsname.h>

typedef struct {
    Binaries binaries;
    RecordSource plain; /* what Binaries does by itself */
    const PerfHeader *header;
    Recording *recording;
    Provenance provenance;
    RecordedKernel *kernel;
    GHashTable *entries;  /* module and address -> 1 + whether a thread starts there */
    GHashTable *nameless; /* the modules whose names cannot be trusted or had */
    GPtrArray *nameless_names;
    bool is_native, left_stacks;
} FileSource;

static void follow(RecordSource *source, const Record *record)
{
    FileSource *file = (FileSource *)source;
    Record copy = *record;
    /* The file does not tell how many threads a process had before, so none is known to be its
     * last. */
    if (record->kind == RECORD_EXIT)
        return;
    if (record->kind == RECORD_MAP && record->pid == PERF_KERNEL_PID) {
        recorded_kernel_map(file->kernel, record->detail);
        return;
    }
    if (record->kind == RECORD_MAP) {
        int64_t age_ns = clock_now_ns(CLOCK_REALTIME) - wall_time_of(file->header, record->time);
        copy.time = clock_now_ns(CLOCK_MONOTONIC) - age_ns;
        file->provenance.extra = perf_map_extra(record->detail);
    }
    spaces_set_time(file->binaries.spaces, record->time);
    file->plain.follow(source, &copy);
}

static Frame locate(FileSource *file, int pid, bool in_kernel, uint64_t address)
{
    return in_kernel ? recorded_kernel_locate(file->kernel, address)
                     : spaces_locate(file->binaries.spaces, pid, address);
}

static bool is_entry(FileSource *file, Frame frame)
{
    static const char *const entries[] = {"_start",
                                          "__libc_start_main",
                                          "__libc_start_call_main",
                                          "main",
                                          "start_thread",
                                          "thread_start",
                                          "clone",
                                          "clone3",
                                          "__clone",
                                          "__clone3",
                                          "runtime.goexit",
                                          "runtime.goexit.abi0",
                                          NULL};
    if (!frame.module || recorded_kernel_describe(file->kernel, frame.module) ||
        module_kind(frame.module) != MODULE_FILE)
        return false;
    gpointer key = pair_key(module_id(frame.module), frame.address);
    int known = GPOINTER_TO_INT(g_hash_table_lookup(file->entries, key));
    if (!known) {
        Symbol symbol;
        symbolize(frame.module, frame.address, DETAIL_FUNCTION, &symbol);
        known = 1 + g_strv_contains(entries, symbol.function ?: "");
        g_hash_table_insert(file->entries, key, GINT_TO_POINTER(known));
    }
    return known > 1;
}

/* Adds the callers that the kernel found. Returns whether it went on into user space. */
static bool follow_chain(FileSource *file, const Record *sample, bool only_kernel, CallChain *chain)
{
    const SampleDetail *detail = sample->detail;
    uint64_t context = sample->sample.in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER,
             own = context;
    bool is_call = false, has_user = !sample->sample.in_kernel;
    for (unsigned i = 0; i < detail->chain_length && chain->count < MAX_FRAMES; i++) {
        uint64_t address = detail->chain[i];
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            context = address;
            is_call = false;
            has_user |= context != (uint64_t)PERF_CONTEXT_KERNEL;
            continue;
        }
        bool in_kernel = context == (uint64_t)PERF_CONTEXT_KERNEL,
             is_leaf = context == own && !is_call;
        /* A return address is just after its call. */
        address -= is_call;
        is_call = true;
        if (is_leaf || !(in_kernel || (context == (uint64_t)PERF_CONTEXT_USER && !only_kernel)))
            continue;
        Frame frame = locate(file, sample->pid, in_kernel, address);
        /* In code without frame pointers, what follows is not even an address. */
        if (!frame.module && !in_kernel)
            break;
        chain->frames[chain->count++] = frame;
    }
    return has_user;
}

static void unwind_copy(FileSource *file, const Record *sample, const Registers *registers,
                        CallChain *chain)
{
    const SampleDetail *detail = sample->detail;
    Frame leaf = chain->frames[0];
    size_t count = sample->sample.in_kernel ? chain->count : 0;
    Unwound unwound = unwind_stack(file->binaries.spaces, sample->pid, registers, detail->stack,
                                   detail->stack_size, chain->frames + count, MAX_FRAMES - count);
    /* A precise sample is not quite where its registers are. */
    chain->frames[0] = leaf;
    chain->count = MAX(count + unwound.count, 1);
    chain->complete = unwound.end == UNWIND_COMPLETE;
}

static void unwind(RecordSource *source, const Record *sample, CallChain *chain)
{
    FileSource *file = (FileSource *)source;
    const SampleDetail *detail = sample->detail;
    spaces_set_time(file->binaries.spaces, sample->time);
    chain->frames[0] = locate(file, sample->pid, sample->sample.in_kernel, sample->sample.ip);
    chain->count = 1;
    /* Where no stack was asked for, none is incomplete. */
    chain->complete = !detail || !detail->data[SAMPLE_WANTS_STACK];
    if (chain->complete)
        return;
    Registers registers;
    bool has_copy = detail->stack_size && detail->register_count;
    bool can_unwind = has_copy && file->is_native &&
                      registers_from_perf(&registers, detail->register_abi,
                                          detail->data[SAMPLE_REGISTER_MASK], detail->registers);
    bool has_user = follow_chain(file, sample, can_unwind, chain) || detail->register_count;
    file->left_stacks |= has_copy && !file->is_native;
    if (can_unwind)
        unwind_copy(file, sample, &registers, chain);
    else /* The C library keeps no frame pointers, and may be stripped, so the last frame may not
            tell. */
        chain->complete = !has_user || is_entry(file, chain->frames[chain->count - 1]) ||
                          (chain->count > 1 && is_entry(file, chain->frames[chain->count - 2]));
}

static CodeModule describe(RecordSource *source, Module *module)
{
    FileSource *file = (FileSource *)source;
    const CodeModule *piece = recorded_kernel_describe(file->kernel, module);
    if (piece)
        return *piece;
    CodeModule row = file->plain.describe(source, module);
    if (!module_is_readable(module)) {
        row.build_id = g_hash_table_lookup(file->provenance.wanted, row.path);
        g_hash_table_add(file->nameless, module);
        if (row.kind == CODE_FILE && !g_ptr_array_find(file->nameless_names, row.name, NULL))
            g_ptr_array_add(file->nameless_names, (gpointer)row.name);
    } else if (row.build_id) {
        row.path = g_hash_table_lookup(file->provenance.copies, row.build_id) ?: row.path;
    }
    return row;
}

static void name_frame(RecordSource *source, Frame frame, Detail detail, Symbol *symbol)
{
    FileSource *file = (FileSource *)source;
    if (recorded_kernel_describe(file->kernel, frame.module))
        recorded_kernel_symbolize(file->kernel, frame, symbol);
    else
        symbolize(g_hash_table_contains(file->nameless, frame.module) ? NULL : frame.module,
                  frame.address, detail, symbol);
}

static char *fingerprint(RecordSource *source, const char *path, Module *module)
{
    const FileSource *file = (FileSource *)source;
    struct stat status;
    if (!module && stat(path, &status) == 0 &&
        timespec_ns(status.st_mtim) > wall_time_of(file->header, 0))
        return g_strdup("unknown"); /* so that it fits no content */
    return file->plain.fingerprint(source, path, module);
}

static void warn_of_gaps(const FileSource *file)
{
    enum { NAMED = 4 };
    const GPtrArray *names = file->nameless_names;
    g_autoptr(GString) list = g_string_new("");
    for (unsigned i = 0; i < MIN(names->len, NAMED); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > NAMED)
        g_string_append_printf(list, " and %u more", names->len - NAMED);
    if (names->len)
        recording_warn(file->recording,
                       "no names in %s: the build that ran is not here, or cannot be shown to be; "
                       "'perf archive' brings builds from another host",
                       list->str);
    if (recorded_kernel_lacks_names(file->kernel))
        recording_warn(file->recording, "no names in the kernel: it is not the one that runs here, "
                                        "or its addresses are hidden");
    if (file->left_stacks)
        recording_warn(file->recording,
                       "stacks of %s cannot be unwound here; convert the file on such a machine, "
                       "with -o FILE.pset",
                       file->header->arch ?: "another architecture");
}

/* The recorded kernel's modules are not those of Binaries, and their names never change. */
static void explain(RecordSource *source, Module *module, CodeModule *row)
{
    FileSource *file = (FileSource *)source;
    if (!recorded_kernel_describe(file->kernel, module))
        file->plain.explain(source, module, row);
}

static bool has_new_names(RecordSource *source, Module *module)
{
    FileSource *file = (FileSource *)source;
    return !recorded_kernel_describe(file->kernel, module) &&
           file->plain.has_new_names(source, module);
}

static void free_source(RecordSource *source)
{
    FileSource *file = (FileSource *)source;
    warn_of_gaps(file);
    binaries_clear(&file->binaries);
    provenance_clear(&file->provenance);
    recorded_kernel_free(file->kernel);
    g_hash_table_unref(file->entries);
    g_hash_table_unref(file->nameless);
    g_ptr_array_unref(file->nameless_names);
    g_free(file);
}

static PastRun past_run_of(const PerfHeader *header)
{
    const PerfEvent *first = header->events->len ? header->events->pdata[0] : NULL;
    /* What comes through a pipe may still be running. */
    int64_t ended_ns =
        header->written_ns ? wall_time_of(header, header->last_sample) : INT64_MAX / 2;
    return (PastRun){is_this_host(header) ? ended_ns : 0,
                     first && first->attr.use_clockid && first->attr.clockid == CLOCK_MONOTONIC};
}

RecordSource *perfdata_source_new(const PerfHeader *header, Recording *recording)
{
    struct utsname here = {0};
    uname(&here);
    FileSource *file = g_new(FileSource, 1);
    *file = (FileSource){.header = header,
                         .recording = recording,
                         .kernel = recorded_kernel_new(header),
                         .entries = pair_table_new(NULL),
                         .nameless = g_hash_table_new(NULL, NULL),
                         .nameless_names = g_ptr_array_new(),
                         .is_native = !header->swapped &&
                                      g_str_equal(header->arch ?: here.machine, here.machine)};
    provenance_init(&file->provenance, header);
    binaries_init(&file->binaries);
    spaces_open_with(file->binaries.spaces, provenance_open, &file->provenance,
                     past_run_of(header));
    RecordSource *source = &file->binaries.source;
    file->plain = *source;
    source->follow = follow;
    source->unwind = unwind;
    source->describe = describe;
    source->explain = explain;
    source->has_new_names = has_new_names;
    source->symbolize = name_frame;
    source->fingerprint = fingerprint;
    source->free = free_source;
    return source;
}
