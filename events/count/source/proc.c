/* The source of proc/ events: what rusage and /proc know without perf events. */
#include "events/count/source/source.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/host.h"
#include "events/kernel/ticks.h"

/* The account of the target, or of one of its CPUs. */
typedef struct {
    int cpu;
    CpuTime at_start;
    Account before; /* at the end of the last interval */
} AccountRow;

typedef struct {
    CountRun *run;
    GArray *rows;
} Proc;

static void *open_proc(CountRun *run, G_GNUC_UNUSED GError **error)
{
    return g_memdup2(&(Proc){run, ARRAY_OF(AccountRow)}, sizeof(Proc));
}

static bool start_proc(void *state, G_GNUC_UNUSED GError **error)
{
    Proc *proc = state;
    const Target *target = proc->run->target;
    if (target_is_tasks(target)) {
        g_array_append_val(proc->rows, (AccountRow){.cpu = -1});
        return true;
    }
    g_autoptr(GArray) times = host_cpu_times();
    FOR_EACH (CpuTime, time, times)
        if (idlist_has(target->cpus, time->cpu))
            g_array_append_val(proc->rows, ((AccountRow){.cpu = time->cpu, .at_start = *time}));
    return true;
}

static Account account_of_cpu(const AccountRow *row, const GArray *times)
{
    Account account = account_blank(hidden_figure_reason());
    FOR_EACH (CpuTime, time, times) {
        uint64_t user_ns = time->user_ns - row->at_start.user_ns;
        uint64_t system_ns = time->system_ns - row->at_start.system_ns;
        if (time->cpu == row->cpu)
            account_set(&account, PROC_CPU_NS, PROC_SYSTEM_NS,
                        &(Usage){.of = {user_ns + system_ns, user_ns, system_ns}});
    }
    account_doubt(&account, PROC_CPU_NS, PROC_CPU_NS,
                  reason_new(NULL, "/proc gives CPU time in steps of 10 ms"));
    return account;
}

/* A process that no tick hits has all its time called user time: a quarter of a tick, on average,
 * for the worst length of life. */
static const Reason *brief_processes_refusal(const CountRun *run)
{
    double unsplit_ns = (double)run->forks * (double)tick_period_ns() / 4;
    if (!(unsplit_ns > run->account.of[PROC_CPU_NS].number / 5))
        return NULL;
    return reason_new("Use 'perfset record' as root.",
                      "the kernel cannot split the CPU time of such brief processes into user and "
                      "system");
}

static Value figure_of(const Proc *proc, const Account *account, ProcField field)
{
    Value figure = account_figure(account, field);
    if ((field != PROC_USER_NS && field != PROC_SYSTEM_NS) || !value_available(figure))
        return figure;
    const Reason *refusal = split_refusal((uint64_t)account->of[PROC_CPU_NS].number)
                                ?: brief_processes_refusal(proc->run);
    if (refusal)
        return value_unavailable(refusal);
    figure.quality = QUALITY_ESTIMATED;
    figure.reason = split_doubt();
    return figure;
}

static void add_readings(const Proc *proc, const Account *account, int cpu, bool whole_run)
{
    const CountRun *run = proc->run;
    for (unsigned i = 0; i < run->plan->counters->len; i++) {
        const Event *event = &AT(Counter, run->plan->counters, i)->event;
        if (event->kind != EVENT_PROC)
            continue;
        Reading reading = proc->run->now;
        reading.interval += whole_run;
        reading.counter = i;
        reading.cpu = cpu;
        reading_set(&reading, figure_of(proc, account, event->config));
        g_array_append_val(run->readings, reading);
    }
}

static void add_times(Account *sum, const Account *part)
{
    for (ProcField field = PROC_CPU_NS; field <= PROC_SYSTEM_NS; field++) {
        sum->of[field].number += part->of[field].number;
        sum->of[field] = value_depend(sum->of[field], part->of[field]);
    }
}

static void read_proc(void *state, bool last)
{
    const Proc *proc = state;
    const CountRun *run = proc->run;
    bool by_cpu = !target_is_tasks(run->target);
    bool whole_run = last && run->has_intervals;
    g_autoptr(GArray) times = by_cpu ? host_cpu_times() : NULL;
    Account all_added = {0}, all = {0};
    FOR_EACH (AccountRow, row, proc->rows) {
        Account account = by_cpu ? account_of_cpu(row, times) : run->account;
        Account added = account_advance(&account, &row->before);
        add_readings(proc, &added, row->cpu, false);
        if (whole_run)
            add_readings(proc, &account, row->cpu, true);
        add_times(&all_added, &added);
        add_times(&all, &account);
    }
    /* All CPUs together may have ticks enough for a split, where each has not. */
    if (by_cpu && proc->rows->len)
        add_readings(proc, &all_added, CPU_CHECKED_TOTAL, false);
    if (by_cpu && proc->rows->len && whole_run)
        add_readings(proc, &all, CPU_CHECKED_TOTAL, true);
}

static void close_proc(void *state)
{
    Proc *proc = state;
    g_array_unref(proc->rows);
    g_free(proc);
}

static const Reason *refuses(const Event *event, const Target *target)
{
    bool cpu_time = event->config <= PROC_SYSTEM_NS;
    bool switches = event->config >= PROC_SWITCHES && event->config <= PROC_INVOLUNTARY_SWITCHES;
    if (target->kind == TARGET_COMMAND || (target->kind == TARGET_PIDS && !switches) ||
        (target->kind == TARGET_CPUS && cpu_time))
        return NULL;
    return reason_new(switches ? "Measure a command." : "Measure a command, or use -p.",
                      "the kernel does not keep this figure for such a target");
}

const CountSource proc_source = {.refuses = refuses,
                                 .open = open_proc,
                                 .start = start_proc,
                                 .read = read_proc,
                                 .close = close_proc};
