#include "events/count/account/audit.h"

#include "events/base/each.h"
#include "events/count/tally.h"

#include <math.h>

/* The checked totals that a counter's intervals were given. */
typedef struct {
    double sum;     /* NAN if one had none */
    double surplus; /* beyond the account's figures */
    Value last;
    double last_figure; /* the account's */
    unsigned last_reading;
} Series;

struct Audit {
    const Plan *plan;
    bool has_rows, has_intervals;
    Account before; /* at the end of the last interval */
    Tally *so_far;  /* by counter */
    Tally *latest;
    Series *series;
};

Audit *audit_new(const Plan *plan, bool has_rows, bool has_intervals)
{
    Audit audit = {.plan = plan,
                   .has_rows = has_rows,
                   .has_intervals = has_intervals,
                   .so_far = g_new0(Tally, plan->counters->len),
                   .latest = g_new0(Tally, plan->counters->len),
                   .series = g_new0(Series, plan->counters->len)};
    return g_memdup2(&audit, sizeof audit);
}

void audit_free(Audit *audit)
{
    if (!audit)
        return;
    g_free(audit->so_far);
    g_free(audit->latest);
    g_free(audit->series);
    g_free(audit);
}

static const Event *event_at(const Audit *audit, unsigned counter)
{
    return &AT(Counter, audit->plan->counters, counter)->event;
}

static bool is_switches(ProcField field)
{
    return field >= PROC_SWITCHES && field <= PROC_INVOLUNTARY_SWITCHES;
}

/* A counter that agrees is kept where other figures add up to it, unless the account is shown too.
 */
static bool keeps_counter(const Audit *audit, ProcField field)
{
    bool has_parts = audit->has_rows;
    FOR_EACH (Counter, counter, audit->plan->counters) {
        if (event_is_proc(&counter->event, field))
            return false;
        has_parts |= counter->event.exclude_user;
    }
    return is_switches(field) || (has_parts && field != PROC_CPU_NS);
}

static bool agrees(Value counted, const Account *account, ProcField field)
{
    double figure = account->of[field].number;
    double slack = field == PROC_CPU_NS ? (double)account->cpu_slack_ns : 0;
    return !account->lacks_children &&
           fabs(figure - counted.number) <= account_tolerance(field, figure) + slack;
}

static Value judge(const Audit *audit, Value counted, const Account *account, ProcField field)
{
    Value figure = account_figure(account, field);
    /* Only an exact figure can show that the kernel took no faults to speak of. */
    bool whole =
        counted.quality == QUALITY_EXACT && (!counted.user_only || figure.quality == QUALITY_EXACT);
    if (!value_available(counted))
        return value_available(figure) ? figure : counted;
    if (agrees(counted, account, field))
        return whole && (figure.quality != QUALITY_EXACT || keeps_counter(audit, field)) ? counted
                                                                                         : figure;
    if (figure.number >= counted.number)
        return figure;
    /* A clock also runs while a hypervisor has the CPU. */
    if (field == PROC_CPU_NS && account->of[field].quality == QUALITY_EXACT)
        return figure;
    if (is_switches(field) && account->lacks_switches)
        return counted;
    const Reason *doubt = is_switches(field) && !account->lacks_children ? NULL : figure.reason;
    return value_degrade(counted, QUALITY_ESTIMATED,
                         doubt
                             ?: reason_new(NULL, "the kernel's accounting has fewer: it leaves out "
                                                 "faults that end in a signal, and children that "
                                                 "no parent waited for"));
}

static void append(GArray *readings, Reading like, unsigned counter, Value total)
{
    like.counter = counter;
    like.cpu = CPU_CHECKED_TOTAL;
    reading_set(&like, total);
    g_array_append_val(readings, like);
}

/* The field that the counter is checked against here, or -1. */
static int field_of(const Audit *audit, unsigned counter, const Account *account)
{
    int field = event_account(event_at(audit, counter));
    if (field < 0 || !audit->so_far[counter].readings)
        return -1;
    return value_available(account->of[field]) || account->lacks_children ? field : -1;
}

static void add_up(Audit *audit, const Account *account, Reading like, GArray *readings,
                   unsigned first)
{
    for (unsigned i = 0; i < audit->plan->counters->len; i++)
        audit->latest[i] = (Tally){0};
    for (unsigned i = first; i < readings->len; i++) {
        Reading *reading = AT(Reading, readings, i);
        const Event *event = event_at(audit, reading->counter);
        int field = event_account(event);
        if (field >= 0 && event->user_only && !value_available(account->of[field]) &&
            reading->quality == QUALITY_EXACT) {
            reading->quality = QUALITY_ESTIMATED;
            reading->reason = reason_new("Run as root.", "the faults that the kernel takes for the "
                                                         "program are left out");
        }
        if (reading->tid || reading->interval != like.interval || field < 0)
            continue;
        tally_add(&audit->latest[reading->counter], reading);
        tally_add(&audit->so_far[reading->counter], reading);
    }
}

/* The account lags a clock by a tick or two, which can hide a gap that only the run so far shows.
 */
static Value judge_interval(const Audit *audit, unsigned counter, ProcField field,
                            const Account *added, const Account *account)
{
    Value counted = tally_value(&audit->latest[counter], event_at(audit, counter));
    Value so_far = tally_value(&audit->so_far[counter], event_at(audit, counter));
    if (field != PROC_CPU_NS) {
        /* A counter is read a moment after the account, so a few faults may be early. */
        bool ahead = so_far.number > account->of[field].number && !agrees(so_far, account, field);
        return ahead || agrees(counted, added, field) ? judge(audit, counted, added, field)
                                                      : account_figure(added, field);
    }
    Value total = judge(audit, counted, added, field);
    if (!added->cpu_slack_ns || agrees(so_far, account, field))
        return total;
    return value_degrade(total, QUALITY_ESTIMATED,
                         reason_new(NULL, "the clock has fallen out of step with the kernel's "
                                          "accounting, which is too coarse for one interval"));
}

/* A counter is read after the account, on a busy machine long after. What it counted in between is
 * in this interval's figure, though the interval before has had it already. */
static Value count_once(Audit *audit, unsigned counter, ProcField field, const Account *added,
                        Value total)
{
    Value counted = tally_value(&audit->latest[counter], event_at(audit, counter));
    if (!value_available(counted) || !value_available(added->of[field]))
        return total;
    double early = MAX(MIN(audit->series[counter].surplus, total.number - counted.number), 0);
    total.number -= early;
    audit->series[counter].surplus += total.number - added->of[field].number;
    if (early <= account_tolerance(field, total.number))
        return total;
    return value_degrade(total, QUALITY_ESTIMATED,
                         reason_new(NULL, "the counters were read late, so an earlier interval has "
                                          "a part of this one"));
}

void audit_interval(Audit *audit, const Account *account, Reading like, GArray *readings,
                    unsigned first)
{
    add_up(audit, account, like, readings, first);
    Account added = account_advance(account, &audit->before);
    for (unsigned i = 0; audit->has_intervals && i < audit->plan->counters->len; i++) {
        int field = field_of(audit, i, &added);
        Series *series = &audit->series[i];
        if (field < 0) {
            series->sum = NAN;
            continue;
        }
        series->last =
            count_once(audit, i, field, &added, judge_interval(audit, i, field, &added, account));
        series->sum += value_available(series->last) ? series->last.number : NAN;
        series->last_figure = added.of[field].number;
        series->last_reading = readings->len;
        append(readings, like, i, series->last);
    }
}

/* Each interval took the counter's figure or the account's, which differ by a few. The last one
 * gets what is left of the run's total, or else the total becomes their sum. More would distort
 * either. */
static Value close_series(const Series *series, ProcField field, Value total, GArray *readings)
{
    Value last = series->last;
    double missing = total.number - series->sum;
    if (field == PROC_CPU_NS || !value_available(total) || missing == 0 ||
        !(fabs(missing) <= 2 * account_tolerance(field, last.number)))
        return total;
    last.number += missing;
    if (last.number < 0) {
        total.number = -missing <= account_tolerance(field, 0) ? series->sum : total.number;
        return total;
    }
    if (!(fabs(last.number - series->last_figure) <= account_tolerance(field, series->last_figure)))
        last =
            value_degrade(last, QUALITY_ESTIMATED,
                          reason_new(NULL, "it has what the earlier intervals left of the total"));
    reading_set(AT(Reading, readings, series->last_reading), last);
    return total;
}

/* A coarse account agrees with much. Over a short run, that is too little to call a clock exact. */
static Value judge_run(const Audit *audit, unsigned counter, const Account *account,
                       ProcField field)
{
    Value total = judge(audit, tally_value(&audit->so_far[counter], event_at(audit, counter)),
                        account, field);
    Value figure = account_figure(account, field);
    if (field != PROC_CPU_NS || total.quality != QUALITY_EXACT ||
        fabs(total.number - figure.number) <= 2 * account_tolerance(field, figure.number))
        return total;
    figure.number = MAX(figure.number, total.number);
    return figure;
}

Value audit_whole_run(Audit *audit, const Account *account, Reading like, GArray *readings)
{
    /* Two counters of one thing get one total: that of the first, unless the other's is better. */
    Value totals[PROC_FIELD_COUNT] = {0};
    bool counted[PROC_FIELD_COUNT] = {0};
    for (unsigned i = 0; i < audit->plan->counters->len; i++) {
        int field = field_of(audit, i, account);
        if (field < 0)
            continue;
        Value total = judge_run(audit, i, account, field);
        if (!counted[field] || total.quality < totals[field].quality)
            totals[field] = total;
        counted[field] = true;
    }
    for (unsigned i = 0; i < audit->plan->counters->len; i++) {
        bool is_cpu_time = counted[PROC_CPU_NS] && event_is_proc(event_at(audit, i), PROC_CPU_NS);
        int field = is_cpu_time ? PROC_CPU_NS : field_of(audit, i, account);
        if (field >= 0)
            append(readings, like, i,
                   audit->has_intervals
                       ? close_series(&audit->series[i], field, totals[field], readings)
                       : totals[field]);
    }
    return counted[PROC_CPU_NS] ? totals[PROC_CPU_NS] : account_figure(account, PROC_CPU_NS);
}
