/* Prints the nanoseconds that a begin and an end take: region_pairs PAIRS. Built once on PAPI, and
 * once on perfset's header of the same name. */
#include <papi.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 21 };

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    int pairs = argc > 1 ? atoi(argv[1]) : 1000;
    double each[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = nanoseconds();
        for (int i = 0; i < pairs; i++)
            if (PAPI_hl_region_begin("compute") != PAPI_OK ||
                PAPI_hl_region_end("compute") != PAPI_OK)
                return 1;
        each[round] = (nanoseconds() - start) / pairs;
    }
    qsort(each, ROUNDS, sizeof *each, compare);
    printf("%.1f\n", each[ROUNDS / 2]);
    return 0;
}
