/*
 * meter-cost papi|perfset|bare EVENT...: prints the nanoseconds that it took to open the events,
 * from nothing, and to read them while they run. The third is one read(2) of as many software
 * events.
 */
#include <linux/perf_event.h>
#include <papi.h>
#include <perfset/meter.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(2)))

enum { MOST_EVENTS = 8, ROUNDS = 20, READS = 1000 };

static int count, events = PAPI_NULL, leader = -1;
static perfset_meter *meter;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void open_papi(char **names)
{
    MUST(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    MUST(PAPI_create_eventset(&events) == PAPI_OK);
    for (; *names; names++)
        MUST(PAPI_add_named_event(events, *names) == PAPI_OK);
    MUST(PAPI_start(events) == PAPI_OK);
}

static void read_papi(void)
{
    long long values[MOST_EVENTS];
    MUST(PAPI_read(events, values) == PAPI_OK);
}

static void open_meter(char **names)
{
    char list[1024];
    int length = 0;
    for (; *names; names++)
        length +=
            snprintf(list + length, sizeof list - length, "%s%.100s", length ? "," : "", *names);
    perfset_meter_options options = PERFSET_METER_OPTIONS;
    options.strict = 1;
    meter = perfset_meter_open(list, &options, NULL);
    MUST(perfset_meter_start(meter) == PERFSET_OK);
}

static void read_meter(void)
{
    double values[MOST_EVENTS];
    MUST(perfset_meter_read(meter, values, NULL, count) == PERFSET_OK && values[count - 1] >= 0);
}

static void open_bare(char **names)
{
    for (; *names; names++) {
        struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                       .size = sizeof attr,
                                       .config = strtoull(*names, NULL, 0),
                                       .read_format = PERF_FORMAT_GROUP |
                                                      PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING,
                                       .exclude_kernel = 1};
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        MUST(fd >= 0);
        leader = leader < 0 ? fd : leader;
    }
}

static void read_bare(void)
{
    long long values[3 + MOST_EVENTS];
    MUST(read(leader, values, sizeof values) > 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*open)(char **names);
        void (*read)(void);
    } ways[] = {{"papi", open_papi, read_papi},
                {"perfset", open_meter, read_meter},
                {"bare", open_bare, read_bare}};
    size_t way = 0;
    MUST((count = argc - 2) > 0 && count <= MOST_EVENTS);
    while (strcmp(ways[way].name, argv[1]) != 0)
        MUST(++way < sizeof ways / sizeof *ways);

    double start = now_ns();
    ways[way].open(argv + 2);
    double open_ns = now_ns() - start, read_ns = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        start = now_ns();
        for (int i = 0; i < READS; i++)
            ways[way].read();
        double each = (now_ns() - start) / READS;
        read_ns = each < read_ns ? each : read_ns;
    }
    printf("%.0f %.1f\n", open_ns, read_ns);
    return 0;
}
