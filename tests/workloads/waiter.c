/* waiter SCENE [ARGUMENT]: threads in known states, and known waits. */
#include "stage.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

static const char *argument;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;

static void *tell(const char *name)
{
    printf("{\"name\": \"%s\", \"tid\": %d, \"queued_s\": %f}\n", name, gettid(), queued());
    return NULL;
}

static void *burner(void *name)
{
    pthread_setname_np(pthread_self(), name);
    compute(0.8);
    return tell(name);
}

static void *sleeper(void *name)
{
    pthread_setname_np(pthread_self(), name);
    usleep(800000);
    return tell(name);
}

static void *held(void *name)
{
    pthread_setname_np(pthread_self(), name);
    pthread_mutex_lock(&gate); /* line: gate */
    pthread_mutex_unlock(&gate);
    return tell(name);
}

static void three_states(void)
{
    pthread_mutex_lock(&gate);
    pthread_t last = start(held, "held"), second = start(sleeper, "sleeper");
    pthread_join(start(burner, "burner"), NULL);
    pthread_mutex_unlock(&gate);
    pthread_join(second, NULL);
    pthread_join(last, NULL);
}

static void four_burners(void)
{
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start(burner, "burner");
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

/* The child is stopped while it computes, or in a sleep. */
static void stop_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_setname_np(pthread_self(), "stopped");
        if (argument)
            usleep(900000);
        else
            compute(0.9);
        _exit(0);
    }
    usleep(200000);
    kill(child, SIGSTOP);
    waitpid(child, NULL, WUNTRACED);
    double since = now();
    usleep(500000);
    printf("{\"stopped_s\": %f}\n", now() - since);
    kill(child, SIGCONT);
    waitpid(child, NULL, 0);
}

OWN_FRAME static void nap(void)
{
    need(nanosleep(&(struct timespec){0, 30000000}, NULL) == 0, "nanosleep"); /* line: nap */
}

OWN_FRAME static void fetch(int fifo)
{
    char byte;
    need(read(fifo, &byte, 1) == 1, "read"); /* line: fetch */
}

/* The other end of `split`: answers each request after 60 ms. */
static void feed(void)
{
    int answers = open("answers", O_WRONLY), requests = open("requests", O_RDONLY);
    for (char byte; read(requests, &byte, 1) == 1;) {
        usleep(60000);
        need(write(answers, &byte, 1) == 1, "write");
    }
}

/* 10% computing, 30% sleeping and 60% reading a FIFO. */
static void split(void)
{
    int answers = open("answers", O_RDONLY), requests = open("requests", O_WRONLY);
    double cpu_s = 0, sleep_s = 0, read_s = 0;
    for (int round = 0; round < 12; round++) {
        double began = now() - queued();
        compute(0.01);
        double computed = now() - queued();
        nap();
        double slept = now() - queued();
        need(write(requests, "?", 1) == 1, "write");
        fetch(answers);
        read_s += now() - queued() - slept;
        sleep_s += slept - computed;
        cpu_s += computed - began;
    }
    printf("{\"cpu_s\": %f, \"sleep_s\": %f, \"read_s\": %f}\n", cpu_s, sleep_s, read_s);
}

static void *idle(void *unused)
{
    pthread_mutex_lock(&gate);
    while (pthread_cond_wait(&work_ready, &gate) == 0)
        continue;
    return unused;
}

static void *tick(void *unused)
{
    while (usleep(100000) == 0)
        continue;
    return unused;
}

/* One busy thread, beside a pool without work, a timer and a join. */
static void idle_pool(void)
{
    for (int i = 0; i < 16; i++)
        start(idle, NULL);
    start(tick, NULL);
    pthread_join(start(burner, "burner"), NULL);
}

/* The same pool, around the one wait that matters. */
static void pool_and_nap(void)
{
    for (int i = 0; i < 16; i++)
        start(idle, NULL);
    for (int round = 0; round < 20; round++)
        nap();
}

static void fresh_pages(void)
{
    enum { BYTES = 4 << 20 };
    for (double end = now() + 0.5; now() < end;) {
        char *pages = mmap(NULL, BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(pages, BYTES, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < BYTES; at += 4096)
            pages[at] = 1;
        munmap(pages, BYTES);
    }
}

/* Faults a file's page in from its device: as "text", as "data", or through the "kernel". */
static void cold_pages(void)
{
#ifdef __aarch64__
    static const unsigned RETURN = 0xd65f03c0;
#else
    static const unsigned RETURN = 0xc3;
#endif
    size_t bytes = sysconf(_SC_PAGESIZE);
    int fd = open("page", O_RDWR | O_CREAT, 0600), ends[2];
    need(write(fd, &RETURN, sizeof RETURN) > 0 && ftruncate(fd, (off_t)bytes) == 0, "write");
    need(fsync(fd) == 0 && pipe(ends) == 0, "fsync");
    char *at = mmap(NULL, bytes, PROT_READ | (*argument == 't' ? PROT_EXEC : 0), MAP_SHARED, fd, 0);
    need(at != MAP_FAILED, "mmap");

    struct timespec cpu[2];
    struct rusage usage;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu[0]);
    double began = now() - queued();
    for (int round = 0; round < 1000; round++) {
        char byte;
        madvise(at, bytes, MADV_DONTNEED);
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        if (*argument == 't')
            (__extension__(void (*)(void)) at)();
        else if (*argument == 'd')
            (void)*(volatile char *)at;
        else
            need(write(ends[1], at, 1) == 1 && read(ends[0], &byte, 1) == 1, "pipe");
    }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu[1]);
    double cpu_s =
        (double)(cpu[1].tv_sec - cpu[0].tv_sec) + (double)(cpu[1].tv_nsec - cpu[0].tv_nsec) / 1e9;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"blocked_s\": %f, \"major\": %ld}\n", now() - queued() - began - cpu_s,
           usage.ru_majflt);
}

/* 600 writes of 1000 bytes to "log", then 300 reads of 500 bytes from all over it. */
static void known_io(void)
{
    char block[1000] = "";
    int fd = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (int i = 0; i < 600; i++) {
        need(write(fd, block, sizeof block) == sizeof block, "write");
        usleep(300);
    }
    usleep(150000);
    close(fd);
    need(link("log", "index") == 0, "link");
    fd = open("index", O_RDONLY);
    for (int i = 0; i < 300; i++) {
        lseek(fd, i * 7919 % 599 * 1000L, SEEK_SET);
        need(read(fd, block, 500) == 500, "read");
        usleep(600);
    }
    usleep(150000);
}

static void *fetch_forever(void *fifo)
{
    pthread_setname_np(pthread_self(), "reader");
    fetch(open(fifo, O_RDWR));
    return NULL;
}

/* For attaching to: nothing in it ever runs again. */
static void stuck(void)
{
    need(mkfifo("silent", 0600) == 0, "mkfifo");
    pthread_mutex_lock(&gate);
    start(held, "held");
    start(fetch_forever, "silent");
    usleep(100000);
    close(creat("ready", 0600));
    pause();
}

static void *echo(void *ends)
{
    for (char byte; read(((int *)ends)[0], &byte, 1) == 1;) {
        usleep(3000);
        need(write(((int *)ends)[1], &byte, 1) == 1, "write");
    }
    return NULL;
}

static void *hold_gate(void *unused)
{
    for (int round = 0; round < 60; round++) {
        pthread_mutex_lock(&gate);
        usleep(5000);
        pthread_mutex_unlock(&gate);
        usleep(3000);
    }
    return unused;
}

/* The thread named "subject" blocks mostly for "io", for a "lock" or in a "sleep".
 */
static void block_often(void)
{
    int there[2], back[2];
    need(pipe(there) == 0 && pipe(back) == 0, "pipe");
    int ends[] = {there[0], back[1]};
    pthread_t other = start(*argument == 'l' ? hold_gate : echo, ends);
    pthread_setname_np(pthread_self(), "subject");
    if (*argument == 'l') {
        while (pthread_tryjoin_np(other, NULL) != 0) {
            pthread_mutex_lock(&gate);
            pthread_mutex_unlock(&gate);
            compute(0.0002);
        }
        return;
    }
    for (int round = 0; round < 120; round++) {
        if (*argument == 's') {
            usleep(3000);
        } else {
            need(write(there[1], "?", 1) == 1, "write");
            fetch(back[0]);
        }
    }
    close(there[1]);
    pthread_join(other, NULL);
}

/* Only root may look into a process that cannot dump core. */
static void secretive(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    three_states();
}

static pthread_rwlock_t catalogue = PTHREAD_RWLOCK_INITIALIZER;

static void *look_up(void *unused)
{
    pthread_rwlock_rdlock(&catalogue);
    pthread_rwlock_unlock(&catalogue);
    return unused;
}

/* Waits for a socket that stays silent, while holding a read-write lock. */
static void silent_socket(void)
{
    int ends[2];
    char byte;
    need(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 500000},
               sizeof(struct timeval));
    pthread_rwlock_wrlock(&catalogue);
    pthread_t reader = start(look_up, NULL);
    need(recv(ends[0], &byte, 1, 0) < 0, "recv");
    pthread_rwlock_unlock(&catalogue);
    pthread_join(reader, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"three-states", three_states},
                  {"four-burners", four_burners},
                  {"stop", stop_child},
                  {"feed", feed},
                  {"split", split},
                  {"idle-pool", idle_pool},
                  {"pool-and-nap", pool_and_nap},
                  {"fresh-pages", fresh_pages},
                  {"cold-pages", cold_pages},
                  {"known-io", known_io},
                  {"stuck", stuck},
                  {"secretive", secretive},
                  {"silent-socket", silent_socket},
                  {"block-often", block_often}};
    for (size_t i = 0; argc > 1 && i < COUNT(scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            argument = argv[2];
            scenes[i].play();
            tell("main");
            return 0;
        }
    }
    fputs("usage: waiter SCENE [ARGUMENT]\n", stderr);
    return 2;
}
