/*
 * Scenes for the HTML page, one after another:
 *   "first" computes in short_spin() for 150 ms;
 *   "held" waits for a mutex for 400 ms, while main writes the file argv[1] and sleeps;
 *   a thread computes for 450 ms, two thirds of it in long_spin().
 * That thread, and the function and the region of its last third, have markup for names.
 */
#include <perfset/region.h>

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static volatile long total;

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noinline)) static void short_spin(long ms)
{
    for (long end = cpu_ms() + ms; cpu_ms() < end;)
        for (long i = 0; i < 1000000; i++)
            total += i;
}

__attribute__((noinline)) static void long_spin(long ms)
{
    for (long end = cpu_ms() + ms; cpu_ms() < end;) {
        for (long i = 0; i < 900000; i++)
            total += i * i % 7; /* hottest </script><img src=x> */
        for (long i = 0; i < 300000; i++)
            total += i * i % 7; /* warm */
    }
}

/* The tests rename it in the recording. */
__attribute__((noinline)) static void marked_up(void)
{
    short_spin(150);
    total++;
}

static void *first(void *unused)
{
    short_spin(150);
    return unused;
}

static void *held(void *unused)
{
    pthread_mutex_lock(&gate); /* waits */
    pthread_mutex_unlock(&gate);
    return unused;
}

static void *last(void *unused)
{
    perfset_region_begin("outer");
    long_spin(300);
    perfset_region_begin("<b>inner");
    marked_up();
    perfset_region_end("<b>inner");
    perfset_region_end("outer");
    return unused;
}

static pthread_t start(const char *name, void *(*work)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

int main(int argc, char **argv)
{
    FILE *file = argc > 1 ? fopen(argv[1], "w") : NULL;
    if (!file)
        return 2;
    pthread_join(start("first", first), NULL);
    pthread_mutex_lock(&gate);
    pthread_t waiter = start("held", held);
    for (int i = 0; i < 2000; i++) {
        fputs("some bytes\n", file);
        fflush(file);
        if (i % 100 == 0)
            usleep(20000);
    }
    pthread_mutex_unlock(&gate);
    pthread_join(waiter, NULL);
    pthread_join(start("<img src=x>&'\"", last), NULL);
    return fclose(file) != 0;
}
