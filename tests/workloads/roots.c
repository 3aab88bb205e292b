/* Spins where stacks begin in unusual ways, or in code that has moved: see `main`. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

static volatile unsigned long sink;
static clock_t spin_ticks;

__attribute__((noinline)) static void spin(void)
{
    for (clock_t end = clock() + spin_ticks; clock() < end;)
        for (int i = 0; i < 1000000; i++)
            sink += i; /* mark: spin */
}

static void *in_thread(void *unused)
{
    spin();
    sink++;
    return unused;
}

#ifdef __GLIBC__
static void in_coroutine(void)
{
    spin();
    sink++;
}

static void run_coroutine(void)
{
    static char stack[1 << 16];
    ucontext_t back, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &back;
    makecontext(&coroutine, in_coroutine, 0);
    swapcontext(&back, &coroutine);
}
#endif

/* As programs do that want their code on huge pages. mremap() leaves no record; mprotect() does. */
static void move_code(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096], *rest;
    uintptr_t start = 0, end = 0;
    while (maps && end <= (uintptr_t)spin && fgets(line, sizeof line, maps)) {
        start = strtoul(line, &rest, 16);
        end = strtoul(rest + 1, NULL, 16);
    }
    size_t size = end - start;
    void *copy =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!start || copy == MAP_FAILED)
        exit(1);
    memcpy(copy, (void *)start, size);
    __builtin___clear_cache(copy, (char *)copy + size);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)start) == MAP_FAILED ||
        mprotect((void *)start, size, PROT_READ | PROT_EXEC) != 0)
        exit(1);
    fclose(maps);
    puts("moved");
    fflush(stdout);
}

/* roots MILLISECONDS [move|main|thread|coroutine]... */
int main(int count, char **words)
{
    spin_ticks = count > 1 ? atol(words[1]) * (CLOCKS_PER_SEC / 1000) : 0;
    for (int i = 2; i < count; i++) {
        pthread_t thread;
        if (!strcmp(words[i], "move"))
            move_code();
        if (!strcmp(words[i], "main"))
            spin();
        if (!strcmp(words[i], "thread") && pthread_create(&thread, NULL, in_thread, NULL) == 0)
            pthread_join(thread, NULL);
#ifdef __GLIBC__
        if (!strcmp(words[i], "coroutine"))
            run_coroutine();
#endif
    }
    return 0;
}
