/* Holds <perfset/meter.h> to what it promises. Prints nothing unless a promise is broken. */
#include <dirent.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <perfset/meter.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : give_up(__LINE__, #condition))

static _Noreturn void give_up(int line, const char *what)
{
    fprintf(stderr, "meter_contract.c:%d: %s\n", line, what);
    exit(1);
}

static void refused(const char *names, perfset_meter_options options, perfset_status status,
                    const char *words)
{
    perfset_error error;
    MUST(!perfset_meter_open(names, &options, &error) &&
         !perfset_meter_open(names, &options, NULL));
    if (error.status != status || !strstr(error.message, words))
        give_up((int)error.status, error.message);
}

#define OPTIONS(...) ((perfset_meter_options){.size = sizeof(perfset_meter_options), __VA_ARGS__})

static void bad_openings(void)
{
    refused("tbl", OPTIONS(), PERFSET_INVALID, "'tlb'");
    refused("", OPTIONS(), PERFSET_INVALID, "missing");
    refused("tlb,", OPTIONS(), PERFSET_INVALID, "missing");
    refused("absent.set", OPTIONS(), PERFSET_INVALID, "absent.set");
    refused("tlb", OPTIONS(.target = 9), PERFSET_INVALID, "no target");
    refused("tlb", OPTIONS(.by = 4), PERFSET_INVALID, "by thread or by CPU");
    refused("tlb", OPTIONS(.pid = 1), PERFSET_INVALID, "goes with");
    refused("tlb", OPTIONS(.target = PERFSET_OTHER_PROCESS, .pid = 1 << 30), PERFSET_INVALID,
            "no process");
    refused("tlb", OPTIONS(.target = PERFSET_CPUS, .cpus = "60000"), PERFSET_INVALID, "online");
    refused("switch/blocked_io/", OPTIONS(.strict = 1), PERFSET_REFUSED, "is unavailable");
    refused("tlb", (perfset_meter_options){0}, PERFSET_INVALID, "PERFSET_METER_OPTIONS");
}

static void options_of_other_releases(void)
{
    struct {
        perfset_meter_options known;
        int later;
    } newer = {.known.size = sizeof newer};
    perfset_meter *meter = perfset_meter_open(" TLB , Task-Clock", &newer.known, NULL);
    MUST(meter && perfset_meter_index(meter, "task-clock") > 0);
    perfset_meter_close(meter);
    newer.later = 1;
    MUST(!perfset_meter_open("tlb", &newer.known, NULL));
    perfset_meter_options older = {.size = offsetof(perfset_meter_options, by), .by = 99};
    MUST((meter = perfset_meter_open("tlb", &older, NULL)));
    perfset_meter_close(meter);
}

static void no_meter(void)
{
    double value = 0;
    perfset_quality quality = PERFSET_EXACT;
    MUST(perfset_meter_start(NULL) == PERFSET_INVALID &&
         perfset_meter_stop(NULL) == PERFSET_INVALID);
    MUST(perfset_meter_read(NULL, &value, &quality, 1) == PERFSET_INVALID);
    MUST(isnan(value) && quality == PERFSET_UNAVAILABLE);
    MUST(perfset_meter_value(NULL, "elapsed", NULL) == PERFSET_UNAVAILABLE);
    MUST(!perfset_meter_results(NULL) && !perfset_results_at(NULL, 0) && !perfset_meter_size(NULL));
    MUST(perfset_meter_print(NULL, stdout) == PERFSET_INVALID && !*perfset_results_text(NULL));
    perfset_results_free(NULL);
    perfset_meter_close(NULL);
}

static void states(const char *names, perfset_meter_options options)
{
    double values[64];
    perfset_meter *meter = perfset_meter_open(names, &options, NULL);
    MUST(meter && perfset_meter_value(meter, "page_faults", values) == PERFSET_UNAVAILABLE);
    MUST(isnan(*values) && perfset_meter_stop(meter) == PERFSET_WRONG_STATE);
    MUST(perfset_meter_start(meter) == PERFSET_OK);
    MUST(perfset_meter_start(meter) == PERFSET_WRONG_STATE);
    MUST(perfset_meter_value(meter, "tlb.page_faults", values) == PERFSET_EXACT);
    MUST(perfset_meter_value(meter, "absent", values) == PERFSET_UNAVAILABLE && isnan(*values));
    MUST(perfset_meter_read(meter, values, NULL, perfset_meter_size(meter) + 1) == PERFSET_INVALID);
    MUST(perfset_meter_stop(meter) == PERFSET_OK);
    FILE *full = fopen("/dev/full", "w");
    MUST(perfset_meter_print(meter, full) == PERFSET_FAILED);
    int saved = errno;
    fclose(full);
    errno = saved;
    perfset_results *results = perfset_meter_results(meter);
    MUST(perfset_meter_reset(meter) == PERFSET_OK);
    MUST(perfset_meter_value(meter, "elapsed", NULL) == PERFSET_UNAVAILABLE);
    MUST(perfset_meter_start(meter) == PERFSET_OK);
    perfset_meter_close(meter);
    MUST(perfset_results_elapsed(results) > 0 &&
         strstr(perfset_results_text(results), "Page faults"));
    perfset_results_free(results);
}

static void *start_and_end(void *meter)
{
    *(perfset_meter **)meter = perfset_meter_open("page-faults", NULL, NULL);
    perfset_meter_start(*(perfset_meter **)meter);
    return NULL;
}

/* The kernel's account of a thread goes with it. */
static void thread_that_ended(void)
{
    pthread_t thread;
    perfset_meter *meter;
    MUST(pthread_create(&thread, NULL, start_and_end, &meter) == 0 && !pthread_join(thread, NULL));
    for (int naps = 0; perfset_meter_value(meter, "page-faults", NULL) != PERFSET_UNAVAILABLE;
         naps++)
        MUST(naps < 10000 && usleep(1000) == 0);
    perfset_results *results = perfset_meter_results(meter);
    MUST(strstr(perfset_results_at(results, 0)->reason, "thread ended"));
    perfset_results_free(results);
    perfset_meter_close(meter);
}

/* The set's one metric is 1234.5. */
static void own_set(const char *path)
{
    double value;
    perfset_meter *meter = perfset_meter_open(path, NULL, NULL);
    perfset_meter_start(meter);
    MUST(perfset_meter_read(meter, &value, NULL, 1) == PERFSET_OK && value == 1234.5);
    perfset_meter_close(meter);
}

/* Such a meter has a quicker way to be read while it runs. */
static void plain_events_read_alike(void)
{
    enum { PAGES = 10 };
    size_t bytes = PAGES * (size_t)getpagesize();
    perfset_meter *meter = perfset_meter_open("major-faults:u,page-faults:u", NULL, NULL);
    for (int turn = 0; turn < 4; turn++) {
        double before, values[2], after;
        perfset_quality qualities[2];
        MUST(turn != 2 || perfset_meter_reset(meter) == PERFSET_OK);
        MUST(perfset_meter_start(meter) == PERFSET_OK);
        char *pages = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        munmap(memset(pages, 1, bytes), bytes);
        perfset_quality quality = perfset_meter_value(meter, "page-faults:u", &before);
        MUST(perfset_meter_read(meter, values, qualities, 2) == PERFSET_OK);
        MUST(perfset_meter_stop(meter) == PERFSET_OK && qualities[1] == quality);
        perfset_meter_value(meter, "page-faults:u", &after);
        MUST(quality == PERFSET_UNAVAILABLE ||
             (before > values[0] && before <= values[1] && values[1] <= after));
    }
    perfset_meter_close(meter);
}

typedef struct {
    int descriptors;
    char **environment, *variables[1024];
    void (*handlers[NSIG])(int);
    char blocked[NSIG], decimal_point;
    struct rlimit files;
} State;

static int entries_in(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void look(State *state)
{
    sigset_t blocked;
    struct sigaction action;
    state->descriptors = entries_in("/proc/self/fd");
    state->environment = environ;
    for (int i = 0; environ[i] && i < 1024; i++)
        state->variables[i] = environ[i];
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        state->handlers[number] = sigaction(number, NULL, &action) ? NULL : action.sa_handler;
        state->blocked[number] = (char)sigismember(&blocked, number);
    }
    state->decimal_point = *localeconv()->decimal_point;
    getrlimit(RLIMIT_NOFILE, &state->files);
}

static void use_meters(const char *set)
{
    bad_openings();
    options_of_other_releases();
    no_meter();
    states("tlb,threadswitch,perf::PAGE-FAULTS,PAPI_TOT_INS", OPTIONS());
    states("tlb,threadswitch", OPTIONS(.target = PERFSET_THIS_PROCESS, .by = PERFSET_BY_THREAD));
    own_set(set);
    plain_events_read_alike();
}

int main(int argc, char **argv)
{
    static State before, after;
    MUST(argc == 2);
    setlocale(LC_ALL, "");
    look(&before);
    errno = EDOM;
    use_meters(argv[1]);
    MUST(errno == EDOM);
    /* The first use may have opened tracefs, which stays open. */
    int descriptors = entries_in("/proc/self/fd");
    MUST(descriptors <= before.descriptors + 1);
    use_meters(argv[1]);
    thread_that_ended();
    look(&after);
    MUST(memcmp(before.handlers, after.handlers, sizeof after.handlers) == 0);
    MUST(memcmp(before.blocked, after.blocked, sizeof after.blocked) == 0);
    MUST(memcmp(before.variables, after.variables, sizeof after.variables) == 0);
    MUST(before.environment == after.environment && after.descriptors == descriptors);
    MUST(before.decimal_point == after.decimal_point &&
         before.files.rlim_cur == after.files.rlim_cur);
    return 0;
}
