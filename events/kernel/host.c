#include "events/kernel/host.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/cgroup.h"
#include "events/kernel/sysfile.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { KERNEL_MAX_CPUS = 8192 };

static const char *field_text(const char *text, const char *key)
{
    const char *start = find_field(text, key);
    g_autofree char *value = start ? g_strndup(start, strcspn(start, "\n")) : NULL;
    return g_intern_string(value);
}

static unsigned field_number(const char *text, const char *key)
{
    const char *start = find_field(text, key);
    return start ? strtoul(start, NULL, 0) : 0;
}

static gpointer identify_cpu(G_GNUC_UNUSED gpointer unused)
{
    CpuIdentity cpu = {0};
    /* Only the first CPU's entry: the kernel takes milliseconds to write them all. */
    char text[2048] = "";
    g_autofree char *path = g_strconcat(sysfile_root, "/proc/cpuinfo", NULL);
    read_start(AT_FDCWD, path, text, sizeof text);
    cpu.name = field_text(text, "model name");
    cpu.virtual_machine = strstr(text, " hypervisor");
    if (find_field(text, "CPU implementer")) {
        cpu.vendor = "arm";
        cpu.family = field_number(text, "CPU implementer");
        cpu.model = field_number(text, "CPU part");
        cpu.stepping = field_number(text, "CPU variant") << 4 | field_number(text, "CPU revision");
    } else {
        cpu.vendor = field_text(text, "vendor_id") ?: "unknown";
        cpu.family = field_number(text, "cpu family");
        cpu.model = field_number(text, "model");
        cpu.stepping = field_number(text, "stepping");
    }
    if (!cpu.name) {
        g_autofree char *name = g_strdup_printf("%s-%#x-%#x", cpu.vendor, cpu.family, cpu.model);
        cpu.name = g_intern_string(name);
    }
    return g_memdup2(&cpu, sizeof cpu);
}

const CpuIdentity *host_cpu(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, identify_cpu, NULL);
}

bool host_may_be_guest(void)
{
    if (!g_str_equal(host_cpu()->vendor, "arm"))
        return host_cpu()->virtual_machine;
    /* Arm has no such flag. KVM is built in there, and starts if no hypervisor is above it. */
    g_autofree char *kvm = sysfile_read("/sys/class/misc/kvm/dev");
    return !kvm;
}

int host_paranoid(void)
{
    return (int)sysfile_number(2, "/proc/sys/kernel/perf_event_paranoid");
}

bool host_watchdog(void)
{
    return sysfile_number(0, "/proc/sys/kernel/nmi_watchdog") != 0;
}

GArray *host_affinity(int tid)
{
    cpu_set_t mask[KERNEL_MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(tid, sizeof mask, mask) != 0)
        return NULL;
    GArray *cpus = idlist_new();
    for (int cpu = 0; cpu < KERNEL_MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof mask, mask))
            idlist_add(cpus, cpu);
    return cpus;
}

bool host_set_affinity(int tid, const GArray *cpus)
{
    cpu_set_t mask[KERNEL_MAX_CPUS / CPU_SETSIZE];
    CPU_ZERO_S(sizeof mask, mask);
    FOR_EACH (int, cpu, cpus)
        CPU_SET_S(*cpu, sizeof mask, mask);
    return sched_setaffinity(tid, sizeof mask, mask) == 0;
}

static void replace_list(GArray **list, GArray *with)
{
    if (!with)
        return;
    g_array_unref(*list);
    *list = with;
}

Machine *host_describe(void)
{
    Machine *machine = machine_new();
    struct utsname system;
    uname(&system);
    machine->host = g_intern_string(system.nodename);
    machine->kernel = g_intern_string(system.release);
    machine->cpu_name = host_cpu()->name;

    replace_list(&machine->allowed, host_affinity(0));
    g_autofree char *online = sysfile_read("/sys/devices/system/cpu/online");
    replace_list(&machine->online, online ? idlist_parse(online, NULL) : host_affinity(0));

    long line = sysconf(_SC_LEVEL1_DCACHE_LINESIZE);
    machine->cache_line = line > 0 ? line : 64;
    machine->threads_per_core = sysfile_number(0, "/sys/devices/system/cpu/smt/active") ? 2 : 1;
    return machine;
}

GArray *host_offline_cpus(const Machine *machine)
{
    g_autofree char *text = sysfile_read("/sys/devices/system/cpu/present");
    g_autoptr(GArray) present = idlist_parse(text ?: "", NULL);
    return idlist_subtract(present ?: machine->online, machine->online);
}

char *host_find_cgroup(const char *name, GError **error)
{
    g_autofree char *root = cgroup_root();
    if (!root) {
        fail(error, ERROR_INPUT, "-G needs a mounted cgroup2 or perf_event cgroup hierarchy");
        return NULL;
    }
    g_autofree char *path =
        g_str_has_prefix(name, root) ? g_strdup(name) : g_build_filename(root, name, NULL);
    g_autofree char *folder = g_canonicalize_filename(path, NULL);
    if (*name && g_str_has_prefix(folder, root) && g_file_test(folder, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&folder);
    fail(error, ERROR_INPUT, "there is no cgroup '%s' in %s", name, root);
    return NULL;
}

GArray *host_cpu_times(void)
{
    GArray *times = ARRAY_OF(CpuTime);
    uint64_t tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);
    g_autofree char *text = sysfile_read("/proc/stat");
    for (const char *line = text; line && (line = strstr(line, "\ncpu")); line++) {
        int cpu;
        unsigned long long user, nice, system, irq, softirq;
        if (sscanf(line, "\ncpu%d %llu %llu %llu %*u %*u %llu %llu", &cpu, &user, &nice, &system,
                   &irq, &softirq) != 6)
            continue;
        CpuTime time = {cpu, (user + nice) * tick_ns, (system + irq + softirq) * tick_ns};
        g_array_append_val(times, time);
    }
    return times;
}
