/* What the system spends the program's CPU time on, and how to ask less of it. */
#include "tools/analyse/findings/diagnosis.h"

#include "events/kernel/syscalls.h"
#include "tools/analyse/findings/requests.h"
#include "tools/analyse/view/path.h"
#include "tools/report/grouping.h"

#include <string.h>

static const double SYSTEM_PCT = 35, SERVICE_PCT = 20;

static void check_system(Report *report);

static const FindingRule system_overhead = {
    .kind = "system-overhead",
    .when = "The kernel and system libraries have {}% of CPU time that no other finding explains, "
            "and one service has {}%. The advice follows what the time inside it went to: "
            "page faults, allocating, mapping, copying or large requests.",
    .thresholds = {SYSTEM_PCT, SERVICE_PCT},
    .advice = "Call it less often: keep its result, or do more in each call.",
    .table = &cpu_sites_table,
    .place = PLACE_BY_STAKE,
    .check = check_system};

static const FindingRule managing_files = {
    .kind = "file-management",
    .when = "As for `system-overhead`, where the service opens, closes, renames or locks files.",
    .advice = "Keep files open, and remember what was learned about them.",
    .table = &cpu_sites_table,
    .place = PLACE_BY_STAKE};

static const FindingRule serving = {
    .kind = "system-overhead",
    .when = "Likewise, where the service carries requests and replies on sockets.",
    .advice = "Each message costs system calls. For fewer, have the clients pipeline or batch "
              "their requests.",
    .table = &cpu_sites_table,
    .place = PLACE_BY_STAKE,
    .is_note = true};

/* Where a stack has several of these, it is doing the last. */
typedef enum { WORK_OTHER, WORK_COPYING, WORK_MAPPING, WORK_ALLOCATING, WORK_COUNT } Work;

static Work work_named(const char *name)
{
    static const struct {
        Work work;
        const char *names;
    } kinds[] = {
        {WORK_ALLOCATING, " malloc calloc realloc reallocarray free cfree memalign posix_memalign "
                          "aligned_alloc valloc mallocx rallocx dallocx sdallocx "},
        {WORK_MAPPING, " mmap mmap64 munmap mremap mprotect madvise brk sbrk " FAULT_SERVICE " "},
        {WORK_COPYING,
         " memcpy mempcpy memmove memset memcmp memcmpeq bcmp memchr memrchr rawmemchr memmem "
         "strlen strnlen strcpy stpcpy strncpy stpncpy strcat strncat strcmp strncmp "
         "strcasecmp strncasecmp strchr strchrnul strrchr strstr strspn strcspn strpbrk "}};
    if (g_str_has_prefix(name, "operator new") || g_str_has_prefix(name, "operator delete"))
        return WORK_ALLOCATING;
    name += g_str_has_prefix(name, "__libc_") ? strlen("__libc_") : strspn(name, "_");
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (strstr(kinds[i].names, word))
            return kinds[i].work;
    return WORK_OTHER;
}

static bool stays_in_library(const char *service)
{
    return work_named(service) == WORK_COPYING;
}

/* Calls that come in pairs are one service. */
static const char *family_of(const char *service)
{
    if (is_file_management(service))
        return "open";
    return work_named(service) == WORK_ALLOCATING ? "malloc" : service;
}

static bool is_in_family(const View *view, unsigned stack, const void *family)
{
    Site site = view_site(view, stack);
    return site.service && g_str_equal(family_of(view_cpu_service(view, stack, site)), family);
}

/* What over half of a service's sampled time went to, whatever the call is named. */
static Work work_inside(const View *view, const char *service)
{
    double seconds[WORK_COUNT] = {0}, all_s = 0;
    const char *family = family_of(service);
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++) {
        if (!(view->stack_s[stack] > 0) || !is_in_family(view, stack, family))
            continue;
        Site site = view_site(view, stack);
        Work work = WORK_OTHER;
        for (unsigned frame = stack; frame && view_location(view, frame) != site.user;
             frame = view_caller(view, frame)) {
            const Location *location = view_location(view, frame);
            unsigned module = view_function(view, location)->module;
            /* The kernel's own copies and allocations are not the caller's to avoid. */
            if (AT(CodeModule, view->profile->modules, module)->kind == CODE_KERNEL)
                continue;
            Work named = work_named(view_service_name(view, location));
            work = MAX(work, named);
        }
        seconds[work] += view->stack_s[stack];
        all_s += view->stack_s[stack];
    }
    for (Work work = WORK_OTHER; work < WORK_COUNT; work++)
        if (seconds[work] > all_s / 2)
            return work;
    return WORK_OTHER;
}

static const char *advice_for(const Diagnosis *diagnosis, const char *service)
{
    static const char *const advice[WORK_COUNT] = {
        [WORK_COPYING] = "Copy or scan less: pass references, and keep lengths.",
        [WORK_MAPPING] = "Reuse memory instead of mapping it anew, or use huge pages.",
        [WORK_ALLOCATING] = "Allocate less often: reuse objects, or take them from a pool."};
    if (makes_large_requests(diagnosis, service))
        return "The requests are large already. Move less data, or spare the copy with mmap, "
               "sendfile or splice.";
    return advice[work_named(service) ?: work_inside(diagnosis->view, service)];
}

typedef struct {
    const char *name;
    Citation site; /* its busiest caller, if that is known */
    double cpu_s;
} Service;

/* What the line of its busiest call spends on it, in all the calls of the family. */
static double line_share(const Table *sites, const Service *service)
{
    double seconds = 0;
    FOR_EACH_ROW (CpuSiteRow, site, sites)
        if (site->function == service->site.function && site->line == service->site.line &&
            g_str_equal(family_of(site->service), family_of(service->name)))
            seconds += site->cpu_s;
    return seconds;
}

/* Without samples of the kernel, its time goes to the faults that were timed, and the rest to the
 * calls that were sampled on their way in or out. */
static Service busiest_service(const Diagnosis *diagnosis)
{
    const Table *sites = diagnosis->cpu_sites;
    const View *view = diagnosis->view;
    g_auto(Grouping) services = grouping_new(sizeof(Service));
    double calls_s = 0;
    FOR_EACH_ROW (CpuSiteRow, site, sites) {
        const char *name = site->service;
        Service *service = GROUPING_ROW(Service, &services, "%s", family_of(name));
        if (!service->name)
            *service = (Service){name, CITE(site), 0};
        service->cpu_s += site->cpu_s;
        calls_s += stays_in_library(name) ? 0 : site->cpu_s;
    }
    /* A fault costs about as much again outside the part that is timed. */
    double faults_s = MIN(2 * total_in(view, STATE_TRP), view->unsampled_s);
    double kernel_s = view->unsampled_s - faults_s;
    Service busiest = {.name = FAULT_SERVICE, .cpu_s = faults_s};
    if (calls_s == 0 && kernel_s > faults_s)
        busiest = (Service){.name = "the kernel", .cpu_s = kernel_s};
    FOR_EACH (Service, service, services.rows) {
        service->site = cite_part(service->site, line_share(sites, service), service->cpu_s);
        if (!stays_in_library(service->name) && calls_s > 0)
            service->cpu_s += kernel_s * service->cpu_s / calls_s;
        if (service->cpu_s > busiest.cpu_s)
            busiest = *service;
    }
    return busiest;
}

static void check_system(Report *report)
{
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis) || view_is_blind(report->view) ||
        diagnosis.system_s < SYSTEM_PCT / 100 * diagnosis.active_s ||
        !is_significant(&diagnosis, diagnosis.system_s))
        return;
    Service service = busiest_service(&diagnosis);
    double share = percent(diagnosis.system_s, diagnosis.active_s);
    double own_share = MIN(percent(service.cpu_s, diagnosis.view->cpu_s), share);
    double stake = view_cpu_stake(diagnosis.view, is_in_family, family_of(service.name),
                                  diagnosis.view->cpu_s * own_share / 100);
    /* Overhead that is spread thinly has no one thing to change. */
    if (own_share < SERVICE_PCT || !is_significant(&diagnosis, stake))
        return;
    const ThreadRow *thread = service.site.row ? NULL : longest_in(report, STATE_SYS);
    Summands *calls = NEW_SUMMANDS(report, CpuSiteRow, cpu_pct);
    FOR_EACH_ROW (CpuSiteRow, site, diagnosis.cpu_sites)
        if (g_str_equal(family_of(site->service), family_of(service.name)))
            g_ptr_array_add(calls->rows, site);
    if (diagnosis.view->unsampled_s > 0)
        calls->rest = "The rest is their time in the kernel, which could not be sampled.";
    service.site.summands = calls;
    bool is_serving = carries_messages(&diagnosis, service.name);
    if (is_file_management(service.name))
        DIAGNOSE(&diagnosis, &managing_files, stake, service.site, .evidence = {thread},
                 .text = report_printf(
                     report, "%.0f%% of CPU time goes to managing files, most of all to %s",
                     own_share, service.name));
    else
        DIAGNOSE(&diagnosis, is_serving ? &serving : &system_overhead, stake, service.site,
                 .evidence = {thread},
                 .advice = is_serving ? NULL : advice_for(&diagnosis, service.name),
                 .text = report_printf(
                     report, "%.0f%% of CPU time goes to the system, %.0f%% to %s%s", share,
                     own_share, service.name,
                     work_named(service.name) == WORK_ALLOCATING ? " and the rest of the allocator"
                                                                 : ""));
}

const Analysis system_rules_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                        .rules =
                                            RULES(&system_overhead, &managing_files, &serving)};
