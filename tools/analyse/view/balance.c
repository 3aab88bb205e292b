#include "tools/analyse/view/balance.h"

#include "events/base/each.h"
#include "events/model/fold.h"
#include "tools/analyse/counts/metrics.h"

#include <math.h>

/* Usual costs, which only say how to divide what the kernel's total leaves over. */
static const double THREAD_EXIT_NS = 15e3, PROCESS_EXIT_NS = 100e3, FREEING_PER_FAULTING = 0.2,
                    SWITCH_PER_BRIEF_WAIT = 0.25;
/* An exit takes no longer than this, and half of the process's CPU time. */
static const double LONGEST_EXIT_NS = 1e6, FAR_ABOVE_USUAL = 4;
enum { BRIEF_WAIT_NS = 20000 };

Value kernel_cpu_s(const Recording *recording)
{
    Value seconds = AT(Run, recording->runs, 0)->cpu_ns;
    seconds.number /= 1e9;
    /* A CPU's clock also runs while it idles, and its ticks also count interrupts. */
    if (value_available(seconds) || recording->end_cause == END_CUT_SHORT ||
        recording->target_kind == TARGET_CPUS || !recording->readings->len)
        return seconds;
    g_autoptr(Report) counts = report_new(recording);
    analyse_metrics(counts);
    double counted_s = counted_cpu_s(counts);
    if (isnan(counted_s) || !recording->intervals->len)
        return isnan(counted_s) ? seconds : value_exact(counted_s);
    return value_degrade(value_exact(counted_s), QUALITY_ESTIMATED,
                         reason_new(NULL, "the total is the sum of the intervals' counts"));
}

uint64_t last_exit_ns(const Recording *recording)
{
    uint64_t elapsed_ns = AT(Run, recording->runs, 0)->elapsed_ns, last_ns = 0;
    FOR_EACH (Thread, thread, recording->threads)
        last_ns = MAX(last_ns, thread->ended ? thread->end_ns : elapsed_ns);
    return recording->target_kind == TARGET_COMMAND ? MIN(last_ns, elapsed_ns) : elapsed_ns;
}

static uint64_t brief_part(const Span *span)
{
    return state_is_running(span->state) ? 0
           : span->merged && span_part_ns(span) < FOLD_SHORT_NS
               ? span->length_ns
               : MIN(span->length_ns, MAX(span->parts, 1) * (uint64_t)BRIEF_WAIT_NS);
}

uint64_t balance_switch_ns(const CpuBalance *balance, const Span *span)
{
    return (uint64_t)(balance->switch_rate * (double)brief_part(span));
}

typedef struct {
    double running_ns, brief_waits_ns; /* the second is 0 if switches were timed */
    double exits_ns, longest_exits_ns;
    double *exit_ns; /* by thread */
    unsigned last;   /* the thread that ended last */
    double after_ns; /* from then to the end of the run: its exit, and any wait for a CPU */
} Expected;

static Expected expect(const Recording *recording)
{
    Expected usual = {.exit_ns = g_new0(double, recording->threads->len)};
    bool timed = false;
    FOR_EACH (Span, span, recording->profile->spans) {
        usual.running_ns += state_is_running(span->state) ? (double)span->length_ns : 0;
        usual.brief_waits_ns += (double)brief_part(span);
        usual.exit_ns[span->thread] += FREEING_PER_FAULTING * (double)span->trap_ns;
        timed |= span->switch_ns > 0;
    }
    usual.brief_waits_ns *= !timed;
    uint64_t last_ns = last_exit_ns(recording);
    usual.after_ns = (double)(AT(Run, recording->runs, 0)->elapsed_ns - last_ns);
    for (unsigned i = 0; i < recording->threads->len; i++) {
        const Thread *thread = AT(Thread, recording->threads, i);
        double *exit_ns = &usual.exit_ns[i];
        bool exits = thread->ended && thread->end_ns > 0; /* with -p, it may have done so before */
        *exit_ns = !exits                       ? 0
                   : thread->tid == thread->pid ? *exit_ns + PROCESS_EXIT_NS
                                                : THREAD_EXIT_NS;
        usual.last = exits && thread->end_ns == last_ns ? i : usual.last;
        usual.exits_ns += *exit_ns;
        usual.longest_exits_ns += exits ? LONGEST_EXIT_NS : 0;
    }
    usual.longest_exits_ns += usual.exits_ns > 0 ? usual.running_ns / 2 : 0;
    return usual;
}

/* Returns how much of `left_ns` it placed. */
static double place(CpuBalance *balance, const Recording *recording, const Expected *usual,
                    double left_ns)
{
    double switches_ns = SWITCH_PER_BRIEF_WAIT * usual->brief_waits_ns, placed_ns = 0;
    bool lacks_some =
        AT(Run, recording->runs, 0)->escaped || recording->profile->sampling.overflowed;
    /* A long exit, as of a process with much memory. */
    double long_ns = lacks_some ? 0
                                : CLAMP(left_ns - FAR_ABOVE_USUAL * (switches_ns + usual->exits_ns),
                                        0, usual->after_ns);
    left_ns -= long_ns;
    double factor = left_ns / MAX(switches_ns + usual->exits_ns, 1);
    /* Where something is known to be missing, exits get no more than is usual. */
    if (lacks_some || left_ns > usual->brief_waits_ns + usual->longest_exits_ns)
        factor = MIN(factor, 1);
    else if (SWITCH_PER_BRIEF_WAIT * factor > 1 && usual->exits_ns > 0)
        factor = (left_ns - usual->brief_waits_ns) / usual->exits_ns;
    balance->switch_rate = MIN(SWITCH_PER_BRIEF_WAIT * factor, 1);
    if (usual->brief_waits_ns > 0)
        FOR_EACH (Span, span, recording->profile->spans)
            placed_ns += (double)balance_switch_ns(balance, span);
    else
        balance->switch_rate = 0;
    for (unsigned i = 0; i < recording->threads->len; i++) {
        balance->exit_ns[i] =
            (uint64_t)MIN(usual->exit_ns[i] * factor + (i == usual->last ? long_ns : 0), 0x1p60);
        placed_ns += (double)balance->exit_ns[i];
    }
    return placed_ns;
}

CpuBalance balance_cpu_time(const Recording *recording)
{
    /* The total of a process that runs on lags by up to a tick in each running thread. */
    static const double LAG_NS = 20e6, TOLERANCE = 0.02;
    CpuBalance balance = {.kernel_s = kernel_cpu_s(recording),
                          .exit_ns = g_new0(uint64_t, recording->threads->len),
                          .scale = 1};
    double kernel_ns = balance.kernel_s.number * 1e9;
    if (!value_available(balance.kernel_s) || !(kernel_ns >= 0 && kernel_ns < 0x1p62))
        return balance;
    Expected usual = expect(recording);
    double placed_ns = usual.running_ns;
    if (kernel_ns > placed_ns)
        placed_ns += place(&balance, recording, &usual, kernel_ns - placed_ns);
    g_free(usual.exit_ns);
    double slack_ns =
        TOLERANCE * placed_ns + (recording->target_kind == TARGET_COMMAND ? 0 : LAG_NS);
    if (placed_ns == 0 ||
        kernel_ns - placed_ns > (AT(Run, recording->runs, 0)->escaped ? 1e3 : slack_ns))
        balance.unfollowed_s = (kernel_ns - placed_ns) / 1e9;
    else
        balance.scale = kernel_ns / placed_ns;
    return balance;
}

void balance_clear(CpuBalance *balance)
{
    g_clear_pointer(&balance->exit_ns, g_free);
}
