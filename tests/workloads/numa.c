/*
 * numa SCENE MEGABYTES MILLISECONDS CPU...: a worker on each CPU ("-": wherever it is put) sums its
 * part of an array for that much CPU time. The scene says who touches the array first.
 *
 *   serial, memset   the main thread, on the first CPU
 *   parallel         each worker its own part
 *   unused           as serial, but the workers only compute
 *   syscalls         as serial, but the kernel writes to the workers' parts for them
 *   freed            as serial, and the array is unmapped before the exit
 *   reused           as freed, and then as parallel at the same address
 *   wander           as parallel, and each worker keeps moving through all the CPUs
 *   allowed          as parallel, and each thread prints the CPUs that it may use
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>

#define APART __attribute__((noinline, used))

enum { MAX_WORKERS = 16, LINE_WORDS = 8, STEP_WORDS = 1 << 17 };

static const char *scene;
static char **cpus;
static long *array;
static size_t words, workers;
static double milliseconds;
static pthread_barrier_t all_born;
static volatile long sink;

static int is(const char *name)
{
    return strcmp(scene, name) == 0;
}

static void move_to(const char *cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(atoi(cpu), &set);
    if (*cpu != '-' && sched_setaffinity(0, sizeof set, &set) != 0)
        exit(2);
}

static void print_allowed(size_t thread)
{
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    flockfile(stdout);
    printf("%zu:", thread);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &set))
            printf(" %d", cpu);
    putchar('\n');
    funlockfile(stdout);
}

static double cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

APART static void fill_serially(void)
{
    for (size_t i = 0; i < words; i += LINE_WORDS)
        array[i] = (long)i;
}

APART static void clear_serially(void)
{
    memset(array, 1, words * sizeof *array);
    sink = 0;
}

APART static void fill_own_part(long *part, size_t count)
{
    for (size_t i = 0; i < count; i += LINE_WORDS)
        part[i] = (long)i;
}

APART static long sum_part(const long *part, size_t count)
{
    long sum = 0;
    for (size_t i = 0; i < count; i += LINE_WORDS)
        sum += part[i];
    return sum;
}

APART static long compute(long value)
{
    for (long i = 0; i < STEP_WORDS; i++)
        value = value * 3 % 1000003 + i;
    return value;
}

static void *work(void *data)
{
    size_t worker = (size_t)data, count = words / workers;
    long *part = array + worker * count;
    if (is("allowed"))
        print_allowed(worker + 1);
    move_to(cpus[worker]);
    pthread_barrier_wait(&all_born);
    if (is("parallel") || is("reused") || is("wander") || is("allowed"))
        fill_own_part(part, count);
    long sum = 0;
    double start = cpu_milliseconds();
    size_t moves = 0, all_moves = is("wander") ? 20 : 0;
    for (size_t at = 0; moves < all_moves || cpu_milliseconds() < start + milliseconds;) {
        size_t step = count - at < STEP_WORDS ? count - at : STEP_WORDS;
        if (is("syscalls"))
            sum += getrandom(part + at, step * sizeof *part, 0);
        else
            sum += is("unused") ? compute(sum) : sum_part(part + at, step);
        at = (at + step) % count;
        if (moves < all_moves && cpu_milliseconds() > start + moves * milliseconds / 21)
            move_to(cpus[(worker + ++moves) % workers]);
    }
    sink = sum;
    return NULL;
}

/* Between two gaps, so that it is merged with no neighbour. */
static void map_array(void)
{
    enum { GAP = 2 << 20 };
    size_t bytes = words * sizeof *array;
    if (!array) {
        char *room = mmap(NULL, bytes + 3 * GAP, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        array = (long *)(room + 2 * GAP - (size_t)room % GAP);
    }
    if (mmap(array, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        exit(2);
}

int main(int argc, char **argv)
{
    if (argc < 5 || argc > 4 + MAX_WORKERS)
        return 2;
    scene = argv[1];
    words = (size_t)atoi(argv[2]) * (1 << 20) / sizeof *array;
    milliseconds = atof(argv[3]);
    cpus = argv + 4;
    workers = (size_t)argc - 4;
    move_to(cpus[0]);
    map_array();
    if (is("serial") || is("unused") || is("syscalls") || is("freed") || is("reused"))
        fill_serially();
    if (is("memset"))
        clear_serially();
    if (is("reused"))
        map_array();

    pthread_t threads[MAX_WORKERS];
    pthread_barrier_init(&all_born, NULL, workers);
    for (size_t i = 0; i < workers; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (size_t i = 0; i < workers; i++)
        pthread_join(threads[i], NULL);
    if (is("allowed"))
        print_allowed(0);
    if (is("freed"))
        munmap(array, words * sizeof *array);
    return 0;
}
