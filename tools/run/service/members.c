/*
 * The threads of a target that is CPUs or a cgroup. The kernel does not say when one comes into the
 * target or leaves it, so this makes up the records that would.
 */
#include "tools/run/session.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/base/names.h"
#include "events/kernel/cgroup.h"
#include "events/kernel/clock.h"
#include "events/kernel/host.h"
#include "events/kernel/life.h"
#include "events/kernel/perf.h"
#include "events/kernel/procfs.h"
#include "events/kernel/task.h"
#include "events/model/program.h"

#include <sys/stat.h>
#include <unistd.h>

enum { CENSUS_NS = 100000000, CENSUS_SHARE = 200, AFFINITY_NS = 100000000 };
/* A thread has records for that long after its exit, while the kernel clears up. */
enum { EXIT_NS = 100000000 };
enum { PF_FORKNOEXEC = 0x40, PF_KTHREAD = 0x200000, MOST_ANCESTORS = 64 };

typedef struct {
    uint64_t seen_at;     /* its latest record */
    uint64_t affinity_at; /* when `is_confined` was found out */
    bool is_confined;     /* to the target's CPUs */
    bool may_run;         /* it was taken to be blocked as it joined, and has had no record since */
} Member;

typedef struct Members {
    Session *session;
    GHashTable *living; /* tid -> Member */
    bool has_all_cpus;
    char *root;         /* of the cgroups; NULL unless the target is one */
    const char *cgroup; /* the target's path */
    GHashTable *census; /* as from cgroup_threads, until the records before it are through */
    uint64_t census_from, census_until, next_census;
} Members;

static bool wants_other_cpus(const Session *session, TracerOptions *options)
{
    if (target_is_tasks(session->options->target))
        return false;
    options->side_cpus = session->recording->machine->online;
    return true;
}

static void *open_members(Session *session, G_GNUC_UNUSED GError **error)
{
    const Target *target = session->options->target;
    if (target_is_tasks(target))
        return NULL;
    Members *members = session->members = g_new0(Members, 1);
    members->session = session;
    members->living = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    members->has_all_cpus = target->cpus->len == session->recording->machine->online->len;
    if (target->cgroup && (members->root = cgroup_root())) {
        const char *path = target->cgroup + strlen(members->root);
        members->cgroup = g_intern_string(*path ? path : "/");
    }
    return members;
}

static bool have_one_executable(int pid, int other)
{
    g_autofree char *own = g_strdup_printf("/proc/%d/exe", proc_id(pid));
    g_autofree char *others = g_strdup_printf("/proc/%d/exe", proc_id(other));
    struct stat a, b;
    return stat(own, &a) == 0 && stat(others, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Of a process whose start was not seen. A daemon has lost the parent that ran its exec. */
static int find_program(int pid)
{
    TaskStat stat;
    for (int i = 0; i < MOST_ANCESTORS && task_stat(pid, 0, &stat); i++) {
        if (stat.flags & PF_KTHREAD)
            return PROGRAM_KERNEL;
        if (!(stat.flags & PF_FORKNOEXEC) || stat.parent <= 0 ||
            !have_one_executable(pid, stat.parent))
            break;
        pid = stat.parent;
    }
    return pid == getpid() ? PROGRAM_RECORDER : pid;
}

/* It may have ended, or moved on, since its record. */
static void find_cgroup(const Members *members, Thread *thread)
{
    const char *path = cgroup_of_thread(thread->pid, thread->tid);
    if (path && (!members->cgroup || cgroup_is_within(path, members->cgroup)))
        thread->cgroup = path;
    thread->cgroup = thread->cgroup ?: members->cgroup;
}

static void describe_newcomer(const Members *members, Thread *thread)
{
    const Thread *first = session_thread(members->session, thread->pid);
    bool knows = first && first != thread && first->pid == thread->pid && !first->ended;
    thread->program = knows ? first->program : find_program(thread->pid);
    find_cgroup(members, thread);
    if (!task_name(thread->pid, thread->tid, thread->name))
        g_strlcpy(thread->name, knows ? first->name : "[exited]", sizeof thread->name);
}

static Member *member_of(const Members *members, int tid)
{
    return g_hash_table_lookup(members->living, GINT_TO_POINTER(tid));
}

static Member *add_member(Members *members, int tid, uint64_t time)
{
    Member *member = g_memdup2(&(Member){.seen_at = time}, sizeof *member);
    g_hash_table_insert(members->living, GINT_TO_POINTER(tid), member);
    return member;
}

/* What a thread does between its turns on some CPUs is known only if it can run on no other. */
static bool is_followed(const Members *members, int tid, uint64_t time)
{
    Member *member = member_of(members, tid);
    if (members->has_all_cpus || !member)
        return members->has_all_cpus;
    if (time >= member->affinity_at + AFFINITY_NS) {
        g_autoptr(GArray) allowed = host_affinity(tid);
        g_autoptr(GArray) others =
            allowed ? idlist_subtract(allowed, members->session->options->target->cpus) : NULL;
        member->is_confined = others ? others->len == 0 : member->is_confined;
        member->affinity_at = time;
    }
    return member->is_confined;
}

static int compare_ids(gconstpointer a, gconstpointer b)
{
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

static GList *ids_in(GHashTable *table)
{
    return g_list_sort(g_hash_table_get_keys(table), compare_ids);
}

/* A cgroup's threads are there from the start, so that even one that never runs shows its wait. */
static bool start_members(void *state, G_GNUC_UNUSED GError **error)
{
    Members *members = state;
    if (!members->root || !members->has_all_cpus)
        return true;
    g_autoptr(GHashTable) present = cgroup_threads(members->root, members->cgroup);
    g_autoptr(GList) tids = ids_in(present);
    for (const GList *link = tids; link; link = link->next) {
        int tid = GPOINTER_TO_INT(link->data), pid = task_process_of(tid);
        if (pid <= 0 || thread_has_ended(pid, tid))
            continue;
        describe_newcomer(members, threads_add(members->session, pid, tid, 0));
        add_member(members, tid, 0);
    }
    return true;
}

static void tell(const Members *members, RecordKind kind, const Record *at)
{
    session_tell(
        members->session,
        &(Record){at->time, kind, at->pid, at->tid, at->cpu, .joins = kind == RECORD_FORK,
                  .leaves = kind != RECORD_SWITCH_IN && !is_followed(members, at->tid, at->time)});
}

static void join(Members *members, const Record *at, bool is_on_cpu)
{
    add_member(members, at->tid, at->time)->may_run = true;
    tell(members, RECORD_FORK, at);
    if (!is_on_cpu)
        tell(members, RECORD_SWITCH_OUT, at);
}

static void evict(Members *members, int tid, uint64_t time)
{
    const Thread *thread = session_thread(members->session, tid);
    Record record = {.time = time, .kind = RECORD_EXIT, .pid = thread->pid, .tid = tid, .cpu = -1};
    session_tell(members->session, &record);
    g_hash_table_remove(members->session->threads, GINT_TO_POINTER(tid));
}

/* Whether a thread that is no member is one that has come, and not one that is on its way out. */
static bool is_newcomer(const Members *members, int pid, int tid, uint64_t time)
{
    const Thread *known = session_thread(members->session, tid);
    return !known || (session_time(members->session, time) > known->end_ns + EXIT_NS &&
                      !thread_has_ended(pid, tid));
}

static void settle_census(Members *members)
{
    g_autoptr(GHashTable) census = g_steal_pointer(&members->census);
    g_autoptr(GList) known = ids_in(members->living), present = ids_in(census);
    uint64_t time = members->census_until;
    for (const GList *link = known; link; link = link->next)
        if (!g_hash_table_contains(census, link->data) &&
            member_of(members, GPOINTER_TO_INT(link->data))->seen_at < members->census_from)
            evict(members, GPOINTER_TO_INT(link->data), time);
    for (const GList *link = present; link; link = link->next) {
        int tid = GPOINTER_TO_INT(link->data);
        int pid = member_of(members, tid) || !members->has_all_cpus ? 0 : task_process_of(tid);
        if (pid > 0 && is_newcomer(members, pid, tid, time) && !thread_has_ended(pid, tid))
            join(members, &(Record){.time = time, .pid = pid, .tid = tid, .cpu = -1}, false);
        if (member_of(members, tid))
            session_thread(members->session, tid)->cgroup = g_hash_table_lookup(census, link->data);
    }
}

/* NULL if the record is from the last moments of a thread. */
static Member *meet(Members *members, const Record *at, bool is_on_cpu)
{
    const Thread *known = session_thread(members->session, at->tid);
    if (at->kind == RECORD_EXEC && known) /* it has taken the main thread's id */
        return add_member(members, at->tid, at->time);
    if (at->kind == RECORD_EXIT || !is_newcomer(members, at->pid, at->tid, at->time))
        return NULL;
    /* A process has its name from its main thread, which may never run. */
    if (at->tid != at->pid && !members->root && !session_thread(members->session, at->pid) &&
        !thread_has_ended(at->pid, at->pid))
        join(members, &(Record){.time = at->time, .pid = at->pid, .tid = at->pid, .cpu = -1},
             false);
    join(members, at, is_on_cpu);
    return member_of(members, at->tid);
}

bool members_admit(Members *members, Record *record)
{
    if (members->census && record->time >= members->census_until)
        settle_census(members);
    if (record->kind >= RECORD_THROTTLE)
        return true;
    /* Who did it: for a fork, the parent. 0 is the idle task, or one that we cannot name. */
    Record doer = *record;
    if (record->kind == RECORD_FORK) {
        doer.pid = record->parent.pid;
        doer.tid = record->parent.tid;
    }
    if (record->tid <= 0 || doer.tid <= 0)
        return false;
    bool is_elsewhere =
        !members->has_all_cpus && !idlist_has(members->session->options->target->cpus, record->cpu);
    bool is_on_cpu = !is_elsewhere && record->kind != RECORD_NAME; /* another may have named it */
    Member *member = member_of(members, doer.tid) ?: meet(members, &doer, is_on_cpu);
    if (!member)
        return false;
    if (member->may_run && is_on_cpu && record->kind != RECORD_SWITCH_IN)
        tell(members, RECORD_SWITCH_IN, &doer);
    member->may_run &= !is_on_cpu;
    member->seen_at = record->time;
    if (record->kind == RECORD_FORK)
        add_member(members, record->tid, record->time);
    if (record->kind == RECORD_EXEC)
        member->affinity_at = 0;
    if (is_elsewhere || record->kind == RECORD_SWITCH_OUT || record->kind == RECORD_FORK)
        record->leaves = !is_followed(members, record->tid, record->time);
    return true;
}

static void see_record(void *state, Record *record)
{
    Members *members = state;
    if (record->kind < RECORD_FORK || record->kind > RECORD_EXEC || record->thread < 0)
        return;
    Thread *thread = AT(Thread, members->session->recording->threads, record->thread);
    if (record->kind == RECORD_EXIT) {
        g_hash_table_remove(members->living, GINT_TO_POINTER(record->tid));
    } else if (record->kind == RECORD_EXEC) {
        thread->program = record->pid;
        find_cgroup(members, thread);
    } else if (record->kind == RECORD_FORK && record->joins) {
        describe_newcomer(members, thread);
    } else if (record->kind == RECORD_FORK) {
        const Thread *parent = session_thread(members->session, record->parent.tid);
        thread->program = parent->program;
        thread->cgroup = parent->cgroup;
    }
}

/* A thread that is moved to another cgroup has no record of it. */
static void take_census(void *state, uint64_t now)
{
    Members *members = state;
    if (members->census && now >= members->census_until)
        settle_census(members);
    if (!members->root || members->census || now < members->next_census)
        return;
    uint64_t cpu_ns = own_cpu_ns();
    members->census_from = now_ns();
    members->census = cgroup_threads(members->root, members->cgroup);
    members->census_until = now_ns();
    members->next_census = now + MAX(CENSUS_NS, CENSUS_SHARE * (own_cpu_ns() - cpu_ns));
}

static void read_members(void *state, bool last)
{
    const Members *members = state;
    FOR_EACH (Thread, thread, members->session->recording->threads)
        name_renew(thread->cgroup);
    if (last && members->cgroup && members->has_all_cpus &&
        !members->session->recording->threads->len)
        recording_warn(
            members->session->recording,
            "the cgroup had no process; /proc/PID/cgroup says which one a process is in");
}

static void close_members(void *state)
{
    Members *members = state;
    members->session->members = NULL;
    g_clear_pointer(&members->census, g_hash_table_unref);
    g_hash_table_unref(members->living);
    g_free(members->root);
    g_free(members);
}

const Collector member_collector = {.wants = wants_other_cpus,
                                    .open = open_members,
                                    .start = start_members,
                                    .record = see_record,
                                    .tick = take_census,
                                    .read = read_members,
                                    .close = close_members};
