#include "events/count/account/own.h"

#include "events/kernel/clock.h"
#include "events/kernel/life.h"
#include "events/kernel/perf.h"
#include "events/kernel/procfs.h"
#include "events/kernel/sysfile.h"
#include "events/kernel/task.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#define BITS(first, last) ((2U << (last)) - (1U << (first)))

enum {
    IN_RUSAGE = BITS(PROC_USER_NS, PROC_PEAK_RSS),
    IN_IO = BITS(PROC_READ_CHARS, PROC_WRITE_BYTES),
    OF_SCHEDULER = BITS(OWN_RUNQUEUE_NS, OWN_MIGRATIONS),
};

static _Thread_local int known_tid;

int own_tid(void)
{
    return known_tid ?: (known_tid = gettid());
}

void own_tid_forget(void)
{
    known_tid = 0;
}

typedef char Text[8192];

static bool read_text(OwnAccount *account, const char *name, Text text)
{
    char path[64];
    if (account->tid)
        snprintf(path, sizeof path, "/proc/self/task/%d/%s", account->shown_tid, name);
    else
        snprintf(path, sizeof path, "/proc/self/%s", name);
    if (!read_start(AT_FDCWD, path, text, sizeof(Text)))
        return false;
    if (!account->tid || account->tid == own_tid()) {
        account->read_calls++;
        account->read_chars += strlen(text);
    }
    return true;
}

static void put(OwnUsage *usage, unsigned figure, uint64_t number)
{
    usage->of[figure] = number;
    usage->known |= 1U << figure;
}

static void put_field(OwnUsage *usage, unsigned figure, const char *text, const char *key)
{
    const char *digits = find_field(text, key);
    if (digits)
        put(usage, figure, strtoull(digits, NULL, 10));
}

static void read_io(OwnAccount *account, OwnUsage *usage)
{
    static const char *const keys[] = {"rchar", "wchar",      "syscr",
                                       "syscw", "read_bytes", "write_bytes"};
    Text text;
    uint64_t calls = account->read_calls, chars = account->read_chars;
    if (!read_text(account, "io", text))
        return;
    for (unsigned i = 0; i < G_N_ELEMENTS(keys); i++)
        put_field(usage, PROC_READ_CHARS + i, text, keys[i]);
    usage->of[PROC_READ_CALLS] -= calls;
    usage->of[PROC_READ_CHARS] -= chars;
}

/* The scheduler's figures go with a thread when it ends. */
static void read_scheduler(OwnAccount *account, OwnUsage *usage)
{
    Text text;
    if (!account->tid && !__libc_single_threaded)
        return;
    const char *second = NULL;
    if (account->wanted & 1U << OWN_RUNQUEUE_NS && read_text(account, "schedstat", text) &&
        (second = strchr(text, ' ')) && strtoull(text, NULL, 10))
        put(usage, OWN_RUNQUEUE_NS, strtoull(second, NULL, 10));
    if (account->wanted & 1U << OWN_MIGRATIONS && read_text(account, "sched", text))
        put_field(usage, OWN_MIGRATIONS, text, "se.nr_migrations");
}

static void read_status(OwnAccount *account, OwnUsage *usage, bool with_switches)
{
    Text text;
    if (!read_text(account, "status", text))
        return;
    /* A process whose first thread has ended does not show it. */
    const char *peak_kib = find_field(text, "VmHWM");
    if (peak_kib)
        put(usage, PROC_PEAK_RSS, strtoull(peak_kib, NULL, 10) << 10);
    if (!with_switches)
        return;
    put_field(usage, PROC_VOLUNTARY_SWITCHES, text, "voluntary_ctxt_switches");
    put_field(usage, PROC_INVOLUNTARY_SWITCHES, text, "nonvoluntary_ctxt_switches");
    put(usage, PROC_SWITCHES,
        usage->of[PROC_VOLUNTARY_SWITCHES] + usage->of[PROC_INVOLUNTARY_SWITCHES]);
}

/* getrusage tells only of the thread that calls it. */
static void read_other_thread(OwnAccount *account, OwnUsage *usage)
{
    Text text;
    TaskStat stat;
    read_status(account, usage, true);
    if (!read_text(account, "stat", text) || !task_stat_parse(text, &stat))
        return;
    put(usage, PROC_USER_NS, stat.own.user_ns);
    put(usage, PROC_SYSTEM_NS, stat.own.system_ns);
    put(usage, PROC_FAULTS, stat.own.minor_faults + stat.own.major_faults);
    put(usage, PROC_MINOR_FAULTS, stat.own.minor_faults);
    put(usage, PROC_MAJOR_FAULTS, stat.own.major_faults);
}

static void read_rusage(OwnAccount *account, OwnUsage *usage)
{
    struct rusage used;
    if (account->tid && account->tid != own_tid()) {
        read_other_thread(account, usage);
        return;
    }
    if (getrusage(account->tid ? RUSAGE_THREAD : RUSAGE_SELF, &used) != 0)
        return;
    Usage figures = usage_from_rusage(&used);
    for (ProcField field = PROC_USER_NS; field <= PROC_PEAK_RSS; field++)
        put(usage, field, figures.of[field]);
    if (usage->of[PROC_PEAK_RSS] <= account->stale_peak)
        read_status(account, usage, false);
}

static bool read_thread_clock(int tid, struct timespec *used)
{
    enum { OF_THREAD = 4, BY_SCHEDULER = 2 };
    return clock_gettime((clockid_t)(~(unsigned)tid << 3 | OF_THREAD | BY_SCHEDULER), used) == 0;
}

/* A thread that is on a CPU is charged for that at the next tick, or when its clock is read. */
static void charge_threads(void)
{
    _Alignas(struct dirent64) char entries[4096];
    struct timespec used;
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        for (const char *at = entries; at < entries + size;) {
            const struct dirent64 *entry = (const void *)at;
            if (g_ascii_isdigit(*entry->d_name))
                read_thread_clock(proc_own_id(atoi(entry->d_name)), &used);
            at += entry->d_reclen;
        }
    }
    close(folder);
}

static void read_cpu_time(OwnAccount *account, OwnUsage *usage)
{
    struct timespec used;
    if (!account->tid && !__libc_single_threaded)
        charge_threads();
    if (account->tid ? read_thread_clock(account->tid == own_tid() ? 0 : account->tid, &used)
                     : clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0)
        put(usage, PROC_CPU_NS, (uint64_t)timespec_ns(used));
}

static void read_time(G_GNUC_UNUSED OwnAccount *account, OwnUsage *usage)
{
    usage->at = now_ns();
}

static void leave_reader_out(OwnAccount *account, OwnUsage *usage)
{
    OwnAccount reader = own_account(own_tid(), account->wanted & ~(1U << PROC_PEAK_RSS));
    OwnUsage own;
    reader.read_calls = account->read_calls;
    reader.read_chars = account->read_chars;
    own_account_read(&reader, true, &own);
    account->read_calls = reader.read_calls;
    account->read_chars = reader.read_chars;
    for (unsigned figure = 0; figure < OWN_FIGURES; figure++)
        if (figure != PROC_PEAK_RSS && usage->known & own.known & 1U << figure)
            usage->of[figure] -= MIN(usage->of[figure], own.of[figure]);
}

void own_account_read(OwnAccount *account, bool ending, OwnUsage *usage)
{
    static const struct {
        uint32_t figures;
        void (*read)(OwnAccount *account, OwnUsage *usage);
    } steps[] = {{OF_SCHEDULER, read_scheduler},
                 {IN_IO, read_io},
                 {IN_RUSAGE, read_rusage},
                 {0, read_time},
                 {1U << PROC_CPU_NS, read_cpu_time}};
    *usage = (OwnUsage){0};
    for (unsigned i = 0; i < G_N_ELEMENTS(steps); i++) {
        unsigned step = ending ? G_N_ELEMENTS(steps) - 1 - i : i;
        if (!steps[step].figures || steps[step].figures & account->wanted)
            steps[step].read(account, usage);
    }
    if (account->without_reader)
        leave_reader_out(account, usage);
}

/*
 * Until a thread is switched, its CPU time passes as real time does. Only what the hypervisor or an
 * interrupt takes is not charged to it, so the clock is soon read again.
 */
void own_account_follow(OwnAccount *account, OwnUsage *usage)
{
    enum { FRESH_NS = 100000, CLOCK = 1U << PROC_CPU_NS };
    uint32_t wanted = account->wanted;
    if (!(wanted & CLOCK) || !(wanted & IN_RUSAGE) || wanted & ~(CLOCK | IN_RUSAGE) ||
        account->tid != own_tid()) {
        own_account_read(account, true, usage);
        return;
    }
    *usage = (OwnUsage){.at = now_ns()};
    read_rusage(account, usage);
    uint64_t age = usage->at - account->clocked.at;
    if (usage->known && age < FRESH_NS && usage->of[PROC_SWITCHES] == account->clocked.switches) {
        put(usage, PROC_CPU_NS, account->clocked.cpu_ns + age);
        return;
    }
    read_cpu_time(account, usage);
    usage->at = account->clocked.at = now_ns();
    account->clocked.cpu_ns = usage->of[PROC_CPU_NS];
    account->clocked.switches = usage->of[PROC_SWITCHES];
}

OwnAccount own_account(int tid, uint32_t wanted)
{
    OwnAccount account = {.tid = tid, .wanted = wanted, .shown_tid = proc_id(tid ?: getpid())};
    struct rusage used;
    if (wanted & 1U << PROC_PEAK_RSS && getrusage(RUSAGE_SELF, &used) == 0) {
        uint64_t peak = usage_from_rusage(&used).of[PROC_PEAK_RSS];
        account.stale_peak = peak > task_peak_bytes(own_tid()) ? peak : 0;
    }
    return account;
}

const Reason *own_account_lack(const OwnAccount *account, unsigned figure)
{
    struct timespec used;
    if (account->tid && !read_thread_clock(account->tid, &used))
        return reason_new("Stop the meter before its thread ends.",
                          "the thread ended while its meter ran");
    if (figure >= PROC_FIELD_COUNT)
        return reason_new("Ask for rows by thread, for which each switch is traced.",
                          account->tid || __libc_single_threaded
                              ? "this kernel does not show that figure of the scheduler's"
                              : "the scheduler keeps that figure only for single threads");
    return hidden_figure_reason();
}

Account own_account_since(OwnAccount *account, const OwnUsage *start)
{
    Account since = {0};
    OwnUsage now;
    own_account_read(account, true, &now);
    for (ProcField field = 0; field < PROC_FIELD_COUNT; field++) {
        uint64_t before = field == PROC_PEAK_RSS ? 0 : MIN(start->of[field], now.of[field]);
        since.of[field] = now.known & start->known & 1U << field
                              ? value_exact((double)(now.of[field] - before))
                              : value_unavailable(own_account_lack(account, field));
    }
    account_doubt(&since, PROC_PEAK_RSS, PROC_PEAK_RSS, peak_so_far_reason(false));
    return since;
}
