#include "tools/cli/outfile.h"

#include "tools/cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each launcher's variables for the rank and the number of ranks. */
static const char *const launchers[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                           {"PMI_RANK", "PMI_SIZE"},
                                           {"PMIX_RANK", "PMIX_SIZE"},
                                           {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

static const char *launcher_rank(bool *one_of_many)
{
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        const char *rank = g_getenv(launchers[i][0]), *size = g_getenv(launchers[i][1]);
        if (!rank || !g_ascii_string_to_unsigned(rank, 10, 0, G_MAXINT, NULL, NULL))
            continue;
        /* A Slurm batch script is rank 0 of no step. */
        bool batch = g_str_has_prefix(launchers[i][0], "SLURM") && !size && g_str_equal(rank, "0");
        *one_of_many = !batch && g_strcmp0(size, "1") != 0;
        return rank;
    }
    return "0";
}

char *outfile_tagged(const char *path, const char *tag)
{
    const char *dot = strrchr(path, '.');
    if (!dot || strchr(dot, '/'))
        dot = path + strlen(path);
    return g_strdup_printf("%.*s.%s%s", (int)(dot - path), path, tag, dot);
}

char *outfile_name(const char *pattern, GError **error)
{
    bool shared = false;
    const char *rank = launcher_rank(&shared);
    g_autoptr(GString) name = g_string_new("");
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%') {
            g_string_append_c(name, *at);
        } else if (*at == 'h' || *at == 'r') {
            g_string_append(name, *at == 'h' ? g_get_host_name() : rank);
            shared &= *at != 'r';
        } else if (*at == 'p') {
            g_string_append_printf(name, "%d", getpid());
        } else {
            fail(error, ERROR_INPUT, "in '%s', %% goes before h (host), r (rank), p (pid) or %%",
                 pattern);
            return NULL;
        }
    }
    shared &= !g_str_has_prefix(name->str, "/dev/") && !strstr(pattern, "%p");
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
