/* Never run: tests/browser/scenes.js scripts a run of it, and the page shows this code. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static volatile long total;

__attribute__((noinline)) static void short_spin(void)
{
    for (long i = 0; i < 1000000; i++)
        total += i; /* short */
}

__attribute__((noinline)) static void long_spin(long rounds)
{
    while (rounds--) {
        for (long i = 0; i < 900000; i++)
            total += i * i % 7; /* hottest </script><img src=x> */
        for (long i = 0; i < 300000; i++)
            total += i * i % 7; /* warm */
    }
}

/* The tests rename it in the recording. */
__attribute__((noinline)) static void marked_up(void)
{
    short_spin();
    total++;
}

static void *first(void *unused)
{
    short_spin();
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
    long_spin(300);
    marked_up();
    return unused;
}

int main(void)
{
    void *(*const works[])(void *) = {first, held, last};
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, works[i], NULL);
        total += write(STDOUT_FILENO, "some bytes\n", 11);
        usleep(20000);
        pthread_join(thread, NULL);
    }
    return 0;
}
