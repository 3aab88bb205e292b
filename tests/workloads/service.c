/*
 * service SECONDS [WORD NUMBER]...: a server, and in a child its one client.
 *
 *     rate HZ     requests a second (default: 500)
 *     scan MS     halfway through, one request takes that much CPU time, in scan_all_keys
 *     nap MS      halfway through, one request sleeps for that long, in ask_backend
 *     leak BYTES  each request keeps that much, in remember
 *     churn BYTES each request maps, fills and unmaps that much, in use_scratch
 *     fork N      every Nth request is handed to a new process
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static

static char **words;
static void *volatile kept;

static long setting(const char *name, long otherwise)
{
    for (char **word = words; word[0] && word[1]; word += 2)
        if (strcmp(word[0], name) == 0)
            return atol(word[1]);
    return otherwise;
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

STEP void scan_all_keys(long ms)
{
    double began = seconds_on(CLOCK_MONOTONIC);
    double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + (double)ms / 1e3;
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < until)
        for (volatile int i = 0; i < 20000; i++)
            continue;
    printf("%.6f\n", seconds_on(CLOCK_MONOTONIC) - began);
    fflush(stdout);
}

STEP void ask_backend(long ms)
{
    usleep(ms * 1000);
    kept = NULL;
}

STEP void remember(long bytes)
{
    kept = memset(malloc(bytes), 1, bytes);
}

STEP void use_scratch(long bytes)
{
    char *scratch = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    kept = memset(scratch, 1, bytes);
    munmap(scratch, bytes);
}

STEP void handle(char request, long count)
{
    for (int i = 0; i < 50; i++)
        free(kept = malloc(64 + i));
    if (request == '!' && setting("scan", 0))
        scan_all_keys(setting("scan", 0));
    if (request == '!' && setting("nap", 0))
        ask_backend(setting("nap", 0));
    if (setting("churn", 0))
        use_scratch(setting("churn", 0));
    if (setting("leak", 0))
        remember(setting("leak", 0));
    if (setting("fork", 0) && count % setting("fork", 0) == 0) {
        if (fork() == 0)
            _exit(0);
        waitpid(-1, NULL, 0);
    }
}

STEP int be_client(const struct sockaddr_un *address, socklen_t length, double seconds)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(fd, (const struct sockaddr *)address, length) != 0)
        return 1;
    double start = seconds_on(CLOCK_MONOTONIC), passed;
    for (int asked = 0; (passed = seconds_on(CLOCK_MONOTONIC) - start) < seconds;) {
        char request = passed > seconds / 2 && !asked++ ? '!' : '.';
        if (write(fd, &request, 1) != 1 || read(fd, &request, 1) != 1)
            return 1;
        usleep(1000000 / setting("rate", 500));
    }
    return 0;
}

int main(int argc, char **argv)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (argc < 2 || bind(listener, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
        listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &length) != 0)
        return 1;
    words = argv + 2;
    if (fork() == 0)
        return be_client(&address, length, atof(argv[1]));
    struct pollfd fds[] = {{accept(listener, NULL, NULL), POLLIN, 0}, {listener, POLLIN, 0}};
    char request;
    for (long count = 1; poll(fds, 2, -1) > 0 && read(fds[0].fd, &request, 1) == 1; count++) {
        handle(request, count);
        if (write(fds[0].fd, &request, 1) != 1)
            return 1;
    }
    return wait(NULL) < 0;
}
