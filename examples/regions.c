/*
 * Marks the phases of a program.
 *
 *     cc regions.c -o regions $(pkg-config --cflags --libs perfset) && perfset stat -- ./regions
 */
#include <perfset/region.h>
#include <unistd.h>

static void step(void)
{
    PERFSET_REGION("step"); /* to the end of the block */
    usleep(1000);
    perfset_region_items(100);
}

int main(void)
{
    perfset_region_begin("solve");
    for (int i = 0; i < 5; i++)
        step();
    perfset_region_end("solve");
    return 0;
}
