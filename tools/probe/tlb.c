/*
 * How much memory the TLBs reach. Every page is the kernel's one page of zeros, so the curve needs
 * no memory, and has no step of a cache in it.
 */
#include "tools/probe/stage.h"

#include "events/base/each.h"
#include "events/kernel/sysfile.h"
#include "tools/microbench/loops.h"
#include "tools/probe/chain.h"
#include "tools/probe/curve.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define HUGE_PAGES "/sys/kernel/mm/transparent_hugepage"

enum { LEAST_PAGES = 8, MOST_PAGES = 1 << 14, MOST_POINTS = 64, PASSES = 3, STEP_LOADS = 4096 };
static const double LEAST_STEP = 1.25;

typedef struct {
    Crew *crew;
    const char *area;
    uint64_t offsets[CHAIN_LAPS * MOST_PAGES + STEP_LOADS];
    uint64_t length, at;
} Tour;

static uint64_t visit(void *data, G_GNUC_UNUSED unsigned member)
{
    Tour *tour = data;
    uint64_t zero = loop_zeros(tour->area, tour->offsets + tour->at, STEP_LOADS);
    tour->at = (tour->at + STEP_LOADS) % tour->length;
    return zero == 0 ? STEP_LOADS : STEP_WRONG;
}

/* In laps, like a chain. */
static void time_tour(Tour *tour, uint64_t pages, uint64_t stride, Rates *rates)
{
    uint64_t seed = 2;
    tour->length = CHAIN_LAPS * pages;
    tour->at = 0;
    for (uint64_t *lap = tour->offsets; lap < tour->offsets + tour->length; lap += pages) {
        for (uint64_t page = 0; page < pages; page++) {
            uint64_t other = random_below(&seed, page + 1);
            lap[page] = lap[other];
            lap[other] = page * stride;
        }
    }
    for (unsigned i = 0; i < STEP_LOADS; i++)
        tour->offsets[tour->length + i] = tour->offsets[i];
    crew_time(tour->crew, &(Drill){visit, tour, 2 * pages, MS / 4}, rates);
}

static void add_reach(Probe *probe, const char *name, uint64_t page_bytes, const Value reach[2])
{
    for (Tier tier = TIER_L1; tier <= TIER_L2; tier++) {
        Ceiling ceiling = ceiling_new(CEILING_TLB, tier, name);
        ceiling.bytes = page_bytes;
        ceiling.value = reach[tier - TIER_L1];
        g_array_append_val(probe->ceilings, ceiling);
    }
}

static void add_failure(Probe *probe, const char *name, uint64_t page_bytes, const Reason *reason)
{
    add_reach(probe, name, page_bytes,
              (Value[]){value_unavailable(reason), value_unavailable(reason)});
}

/* Whether loads all over one huge page are slower than those of as many lines side by side. */
static bool is_split(Tour *tour)
{
    enum { LINES = 256, LINE = 64 };
    Rates apart = {0}, together = {0};
    for (unsigned pass = 0; pass < PASSES; pass++) {
        time_tour(tour, LINES, 4096 + LINE, &apart);
        time_tour(tour, LINES, LINE, &together);
    }
    return rates_best(&together) > LEAST_STEP * rates_best(&apart);
}

/* The last two ceilings are those of small pages. */
static void add_as_small(Probe *probe, const char *name, uint64_t page_bytes)
{
    const Ceiling *small = AT(Ceiling, probe->ceilings, probe->ceilings->len - 2);
    const Reason *reason =
        reason_new("Have the hypervisor back the guest's memory with huge pages.",
                   "huge pages reach no further than small ones here, since the TLBs hold them in "
                   "small pieces");
    add_reach(probe, name, page_bytes,
              (Value[]){value_degrade(small[0].value, QUALITY_ESTIMATED, reason),
                        value_degrade(small[1].value, QUALITY_ESTIMATED, reason)});
}

static void measure(Probe *probe, Tour *tour, const char *name, uint64_t page_bytes, bool huge)
{
    g_auto(Arena) arena = {0};
    if (!arena_map(&arena, (MOST_PAGES + 1) * page_bytes, false, huge)) {
        add_failure(probe, name, page_bytes,
                    reason_new("Raise 'ulimit -v'.", "the probe could not map enough addresses"));
        return;
    }
    tour->area = arena.start + (huge ? -(uintptr_t)arena.start % page_bytes : 0);
    if (huge && is_split(tour)) {
        add_as_small(probe, name, page_bytes);
        return;
    }
    g_autofree Rates *rates = g_new0(Rates, MOST_POINTS);
    CurvePoint points[MOST_POINTS];
    unsigned count = 0;
    for (unsigned pass = 0; pass < PASSES; pass++) {
        count = 0;
        for (uint64_t pages = LEAST_PAGES; pages <= MOST_PAGES; pages = curve_next_size(pages, 4)) {
            time_tour(tour, pages, page_bytes, &rates[count]);
            points[count++].bytes = (double)(pages * page_bytes);
        }
        probe_progress(probe, (huge + (pass + 1.0) / PASSES) / 2);
    }
    for (unsigned i = 0; i < count; i++) {
        Ceiling point = ceiling_new(CEILING_CURVE, TIER_NONE, name);
        point.bytes = (uint64_t)points[i].bytes;
        ceiling_take(&point, &rates[i]);
        points[i].seconds = point.value.number;
        g_array_append_val(probe->ceilings, point);
    }
    g_autoptr(GArray) plateaus = curve_plateaus(points, count, LEAST_STEP);
    Value reach[2];
    for (unsigned i = 0; i < G_N_ELEMENTS(reach); i++) {
        double bytes = i < plateaus->len ? AT(Plateau, plateaus, i)->holds_bytes : NAN;
        reach[i] = isnan(bytes)
                       ? value_unavailable(
                             reason_new(NULL, "the curve of latencies has no step for this TLB"))
                       : value_exact(round(bytes / (double)page_bytes) * (double)page_bytes);
    }
    add_reach(probe, name, page_bytes, reach);
}

/* Without a huge page of zeros, each would take real memory. */
static const Reason *huge_obstacle(void)
{
    g_autofree char *mode = sysfile_read(HUGE_PAGES "/enabled");
    if (!mode || strstr(mode, "[never]"))
        return reason_new("Write madvise to " HUGE_PAGES "/enabled.",
                          "transparent huge pages are off");
    return sysfile_number(0, HUGE_PAGES "/use_zero_page")
               ? NULL
               : reason_new("Write 1 to " HUGE_PAGES "/use_zero_page.",
                            "the kernel has no huge page of zeros");
}

bool probe_tlb(Probe *probe, GError **error)
{
    g_autoptr(Crew) crew = probe_crew(probe, 1, error);
    if (!crew)
        return false;
    g_autofree Tour *tour = g_new0(Tour, 1);
    tour->crew = crew;
    uint64_t huge_bytes = sysfile_number(HUGE_BYTES, HUGE_PAGES "/hpage_pmd_size");
    measure(probe, tour, "small", sysconf(_SC_PAGESIZE), false);
    const Reason *obstacle = huge_obstacle();
    if (obstacle)
        add_failure(probe, "huge", huge_bytes, obstacle);
    else
        measure(probe, tour, "huge", huge_bytes, true);
    return true;
}
