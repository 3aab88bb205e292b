#include "events/count/evlist.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/base/pairkey.h"
#include "events/count/attr.h"
#include "events/kernel/perf.h"
#include "events/kernel/userpage.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    uint64_t count, enabled, running;
} Totals;

/* One counter on one task and CPU. The members of a group are adjacent, leader first. */
typedef struct {
    int fd;
    int counter;      /* -1 for a clock: it runs whenever the task is on this CPU */
    unsigned members; /* of the group, in its leader; else 0 */
    int task, cpu;
    bool starts_at_exec;
    Totals last, added;
    uint64_t lead_ns; /* of a clock: how far it ran on until the others were read or started */
    const Reason *failure;
    struct perf_event_mmap_page *page; /* if it may be read in user space */
} Slot;

struct Evlist {
    const Plan *plan;
    EvlistOptions options;
    bool task_per_cpu, of_cgroup, has_run;
    GArray *slots;
};

bool evlist_takes(const Counter *counter, const EvlistOptions *options)
{
    EventKind kind = counter->event.kind;
    return (counter->pass == EVERY_PASS || counter->pass == options->pass) &&
           (kind == EVENT_SOFTWARE || kind == EVENT_CORE ||
            (kind == EVENT_UNCORE && options->with_uncore));
}

bool evlist_is_hybrid(const Plan *plan)
{
    FOR_EACH (Counter, counter, plan->counters)
        if (counter->event.kind != EVENT_UNCORE && counter->event.cpus)
            return true;
    return false;
}

const Reason *set_uid_reason(void)
{
    return reason_new("Run perfset as the program's owner.",
                      "the kernel does not count in a set-uid or unreadable program");
}

/* The kernel refuses top-down events that sample, or whose leader does. */
static bool may_sample(const Plan *plan, const Slot *slot)
{
    for (unsigned i = 0; i < MAX(slot->members, 1); i++)
        if (AT(Counter, plan->counters, slot->counter + i)->event.constraint.follower)
            return false;
    return true;
}

/* The register of the top-down events holds their shares, which only the kernel makes counts of. */
static bool is_for_user_space(const Evlist *evlist, const Slot *slot)
{
    const Counter *counter =
        slot->counter < 0 ? NULL : AT(Counter, evlist->plan->counters, slot->counter);
    return evlist->options.in_user_space && counter && counter->event.kind == EVENT_CORE &&
           !counter->event.constraint.follower;
}

static int open_counter(Evlist *evlist, const Attachment *where, const Slot *slot, int group)
{
    const EvlistOptions *options = &evlist->options;
    if (slot->counter < 0) {
        struct perf_event_attr clock = perf_dummy_attr();
        clock.read_format = event_attr(&(Event){0}).read_format;
        if (!options->exits)
            clock.read_format |= PERF_FORMAT_GROUP;
        return attachment_open(where, clock, slot->task, slot->cpu, -1);
    }
    struct perf_event_attr attr =
        event_attr(&AT(Counter, evlist->plan->counters, slot->counter)->event);
    if (is_for_user_space(evlist, slot))
        userpage_prepare_attr(&attr);
    /* A group's members exit one by one, so each must then report for itself. */
    if (options->exits)
        exits_prepare_attr(&attr);
    else
        attr.read_format |= PERF_FORMAT_GROUP;

    struct perf_event_attr sampling = attr;
    if (options->sampler && !options->exits && may_sample(evlist->plan, slot) &&
        options->prepare_sampling(options->sampler, slot->counter, &sampling)) {
        int fd = attachment_open(where, sampling, slot->task, slot->cpu, group);
        if (fd >= 0) {
            options->sampling_opened(options->sampler, slot->counter, fd, slot->cpu);
            return fd;
        }
    }
    return attachment_open(where, attr, slot->task, slot->cpu, group);
}

static bool is_plain_software(const Plan *plan, unsigned index)
{
    const Counter *counter = AT(Counter, plan->counters, index);
    return event_is_software(&counter->event) && !counter->event.cpus &&
           plan_group_size(plan, index) == 1;
}

static unsigned group_size(const Evlist *evlist, unsigned first)
{
    const Plan *plan = evlist->plan;
    unsigned end = first;
    while (evlist->options.joins_software && end < plan->counters->len && end - first < MAX_GROUP &&
           is_plain_software(plan, end))
        end++;
    return end > first ? end - first : plan_group_size(plan, first);
}

static bool open_group(Evlist *evlist, const Attachment *where, Slot like, GError **error)
{
    unsigned leader = evlist->slots->len;
    unsigned size = like.counter < 0 ? 1 : group_size(evlist, like.counter);
    like.starts_at_exec = where->on_exec;
    for (unsigned i = 0; i < size; i++) {
        Slot slot = like;
        slot.counter += i;
        slot.members = i == 0 ? size : 0;
        const Slot *first = i ? AT(Slot, evlist->slots, leader) : NULL;
        slot.fd = first && first->fd < 0
                      ? -1
                      : open_counter(evlist, where, &slot, first ? first->fd : -1);
        if (first && first->fd < 0) {
            slot.failure = first->failure;
        } else if (slot.fd < 0 && errno == EMFILE) {
            return perf_fail_open(error);
        } else if (slot.fd < 0 && errno == ESRCH && i == 0) {
            return true; /* the thread has exited, so there is nothing to miss */
        } else if (slot.fd < 0) {
            slot.failure = reason_new(NULL, "the counter could not be opened: %s", strerror(errno));
        } else if (is_for_user_space(evlist, &slot)) {
            slot.page = perf->map(slot.fd, getpagesize());
        }
        g_array_append_val(evlist->slots, slot);
        if (slot.fd >= 0 && slot.counter >= 0 && slot.task >= 0 && evlist->options.exits)
            exits_add(evlist->options.exits, slot.counter, slot.fd, slot.cpu);
    }
    return true;
}

static bool open_place(Evlist *evlist, const Attachment *where, int task, int cpu, GError **error)
{
    const GArray *counters = evlist->plan->counters;
    if (evlist->task_per_cpu && plan_has_kind(evlist->plan, EVENT_CORE) &&
        !open_group(evlist, where, (Slot){.counter = -1, .task = task, .cpu = cpu}, error))
        return false;
    for (unsigned i = 0; i < counters->len; i += group_size(evlist, i)) {
        const Counter *leader = AT(Counter, counters, i);
        bool elsewhere = cpu >= 0 && leader->event.cpus && !idlist_has(leader->event.cpus, cpu);
        if (evlist_takes(leader, &evlist->options) && leader->event.kind != EVENT_UNCORE &&
            !elsewhere &&
            !open_group(evlist, where, (Slot){.counter = (int)i, .task = task, .cpu = cpu}, error))
            return false;
    }
    return true;
}

static bool open_uncore(Evlist *evlist, GError **error)
{
    static const Attachment whole_cpu = {0};
    for (unsigned i = 0; i < evlist->plan->counters->len; i++) {
        const Counter *counter = AT(Counter, evlist->plan->counters, i);
        if (counter->event.kind != EVENT_UNCORE || !evlist_takes(counter, &evlist->options))
            continue;
        FOR_EACH (int, cpu, counter->event.cpus)
            if (!open_group(evlist, &whole_cpu, (Slot){.counter = (int)i, .task = -1, .cpu = *cpu},
                            error))
                return false;
    }
    return true;
}

Evlist *evlist_open(const Plan *plan, const Attachment *attachment, const EvlistOptions *options,
                    GError **error)
{
    g_autoptr(Evlist) evlist = g_new0(Evlist, 1);
    evlist->plan = plan;
    evlist->options = *options;
    evlist->slots = ARRAY_OF(Slot);
    evlist->of_cgroup = attachment->flags & PERF_FLAG_PID_CGROUP;
    evlist->task_per_cpu = evlist->of_cgroup || (options->per_cpu && !attachment->needs_cpu);

    FOR_EACH (int, task, attachment->tasks) {
        if (!options->per_cpu && !attachment->needs_cpu) {
            if (!open_place(evlist, attachment, *task, -1, error))
                return NULL;
            continue;
        }
        FOR_EACH (int, cpu, attachment->cpus)
            if (!open_place(evlist, attachment, *task, *cpu, error))
                return NULL;
    }
    return open_uncore(evlist, error) ? g_steal_pointer(&evlist) : NULL;
}

void evlist_close(Evlist *evlist)
{
    if (!evlist)
        return;
    FOR_EACH (Slot, slot, evlist->slots) {
        if (slot->page)
            munmap(slot->page, getpagesize());
        if (slot->fd >= 0)
            perf->close(slot->fd);
    }
    g_array_unref(evlist->slots);
    g_free(evlist);
}

void evlist_disable(Evlist *evlist)
{
    FOR_EACH (Slot, slot, evlist->slots)
        if (slot->members && slot->fd >= 0)
            perf->ioctl(slot->fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void update(Slot *slot, Totals now)
{
    slot->added = (Totals){now.count - slot->last.count, now.enabled - slot->last.enabled,
                           now.running - slot->last.running};
    slot->last = now;
}

static bool read_slot(Slot *slot, void *buffer, size_t size)
{
    /* ECHILD: a copy of the group is half gone, because its thread is exiting just now. */
    for (int tries = 0; tries < 1000; tries++) {
        ssize_t length = perf->read(slot->fd, buffer, size);
        if (length > 0)
            return true;
        if (length == 0 || errno != ECHILD)
            break;
        g_thread_yield();
    }
    slot->failure = reason_new(NULL, "the kernel stopped the counter");
    return false;
}

static void read_group(const Evlist *evlist, Slot *leader)
{
    GroupCounts group;
    if (leader->failure)
        return;
    bool together = !evlist->options.exits;
    bool group_read = together && read_slot(leader, &group, sizeof group);
    unsigned opened = 0;
    for (Slot *slot = leader; slot < leader + leader->members; slot++) {
        Totals own;
        if (slot->fd < 0)
            continue;
        if (group_read)
            update(slot, (Totals){group.counts[opened++], group.enabled, group.running});
        else if (together)
            slot->failure = leader->failure;
        else if (read_slot(slot, &own, sizeof own))
            update(slot, own);
    }
}

/* Counters are started and read one after another, so a clock sees some time that they do not. */
static void measure_leads(Evlist *evlist)
{
    FOR_EACH (Slot, slot, evlist->slots) {
        if (slot->counter >= 0 || slot->starts_at_exec)
            continue;
        Slot again = *slot;
        read_group(evlist, &again);
        slot->lead_ns = again.last.running - slot->last.running;
    }
}

void evlist_enable(Evlist *evlist)
{
    FOR_EACH (Slot, slot, evlist->slots)
        if (slot->members && slot->fd >= 0 && !slot->starts_at_exec)
            perf->ioctl(slot->fd, PERF_EVENT_IOC_ENABLE, 0);
    if (evlist->task_per_cpu)
        measure_leads(evlist);
}

/* The times may lag, which does no harm while the group has had the PMU throughout. */
static bool read_group_in_user_space(const Evlist *evlist, Slot *leader)
{
    uint64_t counts[MAX_GROUP], time_ns = 0;
    for (unsigned i = leader->members; i-- > 0;)
        if (!leader[i].page || leader[i].last.enabled != leader[i].last.running ||
            AT(Counter, evlist->plan->counters, leader[i].counter)->event.unproven ||
            !userpage_read(leader[i].page, userpage_read_counter, &counts[i], &time_ns))
            return false;
    time_ns = MAX(time_ns, leader->last.running);
    for (unsigned i = 0; i < leader->members; i++)
        update(&leader[i], (Totals){counts[i], time_ns, time_ns});
    return true;
}

static bool nearly_all(uint64_t part, uint64_t whole)
{
    return (double)part >= (double)whole * 0.999;
}

/*
 * A counter of one task on one CPU stays "enabled" while the task runs elsewhere, so its own times
 * would pass for multiplexing. It was never displaced if its running times on all CPUs add up to
 * the task's time. Otherwise the clock on that CPU says for how long it should have run.
 * A cgroup's counter may be "enabled" for far longer than the run, if the cgroup was off that CPU
 * as it started.
 */
static void correct_enabled(const Evlist *evlist, Slot *begin, Slot *end)
{
    g_autofree Totals *sums = g_new0(Totals, evlist->plan->counters->len);
    for (Slot *slot = begin; slot < end; slot++) {
        if (slot->counter < 0)
            continue;
        sums[slot->counter].running += slot->added.running;
        sums[slot->counter].enabled = MAX(sums[slot->counter].enabled, slot->added.enabled);
    }
    uint64_t on_cpu = 0, surely_on_cpu = 0;
    for (Slot *slot = begin; slot < end; slot++) {
        if (slot->counter < 0) {
            on_cpu = slot->added.running;
            surely_on_cpu = on_cpu - MIN(slot->lead_ns, on_cpu);
            continue;
        }
        const Totals *sum = evlist->of_cgroup ? &slot->added : &sums[slot->counter];
        bool displaced =
            AT(Counter, evlist->plan->counters, slot->counter)->event.kind == EVENT_CORE &&
            !nearly_all(sum->running, sum->enabled) &&
            !nearly_all(slot->added.running, surely_on_cpu);
        slot->added.enabled = displaced ? on_cpu : slot->added.running;
    }
}

static void read_slots(Evlist *evlist, bool by_counted_thread)
{
    FOR_EACH (Slot, slot, evlist->slots) {
        if (slot->members && !(by_counted_thread && read_group_in_user_space(evlist, slot)))
            read_group(evlist, slot);
        evlist->has_run |= slot->starts_at_exec && slot->last.enabled;
    }
    for (unsigned begin = 0, end = 0; evlist->task_per_cpu && begin < evlist->slots->len;
         begin = end) {
        Slot *first = AT(Slot, evlist->slots, begin);
        while (end < evlist->slots->len && AT(Slot, evlist->slots, end)->task == first->task)
            end++;
        if (first->task >= 0)
            correct_enabled(evlist, first, first + (end - begin));
    }
    if (evlist->task_per_cpu)
        measure_leads(evlist);
}

/* Once it has moved in any group, the event's 0 in some row or interval is a true one. */
static void prove_event(const Plan *plan, unsigned index)
{
    const Event *moved = &AT(Counter, plan->counters, index)->event;
    if (!moved->unproven)
        return;
    FOR_EACH (Counter, counter, plan->counters) {
        Event *event = &counter->event;
        if (event->unproven && event->type == moved->type && event->config == moved->config &&
            event->config1 == moved->config1)
            event->unproven = false;
    }
}

static void add_slot(const Evlist *evlist, const Slot *slot, Reading *reading)
{
    reading->count += slot->added.count;
    if (slot->added.count)
        prove_event(evlist->plan, slot->counter);
    reading->enabled_ns += slot->added.enabled;
    reading->running_ns += slot->added.running;

    const Reason *failure = slot->failure;
    if (!failure && slot->starts_at_exec && !evlist->has_run)
        failure = set_uid_reason();
    if (failure) {
        reading->quality = QUALITY_UNAVAILABLE;
        reading->reason = failure;
    }
}

/* After a system call, the CPU mispredicts the return from each function around it. */
__attribute__((flatten)) void evlist_add_up(Evlist *evlist, bool by_counted_thread, GArray *totals)
{
    read_slots(evlist, by_counted_thread);
    FOR_EACH (Slot, slot, evlist->slots)
        if (slot->counter >= 0)
            add_slot(evlist, slot, AT(Reading, totals, slot->counter));
}

int evlist_sole_group(const Evlist *evlist, GroupCounts *last)
{
    const Slot *slots = AT(Slot, evlist->slots, 0);
    unsigned size = evlist->plan->counters->len;
    if (evlist->slots->len != size || slots->counter != 0 || slots->members != size ||
        evlist->options.exits)
        return -1;
    for (unsigned i = 0; i < size; i++) {
        if (slots[i].failure || slots[i].page)
            return -1;
        last->counts[i] = slots[i].last.count;
    }
    return slots->fd;
}

void evlist_read(Evlist *evlist, Reading like, GArray *readings)
{
    read_slots(evlist, false);
    /* With -p, many threads' slots go into one reading: key -> index + 1. */
    g_autoptr(GHashTable) merged = pair_table_new(NULL);
    FOR_EACH (Slot, slot, evlist->slots) {
        if (slot->counter < 0)
            continue;
        gpointer key = pair_key(slot->counter, slot->cpu);
        if (!g_hash_table_contains(merged, key)) {
            like.counter = slot->counter;
            like.cpu = slot->cpu;
            g_array_append_val(readings, like);
            g_hash_table_insert(merged, key, GUINT_TO_POINTER(readings->len));
        }
        add_slot(evlist, slot,
                 AT(Reading, readings, GPOINTER_TO_UINT(g_hash_table_lookup(merged, key)) - 1));
    }
}
