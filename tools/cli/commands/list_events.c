#include "tools/cli/commands/list.h"

#include "events/base/each.h"
#include "events/catalog/builtin.h"
#include "events/catalog/papi.h"
#include "events/catalog/pfm.h"
#include "events/catalog/vendorname.h"
#include "events/kernel/pmu.h"
#include "events/kernel/tracefs.h"

#include <inttypes.h>
#include <string.h>

#define ListedEventRow_COLUMNS(X)                                                                \
    X(event, TEXT, 0, "Its name, as `-e` takes it.")                                             \
    X(kind, TEXT, 0,                                                                             \
      "Where the name comes from, such as `software`, `quantity`, `vendor`, `sysfs` or `papi`.") \
    X(available, ANY, 0,                                                                         \
      "Whether this user can count it here; null for a tracepoint, which is not tried.")         \
    X(description, TEXT, COLUMN_PROSE, "What it counts.")                                        \
    X(reason, TEXT, COLUMN_DETAIL,                                                               \
      "Why it is unavailable or estimated, or when it may have no value.")
DECLARE_ROW(ListedEventRow);
DEFINE_TABLE(events, ListedEventRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED, .title = "Events",
             .row = "event");

#define EncodingRow_COLUMNS(X)                                              \
    X(pmu, TEXT, 0, "The core PMU.")                                        \
    X(quantity, TEXT, COLUMN_NAME, "Its name in the CPU file.")             \
    X(vendor_event, TEXT, COLUMN_NAME, "The vendor's name for it.")         \
    X(config, TEXT, 0, "Its code, in hexadecimal.")                         \
    X(config1, TEXT, 0, "The value of its extra register, in hexadecimal.") \
    X(counters, TEXT, 0, "The counters that can count it.")                 \
    X(counters_smt_off, TEXT, COLUMN_DETAIL, "The same with SMT off.")      \
    X(options, TEXT, 0, "Its other constraints, as the CPU file spells them.")
DECLARE_ROW(EncodingRow);
DEFINE_TABLE(encodings, EncodingRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED,
             .title = "Encodings in the CPU file", .row = "event of the CPU file and core PMU",
             .on_request = true);

typedef struct {
    Table *table;
    Expander *expander;
    const char *filter;
} Listing;

static void find_unproven(const Node *node, void *found)
{
    *(bool *)found |=
        node->kind == NODE_EVENT && node->event->kind == EVENT_CORE && node->event->unproven;
}

/* Why an event that can be counted may yet have no value, or NULL. */
static const Reason *doubt_about(const Node *node)
{
    bool unproven = false;
    formula_walk(node, find_unproven, &unproven);
    if (unproven)
        return reason_new(
            NULL, "it did not move in a short trial: it is rare, or the hypervisor filters it out");
    return survey_condition(node);
}

/* Closing a tracepoint takes tens of milliseconds, so those are listed without trying them. */
static void add(const Listing *listing, const char *kind, const char *name, const char *description)
{
    if (listing->filter && !strcasestr(name, listing->filter) &&
        !g_str_equal(kind, listing->filter))
        return;
    const Node *node =
        g_str_equal(kind, "tracepoint") ? NULL : expand_event(listing->expander, name, NULL);
    Value forecast = node ? survey_forecast(node) : value_exact(0);
    const Reason *reason = (node && value_available(forecast) ? doubt_about(node) : NULL) ?: forecast.reason ?: &(Reason){0};
    ADD_ROW(ListedEventRow, listing->table, .event = name, .kind = kind,
            .available = node ? cell_bool(value_available(forecast)) : CELL_NONE,
            .description = description, .reason = reason->cause);
    if (reason->remedy && !value_available(forecast) && !strstr(reason->cause, name))
        table_note(listing->table, "unavailable: %s. %s", reason->cause, reason->remedy);
}

static void add_all(const Listing *listing, const char *kind, GPtrArray *events)
{
    FOR_EACH_PTR (NamedEvent, event, events)
        add(listing, kind, event->name, event->description);
    g_ptr_array_unref(events);
}

static void add_sysfs(const Listing *listing)
{
    const GPtrArray *pmus = catalog_pmus(listing->expander->catalog)->all;
    FOR_EACH_PTR (Pmu, pmu, pmus) {
        g_autoptr(GPtrArray) files = pmu_list(pmu, "events");
        FOR_EACH_PTR (char, file, files) {
            g_autofree char *name = g_strdup_printf("%s/%s/", pmu->name, file);
            g_autofree char *terms = pmu_read(pmu, "events", file);
            if (!strchr(file, '.'))
                add(listing, "sysfs", name, terms);
        }
    }
}

/* A hybrid's come with their PMU, since each kind of core has its own. */
static bool add_vendor(const Listing *listing, GError **error)
{
    const CpuModel *model = catalog_identify(listing->expander->catalog, error);
    if (!model)
        return false;
    FOR_EACH_PTR (char, pmu, model->pmus) {
        const EventTable *table;
        if (!cpumodel_table(model, pmu, &table))
            return cpumodel_verdict(model, error);
        for (unsigned i = 0; table && i < table->events->len; i++) {
            const TableEvent *event = AT(TableEvent, table->events, i);
            g_autofree char *name = model->pmus->len > 1
                                        ? g_strdup_printf("%s/%s/", pmu, event->name)
                                        : g_strdup(event->name);
            add(listing, "vendor", name, event->encoding);
        }
    }
    return true;
}

static const char *all_counters(Report *report, CorePmu pmu, bool smt)
{
    pmu.smt = smt;
    corepmu_size(&pmu, false);
    unsigned count = pmu.capacity.max_general;
    return count ? report_printf(report, "0-%u", count - 1) : "";
}

static void add_encodings(Report *report, const Catalog *catalog)
{
    Table *table = report_add(report, &encodings_table);
    g_autoptr(GPtrArray) entries = cpumodel_names(catalog->model, "events");
    FOR_EACH (CorePmu, pmu, catalog->cores) {
        FOR_EACH_PTR (IniEntry, entry, entries) {
            Definition definition;
            Event event;
            EventOptions options;
            if (!cpumodel_define(catalog->model, pmu->section, entry->key, &definition) ||
                definition.kind != DEFINED_EVENT || corepmu_lacks(pmu, &definition) ||
                !corepmu_encode(pmu, &definition, &event, &options))
                continue;
            const char *counters = options.leader ? "" : options.counters;
            const char *counters_smt_off = options.counters_smt_off ?: counters;
            if (options.leader)
                options.flags = report_printf(report, "leader=%s", options.leader);
            ADD_ROW(EncodingRow, table, .pmu = pmu->name, .quantity = entry->key,
                    .vendor_event = event.name,
                    .config = report_printf(report, "0x%" PRIx64, event.config),
                    .config1 = report_printf(report, "0x%" PRIx64, event.config1),
                    .counters = counters ?: all_counters(report, *pmu, true),
                    .counters_smt_off = counters_smt_off ?: all_counters(report, *pmu, false),
                    .options = options.flags);
        }
    }
}

bool list_events(Report *report, Survey *survey, const char *filter, GError **error)
{
    static const char *const kinds[] = {[EVENT_SOFTWARE] = "software",
                                        [EVENT_CORE] = "generic",
                                        [EVENT_SWITCH] = "switch",
                                        [EVENT_PROC] = "proc",
                                        [EVENT_PAGES] = "proc"};
    Catalog *catalog = survey->compiler->catalog;
    if (!catalog_need_cpu(catalog, error))
        return false;
    Listing listing = {report_add(report, &events_table), survey->compiler->expander, filter};
    for (const Builtin *builtin = builtins; builtin->name; builtin++)
        if (!cpumodel_meaning(catalog->model, builtin->name))
            add(&listing, kinds[builtin->kind], builtin->name, builtin->description);
    g_autoptr(GPtrArray) quantities = cpumodel_names(catalog->model, "quantities");
    FOR_EACH_PTR (IniEntry, quantity, quantities)
        add(&listing, "quantity", quantity->key, ini_prose(quantity, ""));
    add_encodings(report, catalog);
    if ((filter || catalog->cores->len) && !add_vendor(&listing, error))
        return false;
    if (!catalog->live)
        return true;

    add_sysfs(&listing);
    add_all(&listing, "papi", papi_list());
    if (!filter) {
        table_note(
            listing.table,
            "There are more: 'perfset list events libpfm4', 'perfset list events tracepoint'%s.",
            catalog->cores->len ? "" : ", 'perfset list events vendor'");
        return true;
    }
    add_all(&listing, "libpfm4", libpfm_list());
    g_autoptr(GPtrArray) tracepoints = tracefs_list();
    FOR_EACH_PTR (char, tracepoint, tracepoints)
        add(&listing, "tracepoint", tracepoint, NULL);
    return true;
}
