#include "tests/workloads/symbol_rig.h"

#include <elf.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

char *rig_path(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self);
    /* An instrumented test runs the workloads of the plain build. */
    const char *build = g_getenv("BUILD_DIR");
    return build ? g_strdup_printf("%s/tests/bin/symbol-%s", build, name)
                 : g_strdup_printf("%s/symbol-%s", folder, name);
}

void rig_copy_file(const char *from, const char *to)
{
    g_autofree char *bytes = NULL;
    gsize size;
    assert_true(g_file_get_contents(from, &bytes, &size, NULL));
    int fd = open(to, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    assert_int_equal(write(fd, bytes, size), size);
    close(fd);
}

void rig_remove_folder(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inside = g_build_filename(path, name, NULL);
        if (g_unlink(inside) != 0)
            rig_remove_folder(inside);
    }
    g_rmdir(path);
}

Rig *rig_start(const char *path, const char *scenario, const char *argument, bool traced)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC | O_NONBLOCK), 0);
    Rig *rig = g_new0(Rig, 1);
    rig->spaces = spaces_new();
    rig->output = ends[0];
    /* The child holds this open until it has called exec. */
    int until_exec[2];
    assert_int_equal(pipe2(until_exec, O_CLOEXEC), 0);
    rig->pid = fork();
    if (rig->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        if (traced)
            ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execl(path, path, scenario, argument, NULL);
        _exit(127);
    }
    assert_true(rig->pid > 0);
    close(ends[1]);
    close(until_exec[1]);
    char byte;
    assert_int_equal(read(until_exec[0], &byte, 1), 0);
    close(until_exec[0]);
    return rig;
}

void rig_kill(Rig *rig)
{
    if (rig->pid > 0 && waitpid(rig->pid, NULL, WNOHANG) == 0) {
        kill(rig->pid, SIGKILL);
        waitpid(rig->pid, NULL, 0);
    }
}

void rig_free(Rig *rig)
{
    rig_kill(rig);
    close(rig->output);
    spaces_free(rig->spaces);
    g_free(rig);
}

static void copy_stack(Rig *rig, uint64_t sp)
{
    struct iovec here = {rig->stack, sizeof rig->stack}, there = {(void *)sp, sizeof rig->stack};
    ssize_t size = process_vm_readv(rig->pid, &here, 1, &there, 1, 0);
    assert_true(size > 0);
    rig->stack_size = size;
}

static char *read_task_file(const Rig *rig, pid_t thread, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", rig->pid, thread, name);
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

void rig_unwind_blocked(Rig *rig, pid_t thread)
{
    enum { SP_FIELD = 7, PC_FIELD = 8 };
    for (int tries = 0; tries < 30000; tries++, g_usleep(1000)) {
        g_autofree char *state = read_task_file(rig, thread, "stat");
        g_autofree char *call = read_task_file(rig, thread, "syscall");
        g_auto(GStrv) fields = g_strsplit(call, " ", -1);
        if (!strstr(state, ") S ") || g_strv_length(fields) <= PC_FIELD)
            continue;
        uint64_t sp = strtoull(fields[SP_FIELD], NULL, 16),
                 pc = strtoull(fields[PC_FIELD], NULL, 16);
        registers_set(&rig->registers, REGISTER_SP, sp);
        registers_set(&rig->registers, REGISTER_PC, pc);
        assert_true(spaces_load(rig->spaces, rig->pid, NULL));
        copy_stack(rig, sp);
        rig->unwound = unwind_blocked(rig->spaces, rig->pid, sp, pc, rig->stack, rig->stack_size,
                                      rig->frames, RIG_MAX_FRAMES);
        return;
    }
    fail_msg("thread %d never blocked", thread);
}

void rig_capture(Rig *rig)
{
    struct user_regs_struct user;
    struct iovec destination = {&user, sizeof user};
    assert_int_equal(ptrace(PTRACE_GETREGSET, rig->pid, (void *)NT_PRSTATUS, &destination), 0);
    /* Laid out as perf does, and cut down to the mask, to show that the mask is enough. */
#if defined(__x86_64__)
    uint64_t all[64] = {user.rax, user.rbx, user.rcx, user.rdx,       user.rsi, user.rdi,
                        user.rbp, user.rsp, user.rip, [16] = user.r8, user.r9,  user.r10,
                        user.r11, user.r12, user.r13, user.r14,       user.r15};
#else
    uint64_t all[64] = {0};
    memcpy(all, &user, sizeof user);
#endif
    uint64_t dump[64], mask = registers_perf_mask();
    for (unsigned bit = 0, count = 0; bit < 64; bit++)
        if (mask >> bit & 1)
            dump[count++] = all[bit];
    assert_true(registers_from_perf(&rig->registers, PERF_SAMPLE_REGS_ABI_64, mask, dump));
    copy_stack(rig, rig->registers.value[REGISTER_SP]);
}

uint64_t rig_said(Rig *rig, const char *word)
{
    size_t length = strlen(rig->said);
    ssize_t more = read(rig->output, rig->said + length, sizeof rig->said - length - 1);
    const char *at = length || more > 0 ? strstr(rig->said, word) : NULL;
    assert_non_null(at);
    return at ? strtoull(at + strlen(word), NULL, 10) : 0;
}

static const char *function_of(Frame frame)
{
    Symbol symbol;
    symbolize(frame.module, frame.address, DETAIL_FUNCTION, &symbol);
    return symbol.function ? symbol.function : "?";
}

char *rig_names(const Rig *rig)
{
    GString *names = g_string_new(" ");
    for (size_t i = 0; i < rig->unwound.count; i++)
        g_string_append_printf(names, "%s ", function_of(rig->frames[i]));
    return g_string_free(names, FALSE);
}

void rig_assert_stack_has(const Rig *rig, const char *names)
{
    g_autofree char *found = rig_names(rig);
    if (rig->unwound.end != UNWIND_COMPLETE || !strstr(found, names))
        fail_msg("wanted a whole stack with '%s', got '%s' (end %d, leaf at %#lx)", names, found,
                 rig->unwound.end, (unsigned long)rig->frames[0].address);
}

Frame rig_frame_of(const Rig *rig, const char *function)
{
    for (size_t i = 0; i < rig->unwound.count; i++)
        if (strcmp(function_of(rig->frames[i]), function) == 0)
            return rig->frames[i];
    fail_msg("no frame in %s among%s", function, rig_names(rig));
    return (Frame){0};
}
