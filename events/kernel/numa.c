#include "events/kernel/numa.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/maps.h"
#include "events/kernel/procfs.h"
#include "events/kernel/sysfile.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LARGE_BYTES = 1 << 20, MAX_GUARD_BYTES = 64 << 10, USUAL_STACK_BYTES = 8 << 20 };
enum { WORD_BITS = 8 * sizeof(unsigned long) };
/* Older headers lack their names. */
enum { MODE_PREFERRED_MANY = 5, MODE_WEIGHTED_INTERLEAVE = 6, MODE_BITS = 0xff };

bool numa_has_several_nodes(void)
{
    g_autofree char *online = sysfile_read("/sys/devices/system/node/online");
    return online && strpbrk(online, ",-");
}

int64_t numa_free_bytes(int node)
{
    g_autofree char *text = sysfile_read("/sys/devices/system/node/node%d/meminfo", node);
    const char *field = text ? strstr(text, "MemFree:") : NULL;
    return field ? strtoll(field + strlen("MemFree:"), NULL, 10) * 1024 : -1;
}

KernelPolicy numa_own_policy(void)
{
    static const MemoryPolicy policies[] = {[MPOL_DEFAULT] = POLICY_DEFAULT,
                                            [MPOL_PREFERRED] = POLICY_PREFERRED,
                                            [MPOL_BIND] = POLICY_BIND,
                                            [MPOL_INTERLEAVE] = POLICY_INTERLEAVE,
                                            [MPOL_LOCAL] = POLICY_DEFAULT,
                                            [MODE_PREFERRED_MANY] = POLICY_PREFERRED,
                                            [MODE_WEIGHTED_INTERLEAVE] = POLICY_INTERLEAVE};
    KernelPolicy own = {.policy = POLICY_UNKNOWN};
    int mode = 0;
    if (syscall(SYS_get_mempolicy, &mode, own.mask, (unsigned long)NUMA_MAX_NODES, NULL, 0UL) ==
            0 &&
        (size_t)(mode & MODE_BITS) < G_N_ELEMENTS(policies))
        own.policy = policies[mode & MODE_BITS];
    return own;
}

GArray *numa_policy_nodes(const KernelPolicy *policy)
{
    GArray *nodes = idlist_new();
    for (int node = 0; node < NUMA_MAX_NODES; node++)
        if (policy->mask[node / WORD_BITS] >> node % WORD_BITS & 1)
            idlist_add(nodes, node);
    return nodes;
}

bool numa_bind_area(void *start, size_t bytes, int node)
{
    size_t words = node / WORD_BITS + 1;
    g_autofree unsigned long *mask = g_new0(unsigned long, words);
    mask[words - 1] = 1UL << node % WORD_BITS;
    return syscall(SYS_mbind, start, bytes, MPOL_BIND, mask, words * WORD_BITS + 1, 0) == 0;
}

int numa_pages_astray(const char *start, size_t bytes, int node)
{
    enum { STRIDE = 64 << 10 };
    size_t count = bytes / STRIDE;
    g_autofree const char **pages = g_new(const char *, count);
    g_autofree int *nodes = g_new(int, count);
    for (size_t i = 0; i < count; i++)
        pages[i] = start + i * STRIDE;
    if (syscall(SYS_move_pages, 0, count, pages, NULL, nodes, 0) != 0)
        return -1;
    int astray = 0;
    for (size_t i = 0; i < count; i++)
        astray += nodes[i] != node;
    return astray;
}

static MemoryPolicy policy_named(const char *text)
{
    static const struct {
        const char *start;
        MemoryPolicy policy;
    } known[] = {{"default", POLICY_DEFAULT},     {"local", POLICY_DEFAULT},
                 {"bind", POLICY_BIND},           {"interleave", POLICY_INTERLEAVE},
                 {"weighted", POLICY_INTERLEAVE}, {"prefer", POLICY_PREFERRED}};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_str_has_prefix(text, known[i].start))
            return known[i].policy;
    return POLICY_UNKNOWN;
}

/* It lies just above its guard. One that is too large has been merged with its neighbour. */
static bool is_thread_stack(const GArray *areas, const MemoryArea *area)
{
    const MemoryArea *below = maps_find(areas, area->start - 1);
    if (!below || !below->inaccessible || *below->name ||
        below->end - below->start > MAX_GUARD_BYTES)
        return false;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    uint64_t usual = limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur;
    return area->end - area->start < MAX(usual, USUAL_STACK_BYTES) + LARGE_BYTES;
}

static AreaKind kind_of(const GArray *areas, const MemoryArea *area, bool mostly_copied)
{
    static const char *const memory_files[] = {"/dev/zero", "/dev/shm/", "/SYSV",
                                               "/memfd:", "/anon_hugepage"};
    if (g_str_equal(area->name, "[heap]"))
        return AREA_HEAP;
    if (g_str_equal(area->name, "[stack]") || (!*area->name && is_thread_stack(areas, area)))
        return AREA_STACKS;
    for (size_t i = 0; area->shared && i < G_N_ELEMENTS(memory_files); i++)
        if (g_str_has_prefix(area->name, memory_files[i]))
            return AREA_SHARED;
    if (*area->name == '/' && !mostly_copied)
        return AREA_FILE;
    return area->shared ? AREA_SHARED : AREA_ANONYMOUS;
}

static void add_to_sum(GArray *sums, Pages pages)
{
    FOR_EACH (Pages, sum, sums) {
        if (sum->kind == pages.kind && sum->policy == pages.policy && sum->node == pages.node) {
            sum->bytes += pages.bytes;
            return;
        }
    }
    pages.start = pages.end = 0;
    pages.name = "";
    g_array_append_val(sums, pages);
}

static int compare_sums(gconstpointer left, gconstpointer right)
{
    const Pages *a = left, *b = right;
    return (int)a->kind - (int)b->kind ?: (int)a->policy - (int)b->policy ?: a->node - b->node;
}

/* The kernel escapes spaces and equals signs in file names, so a key cannot hide in one. */
static uint64_t number_after(const char *line, const char *key)
{
    const char *at = strstr(line, key);
    return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

static void parse_line(const char *line, const GArray *areas, GArray *large, GArray *sums)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    uint64_t page_bytes = number_after(line, " kernelpagesize_kB=") << 10;
    /* Between the two reads the mapping may have gone, or grown downwards. */
    const MemoryArea *area = maps_find(areas, start);
    if (!area || !page_bytes || *rest != ' ')
        return;
    Pages pages = {.name = *area->name == '/' || g_str_has_prefix(area->name, "[anon") ? area->name
                                                                                       : "",
                   .start = area->start,
                   .end = area->end,
                   .policy = policy_named(rest + 1)};
    unsigned first = large->len;
    uint64_t total = 0;
    for (const char *at = rest; (at = strstr(at, " N")); at++) {
        pages.node = (int)strtol(at + 2, &rest, 10);
        if (rest == at + 2 || *rest != '=')
            continue;
        total += pages.bytes = strtoull(rest + 1, NULL, 10) * page_bytes;
        g_array_append_val(large, pages);
    }
    AreaKind kind = kind_of(areas, area, 2 * number_after(line, " anon=") * page_bytes > total);
    bool summed = kind == AREA_STACKS || (kind != AREA_HEAP && total < LARGE_BYTES);
    for (unsigned i = first; i < large->len; i++) {
        AT(Pages, large, i)->kind = kind;
        if (summed)
            add_to_sum(sums, *AT(Pages, large, i));
    }
    if (summed)
        g_array_set_size(large, first);
}

GArray *numa_parse_pages(const char *text, const GArray *areas)
{
    GArray *large = ARRAY_OF(Pages);
    g_autoptr(GArray) sums = ARRAY_OF(Pages);
    while (*text) {
        size_t length = strcspn(text, "\n");
        g_autofree char *line = g_strndup(text, length);
        parse_line(line, areas, large, sums);
        text += length + (text[length] != '\0');
    }
    g_array_sort(sums, compare_sums);
    return g_array_append_vals(large, sums->data, sums->len);
}

uint64_t numa_resident_bytes(int tid)
{
    char path[32], text[128];
    g_snprintf(path, sizeof path, "/proc/%d/statm", proc_id(tid));
    return read_start(AT_FDCWD, path, text, sizeof text) ? number_after(text, " ") * getpagesize()
                                                         : 0;
}

GArray *numa_pages(int tid)
{
    g_autoptr(GArray) areas = maps_read(tid);
    if (areas->len == 0)
        return NULL;
    g_autofree char *path = g_strdup_printf("/proc/%d/numa_maps", proc_id(tid));
    g_autofree char *text = NULL;
    if (g_file_get_contents(path, &text, NULL, NULL) && *text)
        return numa_parse_pages(text, areas);
    errno = access("/proc/self/numa_maps", F_OK) == 0 ? ESRCH : ENOSYS;
    return NULL;
}
