#include "events/kernel/task.h"

#include "events/base/each.h"
#include "events/kernel/clock.h"
#include "events/kernel/procfs.h"
#include "events/kernel/sysfile.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <unistd.h>

static bool read_process(int pid, const char *file, char *buffer, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", proc_id(pid), file);
    return read_start(AT_FDCWD, path, buffer, size);
}

static bool read_thread(int pid, int tid, const char *file, char *buffer, size_t size)
{
    char path[40];
    snprintf(path, sizeof path, "task/%d/%s", proc_id(tid), file);
    return read_process(pid, path, buffer, size);
}

static uint64_t field(const char *text, const char *key)
{
    const char *value = find_field(text, key);
    return value ? strtoull(value, NULL, 10) : 0;
}

static GArray *shown_threads(int shown)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", shown);
    return numbered_entries(path, G_MAXUINT);
}

static void add_shown(GArray *ids, int shown)
{
    int own = proc_own_id(shown);
    if (own)
        g_array_append_val(ids, own);
}

GArray *task_threads(int pid)
{
    g_autoptr(GArray) shown = shown_threads(proc_id(pid));
    GArray *tids = ARRAY_OF(int);
    FOR_EACH (int, tid, shown)
        add_shown(tids, *tid);
    return tids;
}

/* For a kernel without CONFIG_PROC_CHILDREN. */
static void scan_for_children(int shown, GArray *pids)
{
    g_autoptr(GArray) all = numbered_entries("/proc", G_MAXUINT);
    FOR_EACH (int, pid, all) {
        char path[32], text[TASK_STAT_BYTES];
        TaskStat stat;
        snprintf(path, sizeof path, "/proc/%d/stat", *pid);
        if (read_start(AT_FDCWD, path, text, sizeof text) && task_stat_parse(text, &stat) &&
            stat.parent == shown)
            add_shown(pids, *pid);
    }
}

static bool add_listed(const char *path, GArray *pids)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;
    char *at = text;
    for (int child; (child = (int)strtol(at, &at, 10)) > 0;)
        add_shown(pids, child);
    return true;
}

void task_add_children(int pid, GArray *pids)
{
    static const char own[] = "/proc/thread-self/children";
    if (__libc_single_threaded && pid == getpid() && add_listed(own, pids))
        return;
    int shown = proc_id(pid);
    if (shown && access(own, F_OK) != 0) {
        scan_for_children(shown, pids);
        return;
    }
    g_autoptr(GArray) tids = shown_threads(shown);
    FOR_EACH (int, tid, tids) {
        g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", shown, *tid);
        add_listed(path, pids);
    }
}

int task_process_of(int tid)
{
    char text[512];
    return read_process(tid, "status", text, sizeof text) ? proc_own_id((int)field(text, "Tgid"))
                                                          : -1;
}

bool task_name(int pid, int tid, char name[16])
{
    char text[64];
    if (!read_thread(pid, tid, "comm", text, sizeof text))
        return false;
    text[strlen(text) - 1] = '\0';
    g_strlcpy(name, text, 16);
    return true;
}

char **task_command(int pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", proc_id(pid));
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, NULL) || size == 0)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const char *word = text; word < text + size; word += strlen(word) + 1)
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

bool task_stat_parse(const char *text, TaskStat *stat)
{
    /* As proc(5) numbers them. */
    enum { PPID = 4, FLAGS = 9, MINFLT, CMINFLT, MAJFLT, CMAJFLT, UTIME, STIME, CUTIME, CSTIME };
    enum { STARTTIME = 22, SIGIGNORE = 33, PROCESSOR = 39, ENV_START = 50 };
    /* The name, in brackets, may itself hold brackets. */
    char *at = strrchr(text, ')');
    if (!at || !at[1] || !at[2])
        return false;
    char state = at[2];
    uint64_t of[ENV_START + 1], unit_ns = 1000000000 / sysconf(_SC_CLK_TCK);
    at += 3;
    for (int index = PPID; index <= ENV_START; index++) {
        if (*at != ' ')
            return false;
        of[index] = strtoull(at, &at, 10);
    }
    *stat = (TaskStat){
        .state = state,
        .parent = (int)of[PPID],
        .cpu = (int)of[PROCESSOR],
        .ignores_children = of[SIGIGNORE] >> (SIGCHLD - 1) & 1,
        .flags = (unsigned)of[FLAGS],
        .start_ns = of[STARTTIME] * unit_ns,
        .environment = of[ENV_START],
        .own = {of[UTIME] * unit_ns, of[STIME] * unit_ns, of[MINFLT], of[MAJFLT]},
        .reaped = {of[CUTIME] * unit_ns, of[CSTIME] * unit_ns, of[CMINFLT], of[CMAJFLT]}};
    return true;
}

bool task_stat(int pid, int tid, TaskStat *stat)
{
    char text[TASK_STAT_BYTES];
    if (!(tid ? read_thread(pid, tid, "stat", text, sizeof text)
              : read_process(pid, "stat", text, sizeof text)) ||
        !task_stat_parse(text, stat))
        return false;
    stat->parent = proc_own_id(stat->parent);
    return true;
}

int task_parent_of(int pid)
{
    TaskStat stat;
    return task_stat(pid, pid, &stat) ? stat.parent : -1;
}

int64_t task_started_at_ns(int pid)
{
    TaskStat stat;
    if (!task_stat(pid, pid, &stat))
        return 0;
    return clock_now_ns(CLOCK_REALTIME) - clock_now_ns(CLOCK_BOOTTIME) + (int64_t)stat.start_ns;
}

int task_cpu(int pid, int tid)
{
    TaskStat stat;
    return task_stat(pid, tid, &stat) ? stat.cpu : -1;
}

int task_inner_pid(int pid)
{
    char text[4096];
    char *at = read_process(pid, "status", text, sizeof text) ? strstr(text, "\nNSpid:") : NULL;
    if (!at)
        return pid;
    for (at += strlen("\nNSpid:"); *at == '\t';)
        pid = (int)strtol(at + 1, &at, 10);
    return pid;
}

bool task_schedstat(int pid, int tid, Schedstat *times)
{
    char text[96];
    return read_thread(pid, tid, "schedstat", text, sizeof text) &&
           sscanf(text, "%" SCNu64 " %" SCNu64, &times->running_ns, &times->runqueue_ns) == 2;
}

bool task_cpu_ns(int pid, uint64_t *cpu_ns)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return false;
    *cpu_ns = (uint64_t)timespec_ns(used);
    return true;
}

uint64_t task_peak_bytes(int tid)
{
    char text[4096];
    return read_process(tid, "status", text, sizeof text) ? field(text, "VmHWM") << 10 : 0;
}

int task_io_open(int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/io", proc_id(pid));
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool task_io_read(int fd, TaskIo *io)
{
    char text[512];
    ssize_t length = pread(fd, text, sizeof text - 1, 0);
    if (length <= 0)
        return false;
    text[length] = '\0';
    *io = (TaskIo){field(text, "rchar"), field(text, "wchar"),      field(text, "syscr"),
                   field(text, "syscw"), field(text, "read_bytes"), field(text, "write_bytes")};
    return true;
}

void task_io_add(TaskIo *sum, const TaskIo *now, const TaskIo *before)
{
    sum->read_chars += now->read_chars - before->read_chars;
    sum->write_chars += now->write_chars - before->write_chars;
    sum->read_calls += now->read_calls - before->read_calls;
    sum->write_calls += now->write_calls - before->write_calls;
    sum->read_bytes += now->read_bytes - before->read_bytes;
    sum->write_bytes += now->write_bytes - before->write_bytes;
}
