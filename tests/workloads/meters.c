/*
 * meters SCENE NAMES [process] [by-thread] [by-cpu] [N]: measures work of a known size with a
 * meter, and prints its results as `perfset stat` would in JSON.
 */
#include <math.h>
#include <perfset/meter.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGES = 1000, SLEEPS = 200, WORKERS = 3 };

static const char *names;
static perfset_meter_options options = PERFSET_METER_OPTIONS;
static uint64_t size;

#define MUST(condition) ((condition) ? (void)0 : give_up(#condition))

static _Noreturn void give_up(const char *what)
{
    fprintf(stderr, "meters: failed: %s\n", what);
    exit(1);
}

static perfset_meter *open_meter(void)
{
    perfset_error error;
    perfset_meter *meter = perfset_meter_open(names, &options, &error);
    if (!meter)
        give_up(error.message);
    return meter;
}

static void touch(size_t pages)
{
    size_t page = getpagesize();
    volatile char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(memory != MAP_FAILED);
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
    munmap((void *)memory, pages * page);
}

static void spin(uint64_t turns)
{
#ifdef __x86_64__
    __asm__ volatile("1: dec %0\n\tjnz 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r"(turns) : : "cc");
#endif
}

static double value_of(perfset_meter *meter, const char *name)
{
    double value;
    perfset_meter_value(meter, name, &value);
    return value;
}

static perfset_meter *pages(void)
{
    perfset_meter *meter = open_meter();
    MUST(perfset_meter_start(meter) == PERFSET_OK);
    touch(PAGES);
    MUST(perfset_meter_stop(meter) == PERFSET_OK);
    touch(PAGES);
    return meter;
}

static perfset_meter *sleeps(void)
{
    perfset_meter *meter = open_meter();
    perfset_meter_start(meter);
    for (int i = 0; i < SLEEPS; i++)
        usleep(200);
    perfset_meter_stop(meter);
    return meter;
}

/* 300 pages are forgotten and 500 fall between the stretches, which hold 1,000. */
static perfset_meter *stretches(void)
{
    perfset_meter *meter = open_meter();
    perfset_meter_start(meter);
    touch(300);
    perfset_meter_reset(meter);
    touch(100);
    double early = value_of(meter, "page_faults");
    touch(200);
    perfset_meter_stop(meter);
    touch(500);
    perfset_meter_start(meter);
    touch(300);
    double late = value_of(meter, "page_faults");
    touch(400);
    perfset_meter_stop(meter);
    printf("\"early\": %g, \"late\": %g,", early, late);
    return meter;
}

static pthread_barrier_t touched, measured;

/* Worker N touches N thousand pages. */
static void *work(void *number)
{
    char name[] = {'w', (char)('0' + (intptr_t)number), 0};
    pthread_setname_np(pthread_self(), name);
    touch((intptr_t)number * PAGES);
    if ((intptr_t)number == WORKERS) {
        pthread_barrier_wait(&touched);
        pthread_barrier_wait(&measured);
    }
    return NULL;
}

/* The last worker outlives the stretch, as those of a pool do. */
static perfset_meter *workers(void)
{
    pthread_t threads[WORKERS];
    pthread_barrier_init(&touched, NULL, 2);
    pthread_barrier_init(&measured, NULL, 2);
    perfset_meter *meter = open_meter();
    perfset_meter_start(meter);
    for (intptr_t i = 0; i < WORKERS; i++)
        MUST(pthread_create(&threads[i], NULL, work, (void *)(i + 1)) == 0);
    pthread_barrier_wait(&touched);
    for (int i = 0; i < WORKERS - 1; i++)
        pthread_join(threads[i], NULL);
    perfset_meter_stop(meter);
    pthread_barrier_wait(&measured);
    pthread_join(threads[WORKERS - 1], NULL);
    return meter;
}

/* The child does all that it can to the meter, and touches 5,000 pages under one of its own. */
static perfset_meter *forks(void)
{
    perfset_meter *meter = open_meter();
    perfset_meter_start(meter);
    pid_t child = fork();
    if (child == 0) {
        MUST(perfset_meter_stop(meter) == PERFSET_FORKED);
        MUST(perfset_meter_reset(meter) == PERFSET_FORKED);
        MUST(isnan(value_of(meter, "elapsed")) && !perfset_meter_results(meter));
        perfset_meter_close(meter);
        meter = open_meter();
        perfset_meter_start(meter);
        touch(5 * PAGES);
        double faults = value_of(meter, "page-faults:u");
        perfset_meter_close(meter);
        exit(faults >= 5 * PAGES && faults < 5 * PAGES + 50 ? 0 : 1);
    }
    int status;
    MUST(waitpid(child, &status, 0) == child && status == 0);
    touch(PAGES);
    perfset_meter_stop(meter);
    return meter;
}

/* The other meter overlaps this one, and is read, reset and closed within it. */
static perfset_meter *two(void)
{
    perfset_meter *meter = open_meter(), *other = open_meter();
    perfset_meter_start(other);
    touch(50);
    perfset_meter_start(meter);
    touch(100);
    perfset_meter_reset(other);
    touch(200);
    perfset_meter_stop(other);
    touch(300);
    double faults = value_of(other, "page_faults");
    perfset_meter_close(other);
    touch(400);
    perfset_meter_stop(meter);
    printf("\"other\": %g,", faults);
    return meter;
}

/* A child waits for its cue, touches the pages, and is still there at the stop. */
static perfset_meter *child(void)
{
    int cue[2], done[2];
    char byte = 0;
    MUST(pipe(cue) == 0 && pipe(done) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        close(cue[1]);
        for (size_t count = 1; read(cue[0], &byte, 1) == 1; count = PAGES) {
            touch(count);
            MUST(write(done[1], &byte, 1) == 1);
        }
        _exit(0);
    }
    MUST(write(cue[1], &byte, 1) == 1 && read(done[0], &byte, 1) == 1);
    options.target = PERFSET_OTHER_PROCESS;
    options.pid = pid;
    perfset_meter *meter = open_meter();
    MUST(perfset_meter_start(meter) == PERFSET_OK);
    touch(300);
    MUST(write(cue[1], &byte, 1) == 1 && read(done[0], &byte, 1) == 1);
    perfset_meter_stop(meter);
    close(cue[1]);
    waitpid(pid, NULL, 0);
    MUST(perfset_meter_start(meter) == PERFSET_FAILED);
    return meter;
}

static perfset_meter *cpus(void)
{
    options.target = PERFSET_CPUS;
    return pages();
}

/* 2N instructions. `reads` is what 100 reads of the running meter took in system calls. */
static perfset_meter *loop(void)
{
    perfset_meter *meter = open_meter(),
                  *calls = perfset_meter_open("proc/read_calls/", NULL, NULL);
    double half, value;
    perfset_meter_start(meter);
    perfset_meter_start(calls);
    for (int i = 0; i < 100; i++)
        perfset_meter_read(meter, &value, NULL, 1);
    perfset_meter_stop(calls);
    perfset_meter_reset(meter);
    spin(size / 2);
    perfset_meter_read(meter, &half, NULL, 1);
    spin(size - size / 2);
    perfset_meter_stop(meter);
    double reads = value_of(calls, "proc/read_calls/");
    printf("\"half\": %.0f, \"reads\": %g,", isnan(half) ? -1 : half, isnan(reads) ? -1 : reads);
    printf("\"elapsed_s\": %.9f,", value_of(meter, "elapsed"));
    perfset_meter_close(calls);
    return meter;
}

static double cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

/* `outside` counts the reads of CPU time that are 10 us from the clock's own around them. */
static perfset_meter *follows(void)
{
    perfset_meter *meter = open_meter();
    double before = cpu_ns(), value, last = 0;
    int outside = 0;
    perfset_meter_start(meter);
    double after = cpu_ns();
    for (int i = 1; i <= 2000; i++) {
        if (i % 20 == 0)
            usleep(1);
        double least = cpu_ns() - after;
        perfset_meter_read(meter, &value, NULL, 1);
        double most = cpu_ns() - before, off = value < least ? least - value : value - most;
        MUST(value >= last);
        last = value;
        outside += off > 10000;
    }
    printf("\"outside\": %d,", outside);
    return meter;
}

static void *use_meters(void *shared)
{
    for (int round = 0; round < 4; round++) {
        perfset_meter *own = open_meter();
        perfset_meter_start(own);
        touch(10);
        double values[2];
        MUST(perfset_meter_read(own, values, NULL, 2) == PERFSET_OK);
        perfset_meter_start(shared);
        perfset_meter_read(shared, values, NULL, 2);
        perfset_results_free(perfset_meter_results(round % 2 ? own : shared));
        (round % 2 ? perfset_meter_reset : perfset_meter_stop)(shared);
        perfset_meter_close(own);
    }
    return NULL;
}

/* Threads use meters of their own and one that they share, while another forks N children. */
static perfset_meter *crowd(void)
{
    pthread_t threads[WORKERS];
    perfset_meter *shared = open_meter();
    for (int i = 0; i < WORKERS; i++)
        MUST(pthread_create(&threads[i], NULL, use_meters, shared) == 0);
    for (uint64_t i = 0; i < size; i++) {
        int status;
        pid_t pid = fork();
        if (pid == 0) {
            alarm(60);
            perfset_meter_close(shared);
            _exit(!perfset_meter_open("tlb", NULL, NULL));
        }
        MUST(waitpid(pid, &status, 0) == pid && status == 0);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    return shared;
}

static void print_text(const char *key, const char *text)
{
    printf(text ? ", \"%s\": \"%s\"" : ", \"%s\": null", key, text);
}

static void print_results(const perfset_results *results)
{
    const perfset_metric *metric;
    printf("\"task\": {\"warnings\": [");
    for (size_t i = 0; perfset_results_warning(results, i); i++)
        printf("%s\"%s\"", i ? "," : "", perfset_results_warning(results, i));
    printf("]}, \"findings\": [], \"tables\": {\"metrics\": [");
    for (size_t i = 0; (metric = perfset_results_at(results, i)); i++) {
        printf("%s\n{\"id\": %d, \"value\": ", i ? "," : "", metric->id);
        printf(isnan(metric->value) ? "null" : "%.17g", metric->value);
        print_text("metric", metric->name);
        print_text("scope", metric->scope);
        print_text("name", metric->thread_name);
        print_text("quality", perfset_quality_name(metric->quality));
        print_text("reason", metric->reason);
        print_text("remedy", metric->remedy);
        printf("}");
    }
    printf("]}}\n");
}

/* Each total is the same, however it is asked for. */
static void check_totals(perfset_meter *meter, const perfset_results *results)
{
    enum { MOST = 256 };
    double values[MOST];
    perfset_quality qualities[MOST];
    size_t count = perfset_meter_size(meter);
    MUST(count <= MOST && perfset_meter_read(meter, values, qualities, count) == PERFSET_OK);
    for (size_t i = 0; i < count; i++) {
        const perfset_metric *metric = perfset_results_at(results, i);
        MUST(metric->quality == qualities[i]);
        MUST(metric->value == values[i] || (isnan(metric->value) && isnan(values[i])));
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        perfset_meter *(*play)(void);
    } scenes[] = {{"pages", pages}, {"sleeps", sleeps}, {"stretches", stretches}, {"two", two},
                  {"forks", forks}, {"child", child},   {"workers", workers},     {"cpus", cpus},
                  {"loop", loop},   {"crowd", crowd},   {"follows", follows}};
    MUST(argc >= 3);
    names = argv[2];
    for (char **word = argv + 3; *word; word++) {
        options.target = strcmp(*word, "process") == 0 ? PERFSET_THIS_PROCESS : options.target;
        options.by |= strcmp(*word, "by-thread") == 0 ? PERFSET_BY_THREAD : 0;
        options.by |= strcmp(*word, "by-cpu") == 0 ? PERFSET_BY_CPU : 0;
        size = strtoull(*word, NULL, 10) ?: size;
    }
    /* This program's own first faults. */
    touch(1);
    usleep(1);
    printf("{");
    fflush(stdout);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        perfset_meter *meter = scenes[i].play();
        perfset_meter_stop(meter);
        perfset_results *results = perfset_meter_results(meter);
        check_totals(meter, results);
        perfset_meter_close(meter);
        print_results(results);
        fputs(perfset_results_text(results), stderr);
        perfset_results_free(results);
        return 0;
    }
    give_up("there is no such scene");
}
