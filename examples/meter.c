/*
 * Counts the page faults of 1,000 fresh pages, and the switches of 200 sleeps.
 *
 *     cc meter.c -o meter $(pkg-config --cflags --libs perfset-meter) && ./meter
 */
#include <perfset/meter.h>
#include <sys/mman.h>
#include <unistd.h>

static void touch_pages(size_t count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return;
    madvise(memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        memory[i * page] = 1;
}

int main(void)
{
    perfset_error error;
    perfset_meter *meter = perfset_meter_open("overview", NULL, &error);
    if (!meter) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    /* A function's first call can take page faults of its own. */
    touch_pages(1);
    usleep(1);

    perfset_meter_start(meter);
    touch_pages(1000);
    for (int i = 0; i < 200; i++)
        usleep(100);
    perfset_meter_stop(meter);

    const char *names[] = {"page_faults", "switches", "instructions"};
    for (int i = 0; i < 3; i++) {
        double value;
        perfset_quality quality = perfset_meter_value(meter, names[i], &value);
        printf("%s: %.0f (%s)\n", names[i], value, perfset_quality_name(quality));
    }
    perfset_meter_print(meter, stdout);
    perfset_meter_close(meter);
    return 0;
}
