/*
 * stormy SECONDS RALLIES NAP_US STALL_MS: the main thread hands a byte to a partner and back
 * RALLIES times, then computes for a moment, then sleeps; again and again. Halfway, it sleeps once
 * for STALL_MS. A third thread runs and sleeps for some milliseconds in turn. Prints how long each
 * of them was blocked, by its own clocks.
 */
#include "stage.h"

#include <stdatomic.h>
#include <sys/socket.h>

static int ends[2];
static atomic_bool done;

typedef struct {
    int schedstat;
    double blocked_s;
} Clocks;

static Clocks clocks_new(void)
{
    Clocks clocks = {open("/proc/thread-self/schedstat", O_RDONLY), 0};
    need(clocks.schedstat >= 0, "schedstat");
    return clocks;
}

/* Since the last call. */
static double blocked_s(Clocks *clocks)
{
    char text[96] = "";
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    double time = now(), before = clocks->blocked_s;
    need(pread(clocks->schedstat, text, sizeof text - 1, 0) > 0, "schedstat");
    clocks->blocked_s = time - (double)used.tv_sec - (double)used.tv_nsec / 1e9 -
                        strtod(strchr(text, ' '), NULL) / 1e9;
    return clocks->blocked_s - before;
}

static void *answer(void *unused)
{
    for (char byte; read(ends[1], &byte, 1) == 1;)
        need(write(ends[1], &byte, 1) == 1, "write");
    return unused;
}

OWN_FRAME static void rally(int times)
{
    for (char byte = 0; times-- > 0;)
        need(write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1, "socket");
}

OWN_FRAME static void nap(int us)
{
    need(!us || usleep(us / 2 + random() % us) == 0, "nap");
}

OWN_FRAME static void stall(int ms)
{
    need(usleep(ms * 1000) == 0, "stall");
}

OWN_FRAME static void doze(void)
{
    need(usleep(8000 + random() % 8000) == 0, "doze");
}

static void *bystand(void *total_s)
{
    Clocks clocks = clocks_new();
    blocked_s(&clocks);
    while (!done) {
        compute(0.001);
        doze();
    }
    *(double *)total_s = blocked_s(&clocks);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: stormy SECONDS RALLIES NAP_US STALL_MS\n", stderr);
        return 2;
    }
    double seconds = atof(argv[1]), rally_s = 0, nap_s = 0, stall_s = 0, doze_s = 0;
    need(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    start(answer, NULL);
    pthread_t bystander = start(bystand, &doze_s);
    Clocks clocks = clocks_new();
    blocked_s(&clocks);
    for (double began = now(); now() < began + seconds;) {
        rally(atoi(argv[2]));
        rally_s += blocked_s(&clocks);
        compute(0.0001);
        nap(atoi(argv[3]));
        nap_s += blocked_s(&clocks);
        if (stall_s == 0 && now() > began + seconds / 2 && atoi(argv[4])) {
            stall(atoi(argv[4]));
            stall_s = blocked_s(&clocks);
        }
    }
    done = true;
    pthread_join(bystander, NULL);
    printf("{\"rally\": %f, \"nap\": %f, \"stall\": %f, \"doze\": %f}\n", rally_s, nap_s, stall_s,
           doze_s);
    return 0;
}
