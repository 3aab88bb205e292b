#include "tools/run/sample/processes.h"

#include "events/base/each.h"
#include "events/base/names.h"
#include "events/base/quoting.h"
#include "events/base/secrets.h"
#include "events/kernel/life.h"
#include "events/kernel/perf.h"
#include "events/kernel/task.h"

#include <string.h>

/* A process takes its figures with it when it exits, so they are read while it runs. */
enum {
    LOOK_NS = 5000000,
    SLOWEST_LOOK_NS = 40000000,
    LOOKS_A_LIFE = 50,
    STORM_FACTOR = 5, /* processes seldom end in a storm of switches */
    LONGEST_ROUND_NS = 2000000
};
enum { MAX_COMMAND_BYTES = 16 << 10 };

typedef struct {
    unsigned row;
    uint64_t born_at, next_look, next_title;
    bool is_due;  /* it has run since the last look */
    bool may_run; /* its last record was not of leaving a CPU; the kernel's work may have none */
    bool has_command; /* of its latest exec; a process without one may retitle itself */
} Watched;

typedef struct {
    Session *session;
    GHashTable *watched; /* pid -> Watched */
    GQueue due;          /* pids */
    unsigned known_threads;
    uint64_t forgotten_threads;
} Watcher;

static ProcessInfo *process_of(const Watcher *watcher, const Watched *watched)
{
    return AT(ProcessInfo, watcher->session->recording->processes, watched->row);
}

static Watched *find(const Watcher *watcher, int pid)
{
    return g_hash_table_lookup(watcher->watched, GINT_TO_POINTER(pid));
}

static void make_due(Watcher *watcher, Watched *watched)
{
    if (!watched->is_due)
        g_queue_push_tail(&watcher->due, GINT_TO_POINTER(process_of(watcher, watched)->pid));
    watched->is_due = true;
}

static void add_process(Watcher *watcher, ProcessInfo process)
{
    GArray *processes = g_array_append_val(watcher->session->recording->processes, process);
    Watched *watched =
        g_memdup2(&(Watched){.row = processes->len - 1, .born_at = now_ns()}, sizeof *watched);
    g_hash_table_insert(watcher->watched, GINT_TO_POINTER(process.pid), watched);
    make_due(watcher, watched);
}

static void add_running(Watcher *watcher, unsigned thread)
{
    int pid = AT(Thread, watcher->session->recording->threads, thread)->pid;
    if (pid && !find(watcher, pid))
        add_process(watcher, (ProcessInfo){.thread = thread,
                                           .pid = pid,
                                           .ppid = MAX(task_parent_of(pid), 0),
                                           .parent_thread = -1});
}

/* Those that were there before their first record. */
static void add_unborn(Watcher *watcher, unsigned end)
{
    for (; watcher->known_threads < end; watcher->known_threads++)
        add_running(watcher, watcher->known_threads);
}

static bool is_forgotten(const Session *session, int thread)
{
    return thread < 0 || !AT(Thread, session->recording->threads, thread)->tid;
}

/* A process goes with its first thread, before that row is used again. */
static void drop_forgotten(Watcher *watcher)
{
    const Session *session = watcher->session;
    GArray *processes = session->recording->processes;
    unsigned kept = 0;
    for (unsigned i = 0; i < processes->len; i++) {
        ProcessInfo process = *AT(ProcessInfo, processes, i);
        Watched *watched = find(watcher, process.pid);
        bool is_latest = watched && watched->row == i;
        if (is_forgotten(session, (int)process.thread)) {
            if (is_latest)
                g_hash_table_remove(watcher->watched, GINT_TO_POINTER(process.pid));
            continue;
        }
        if (is_latest)
            watched->row = kept;
        if (is_forgotten(session, process.parent_thread))
            process.parent_thread = -1;
        *AT(ProcessInfo, processes, kept++) = process;
    }
    g_array_set_size(processes, kept);
    watcher->forgotten_threads = session->forgotten_threads;
}

static const char *command_of(char **words)
{
    size_t bytes = 0, count = 0;
    while (words[count] && bytes < MAX_COMMAND_BYTES)
        bytes += strlen(words[count++]) + 1;
    /* A title that overwrote the arguments leaves empty ones behind. */
    bool is_cut = words[count];
    while (count > 1 && !*words[count - 1])
        count--;
    g_auto(GStrv) kept = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        kept[i] = g_strdup(words[i]);
    secrets_mask_words(kept);
    g_autofree char *line = count == 1 ? g_strchomp(g_strdup(kept[0])) : command_text(kept);
    g_autofree char *valid = g_utf8_make_valid(line, MIN(strlen(line), MAX_COMMAND_BYTES));
    g_autofree char *whole =
        g_strconcat(valid, is_cut || strlen(line) > MAX_COMMAND_BYTES ? " ..." : "", NULL);
    return name_intern(whole);
}

static void *open_watcher(Session *session, G_GNUC_UNUSED GError **error)
{
    Watcher watcher = {.session = session,
                       .watched = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                       .known_threads = session->recording->threads->len};
    return g_memdup2(&watcher, sizeof watcher);
}

static void add_forked(Watcher *watcher, const Record *fork)
{
    const Session *session = watcher->session;
    const Thread *thread = session_thread(session, fork->parent.tid);
    const Watched *parent = find(watcher, fork->parent.pid);
    add_process(
        watcher,
        (ProcessInfo){.thread = fork->thread,
                      .pid = fork->pid,
                      .ppid = fork->parent.pid,
                      .parent_thread =
                          thread ? (int)(thread - AT(Thread, session->recording->threads, 0)) : -1,
                      .command = parent ? process_of(watcher, parent)->command : NULL});
}

static void see_record(void *state, Record *record)
{
    Watcher *watcher = state;
    const Session *session = watcher->session;
    if (record->thread < 0 || record->kind >= RECORD_THROTTLE)
        return;
    if (record->kind == RECORD_FORK && record->pid == record->tid && !record->joins) {
        add_unborn(watcher, record->thread);
        add_forked(watcher, record);
    }
    add_unborn(watcher, session->recording->threads->len);
    if (record->joins)
        add_running(watcher, record->thread);
    Watched *watched = find(watcher, record->pid);
    if (!watched)
        return;
    ProcessInfo *process = process_of(watcher, watched);
    if (record->kind == RECORD_EXEC) {
        bool is_command = watched->row == 0 && !watched->has_command &&
                          session->options->target->kind == TARGET_COMMAND;
        /* Until now it had its parent's memory and words. */
        process->command = is_command ? command_of(session->options->command) : NULL;
        process->peak_bytes = 0;
        *watched = (Watched){.row = watched->row,
                             .born_at = record->time,
                             .is_due = watched->is_due,
                             .has_command = true};
    }
    if (!watched->is_due && record->kind != RECORD_EXIT) /* it has not grown while it did not run */
        process->peak_seen_ns = MAX(process->peak_seen_ns, session_time(session, record->time));
    watched->may_run = record->kind != RECORD_SWITCH_OUT && record->kind != RECORD_EXIT;
    make_due(watcher, watched);
}

static void look_at(Watcher *watcher, Watched *watched, uint64_t now)
{
    ProcessInfo *process = process_of(watcher, watched);
    uint64_t age = now - MIN(now, watched->born_at);
    watched->next_look = now + CLAMP(age / LOOKS_A_LIFE, LOOK_NS, SLOWEST_LOOK_NS) *
                                   (watcher->session->storm_hz > 0 ? STORM_FACTOR : 1);
    int tid = process->pid;
    uint64_t peak = task_peak_bytes(tid) ?: task_peak_bytes(tid = process_living_thread(tid));
    if (!peak)
        return;
    watched->is_due = false;
    if (watched->may_run)
        make_due(watcher, watched);
    process->peak_bytes = MAX(process->peak_bytes, peak);
    process->peak_seen_ns = session_time(watcher->session, now);
    if (watched->has_command ? process->command != NULL : now < watched->next_title)
        return;
    g_auto(GStrv) words = task_command(tid);
    if (words)
        process->command = command_of(words);
    else /* it is in the middle of its exec */
        make_due(watcher, watched);
    watched->next_title = now + age;
}

static void look(void *state, uint64_t now)
{
    Watcher *watcher = state;
    add_unborn(watcher, watcher->session->recording->threads->len);
    if (watcher->forgotten_threads != watcher->session->forgotten_threads)
        drop_forgotten(watcher);
    uint64_t start = now_ns();
    for (unsigned left = watcher->due.length; left && now_ns() - start < LONGEST_ROUND_NS; left--) {
        gpointer pid = g_queue_pop_head(&watcher->due);
        Watched *watched = g_hash_table_lookup(watcher->watched, pid);
        if (watched && now < watched->next_look)
            g_queue_push_tail(&watcher->due, pid);
        else if (watched)
            look_at(watcher, watched, now);
    }
}

static void read_watcher(void *state, bool last)
{
    Watcher *watcher = state;
    const Session *session = watcher->session;
    const GArray *processes = session->recording->processes;
    for (unsigned i = 0; session->options->keep_ns && i < processes->len; i++)
        name_renew(AT(ProcessInfo, processes, i)->command);
    if (!last)
        return;
    const Run *run = AT(Run, session->recording->runs, session->now.run);
    add_unborn(watcher, session->recording->threads->len);
    FOR_EACH (Thread, thread, session->recording->threads) {
        Watched *watched = thread->ended ? NULL : find(watcher, thread->pid);
        if (watched && process_of(watcher, watched)->peak_seen_ns < run->elapsed_ns)
            look_at(watcher, watched, session->start_ns + run->elapsed_ns);
    }
    /* The kernel tells a parent only the peak of its largest descendant. */
    if (processes->len == 1 && session->options->target->kind == TARGET_COMMAND &&
        run->peak_bytes.quality == QUALITY_EXACT) {
        AT(ProcessInfo, processes, 0)->peak_bytes = (uint64_t)run->peak_bytes.number;
        AT(ProcessInfo, processes, 0)->peak_seen_ns = run->elapsed_ns;
    }
}

static void close_watcher(void *state)
{
    Watcher *watcher = state;
    g_hash_table_unref(watcher->watched);
    g_queue_clear(&watcher->due);
    g_free(watcher);
}

const Collector process_collector = {.open = open_watcher,
                                     .record = see_record,
                                     .tick = look,
                                     .read = read_watcher,
                                     .close = close_watcher};
