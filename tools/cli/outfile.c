#include "tools/cli/outfile.h"

#include "tools/cli/command.h"
#include "tools/cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

char *outfile_tagged(const char *path, const char *tag)
{
    const char *dot = strrchr(path, '.');
    if (!dot || strchr(dot, '/'))
        dot = path + strlen(path);
    return g_strdup_printf("%.*s.%s%s", (int)(dot - path), path, tag, dot);
}

char *outfile_name(const char *pattern, GError **error)
{
    Launch launch = launch_of_this_process();
    bool shared = launch.rank >= 0 && launch.job_size != 1;
    g_autofree char *rank = g_strdup_printf("%d", MAX(launch.rank, 0));
    g_autoptr(GString) name = g_string_new("");
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%') {
            g_string_append_c(name, *at);
        } else if (*at == 'h' || *at == 'r') {
            g_string_append(name, *at == 'h' ? g_get_host_name() : rank);
            shared &= *at != 'r';
        } else if (*at == 'p') {
            g_string_append_printf(name, "%d", getpid());
            shared = false;
        } else {
            fail(error, ERROR_INPUT, "in '%s', %% goes before h (host), r (rank), p (pid) or %%",
                 pattern);
            return NULL;
        }
    }
    shared &= !g_str_has_prefix(name->str, "/dev/");
    return shared ? outfile_tagged(name->str, rank) : g_strdup(name->str);
}

int outfile_claim(char **path, bool *created, GError **error)
{
    int fd = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    *created = fd >= 0;
    if (fd < 0 && errno == EEXIST)
        fd = open(*path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        fail_errno(error, "cannot write %s", *path);
        return -1;
    }
    if (!S_ISREG(status.st_mode) || flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return fd;

    close(fd);
    g_autofree char *taken = *path;
    g_autofree char *pid = g_strdup_printf("%d", getpid());
    *path = outfile_tagged(taken, pid);
    g_autofree char *message =
        g_strdup_printf("%s is being written already; writing %s", taken, *path);
    complain("perfset: ", message);
    return outfile_claim(path, created, error);
}
