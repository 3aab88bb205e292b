#include "tools/analyse/view/file_use.h"

#include "events/base/each.h"

/* Calls are shared out in proportion to bytes, yet all that is certain is that each moves one. */
static void add_doubts(FileUse *uses, const Transfer *first, const Transfer *end, bool writing)
{
    uint64_t calls = 0, bytes = 0, doubts = 0;
    for (const Transfer *transfer = first; transfer < end; transfer++) {
        calls += writing ? transfer->writes : transfer->reads;
        bytes += writing ? transfer->write_bytes : transfer->read_bytes;
        doubts += writing ? transfer->write_doubt : transfer->read_doubt;
    }
    for (const Transfer *transfer = first; transfer < end; transfer++) {
        uint64_t own = writing ? transfer->write_bytes : transfer->read_bytes;
        uint64_t doubt = writing ? transfer->write_doubt : transfer->read_doubt;
        uint64_t most = MIN(calls, own + doubt);
        uint64_t least = calls - MIN(calls, bytes - own + doubts - doubt + MIN(own, doubt));
        uses[transfer->resource].doubt += most - MIN(most, least);
    }
}

bool view_shows_transfer(const View *view, const Transfer *transfer)
{
    return view_shows(view, transfer->thread,
                      MIN(transfer->time_ns, AT(Run, view->recording->runs, 0)->elapsed_ns));
}

/* The transfers from one look at a process follow each other, with one time and thread. */
static void doubt_estimates(const View *view, FileUse *uses)
{
    const GArray *all = view->profile->transfers;
    for (unsigned from = 0, to = 0; from < all->len; from = to) {
        const Transfer *first = AT(Transfer, all, from);
        while (to < all->len && AT(Transfer, all, to)->time_ns == first->time_ns &&
               AT(Transfer, all, to)->thread == first->thread)
            to++;
        for (int writing = 0; writing < 2 && view_shows_transfer(view, first); writing++)
            add_doubts(uses, first, first + (to - from), writing);
    }
}

bool is_within_a_fifth(uint64_t figure, uint64_t doubt)
{
    /* A fifth of the least that the truth may be. */
    return doubt <= figure / 6;
}

bool file_use_is_mixed(const FileUse *use)
{
    enum { HARMLESS = 4 };
    return !use->is_guess && use->doubt > HARMLESS &&
           !is_within_a_fifth(use->sum.reads + use->sum.writes, use->doubt);
}

/* Some bytes never have a name, as the loader's do. */
static void mark_lacking(FileUse *uses, unsigned count)
{
    const Transfer *other = &uses->sum;
    uint64_t read = MAX(other->read_bytes, other->read_doubt),
             written = MAX(other->write_bytes, other->write_doubt);
    for (FileUse *use = uses + 1; use < uses + count; use++) {
        const Transfer *sum = &use->sum;
        use->may_lack = (sum->read_bytes && read > sum->read_bytes / 100) ||
                        (sum->write_bytes && written > sum->write_bytes / 100);
    }
}

static void give_up_guesses(FileUse *uses, unsigned count)
{
    Transfer *other = &uses->sum;
    for (FileUse *use = uses + 1; use < uses + count; use++) {
        Transfer *sum = &use->sum;
        use->is_guess = !is_within_a_fifth(sum->read_bytes + sum->write_bytes,
                                           sum->read_doubt + sum->write_doubt);
        if (!use->is_guess)
            continue;
        other->reads += sum->reads;
        other->writes += sum->writes;
        other->read_bytes += sum->read_bytes;
        other->write_bytes += sum->write_bytes;
        sum->reads = sum->writes = sum->read_bytes = sum->write_bytes = 0;
    }
}

FileUse *file_uses(const View *view)
{
    const Profile *profile = view->profile;
    FileUse *uses = g_new0(FileUse, profile->resources->len);
    FOR_EACH (Transfer, transfer, profile->transfers) {
        Transfer *sum = &uses[transfer->resource].sum;
        if (!view_shows_transfer(view, transfer))
            continue;
        sum->reads += transfer->reads;
        sum->writes += transfer->writes;
        sum->read_bytes += transfer->read_bytes;
        sum->write_bytes += transfer->write_bytes;
        sum->device_read_bytes += transfer->device_read_bytes;
        sum->device_write_bytes += transfer->device_write_bytes;
        sum->sequential += transfer->sequential;
        sum->random += transfer->random;
        sum->read_doubt += transfer->read_doubt;
        sum->write_doubt += transfer->write_doubt;
    }
    if (!profile->sampling.traces_io)
        doubt_estimates(view, uses);
    else
        mark_lacking(uses, profile->resources->len);
    give_up_guesses(uses, profile->resources->len);
    for (unsigned wait = 0; wait < profile->waits->len; wait++) {
        WaitTimes *times = &uses[AT(Wait, profile->waits, wait)->resource].times;
        times->wait_s += view->waits[wait].wait_s;
        times->stake_s += view->waits[wait].stake_s;
    }
    return uses;
}

bool is_wait_known(const View *view, const FileUse *uses, double seen_s)
{
    return seen_s > 0 || uses->times.wait_s <= view->run_s / 100;
}

bool view_cuts_transfers(const View *view)
{
    return view->options.thread || view->options.region || view_cuts_time(view);
}

bool view_has_exact_transfers(const View *view)
{
    const Sampling *sampling = &view->profile->sampling;
    return sampling->traces_io && !sampling->overflowed && !view_cuts_transfers(view);
}
