/* Programs whose regions are known by construction: regions SCENE [NUMBER]. */
#include "block_once.h"

#include <perfset/region.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))

static long number;

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void require(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "regions: %s\n", what);
    exit(99);
}

static inline __attribute__((always_inline)) void spin(clockid_t clock, double ms)
{
    for (double end = seconds(clock) + ms / 1e3; seconds(clock) < end;)
        for (volatile int i = 0; i < (clock == CLOCK_MONOTONIC ? 100 : 100000); i++)
            ;
}

static NOT_INLINED void burn_first(double ms)
{
    spin(CLOCK_THREAD_CPUTIME_ID, ms);
}

static NOT_INLINED void burn_second(double ms)
{
    spin(CLOCK_THREAD_CPUTIME_ID, ms + 0.001);
}

static NOT_INLINED void burn_between(double ms)
{
    spin(CLOCK_THREAD_CPUTIME_ID, ms + 0.002);
}

static void pair(const char *name)
{
    perfset_region_begin(name);
    perfset_region_end(name);
}

/* Returns how long it took, which on a busy machine is more than was asked. */
static double pass(const char *name, double ms)
{
    if (name)
        perfset_region_begin(name);
    double start = seconds(CLOCK_MONOTONIC);
    spin(CLOCK_MONOTONIC, ms);
    double length = seconds(CLOCK_MONOTONIC) - start;
    if (name)
        perfset_region_end(name);
    return length;
}

static void run_threads(int count, void *(*body)(void *))
{
    pthread_t threads[2048];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 20);
    for (long i = 0; i < count; i++)
        require(pthread_create(&threads[i], &small, body, (void *)i) == 0, "cannot start a thread");
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_attr_destroy(&small);
}

/* Prints its own timings of the two children and of the rest. */
static void pause_scene(void)
{
    perfset_region_begin("pause");
    double scan = pass("scan", 19), rest = pass(NULL, 9), copy = pass("copy", 8);
    perfset_region_items(1000);
    perfset_region_end("pause");
    printf("[%.6f, %.6f, %.6f]\n", scan, copy, rest);
}

/* On a CPU of its own if there is one, since the scheduler is slow to part new threads. */
static void *busy_thread(void *index)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    long wanted = (long)index % CPU_COUNT(&allowed);
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && seen++ != wanted)
            CPU_CLR(cpu, &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
    burn_first(200);
    return NULL;
}

/* Prints the process's CPU time over real time for both phases. */
static void phases(void)
{
    double found[2];
    for (int phase = 0; phase < 2; phase++) {
        PERFSET_REGION(phase ? "parallel" : "serial");
        double real = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
        if (phase)
            run_threads(2, busy_thread);
        else
            burn_second(200);
        found[phase] =
            (seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (seconds(CLOCK_MONOTONIC) - real);
    }
    printf("[%.3f, %.3f]\n", found[0], found[1]);
}

static void compute(void)
{
    for (volatile int i = 0; i < 100000; i++)
        ;
}

static void read_zeros(void)
{
    static char buffer[1 << 20];
    static int zero = -1;
    zero = zero < 0 ? open("/dev/zero", O_RDONLY) : zero;
    require(read(zero, buffer, sizeof buffer) > 0, "cannot read zeros");
}

/* Reading the CPU clock lets a busy kernel preempt the thread before each tick, so it is rare. */
static void work_through_ticks(void (*work)(void), double cpu_s)
{
    double end = seconds(CLOCK_THREAD_CPUTIME_ID) + cpu_s, left = cpu_s;
    while (left > 0) {
        for (double next = seconds(CLOCK_MONOTONIC) + left; seconds(CLOCK_MONOTONIC) < next;)
            work();
        left = end - seconds(CLOCK_THREAD_CPUTIME_ID);
    }
}

static void modes(void)
{
    perfset_region_begin("user");
    work_through_ticks(compute, 0.15);
    perfset_region_end("user");
    perfset_region_begin("kernel");
    work_through_ticks(read_zeros, 0.15);
    perfset_region_end("kernel");
    for (int i = 0; i < 200; i++) {
        pair("between");
        PERFSET_REGION("asleep");
        block_once(500);
    }
}

static char *fresh_pages(long count)
{
    char *memory = mmap(NULL, count * getpagesize(), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, count * getpagesize(), MADV_NOHUGEPAGE);
    return memory;
}

/* Without a sanitizer's shadow memory, which would fault too. */
static NOT_INLINED __attribute__((no_sanitize("address", "thread"))) void
touch(volatile char *memory, long count, long size)
{
    for (long i = 0; i < count; i++)
        memory[i * size] = 1;
}

/* Two instructions a turn, on arm64. */
static void instructions(void)
{
    for (int call = 1; call <= 2; call++) {
        PERFSET_REGION(call == 1 ? "once" : "twice");
        long turns = number * call;
#ifdef __aarch64__
        __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#else
        while (turns--)
            __asm__ volatile("");
#endif
    }
}

/* Thread i makes 100 * (i + 1) faults in outer/inner, and 50 more in outer. */
static void *fault_thread(void *index)
{
    long count = 100 * ((long)index + 1), size = getpagesize();
    char *memory = fresh_pages(count + 50 + 7);
    touch(memory + (count + 50) * size, 7, size);
    perfset_region_begin("outer");
    touch(memory + count * size, 50, size);
    for (long i = 0; i < count; i++) {
        perfset_region_begin("inner");
        touch(memory + i * size, 1, size);
        perfset_region_end("inner");
    }
    perfset_region_end("outer");
    return NULL;
}

static void faults(void)
{
    run_threads(3, fault_thread);
}

static void *crowd_thread(void *unused)
{
    for (long i = 0; i < number; i++) {
        PERFSET_REGION("work");
        perfset_region_items(2);
        pair(i % 2 ? "odd" : "even");
        if (i % 100 == 0)
            sched_yield();
    }
    return unused;
}

static void crowd(void)
{
    run_threads(4, crowd_thread);
}

static pthread_barrier_t all_started;

static void *swarm_thread(void *unused)
{
    pair("request");
    pthread_barrier_wait(&all_started);
    int fd = open("/dev/null", O_RDONLY);
    require(fd >= 0 || errno != EMFILE, "the counters used up the descriptors");
    close(fd);
    return unused;
}

static void swarm(void)
{
    pthread_barrier_init(&all_started, NULL, number);
    run_threads((int)number, swarm_thread);
}

/* The memory of the channel, in KiB, that this process has touched. */
static void print_shared_kib(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "RssShmem:", 9) == 0)
            printf("%ld\n", atol(line + 9));
    fclose(status);
}

/* Threads, and then processes, one after the other. */
static void churn(void)
{
    pthread_barrier_init(&all_started, NULL, 1);
    for (int round = 0; round < 2; round++) {
        for (long i = 0; i < number; i++) {
            if (round == 0)
                run_threads(1, swarm_thread);
            else if (fork() == 0)
                pair("child"), _exit(0);
            else
                wait(NULL);
        }
        pair("main");
    }
    print_shared_kib();
}

static void storm(void)
{
    perfset_region_begin("all");
    for (long i = 0; i < number; i++)
        pair("tiny");
    perfset_region_end("all");
    print_shared_kib();
}

/* 1,000 calls: 985 are empty, 10 take 2 ms and 5 take 10 ms. */
static void spread(void)
{
    for (int i = 0; i < 1000; i++)
        if (i % 200 == 0 || i % 100 == 50)
            pass("call", i % 200 ? 2 : 10);
        else
            pair("call");
}

/* The eighth of 20 requests has a slow "load". */
static void requests(void)
{
    for (int i = 0; i < 20; i++) {
        PERFSET_REGION("request");
        perfset_region_items(i);
        pair("parse");
        pair("parse");
        perfset_region_begin("load");
        usleep(i == 7 ? 400000 : 100);
        perfset_region_end("load");
    }
}

static void profiled(void)
{
    PERFSET_REGION("job");
    perfset_region_begin("first");
    burn_first(150);
    usleep(100000);
    perfset_region_end("first");
    burn_between(150);
    perfset_region_begin("second");
    burn_second(150);
    perfset_region_end("second");
}

static void names(void)
{
    char reused[16], long_name[3000] = "";
    pair("zebra");
    pair("say \"hi\", it's <b>\\");
    pair("line\nbreak\033[2J\xff");
    pair("in/out");
    pair(NULL);
    pair(memset(long_name, 'x', sizeof long_name - 1));
    for (int i = 0; i < 6; i++) {
        snprintf(reused, sizeof reused, "apple%d", i % 2);
        pair(reused);
    }
}

static void buffer(void)
{
    char name[16];
    for (int i = 0; i < 2; i++) {
        snprintf(name, sizeof name, "outer%d", i);
        PERFSET_REGION(name);
        snprintf(name, sizeof name, "inner");
        PERFSET_REGION(name);
    }
}

static void reset(void)
{
    PERFSET_REGION("all");
    pass("step", 20);
    perfset_region_reset("step");
    pass("step", 1);
    require(perfset_region_read("step", NULL) == 1, "the reset call is still there");
}

/* As LIKWID's users do, from outside the regions around it. */
static void reset_inner(void)
{
    for (int i = 0; i < 5; i++) {
        perfset_region_begin(i % 2 ? "odd" : "even");
        pair("inner");
        perfset_region_end(i % 2 ? "odd" : "even");
        if (i == 1)
            perfset_region_reset("inner");
    }
    require(perfset_region_read("inner", NULL) == 3, "not the calls since the reset");
    PERFSET_REGION("open");
    perfset_region_reset("open");
}

static void die_deep(void)
{
    for (int i = 0; i < 5; i++)
        perfset_region_begin("deep");
    exit(0);
}

/* Three calls finish within two that stay open. */
static void recurse_and_stay(const char *name)
{
    perfset_region_begin(name);
    perfset_region_begin(name);
    for (int i = 0; i < 3; i++) {
        PERFSET_REGION(name);
        perfset_region_items(10);
    }
}

static void *stay_in_thread(void *unused)
{
    recurse_and_stay("thread");
    return unused;
}

static void open_recursions(void)
{
    run_threads(1, stay_in_thread);
    perfset_region_begin("outer");
    pair("overtaken");
    recurse_and_stay("overtaken");
    perfset_region_end("outer");
    recurse_and_stay("exit");
}

static void many_names(void)
{
    char name[32];
    for (long i = 0; i < number; i++) {
        snprintf(name, sizeof name, "n%ld", i);
        pair(name);
    }
    pair("n0");
}

/* Calls until perfset has gone. */
static void endless(void)
{
    pid_t parent = getppid();
    many_names();
    while (getppid() == parent) {
        PERFSET_REGION("step");
        usleep(2000);
    }
}

static void mismatch(void)
{
    perfset_region_items(1);
    perfset_region_begin("outer");
    perfset_region_end("typo");
    perfset_region_begin("forgotten");
    pair("inner");
    perfset_region_end("outer");
    pair("after");
}

static void descend(long depth, int alternate)
{
    PERFSET_REGION(alternate && depth % 2 ? "pong" : "ping");
    if (depth > 1)
        descend(depth - 1, alternate);
    else
        pass(NULL, 20);
}

static void recursion(void)
{
    descend(1000, 0);
}

static void mutual(void)
{
    descend(100, 1);
    pair("after");
}

static void forks(void)
{
    for (int i = 0; i < 100; i++)
        pair("before");
    perfset_region_begin("outer");
    /* The second child is made without libc's help, so that no fork handler runs. */
    for (int i = 0; i < 2; i++) {
        if ((i && number ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) == 0) {
            for (int call = 0; call < 50; call++)
                pair("child");
            perfset_region_end("outer");
            _exit(0);
        }
        int status;
        require(wait(&status) > 0 && status == 0, "a child failed");
    }
    pair("parent");
    perfset_region_end("outer");
}

static void *leave_open(void *unused)
{
    perfset_region_begin("open");
    pair("done");
    pair("done");
    return unused;
}

/* 0: in a thread; 1: exit; 2: crash; 3: kill; 4: exec; 5: hang. */
static void ending(void)
{
    if (number == 0) {
        run_threads(1, leave_open);
        return;
    }
    leave_open(NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGSEGV, SIG_DFL);
    if (number == 2 || number == 3)
        raise(number == 2 ? SIGSEGV : SIGKILL);
    if (number == 4)
        execl("/proc/self/exe", "regions", "storm", "3", NULL);
    if (number == 5)
        sleep(30);
    exit(43);
}

/* As a daemon does. The files that take the counters' numbers must be left alone. */
static void closer(void)
{
    pair("before");
    enum { PIPES = 300 };
    int ends[PIPES][2];
    for (int fd = 3; fd < 2 * PIPES; fd++)
        close(fd);
    for (int i = 0; i < PIPES; i++)
        require(pipe2(ends[i], O_NONBLOCK) == 0 && write(ends[i][1], "x", 1) == 1, "no pipe");
    clearenv();
    for (int i = 0; i < 100; i++) {
        errno = EDOM;
        pair("after");
        require(errno == EDOM, "errno changed");
    }
    char byte;
    for (int i = 0; i < PIPES; i++)
        require(read(ends[i][0], &byte, 1) == 1, "a pipe was read or closed");
}

static volatile sig_atomic_t signals_taken;

static void on_alarm(int unused)
{
    pair("handler");
    signals_taken += unused != 0;
}

static void signals(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    long calls = 0;
    for (; signals_taken < 200; calls++)
        pair("loop");
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", calls);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"pause", pause_scene},
                  {"phases", phases},
                  {"modes", modes},
                  {"faults", faults},
                  {"crowd", crowd},
                  {"swarm", swarm},
                  {"churn", churn},
                  {"storm", storm},
                  {"spread", spread},
                  {"requests", requests},
                  {"profiled", profiled},
                  {"names", names},
                  {"many", many_names},
                  {"endless", endless},
                  {"mismatch", mismatch},
                  {"recursion", recursion},
                  {"open-recursions", open_recursions},
                  {"mutual", mutual},
                  {"forks", forks},
                  {"ending", ending},
                  {"closer", closer},
                  {"signals", signals},
                  {"instructions", instructions},
                  {"buffer", buffer},
                  {"reset", reset},
                  {"deep", die_deep},
                  {"reset-inner", reset_inner}};
    number = argc > 2 ? atol(argv[2]) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].run();
            return 0;
        }
    }
    require(0, "no such scene");
}
