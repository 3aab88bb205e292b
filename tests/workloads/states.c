/*
 * states SECONDS [NAME]: a thread that spins, one that waits for a lock, and two that sleep.
 * NAME renames the one that spins.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *spin(void *unused)
{
    for (volatile int forever = 1; forever;)
        ;
    return unused;
}

static void *block(void *unused)
{
    pthread_mutex_lock(&lock);
    return unused;
}

static void *nap(void *unused)
{
    pause();
    return unused;
}

static void start(void *(*work)(void *), const char *name)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_setname_np(thread, name);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    pthread_mutex_lock(&lock);
    start(spin, argc > 2 ? argv[2] : "spinner");
    start(block, "locker");
    start(nap, "napper");
    return (int)sleep((unsigned)strtoul(argv[1], NULL, 10));
}
