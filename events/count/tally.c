#include "events/count/tally.h"

void tally_add(Tally *tally, const Reading *reading)
{
    tally->readings++;
    Quality quality = reading->quality;
    if (quality == QUALITY_UNAVAILABLE) {
        /* A process is still worth its row when one of its threads was missed. */
        if (reading->tid)
            quality = QUALITY_ESTIMATED;
        tally->failed++;
    }
    tally->trust = value_degrade(tally->trust, quality, reading->reason);
    if (reading->quality == QUALITY_UNAVAILABLE)
        return;

    double count = (double)reading->count;
    if (reading->running_ns && reading->running_ns < reading->enabled_ns)
        count *= (double)reading->enabled_ns / (double)reading->running_ns;
    tally->sum += count;
    tally->peak = MAX(tally->peak, count);
    tally->enabled_ns += reading->enabled_ns;
    tally->running_ns += MIN(reading->running_ns, reading->enabled_ns);
    if (reading->running_ns)
        tally->covered_ns += reading->enabled_ns;
}

bool tally_takes_peak(const Event *event)
{
    return event->kind == EVENT_PAGES || event_is_proc(event, PROC_PEAK_RSS);
}

Value tally_value(const Tally *tally, const Event *event)
{
    if (tally->readings && tally->failed == tally->readings)
        return value_unavailable(tally->trust.reason);
    if (tally->enabled_ns && !tally->running_ns)
        return value_unavailable(
            reason_new("Use --exact or fewer sets, run for longer, or end other users of the PMU.",
                       "its counter group never got a turn on the PMU"));
    if (event->unproven && tally->running_ns && tally->sum == 0)
        return value_unavailable(reason_new(
            "If the event is rare, run for longer; else use bare metal or a larger instance.",
            "%s never moved, so this machine may not count it at all", event->name));

    Value value = value_exact((tally_takes_peak(event) ? tally->peak : tally->sum) * event->scale);
    value.user_only = event->user_only;
    if (tally->running_ns < tally->enabled_ns) {
        value.number *= (double)tally->enabled_ns / (double)tally->covered_ns;
        value = value_degrade(value, QUALITY_SCALED,
                              reason_new("Use --exact or fewer sets.",
                                         "counter groups took turns, so counts were scaled up"));
    }
    return value_depend(value, tally->trust);
}
