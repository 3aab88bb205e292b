/* loop N [CPU]: runs a loop of exactly 2 * N instructions, pinned to CPU if one is given. */
#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void spin(uint64_t turns)
{
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0\n\tjnz 1b" : "+r"(turns) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r"(turns) : : "cc");
#else
#error "no counted loop for this architecture"
#endif
}

static bool parse_number(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)text[0]) && *end == '\0' && errno == 0;
}

static bool pin_to(uint64_t cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    return sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

int main(int argc, char **argv)
{
    uint64_t turns;
    uint64_t cpu = 0;
    if (argc < 2 || argc > 3 || !parse_number(argv[1], &turns) ||
        (argc == 3 && !parse_number(argv[2], &cpu))) {
        fputs("usage: loop N [CPU]\n", stderr);
        return 2;
    }
    if (argc == 3 && !pin_to(cpu)) {
        perror("loop: cannot pin");
        return 1;
    }
    if (turns > 0)
        spin(turns);
    return 0;
}
