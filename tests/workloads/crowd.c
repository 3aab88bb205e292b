/*
 * crowd threads N | processes N: N of them, all alive at once, each of which computes a little and
 * waits once.
 */
#include "stage.h"

#include <sys/wait.h>

static int gate[2];

static void *take_part(void *unused)
{
    char byte;
    compute(0.0002);
    need(read(gate[0], &byte, 1) == 0, "read");
    compute(0.0002);
    return unused;
}

static void crowd_of_threads(unsigned count)
{
    pthread_t *threads = calloc(count, sizeof *threads);
    need(threads != NULL, "calloc");
    for (unsigned i = 0; i < count; i++)
        threads[i] = start(take_part, NULL);
    close(gate[1]);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void crowd_of_processes(unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        pid_t pid = fork();
        need(pid >= 0, "fork");
        if (pid == 0) {
            close(gate[1]);
            take_part(NULL);
            _exit(0);
        }
    }
    close(gate[1]);
    while (wait(NULL) > 0)
        continue;
}

int main(int argc, char **argv)
{
    need(pipe(gate) == 0, "pipe");
    if (argc == 3 && strcmp(argv[1], "threads") == 0) {
        crowd_of_threads(atoi(argv[2]));
    } else if (argc == 3 && strcmp(argv[1], "processes") == 0) {
        crowd_of_processes(atoi(argv[2]));
    } else {
        fputs("usage: crowd threads N | processes N\n", stderr);
        return 2;
    }
    return 0;
}
