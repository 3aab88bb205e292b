#include "tools/analyse/service/memory.h"

#include "events/model/program.h"
#include "tools/analyse/service/growth.h"
#include "tools/analyse/service/paths.h"
#include "tools/report/grouping.h"

#include <string.h>

/* clang-format off */
#define MemoryRow_COLUMNS(X) \
    X(name, TEXT, COLUMN_NAME, "Its name.") \
    X(pid, ID, 0, "Its id.") \
    X(resident, BYTES, 0, "All that it had resident at `to_s`.") \
    X(anonymous, BYTES, 0, "The part that is neither of files nor shared: its heap and stacks.") \
    X(from_s, SECONDS, COLUMN_DETAIL, "The start of the time that was judged, which leaves out a fifth for warming up.") \
    X(to_s, SECONDS, COLUMN_DETAIL, "Its end.") \
    X(growth, BYTES, 0, "By how much `anonymous` rose in that time; 0 if it fell, and null if the time is too short for two looks.") \
    X(growth_per_s, BYTES, COLUMN_DETAIL, "That, for each second.") \
    X(trend, TEXT, 0, "`growing`, `filling` (memory that it had reserved), `uneven`, `steady`, or `brief` if there was too little time to tell.")
#define MemoryPathRow_COLUMNS(X) \
    X(pid, ID, 0, "The process.") \
    X(function, TEXT, COLUMN_NAME, "The program's innermost function that is no allocator.") \
    X(file, TEXT, COLUMN_PATH, "Its source file.") \
    X(line, ID, 0, "The line in it.") \
    X(kept, BYTES, 0, "Its share of the process's `growth`; an estimate.") \
    X(kept_pct, PERCENT, COLUMN_BAR, "Its share of the sampled pages that stayed.") \
    X(samples, COUNT, 0, "How many sampled page faults that rests on.") \
    X(stack, TEXT, COLUMN_PROSE | COLUMN_APART, "The calls around that function, outermost first.")
#define MemoryPointRow_COLUMNS(X) \
    X(pid, ID, 0, "The process.") \
    X(name, TEXT, COLUMN_NAME, "Its name.") \
    X(time_s, SECONDS, 0, "The moment.") \
    X(resident, BYTES, 0, "All that it had resident.") \
    X(anonymous, BYTES, 0, "The part that is neither of files nor shared.")
/* clang-format on */
DECLARE_ROW(MemoryRow);
DECLARE_ROW(MemoryPathRow);
DECLARE_ROW(MemoryPointRow);

enum { MOST_HISTORIES = 12, MOST_POINTS = 120, MOST_FINDINGS = 3 };
/* A path is named only if that many sampled pages stayed, and it has that share of them. */
enum { LEAST_PAGES = 5, NAMED_PCT = 40 };
enum { JVM_SECONDS = 60, BY_PRODUCT_PCT = 33 };

DEFINE_TABLE(
    memory_use, MemoryRow, BASIS_PROC, ON_LOSS_UNAFFECTED, .title = "Memory",
    .row = "process that lived long enough for a look at its memory, the fastest growing first",
    .top = 5);
DEFINE_TABLE(memory_paths, MemoryPathRow, BASIS_SAMPLES, ON_LOSS_THINNER,
             .title = "Memory that stayed, by where it was first touched",
             .row = "call path in which a growing process touched pages that stayed resident",
             .top = 5);
DEFINE_TABLE(memory_history, MemoryPointRow, BASIS_PROC, ON_LOSS_UNAFFECTED,
             .title = "Memory over time", .row = "moment of the first 12 processes of `memory_use`",
             .help = "A process has at most about 120 moments.", .on_request = true);

static double growth_of(const Usage *usage)
{
    return MAX((double)usage_at(usage, usage->judged.end_ns)->anonymous_bytes -
                   (double)usage_at(usage, usage->judged.start_ns)->anonymous_bytes,
               0);
}

static int compare_growth(gconstpointer left, gconstpointer right)
{
    const Usage *a = *(Usage *const *)left, *b = *(Usage *const *)right;
    double more = (b->trend == TREND_GROWING) - (a->trend == TREND_GROWING)
                      ?: growth_of(b) - growth_of(a)
                      ?: (double)usage_at(b, b->judged.end_ns)->anonymous_bytes -
                             (double)usage_at(a, a->judged.end_ns)->anonymous_bytes;
    return (more > 0) - (more < 0);
}

static void add_use(Table *table, const Usage *usage)
{
    static const double TWO_LOOKS_S = 0.1;
    static const char *const trends[] = {"brief", "steady", "uneven", "filling", "growing"};
    const MemoryLook *last = usage_at(usage, usage->judged.end_ns);
    double from_s = (double)usage->judged.start_ns / 1e9, to_s = (double)usage->judged.end_ns / 1e9;
    double growth = to_s - from_s >= TWO_LOOKS_S ? growth_of(usage) : NAN;
    ADD_ROW(MemoryRow, table, .name = usage->thread->name, .pid = usage->thread->pid,
            .resident = (double)last->anonymous_bytes + (double)last->shared_bytes,
            .anonymous = (double)last->anonymous_bytes, .from_s = from_s, .to_s = to_s,
            .growth = growth, .growth_per_s = growth / (to_s - from_s),
            .trend = trends[usage->trend]);
}

/* Of each stretch, the look with the most, so that no peak is lost. */
static void add_history(Table *table, const Usage *usage)
{
    uint64_t step_ns = (usage->life.end_ns - usage->life.start_ns) / MOST_POINTS + 1;
    g_autoptr(GArray) points = ARRAY_OF(MemoryLook);
    MemoryLook start = *usage_at(usage, usage->life.start_ns),
               end = *usage_at(usage, usage->life.end_ns);
    start.time_ns = usage->life.start_ns;
    end.time_ns = usage->life.end_ns;
    g_array_append_val(points, start);
    FOR_EACH_PTR (MemoryLook, look, usage->looks) {
        MemoryLook *latest = AT(MemoryLook, points, points->len - 1);
        if (look->time_ns <= start.time_ns || look->time_ns >= end.time_ns)
            continue;
        if (points->len == 1 || look->time_ns / step_ns != latest->time_ns / step_ns)
            g_array_append_val(points, *look);
        else if (look->anonymous_bytes > latest->anonymous_bytes)
            *latest = *look;
    }
    g_array_append_val(points, end);
    FOR_EACH (MemoryLook, point, points)
        ADD_ROW(MemoryPointRow, table, .pid = usage->thread->pid, .name = usage->thread->name,
                .time_s = (double)point->time_ns / 1e9,
                .resident = (double)point->anonymous_bytes + (double)point->shared_bytes,
                .anonymous = (double)point->anonymous_bytes);
}

static unsigned module_at(const View *view, unsigned stack)
{
    return view_function(view, view_location(view, stack))->module;
}

/* Whether its caller is in a library that its own module called, as an event loop is. */
static bool is_callback(const View *view, unsigned stack)
{
    unsigned outer = view_caller(view, stack);
    if (!outer || module_at(view, outer) == module_at(view, stack))
        return false;
    while (outer && module_at(view, outer) != module_at(view, stack))
        outer = view_caller(view, outer);
    return outer;
}

/* The part of the stack that ends in the code that asked for the memory, or 0. A function without
 * a name may be an allocator too. */
static unsigned asker_in(const View *view, unsigned stack)
{
    unsigned own = stack_up_to(view, stack, view_site(view, stack).user), asker = own;
    for (; asker; asker = view_caller(view, asker)) {
        const Location *frame = view_location(view, asker);
        g_autofree char *name = g_ascii_strdown(view_function(view, frame)->name, -1);
        bool is_nameless = strstr(name, "+0x");
        if (strstr(name, "alloc") || strstr(view_module_name(view, frame), "alloc") ||
            g_str_has_prefix(name, "operator new"))
            continue;
        if (!is_nameless)
            break;
        if (is_callback(view, asker))
            return own;
    }
    return stack_up_to(view, asker, view_site(view, asker).user) ?: own;
}

typedef struct {
    unsigned stack, asker;
    double bytes, samples;
} Kept;

static int compare_kept(gconstpointer left, gconstpointer right)
{
    const Kept *a = left, *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static void add_paths(Table *table, const Paths *paths, const Usage *usage)
{
    const View *view = paths->view;
    g_auto(Grouping) sums = grouping_new(sizeof(Kept));
    FOR_EACH_PTR (KeptPage, page, usage->pages) {
        if (page->time_ns < usage->judged.start_ns || page->time_ns > usage->judged.end_ns)
            continue;
        unsigned asker = asker_in(view, page->stack);
        Kept *kept = GROUPING_ROW(Kept, &sums, "%u %u", paths->of_stack[asker],
                                  asker ? view_location(view, asker)->line : 0);
        *kept = (Kept){kept->stack ?: page->stack, kept->asker ?: asker,
                       kept->bytes + (double)(int64_t)page->bytes,
                       kept->samples + ((int64_t)page->bytes < 0 ? -1 : 1)};
    }
    g_array_sort(sums.rows, compare_kept);
    double all = 0;
    FOR_EACH (Kept, kept, sums.rows)
        all += MAX(kept->bytes, 0);
    FOR_EACH (Kept, kept, sums.rows) {
        if (kept->bytes <= 0)
            continue;
        const Location *place = kept->asker ? view_location(view, kept->asker) : NULL;
        g_autofree char *stack = stack_text(view, kept->stack, kept->asker);
        ADD_ROW(MemoryPathRow, table, .pid = usage->thread->pid,
                .function = place ? view_function(view, place)->name : NULL,
                .file = place ? place->file : NULL,
                .line = place && place->file ? (int64_t)place->line : -1,
                .kept = round(growth_of(usage) * kept->bytes / all),
                .kept_pct = percent(kept->bytes, all), .samples = kept->samples, .stack = stack);
    }
}

static const FindingRule growth_rule = {
    .kind = "memory-growth",
    .when =
        "Over at least {} s, or {} s in a JVM, a process's anonymous memory rises in every fifth "
        "after the first, by {} MiB and {}% in all, and does not level off. A program that serves "
        "no requests must do the same work throughout, and not be in Java, Node or Go. If it ends "
        "by itself, the memory must also come from a known line with under {}% of its CPU time.",
    .thresholds = {GROWTH_SECONDS, JVM_SECONDS, GROWTH_MIB, GROWTH_PCT, BY_PRODUCT_PCT},
    .advice = "Free what is no longer needed, or give the cache or queue a limit.",
    .table = &memory_use_table,
    .place = PLACE_INCIDENT};

/* The function that has most of the process's kept pages, by its largest row; or NULL. */
static const MemoryPathRow *main_path(const Table *paths, int64_t pid, double *share_pct)
{
    typedef struct {
        const MemoryPathRow *largest;
        double pct;
    } Sum;
    g_auto(Grouping) functions = grouping_new(sizeof(Sum));
    double samples = 0;
    Sum best = {0};
    FOR_EACH_ROW (MemoryPathRow, row, paths) {
        if (row->pid != pid)
            continue;
        Sum *sum = GROUPING_ROW(Sum, &functions, "%s", row->function ?: "");
        *sum = (Sum){sum->largest ?: row, sum->pct + row->kept_pct};
        best = row->function && *row->function != '[' && sum->pct > best.pct ? *sum : best;
        samples += row->samples;
    }
    *share_pct = best.pct;
    return samples >= LEAST_PAGES && best.pct >= NAMED_PCT ? best.largest : NULL;
}

static bool may_leak(const View *view, const Usage *usage, const MemoryPathRow *path)
{
    /* A JVM takes that long to settle on the size of its heap. */
    if (g_strcmp0(usage->runtime, "jvm") == 0 &&
        usage->judged.end_ns - usage->judged.start_ns < JVM_SECONDS * (uint64_t)1000000000)
        return false;
    if (usage->serves)
        return true;
    /* A job takes more memory as it goes through stages, or as its garbage collector sees fit. */
    if (usage->runtime || !usage_works_evenly(view, usage))
        return false;
    /* Most jobs build their result in memory. What leaks is beside their work. */
    return !usage->has_ended ||
           (path && path->file &&
            usage_line_pct(view, usage, path->file, (unsigned)path->line) < BY_PRODUCT_PCT);
}

static void conclude(Report *report, const Usage *usage, const MemoryRow *row,
                     const MemoryPathRow *path, double share_pct)
{
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "The memory of %s (%d) keeps growing: by %s in %.1f s, to %s.", row->name,
                    (int)row->pid, report_quantity(report, row->growth, "B"),
                    row->to_s - row->from_s, report_quantity(report, row->anonymous, "B"));
    g_autofree char *base = path && path->file ? g_path_get_basename(path->file) : NULL;
    if (path)
        g_string_append_printf(
            text, " About %.0f%% of what stayed was first touched in %s%s.", share_pct,
            path->function, base ? report_printf(report, " (%s:%d)", base, (int)path->line) : "");
    ADD_FINDING(report, &growth_rule, .evidence = {row, path},
                .text = report_printf(report, "%s", text->str),
                .advice = report_printf(
                    report, "%s%s%s", growth_rule.advice,
                    usage->serves ? "" : " If the program needs all of it, this is no leak.",
                    path ? " If that code does free its memory, the allocator has passed the pages "
                           "on to code that keeps them."
                         : ""),
                .function = path ? path->function : NULL, .file = path ? path->file : NULL,
                .line = path ? (int)MAX(path->line, 0) : 0);
}

static void judge(Report *report, const GPtrArray *usages, const Table *uses)
{
    const View *view = report->view;
    for (unsigned i = 0, found = 0; i < usages->len && found < MOST_FINDINGS; i++) {
        const Usage *usage = usages->pdata[i];
        if (usage->trend != TREND_GROWING || usage->thread->program == PROGRAM_RECORDER)
            continue;
        double share_pct;
        const MemoryPathRow *path =
            main_path(report_find(report, &memory_paths_table), usage->thread->pid, &share_pct);
        if (may_leak(view, usage, path)) {
            conclude(report, usage, ROW(MemoryRow, uses, i), path, share_pct);
            found++;
        }
    }
}

static void fill(Report *report)
{
    const View *view = report->view;
    if (view->options.only)
        return;
    Table *uses = report_add(report, &memory_use_table);
    Table *kept = report_add(report, &memory_paths_table);
    Table *history = report_add(report, &memory_history_table);
    g_autoptr(GPtrArray) usages = usages_new(view);
    g_ptr_array_sort(usages, compare_growth);
    g_auto(Paths) paths = view->profile->kept_pages->len ? paths_new(view) : (Paths){0};
    for (unsigned i = 0; i < usages->len; i++) {
        const Usage *usage = usages->pdata[i];
        add_use(uses, usage);
        if (i < MOST_HISTORIES)
            add_history(history, usage);
        if (paths.of_stack && growth_of(usage) > 0)
            add_paths(kept, &paths, usage);
    }
    if (table_rows(kept))
        table_note(kept, "These are estimates, from sampled page faults.");
    judge(report, usages, uses);
    uses->in_summary = report_has_finding(report, &growth_rule);
    kept->in_summary = uses->in_summary && table_rows(kept);
}

const Analysis memory_analysis = {
    .needs = NEEDS_PROFILE | NEEDS_NO_MOMENT | NEEDS_NO_REGION,
    .fill = fill,
    .tables = TABLES(&memory_use_table, &memory_paths_table, &memory_history_table),
    .rules = RULES(&growth_rule)};
