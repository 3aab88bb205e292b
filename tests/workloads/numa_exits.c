/*
 * Awkward ways for a process with threads to end.
 *
 *   hurry        exits with 2 while its threads keep starting others
 *   exec         meanwhile, a thread execs a shell that naps and exits with 5
 *   by-thread    a thread touches 12 MiB and exits with 6, for all
 *   private      forbids others to look at it, and then touches 12 MiB
 *   main-first   the main thread leaves; another touches 12 MiB afterwards
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { BYTES = 12 << 20 };

static pthread_t start(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, routine, argument) != 0)
        pause(); /* an exec is under way */
    return thread;
}

static void *leave(void *argument)
{
    return argument;
}

static void *keep_starting(void *argument)
{
    for (;;)
        pthread_join(start(leave, argument), NULL);
    return NULL;
}

static void *run_shell(void *argument)
{
    execl("/bin/sh", "sh", "-c", "sleep 0.5; exit 5", (char *)NULL);
    return argument;
}

static void *touch(void *ends_all)
{
    usleep(20000);
    memset(mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, BYTES);
    if (ends_all)
        _exit(6);
    return NULL;
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "main-first") == 0) {
        start(touch, NULL);
        pthread_exit(NULL);
    }
    if (strcmp(scene, "private") == 0) {
        usleep(100000);
        prctl(PR_SET_DUMPABLE, 0);
        touch(argv);
    }
    if (strcmp(scene, "by-thread") == 0)
        pthread_join(start(touch, argv), NULL);
    for (int i = 0; i < 3; i++)
        start(keep_starting, NULL);
    usleep(10000);
    if (strcmp(scene, "exec") == 0)
        pthread_join(start(run_shell, NULL), NULL);
    _exit(2);
}
