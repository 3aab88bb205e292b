#include "tools/run/input.h"

#include "events/base/each.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <linux/major.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { CHUNK_BYTES = 64 << 10, MOST_BYTES = 1 << 30 };

typedef enum { INPUT_AS_IT_IS, INPUT_FILE, INPUT_STREAM, INPUT_TERMINAL, INPUT_DEVICE } InputKind;

struct Input {
    InputKind kind;
    int fd;
    bool is_socket;
    off_t start; /* of a file */
    int copy;    /* what has been taken from a stream, or -1 */
    off_t taken; /* its size */
    bool ended;  /* the stream has no more */
    int fault;   /* the errno that spoilt the copy, or 0 */
    int run[2];  /* the pipe of this run */
    int stop;    /* an eventfd */
    GThread *feeder;
    char chunk[CHUNK_BYTES];
};

static InputKind kind_of(int fd, const struct stat *status)
{
    if (S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode))
        return INPUT_STREAM;
    if (!S_ISCHR(status->st_mode))
        return lseek(fd, 0, SEEK_CUR) < 0 ? INPUT_DEVICE : INPUT_FILE;
    /* The memory devices are /dev/null and its kin. */
    return major(status->st_rdev) == MEM_MAJOR ? INPUT_AS_IT_IS
           : isatty(fd)                        ? INPUT_TERMINAL
                                               : INPUT_DEVICE;
}

Input *input_new(int fd)
{
    Input *input = g_new0(Input, 1);
    struct stat status = {0};
    bool readable = fstat(fd, &status) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_WRONLY;
    input->kind = readable ? kind_of(fd, &status) : INPUT_AS_IT_IS;
    input->fd = fd;
    input->is_socket = S_ISSOCK(status.st_mode);
    input->start = lseek(fd, 0, SEEK_CUR);
    input->copy = input->run[0] = input->run[1] = input->stop = -1;
    return input;
}

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void input_free(Input *input)
{
    if (!input)
        return;
    input_close_run(input, NULL);
    close_fd(&input->copy);
    g_free(input);
}

/* False once the run is over. */
static bool await(const Input *input, int fd, short events, int timeout_ms)
{
    struct pollfd waits[] = {{input->stop, POLLIN, 0}, {fd, events, 0}};
    poll(waits, G_N_ELEMENTS(waits), timeout_ms);
    return !waits[0].revents;
}

static bool give(Input *input, const char *bytes, ssize_t size)
{
    while (size > 0 && await(input, input->run[1], POLLOUT, -1)) {
        ssize_t written = write(input->run[1], bytes, size);
        bytes += MAX(written, 0);
        size -= MAX(written, 0);
    }
    return size == 0;
}

/* Reads on in the stream, into the chunk and the copy. */
static ssize_t take(Input *input, size_t most)
{
    ssize_t size = read(input->fd, input->chunk, most);
    input->ended = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    if (size <= 0 || input->fault)
        return MAX(size, 0);
    g_autofree char *path =
        input->copy < 0 ? g_build_filename(g_get_tmp_dir(), "perfset-input-XXXXXX", NULL) : NULL;
    if (path && (input->copy = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600)) >= 0)
        g_unlink(path);
    if (input->taken + size > MOST_BYTES)
        input->fault = EFBIG;
    else if (input->copy < 0)
        input->fault = errno;
    else if (pwrite(input->copy, input->chunk, size, input->taken) != size)
        input->fault = ENOSPC;
    input->taken += size;
    return size;
}

/* The stream may be meant for whoever runs next, so its start is only shown until it is read. */
static bool offer_start(Input *input)
{
    enum { LONGEST_NAP_MS = 8, SHOWN_BYTES = 4096 };
    if (!await(input, input->fd, POLLIN, -1))
        return false;
    ssize_t shown = input->is_socket
                        ? recv(input->fd, input->chunk, SHOWN_BYTES, MSG_PEEK | MSG_DONTWAIT)
                        : tee(input->fd, input->run[1], CHUNK_BYTES, SPLICE_F_NONBLOCK);
    if (shown <= 0)
        return true;
    if (input->is_socket && !give(input, input->chunk, shown))
        return false;
    bool running = true;
    int unread = (int)shown;
    for (int nap_ms = 1; running && unread == shown; nap_ms = MIN(2 * nap_ms, LONGEST_NAP_MS)) {
        running = await(input, -1, 0, nap_ms);
        ioctl(input->run[0], FIONREAD, &unread);
    }
    if (unread < shown)
        take(input, shown);
    return running;
}

static gpointer feed(gpointer data)
{
    Input *input = data;
    bool running = true;
    for (off_t at = 0; running && at < input->taken;) {
        ssize_t size = pread(input->copy, input->chunk, CHUNK_BYTES, at);
        input->fault = size > 0 ? 0 : EIO;
        running = size > 0 && give(input, input->chunk, size);
        at += size;
    }
    if (running && !input->taken && !input->ended)
        running = offer_start(input);
    while (running && !input->ended && await(input, input->fd, POLLIN, -1))
        running = give(input, input->chunk, take(input, CHUNK_BYTES));
    close_fd(&input->run[1]);
    return NULL;
}

static bool start_feeder(Input *input, GError **error)
{
    if (pipe2(input->run, O_CLOEXEC) != 0 || fcntl(input->run[1], F_SETFL, O_NONBLOCK) != 0 ||
        (input->stop = eventfd(0, EFD_CLOEXEC)) < 0)
        return fail_errno(error, "cannot pass the input on (see 'ulimit -n')");
    /* Or it could take a signal that a session is waiting for. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    input->feeder = g_thread_try_new("input", feed, input, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return input->feeder != NULL;
}

int input_open_run(Input *input, GError **error)
{
    if (input->kind == INPUT_STREAM)
        return start_feeder(input, error) ? input->run[0] : -1;
    if (input->kind == INPUT_DEVICE) {
        fail(error, ERROR_INPUT,
             "the input is a device that cannot be read again for each run; save it to a file, or "
             "add </dev/null");
        return -1;
    }
    if (input->kind == INPUT_TERMINAL &&
        (input->run[0] = open("/dev/null", O_RDONLY | O_CLOEXEC)) < 0)
        fail_errno(error, "cannot read /dev/null");
    if (input->kind == INPUT_FILE)
        lseek(input->fd, input->start, SEEK_SET);
    return input->kind == INPUT_TERMINAL ? input->run[0] : input->fd;
}

bool input_close_run(Input *input, GError **error)
{
    if (input->feeder) {
        eventfd_write(input->stop, 1);
        g_thread_join(g_steal_pointer(&input->feeder));
    }
    close_fd(&input->stop);
    close_fd(&input->run[0]);
    close_fd(&input->run[1]);
    return !input->fault ||
           fail(error, ERROR_INPUT,
                "cannot keep the input for the next run, in %s and within 1 GiB: %s; save it to a "
                "file first",
                g_get_tmp_dir(), strerror(input->fault));
}

/* Whether a command inherits it, for reading only, and it is of that type. */
static bool is_passed_on(int fd, mode_t type)
{
    struct stat status;
    return fd > STDERR_FILENO && fstat(fd, &status) == 0 && (status.st_mode & S_IFMT) == type &&
           fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

bool input_check_command(char *const *command, const char *remedy, GError **error)
{
    static const char *const spellings[] = {"/dev/fd/", "/proc/self/fd/", "<&"};
    for (char *const *word = command; word && *word; word++)
        for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
            for (const char *at = *word; (at = strstr(at, spellings[i]));) {
                at += strlen(spellings[i]);
                int fd = (int)MIN(g_ascii_strtoull(at, NULL, 10), G_MAXINT);
                if (is_passed_on(fd, S_IFIFO))
                    return fail(error, ERROR_INPUT,
                                "%s%d is a pipe that only the first run could read; save it to a "
                                "file, or %s",
                                spellings[i], fd, remedy);
            }
    return true;
}

typedef struct {
    int fd;
    off_t start;
} Inherited;

static GArray *find_inherited(void)
{
    GArray *files = ARRAY_OF(Inherited);
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int fd = (int)g_ascii_strtoll(name, NULL, 10);
        if (is_passed_on(fd, S_IFREG))
            g_array_append_vals(files, &(Inherited){fd, lseek(fd, 0, SEEK_CUR)}, 1);
    }
    return files;
}

void input_rewind_inherited(void)
{
    static GArray *files;
    files = files ?: find_inherited();
    FOR_EACH (Inherited, file, files)
        lseek(file->fd, file->start, SEEK_SET);
}
