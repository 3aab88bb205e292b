/*
 * meter-papi [meter-first]: PAPI's low-level API and a meter count the same faults. Prints what
 * PAPI read of 1,500 pages, and the meter of 1,000; then what a meter read of 200 after PAPI's
 * shutdown.
 */
#include <papi.h>
#include <perfset/meter.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))

static void touch(size_t pages)
{
    size_t page = getpagesize();
    volatile char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
}

/* These names make it load libpfm4 and PAPI. */
static perfset_meter *open_meter(void)
{
    return perfset_meter_open("perf::PAGE-FAULTS:u,PAPI_TOT_INS", NULL, NULL);
}

static double count_pages(perfset_meter *meter, size_t pages)
{
    double faults;
    MUST(perfset_meter_start(meter) == PERFSET_OK);
    touch(pages);
    MUST(perfset_meter_read(meter, &faults, NULL, 1) == PERFSET_OK);
    return faults;
}

int main(int argc, __attribute__((unused)) char **argv)
{
    int events = PAPI_NULL;
    long long by_papi;
    perfset_meter *meter = argc > 1 ? open_meter() : NULL;
    MUST(PAPI_is_initialized() == PAPI_NOT_INITED);
    MUST(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    if (PAPI_create_eventset(&events) != PAPI_OK ||
        PAPI_add_named_event(events, "perf::PAGE-FAULTS") != PAPI_OK)
        return 77;
    MUST(PAPI_start(events) == PAPI_OK);
    meter = meter ?: open_meter();
    touch(1);
    MUST(PAPI_read(events, &by_papi) == PAPI_OK && PAPI_reset(events) == PAPI_OK);
    touch(500);
    double by_meter = count_pages(meter, 1000);
    MUST(PAPI_stop(events, &by_papi) == PAPI_OK);
    perfset_meter_close(meter);
    PAPI_shutdown();
    printf("[%lld, %.0f, %.0f]\n", by_papi, by_meter, count_pages(open_meter(), 200));
    return 0;
}
