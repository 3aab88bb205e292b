#include "events/symbol/runtime/jit.h"

#include "events/base/pairkey.h"
#include "events/kernel/procfs.h"
#include "events/kernel/task.h"
#include "events/symbol/runtime/feed.h"
#include "events/symbol/runtime/jitdump.h"
#include "events/symbol/runtime/perfmap.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ADDRESS_BITS = 48, LAST_GENERATION = (1 << 14) - 1, MAX_ANCESTORS = 16 };
static const uint64_t ADDRESS_MASK = (UINT64_C(1) << ADDRESS_BITS) - 1;

typedef struct {
    CodeFind found; /* when it was first seen */
    Moment seen;
    unsigned newest; /* in an address's first site: the generation of its latest */
} Site;

struct Jit {
    Author author;
    const PastRun *past;
    char *map_path;
    Feed map_feed, dump_feed;
    CodeMap *mapped, *dumped;
    JitDump *dump;
    Jit *parent;
    uint64_t forked_ns;
    Vm *vm;
    GHashTable *sites;
    uint64_t names_told;
    bool has_doubts;
};

static Author author_of(pid_t pid, int64_t started_ns, const PastRun *past, pid_t *inner_pid)
{
    const int64_t slack_ns = 1000000000;
    int64_t born_ns = past ? task_started_at_ns(pid) : 0;
    *inner_pid = pid;
    /* It has ended, and any process that has its id now is another. */
    if (past && (born_ns <= 0 || born_ns > past->ended_ns))
        return (Author){0, geteuid(), started_ns, past->ended_ns + slack_ns, true};
    g_autofree char *folder = g_strdup_printf("/proc/%d", proc_id(pid));
    struct stat status;
    *inner_pid = task_inner_pid(pid);
    return (Author){pid, stat(folder, &status) == 0 ? status.st_uid : geteuid(), started_ns,
                    INT64_MAX, *inner_pid == pid};
}

Jit *jit_new(pid_t pid, int64_t started_ns, Jit *parent, uint64_t forked_ns, const PastRun *past)
{
    pid_t inner_pid;
    Author author = author_of(pid, started_ns, past, &inner_pid);
    Jit jit = {.author = author,
               .past = past,
               .map_path = g_strdup_printf("/tmp/perf-%d.map", inner_pid),
               .mapped = code_map_new(),
               .dumped = code_map_new(),
               .parent = parent,
               .forked_ns = forked_ns,
               .sites = pair_table_new(g_free)};
    jit.map_feed.path = g_strdup(jit.map_path);
    return g_memdup2(&jit, sizeof jit);
}

void jit_free(Jit *jit)
{
    feed_close(&jit->map_feed);
    feed_close(&jit->dump_feed);
    g_clear_pointer(&jit->dump, jitdump_free);
    g_clear_pointer(&jit->vm, vm_free);
    code_map_free(jit->mapped);
    code_map_free(jit->dumped);
    g_hash_table_unref(jit->sites);
    g_free(jit->map_path);
    g_free(jit);
}

const char *jit_map_path(const Jit *jit)
{
    return jit->map_path;
}

static bool has_news(const Jit *jit, Feed *feed, uint64_t time_ns, Moment *written)
{
    bool is_due = jit->past ? !feed->looked_ns || time_ns == UINT64_MAX : time_ns > feed->looked_ns;
    if (!feed->path || !is_due || !feed_look(feed, &jit->author, written))
        return false;
    if (jit->past)
        *written = (Moment){0, UINT64_MAX};
    return true;
}

/* Reads all that was written before that time. */
static void catch_up(Jit *jit, uint64_t time_ns)
{
    Feed *map = &jit->map_feed, *dump = &jit->dump_feed;
    Moment written;
    if (has_news(jit, map, time_ns, &written))
        feed_use(map, perf_map_read(map->file, map->size - map->used, written, jit->mapped));
    if (has_news(jit, dump, time_ns, &written))
        feed_use(dump,
                 jitdump_read(jit->dump, dump->file, dump->used, dump->size - dump->used, written));
}

void jit_follow_dump(Jit *jit, const char *path)
{
    if (g_strcmp0(jit->dump_feed.path, path) == 0)
        return;
    catch_up(jit, UINT64_MAX);
    feed_close(&jit->dump_feed);
    g_clear_pointer(&jit->dump, jitdump_free);
    jit->dump_feed = (Feed){.path = g_strdup(path)};
    jit->dump = jitdump_new(jit->dumped, !jit->past || jit->past->is_monotonic);
    catch_up(jit, UINT64_MAX);
}

void jit_adopt(Jit *jit, Vm *vm)
{
    jit->vm = vm;
}

Vm *jit_vm(const Jit *jit)
{
    return jit->vm;
}

void jit_finish(Jit *jit)
{
    catch_up(jit, UINT64_MAX);
    feed_close(&jit->map_feed);
    feed_close(&jit->dump_feed);
    if (jit->vm)
        vm_finish(jit->vm);
}

/* What is known to have been there goes before what was only told later. */
static CodeFind find(Jit *jit, uint64_t address, uint64_t time_ns)
{
    CodeFind early = {.is_early = true};
    for (int depth = 0; jit && depth < MAX_ANCESTORS; depth++, jit = jit->parent) {
        catch_up(jit, time_ns);
        const CodeMap *maps[] = {jit->dumped, jit->mapped};
        for (size_t i = 0; i < G_N_ELEMENTS(maps); i++) {
            CodeFind found = code_map_find(maps[i], address, time_ns);
            if (!found.is_early)
                return found;
            if (!early.code)
                early = found;
        }
        time_ns = MIN(time_ns, jit->forked_ns);
    }
    return early;
}

/* A dump that waits in a buffer may yet tell of several functions at an address, with their times.
 * So time is cut into slices until then, which grow to keep their number small. */
static bool is_slice_over(const Jit *jit, const Site *site, unsigned generation, uint64_t time_ns)
{
    const uint64_t first_slice_ns = 20000000;
    return jit->dump && !site->found.code &&
           time_ns - MIN(time_ns, site->seen.earliest) > first_slice_ns << MIN(generation / 32, 20);
}

static Site *site_at(const Jit *jit, uint64_t address, uint64_t generation)
{
    return g_hash_table_lookup(jit->sites, GSIZE_TO_POINTER(address | generation << ADDRESS_BITS));
}

uint64_t jit_site(Jit *jit, uint64_t address, uint64_t time_ns)
{
    address &= ADDRESS_MASK;
    CodeFind found = find(jit, address, time_ns);
    Site *first = site_at(jit, address, 0);
    uint64_t generation = first ? first->newest : 0;
    Site *site = generation ? site_at(jit, address, generation) : first;
    if (site && (generation == LAST_GENERATION ||
                 (site->found.code == found.code && site->found.is_doubtful == found.is_doubtful &&
                  !is_slice_over(jit, site, generation, time_ns)))) {
        site->seen.latest = MAX(site->seen.latest, time_ns);
        return address | generation << ADDRESS_BITS;
    }
    if (first)
        generation = ++first->newest;
    address |= generation << ADDRESS_BITS;
    if (generation == LAST_GENERATION)
        found = (CodeFind){.is_doubtful = true};
    g_hash_table_insert(jit->sites, GSIZE_TO_POINTER(address),
                        g_memdup2(&(Site){found, {time_ns, time_ns}, 0}, sizeof(Site)));
    return address;
}

static CodeFind find_for_site(Jit *jit, uint64_t id)
{
    const Site *site = g_hash_table_lookup(jit->sites, GSIZE_TO_POINTER(id));
    uint64_t address = id & ADDRESS_MASK;
    if (!site)
        return find(jit, address, UINT64_MAX);
    if (site->found.code || site->found.is_doubtful)
        return site->found;
    CodeFind first = find(jit, address, site->seen.earliest),
             last = find(jit, address, site->seen.latest);
    bool agree = first.code && last.code && first.code->name == last.code->name;
    return agree || first.code == last.code ? first : (CodeFind){.is_doubtful = true};
}

size_t jit_frames_at(Jit *jit, uint64_t site, Extent *extent, SourceFrame *frames)
{
    if (site >= JIT_SITE_OF_VM)
        return jit->vm ? vm_frames_at(jit->vm, site - JIT_SITE_OF_VM, frames) : 0;
    CodeFind found = find_for_site(jit, site);
    jit->has_doubts |= found.is_doubtful;
    if (!found.code || !found.code->name)
        return 0;
    *extent = found.code->extent;
    frames[0] = code_frame_at(found.code, site & ADDRESS_MASK);
    return 1;
}

static void count_names(const Jit *jit, uint64_t *dumped, uint64_t *mapped)
{
    *dumped = *mapped = 0;
    for (int depth = 0; jit && depth < MAX_ANCESTORS; depth++, jit = jit->parent) {
        *dumped += code_map_size(jit->dumped);
        *mapped += code_map_size(jit->mapped);
    }
}

bool jit_has_new_names(Jit *jit)
{
    catch_up(jit, UINT64_MAX);
    Jit *ancestor = jit->parent;
    for (int depth = 1; ancestor && depth < MAX_ANCESTORS; depth++, ancestor = ancestor->parent)
        catch_up(ancestor, UINT64_MAX);
    uint64_t dumped, mapped, before = jit->names_told;
    count_names(jit, &dumped, &mapped);
    jit->names_told = dumped + mapped;
    return jit->names_told != before;
}

NamingNotes jit_notes(const Jit *jit)
{
    NamingNotes notes = jit->vm ? jit->vm->notes : (NamingNotes){0};
    uint64_t dumped, mapped;
    count_names(jit, &dumped, &mapped);
    if (notes.named_by || (jit->vm && !dumped && !mapped))
        return notes;
    notes.named_by = dumped ? "its jitdump" : mapped ? "its perf map" : NULL;
    if (jit->has_doubts && jit->past) {
        notes.lack = "several functions had one address, and the file does not tell when";
        notes.remedy =
            "Have the runtime write a jitdump, and record with 'perf record -k mono'; or "
            "use 'perfset record'.";
    } else if (jit->has_doubts) {
        notes.lack = "its map gives several functions one address, and does not tell when";
        notes.remedy = "Have the runtime write each line of the map at once, or write a jitdump.";
    } else if (notes.named_by) {
        notes.lack = dumped ? "its jitdump leaves them out"
                            : "its perf map has no source lines, and may leave functions out";
        notes.remedy = dumped ? "Have the runtime put all of its code and lines into the dump."
                              : "Have the runtime write a jitdump instead, if it can.";
    } else {
        notes.lack = "nothing that was read of its runtime names it";
        notes.remedy = "Have the runtime write /tmp/perf-PID.map or a jitdump, as with "
                       "DOTNET_PerfMapEnabled=1 or node --perf-basic-prof, and record again.";
    }
    return notes;
}
