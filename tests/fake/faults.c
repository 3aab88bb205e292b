#include "tests/fake/faults.h"

#include "events/kernel/life.h"

#include <errno.h>
#include <glib.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int setting(const char *variable)
{
    return atoi(g_getenv(variable) ?: "0");
}

static bool is_before(int major, int minor)
{
    int own_major, own_minor;
    return sscanf(g_getenv("FAKE_LINUX") ?: "", "%d.%d", &own_major, &own_minor) == 2 &&
           own_major * 100 + own_minor < major * 100 + minor;
}

static int refusal_by_age(const struct perf_event_attr *attr)
{
    enum { FORMAT_LOST = 1 << 4 };
    if ((attr->use_clockid && is_before(4, 1)) || (attr->context_switch && is_before(4, 3)) ||
        (attr->sample_type >= PERF_SAMPLE_AUX && is_before(5, 5)) ||
        (attr->build_id && is_before(5, 12)) ||
        ((attr->inherit_thread || attr->remove_on_exec || attr->sigtrap) && is_before(5, 13)) ||
        (attr->read_format & FORMAT_LOST && is_before(6, 0)) ||
        (attr->inherit && attr->sample_type & PERF_SAMPLE_READ && is_before(6, 12)))
        return EINVAL;
    return attr->type == PERF_TYPE_SOFTWARE && attr->config >= PERF_COUNT_SW_CGROUP_SWITCHES &&
                   is_before(5, 13)
               ? ENOENT
               : 0;
}

int fault_at_open(const struct perf_event_attr *attr)
{
    static int opens;
    int victim = setting("FAKE_VICTIM");
    if (victim > 0 && ++opens == setting("FAKE_KILL_AT_OPEN") && kill(victim, SIGKILL) == 0)
        while (!process_has_ended(victim))
            g_usleep(1000);
    return refusal_by_age(attr);
}

/* SQLite writes through this. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc has its own */
ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    static int writes;
    if (++writes == setting("FAKE_DIE_AT_WRITE"))
        kill(getpid(), SIGKILL);
    return syscall(SYS_pwrite64, fd, bytes, size, offset);
}

/* From Linux 5.1 on, new system calls have the same numbers on every architecture. */
__attribute__((constructor)) static void hide_newer_calls(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, SYS_pidfd_send_signal, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {G_N_ELEMENTS(rules), rules};
    if (is_before(5, 1) && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
                            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0))
        g_error("cannot install a seccomp filter");
}
