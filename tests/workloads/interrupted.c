/*
 * interrupted SECONDS: reads the clock without pause, on a stack as deep as a real program's, and
 * prints the share of the time in which it was kept from doing so.
 */
#include "stage.h"

enum { STACK_BYTES = 8 << 10 };
static const double LONGEST_READ_S = 1e-6;

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: interrupted SECONDS\n", stderr);
        return 2;
    }
    volatile char depth[STACK_BYTES];
    for (unsigned i = 0; i < STACK_BYTES; i++)
        depth[i] = 0;
    double seconds = atof(argv[1]), began = now(), last = began, lost = 0;
    while (last - began < seconds) {
        double time = now();
        if (time - last > LONGEST_READ_S)
            lost += time - last;
        last = time;
    }
    return printf("%f\n", lost / (last - began)) < 0 || depth[0];
}
