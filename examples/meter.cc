// Counts the page faults and switches of each thread: one touches 1,000 pages, one sleeps 200
// times.
//
//     c++ meter.cc -o meter -pthread $(pkg-config --cflags --libs perfset-meter) && ./meter
#include <cstdio>
#include <memory>
#include <perfset/meter.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

using Meter = std::unique_ptr<perfset_meter, decltype(&perfset_meter_close)>;
using Results = std::unique_ptr<perfset_results, decltype(&perfset_results_free)>;

static void touch_pages()
{
    pthread_setname_np(pthread_self(), "toucher");
    const size_t page = sysconf(_SC_PAGESIZE), bytes = 1000 * page;
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; memory != MAP_FAILED && at < bytes; at += page)
        static_cast<char *>(memory)[at] = 1;
}

static void doze()
{
    pthread_setname_np(pthread_self(), "sleeper");
    for (int i = 0; i < 200; i++)
        usleep(100);
}

int main()
{
    perfset_meter_options options = PERFSET_METER_OPTIONS;
    options.target = PERFSET_THIS_PROCESS;
    options.by = PERFSET_BY_THREAD;
    perfset_error error;
    Meter meter(perfset_meter_open("page-faults,context-switches,instructions", &options, &error),
                perfset_meter_close);
    if (!meter) {
        std::fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    perfset_meter_start(meter.get());
    std::thread(touch_pages).join();
    std::thread(doze).join();
    perfset_meter_stop(meter.get());

    Results results(perfset_meter_results(meter.get()), perfset_results_free);
    for (size_t i = 0; const perfset_metric *metric = perfset_results_at(results.get(), i); i++)
        std::printf("%s %s: %.0f (%s) %s\n", metric->thread_name ? metric->thread_name : "total",
                    metric->name, metric->value, perfset_quality_name(metric->quality),
                    metric->reason ? metric->reason : "");
}
