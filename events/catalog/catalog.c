#include "events/catalog/catalog.h"

#include "events/base/each.h"

#include <linux/perf_event.h>
#include <string.h>

Catalog *catalog_for_host(bool smt)
{
    Catalog *catalog = g_new0(Catalog, 1);
    catalog->live = true;
    catalog->smt = smt;
    catalog->cores = ARRAY_OF(CorePmu);
    return catalog;
}

static void add_core(Catalog *catalog, CorePmu pmu)
{
    pmu.model = catalog->model;
    pmu.smt = catalog->smt;
    pmu.leaders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pmu.encoded = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    corepmu_size(&pmu, catalog->live && host_watchdog());
    g_array_append_val(catalog->cores, pmu);
}

Catalog *catalog_for_model(const char *model, int smt, GError **error)
{
    g_autoptr(Catalog) catalog = catalog_for_host(smt);
    catalog->live = false;
    catalog->model = cpumodel_load(model, error);
    if (!catalog->model)
        return NULL;
    if (smt < 0)
        catalog->smt = !g_str_has_prefix(cpumodel_property(catalog->model, "match"), "arm-");

    FOR_EACH_PTR (char, section, catalog->model->pmus) {
        g_autofree char *name = g_strstrip(g_ascii_strdown(section, (gssize)strcspn(section, "|")));
        uint32_t type = catalog->cores->len ? (uint32_t)TYPE_UNKNOWN : PERF_TYPE_RAW;
        add_core(catalog,
                 (CorePmu){.section = section, .name = g_intern_string(name), .type = type});
    }
    if (catalog->cores->len == 0)
        add_core(catalog, (CorePmu){.section = "", .name = "cpu", .type = PERF_TYPE_RAW});
    return g_steal_pointer(&catalog);
}

void catalog_free(Catalog *catalog)
{
    if (!catalog)
        return;
    cpumodel_free(catalog->model);
    cpumodel_free(catalog->hidden);
    g_clear_pointer(&catalog->every_table, g_ptr_array_unref);
    FOR_EACH (CorePmu, core, catalog->cores) {
        g_hash_table_unref(core->leaders);
        g_hash_table_unref(core->encoded);
    }
    g_array_unref(catalog->cores);
    pmus_free(catalog->pmus);
    g_free(catalog);
}

const Pmus *catalog_pmus(Catalog *catalog)
{
    if (!catalog->pmus)
        catalog->pmus = pmus_read();
    return catalog->pmus;
}

static const char *section_for(const CpuModel *model, const Pmu *pmu)
{
    FOR_EACH_PTR (char, section, model->pmus) {
        g_autofree char *name = g_ascii_strdown(section, -1);
        if (pmu_is_named(pmu, name))
            return section;
    }
    return NULL;
}

/* A raw code on the wrong kind of core opens, and counts something else or nothing. */
static bool describes_cores(const CpuModel *model, const GPtrArray *cores)
{
    FOR_EACH_PTR (Pmu, pmu, cores)
        if (!section_for(model, pmu))
            return false;
    return cores->len <= model->pmus->len;
}

bool catalog_need_cpu(Catalog *catalog, GError **error)
{
    if (catalog->model)
        return true;
    const GPtrArray *cores = catalog_pmus(catalog)->cores;
    if (cores->len && !(catalog->model = cpumodel_detect(host_cpu(), error)))
        return false;
    if (catalog->model && catalog->model->pmus->len && !describes_cores(catalog->model, cores))
        g_clear_pointer(&catalog->model, cpumodel_free);
    if (!catalog->model && !(catalog->model = cpumodel_load("generic", error)))
        return false;

    FOR_EACH_PTR (Pmu, pmu, cores)
        add_core(catalog, (CorePmu){.section = section_for(catalog->model, pmu) ?: "",
                                    .name = pmu->name,
                                    .type = pmu->type,
                                    .cpus = pmu->cpus});
    return true;
}

const CpuModel *catalog_identify(Catalog *catalog, GError **error)
{
    if (!catalog_need_cpu(catalog, error))
        return NULL;
    if (catalog->cores->len)
        return catalog->model;
    if (!catalog->hidden)
        catalog->hidden = cpumodel_detect(host_cpu(), error);
    return catalog->hidden;
}

/* A kernel or hypervisor without Intel's second unit mask drops it, which leaves another event. */
static bool loses_second_mask(const Pmu *pmu, const Event *event)
{
    if (!(event->config >> 40 & 0xff) || !g_str_equal(host_cpu()->vendor, "GenuineIntel"))
        return false;
    g_autofree char *format = pmu_read(pmu, "format", "umask");
    return !format || !strstr(format, "40-47");
}

/* A generic driver sets no extra register, and puts any event on any general counter. */
static bool needs_known_model(const CorePmu *core, const Event *event)
{
    uint64_t general = event->constraint.general;
    return event->config1 || (general && core->capacity.general & ~general);
}

const Reason *catalog_objection(const Catalog *catalog, const Event *event)
{
    FOR_EACH (CorePmu, core, catalog->cores) {
        if (!catalog->live || event->kind != EVENT_CORE || event->type != core->type)
            continue;
        Pmu *pmu = pmu_by_type(catalog->pmus, core->type);
        if (pmu_lacks_code(pmu, event->config))
            return reason_new(NULL, "this machine's PMU does not implement %s", event->name);
        if (loses_second_mask(pmu, event))
            return reason_new("Use Linux 6.11 or later, and a hypervisor that passes it on.",
                              "%s needs a second unit mask, which this PMU does not offer",
                              event->name);
        if (needs_known_model(core, event) && pmu_has_generic_driver(pmu))
            return reason_new("Use a newer kernel.",
                              "the kernel does not know this CPU model, and would miscount %s",
                              event->name);
    }
    return NULL;
}

const Reason *no_pmu_reason(void)
{
    const char *remedy = "--simulate models instructions, branches, caches, TLBs and flops, but "
                         "not cycles. For those, and for real counts, run on "
                         "bare metal, or have the hypervisor expose the PMU "
                         "(QEMU: -cpu host,pmu=on; in a cloud, a metal or PMU-enabled instance).";
    if (host_cpu()->virtual_machine)
        return reason_new(remedy, "this virtual machine has no hardware PMU");
    return reason_new(remedy, "the kernel offers no hardware PMU");
}
