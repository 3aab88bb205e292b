/* What the system spends the program's CPU time on, and how to ask less of it. */
#include "tools/analyse/findings/diagnosis.h"

#include "events/kernel/syscalls.h"
#include "tools/analyse/findings/requests.h"
#include "tools/analyse/view/path.h"
#include "tools/report/grouping.h"

#include <string.h>

static const double SYSTEM_PCT = 35, SERVICE_PCT = 20;
static const char UNSEEN_KERNEL[] = "the kernel";

static void check_system(Report *report);

static const FindingRule system_overhead = {
    .kind = "system-overhead",
    .when = "The kernel and system libraries have {}% of CPU time that no other finding explains, "
            "and one service has {}%. The advice follows what the time inside it went to: "
            "page faults, allocating, mapping, copying, reading and writing, passing work between "
            "threads, or starting them.",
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
    .when = "Likewise, for all the calls that carry requests and replies on sockets together.",
    .advice = "Each message costs system calls. For fewer, have the clients pipeline or batch "
              "their requests.",
    .table = &cpu_sites_table,
    .place = PLACE_BY_STAKE,
    .is_note = true};

static const FindingRule computing = {
    .kind = "system-overhead",
    .when = "Likewise, where the service compares strings or memory, or is in the mathematical "
            "library. That is the program's own work.",
    .advice = "If it is called in a search, use a hash table or an index. Otherwise try a cheaper "
              "function, or keep its results.",
    .table = &cpu_sites_table,
    .place = PLACE_BY_STAKE,
    .is_note = true};

/* Where a stack has several of these, it is doing the last. */
typedef enum {
    WORK_OTHER,
    WORK_HANDING_OVER,
    WORK_STARTING,
    WORK_COPYING,
    WORK_MAPPING,
    WORK_ALLOCATING,
    WORK_COUNT
} Work;

static Work work_named(const char *name)
{
    static const struct {
        Work work;
        const char *names;
    } kinds[] = {
        {WORK_ALLOCATING, " malloc calloc realloc reallocarray free cfree memalign posix_memalign "
                          "aligned_alloc valloc mallocx rallocx dallocx sdallocx "},
        {WORK_MAPPING, " mmap mmap64 munmap mremap mprotect madvise brk sbrk " FAULT_SERVICE " "},
        {WORK_STARTING,
         " fork Fork vfork clone clone3 execve execv execvp posix_spawn posix_spawnp "
         "system popen pthread_create "},
        {WORK_HANDING_OVER, " sched_yield sem_post sem_wait sem_timedwait pthread_barrier_wait "},
        {WORK_COPYING,
         " memcpy mempcpy memmove memset memcmp memcmpeq bcmp memchr memrchr rawmemchr memmem "
         "strlen strnlen strcpy stpcpy strncpy stpncpy strcat strncat strcmp strncmp "
         "strcasecmp strncasecmp strchr strchrnul strrchr strstr strspn strcspn strpbrk "}};
    if (g_str_has_prefix(name, "operator new") || g_str_has_prefix(name, "operator delete"))
        return WORK_ALLOCATING;
    name += g_str_has_prefix(name, "__libc_") ? strlen("__libc_") : strspn(name, "_");
    if (g_str_has_prefix(name, "pthread_") && (strstr(name, "lock") || strstr(name, "cond_")))
        return WORK_HANDING_OVER;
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

static bool compares(const char *service)
{
    return (work_named(service) == WORK_COPYING && strstr(service, "cmp")) ||
           strstr(service, "strcoll");
}

/* Calls that come in pairs are one service. */
static const char *family_of(const char *service)
{
    if (is_file_management(service))
        return "open";
    return work_named(service) == WORK_ALLOCATING ? "malloc" : service;
}

typedef struct {
    const char *name;  /* of its busiest call */
    GHashTable *calls; /* the names of all */
    Citation site;     /* its busiest caller, if that is known */
    double cpu_s, sampled_s;
    bool carries_messages;
} Service;

static bool is_in_service(const View *view, unsigned stack, const void *service)
{
    Site site = view_site(view, stack);
    return site.service && g_hash_table_contains(((const Service *)service)->calls,
                                                 view_cpu_service(view, stack, site));
}

/* What over half of a service's sampled time went to, whatever the call is named. */
static Work work_inside(const View *view, const Service *service)
{
    double seconds[WORK_COUNT] = {0}, all_s = 0;
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++) {
        if (!(view->stack_s[stack] > 0) || !is_in_service(view, stack, service))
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

static bool is_computing(const View *view, const Service *service)
{
    double math_s = 0;
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++) {
        if (!(view->stack_s[stack] > 0) || !is_in_service(view, stack, service))
            continue;
        const char *module = view_module_name(view, view_location(view, stack));
        if (g_str_has_prefix(module, "libm.so") || g_str_has_prefix(module, "libmvec"))
            math_s += view->stack_s[stack];
    }
    return compares(service->name) || math_s > service->sampled_s / 2;
}

static const char *advice_for(const Diagnosis *diagnosis, const Service *service)
{
    static const char *const advice[WORK_COUNT] = {
        [WORK_HANDING_OVER] = "Lock and signal less often: batch the work, or share less data.",
        [WORK_STARTING] = "Start fewer threads or processes: reuse them, or give each more work.",
        [WORK_COPYING] = "Copy or scan less: pass references, and keep lengths.",
        [WORK_MAPPING] = "Reuse memory instead of mapping it anew, or use huge pages.",
        [WORK_ALLOCATING] = "Allocate less often: reuse objects, or take them from a pool."};
    if (makes_large_requests(diagnosis, service->name))
        return "The requests are large already. Move less data, or spare the copy with mmap, "
               "sendfile or splice.";
    if (reads_or_writes(service->name))
        return "Make fewer and larger requests, of 64 KiB or more.";
    if (g_str_equal(service->name, UNSEEN_KERNEL))
        return "Record as root to see what the kernel is doing.";
    if (g_str_equal(service->name, "[kernel]"))
        return "No call of the program asked for this. 'perfset report --view procedures' shows "
               "what the kernel is doing.";
    return advice[work_named(service->name) ?: work_inside(diagnosis->view, service)];
}

/* What the line of its busiest call spends on it, in all its calls. */
static double line_share(const Table *sites, const Service *service)
{
    double seconds = 0;
    FOR_EACH_ROW (CpuSiteRow, site, sites)
        if (site->function == service->site.function && site->line == service->site.line &&
            g_hash_table_contains(service->calls, site->service))
            seconds += site->cpu_s;
    return seconds;
}

static Service new_service(const char *name, Citation site, double cpu_s)
{
    return (Service){name, g_hash_table_new(g_str_hash, g_str_equal), site, .cpu_s = cpu_s};
}

static void clear_service(gpointer service)
{
    g_hash_table_unref(((Service *)service)->calls);
}

/* Without samples of the kernel, its time goes to the faults that were timed, and the rest to the
 * calls that were sampled on their way in or out. */
static GArray *find_services(const Diagnosis *diagnosis)
{
    const Table *sites = diagnosis->cpu_sites;
    const View *view = diagnosis->view;
    g_auto(Grouping) services = grouping_new(sizeof(Service));
    double calls_s = 0;
    FOR_EACH_ROW (CpuSiteRow, site, sites) {
        const char *name = site->service;
        bool of_messages = carries_messages(diagnosis, name);
        Service *service =
            GROUPING_ROW(Service, &services, "%s", of_messages ? "" : family_of(name));
        if (!service->name)
            *service = new_service(name, CITE(site), 0);
        g_hash_table_add(service->calls, (gpointer)name);
        service->carries_messages = of_messages;
        service->sampled_s += site->cpu_s;
        calls_s += stays_in_library(name) ? 0 : site->cpu_s;
    }
    /* A fault costs about as much again outside the part that is timed. */
    double faults_s = MIN(2 * total_in(view, STATE_TRP), view->unsampled_s);
    double kernel_s = view->unsampled_s - faults_s;
    FOR_EACH (Service, service, services.rows) {
        service->site = cite_part(service->site, line_share(sites, service), service->sampled_s);
        service->cpu_s = service->sampled_s;
        if (!stays_in_library(service->name) && calls_s > 0)
            service->cpu_s += kernel_s * service->sampled_s / calls_s;
    }
    Service unseen = calls_s == 0 && kernel_s > faults_s
                         ? new_service(UNSEEN_KERNEL, (Citation){0}, kernel_s)
                         : new_service(FAULT_SERVICE, (Citation){0}, faults_s);
    g_array_set_clear_func(g_array_prepend_val(services.rows, unseen), clear_service);
    return g_array_ref(services.rows);
}

static const char *rest_of(const Service *service)
{
    if (service->carries_messages && g_hash_table_size(service->calls) > 1)
        return " and the other calls on sockets";
    return work_named(service->name) == WORK_ALLOCATING ? " and the rest of the allocator" : "";
}

static void diagnose_service(Diagnosis *diagnosis, const Service *service, double cpu_s)
{
    Report *report = diagnosis->report;
    const View *view = diagnosis->view;
    double share = percent(diagnosis->system_s, diagnosis->active_s);
    double own_share = MIN(percent(cpu_s, view->cpu_s), share);
    double stake = view_cpu_stake(view, is_in_service, service, view->cpu_s * own_share / 100);
    /* Overhead that is spread thinly has no one thing to change. */
    if (own_share < SERVICE_PCT || !is_significant(diagnosis, stake))
        return;
    Citation cited = service->site;
    const ThreadRow *thread = cited.row ? NULL : longest_in(report, STATE_SYS);
    cited.summands = NEW_SUMMANDS(report, CpuSiteRow, cpu_pct);
    FOR_EACH_ROW (CpuSiteRow, site, diagnosis->cpu_sites)
        if (g_hash_table_contains(service->calls, site->service))
            g_ptr_array_add(cited.summands->rows, site);
    if (cpu_s > service->sampled_s)
        cited.summands->rest = "The rest is their time in the kernel, which could not be sampled.";
    if (is_file_management(service->name))
        DIAGNOSE(diagnosis, &managing_files, stake, cited, .evidence = {thread},
                 .text = report_printf(
                     report, "%.0f%% of CPU time goes to managing files, most of all to %s",
                     own_share, service->name));
    else if (is_computing(view, service))
        DIAGNOSE(diagnosis, &computing, stake, cited, .evidence = {thread},
                 .text = report_printf(report, "%.0f%% of CPU time goes to %s", own_share,
                                       service->name));
    else
        DIAGNOSE(diagnosis, service->carries_messages ? &serving : &system_overhead, stake, cited,
                 .evidence = {thread},
                 .advice = service->carries_messages ? NULL : advice_for(diagnosis, service),
                 .text =
                     report_printf(report, "%.0f%% of CPU time goes to the system, %.0f%% to %s%s",
                                   share, own_share, service->name, rest_of(service)));
}

static void check_system(Report *report)
{
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis) || view_is_blind(report->view) ||
        diagnosis.system_s < SYSTEM_PCT / 100 * diagnosis.active_s ||
        !is_significant(&diagnosis, diagnosis.system_s))
        return;
    g_autoptr(GArray) services = find_services(&diagnosis);
    const Service *busiest = AT(Service, services, 0), *other = busiest;
    FOR_EACH (Service, service, services) {
        busiest = service->cpu_s > busiest->cpu_s ? service : busiest;
        other =
            !service->carries_messages && service->sampled_s > other->sampled_s ? service : other;
    }
    diagnose_service(&diagnosis, busiest, busiest->cpu_s);
    /* A server's messages must not hide a fault. They cost the kernel far more than other calls do,
     * so only what was sampled counts against those. */
    if (busiest->carries_messages)
        diagnose_service(&diagnosis, other, other->sampled_s);
}

const Analysis system_rules_analysis = {
    .needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
    .rules = RULES(&system_overhead, &managing_files, &serving, &computing)};
