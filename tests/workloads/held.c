/* Side by side, for each way to wait: awaits_WAY waits many times for a thread that is in
 * delays_WAY.
 */
#include "stage.h"

#include <arpa/inet.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { ROUNDS = 8, DELAY_US = 50000 };

#define DELAYS(way)                          \
    OWN_FRAME static void delays_##way(void) \
    {                                        \
        need(usleep(DELAY_US) == 0, #way);   \
    }
DELAYS(mutex)
DELAYS(rwlock)
DELAYS(join)
DELAYS(child)
DELAYS(pipe)
DELAYS(socket)
DELAYS(tcp)
DELAYS(flock)
DELAYS(condition)

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t catalogue = PTHREAD_RWLOCK_INITIALIZER;
static sem_t ready;

OWN_FRAME static void *awaits_mutex(void *unused)
{
    pthread_mutex_lock(&table);
    pthread_mutex_unlock(&table);
    return unused;
}

static void with_mutex(void)
{
    pthread_mutex_lock(&table);
    pthread_t thread = start(awaits_mutex, NULL);
    delays_mutex();
    pthread_mutex_unlock(&table);
    pthread_join(thread, NULL);
}

OWN_FRAME static void *awaits_rwlock(void *unused)
{
    pthread_rwlock_rdlock(&catalogue);
    pthread_rwlock_unlock(&catalogue);
    return unused;
}

static void with_rwlock(void)
{
    pthread_rwlock_wrlock(&catalogue);
    pthread_t thread = start(awaits_rwlock, NULL);
    delays_rwlock();
    pthread_rwlock_unlock(&catalogue);
    pthread_join(thread, NULL);
}

static void *joined(void *unused)
{
    delays_join();
    return unused;
}

OWN_FRAME static void awaits_join(void)
{
    need(pthread_join(start(joined, NULL), NULL) == 0, "pthread_join");
}

OWN_FRAME static void awaits_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        delays_child();
        _exit(0);
    }
    need(waitpid(child, NULL, 0) == child, "waitpid");
}

/* Returns the end that the parent reads. */
static int feed(const int ends[2], void (*delay)(void))
{
    if (fork() == 0) {
        close(ends[0]);
        for (int i = 0; i < ROUNDS; i++) {
            delay();
            need(write(ends[1], "x", 1) == 1, "write");
        }
        _exit(0);
    }
    close(ends[1]);
    return ends[0];
}

static int make_pipe(void)
{
    int ends[2];
    need(pipe(ends) == 0, "pipe");
    return feed(ends, delays_pipe);
}

static int make_socket(void)
{
    int ends[2];
    need(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    return feed(ends, delays_socket);
}

static int make_tcp(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), ends[2] = {socket(AF_INET, SOCK_STREAM, 0)};
    need(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0 &&
             getsockname(listener, (void *)&address, &size) == 0 &&
             connect(ends[0], (void *)&address, size) == 0,
         "connect");
    ends[1] = accept(listener, NULL, NULL);
    close(listener);
    return feed(ends, delays_tcp);
}

#define AWAITS_INPUT(way)                         \
    OWN_FRAME static void awaits_##way(void)      \
    {                                             \
        static int fd;                            \
        fd = fd ?: make_##way();                  \
        need(read(fd, &(char){0}, 1) == 1, #way); \
    }
AWAITS_INPUT(pipe)
AWAITS_INPUT(socket)
AWAITS_INPUT(tcp)

OWN_FRAME static void awaits_flock(void)
{
    need(flock(open("locked", O_RDONLY), LOCK_EX) == 0, "flock");
}

static void with_flock(void)
{
    int fd = open("locked", O_RDONLY | O_CREAT, 0666);
    need(flock(fd, LOCK_EX) == 0, "flock");
    pid_t child = fork();
    if (child == 0) {
        close(fd);
        awaits_flock();
        _exit(0);
    }
    delays_flock();
    close(fd);
    waitpid(child, NULL, 0);
}

OWN_FRAME static void *awaits_condition(void *unused)
{
    need(sem_wait(&ready) == 0, "sem_wait");
    return unused;
}

static void with_condition(void)
{
    pthread_t thread = start(awaits_condition, NULL);
    delays_condition();
    sem_post(&ready);
    pthread_join(thread, NULL);
}

int main(void)
{
    void (*const ways[])(void) = {with_mutex,   with_rwlock, awaits_join,
                                  awaits_child, awaits_pipe, awaits_socket,
                                  awaits_tcp,   with_flock,  with_condition};
    sem_init(&ready, 0, 0);
    for (size_t i = 0; i < COUNT(ways); i++) {
        if (fork() != 0)
            continue;
        for (int round = 0; round < ROUNDS; round++)
            ways[i]();
        _exit(0);
    }
    int failed = 0;
    for (int status; wait(&status) > 0;)
        failed |= status;
    return failed != 0;
}
