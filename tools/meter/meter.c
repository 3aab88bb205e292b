/*
 * libperfset-meter's entry points. A meter's own lock comes before the process's, which is held for
 * all that uses GLib's containers, and across a fork.
 */
#include "include/perfset/meter.h"

#include "events/base/each.h"
#include "events/base/lock.h"
#include "events/count/account/own.h"
#include "tools/meter/results.h"
#include "tools/meter/text.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

struct perfset_meter {
    Metering metering;
    void *state;
    pthread_mutex_t lock;
    unsigned generation; /* of the process that opened it */
    bool running;
};

static unsigned generation; /* how many forks led to this process */
static locale_t plain_locale;

static void start_child(void)
{
    generation++;
    own_tid_forget();
    process_lock_renew();
}

static void set_up(void)
{
    plain_locale = newlocale(LC_ALL_MASK, "C", NULL);
    pthread_atfork(process_lock, process_unlock, start_child);
}

/* What a call leaves as it found it. */
typedef struct {
    int saved_errno, cancel_state;
} Caller;

static Caller enter(void)
{
    Caller caller = {errno, 0};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &caller.cancel_state);
    return caller;
}

static void leave(Caller caller)
{
    pthread_setcancelstate(caller.cancel_state, NULL);
    errno = caller.saved_errno;
}

/* For work that reads or writes numbers as text. Returns the thread's own locale. */
static locale_t enter_shared(void)
{
    process_lock();
    return uselocale(plain_locale);
}

static void leave_shared(locale_t own)
{
    uselocale(own);
    process_unlock();
}

static perfset_status check(const perfset_meter *meter)
{
    return !meter ? PERFSET_INVALID : meter->generation != generation ? PERFSET_FORKED : PERFSET_OK;
}

static Caller take(perfset_meter *meter)
{
    Caller caller = enter();
    pthread_mutex_lock(&meter->lock);
    return caller;
}

static void give_back(perfset_meter *meter, Caller caller)
{
    pthread_mutex_unlock(&meter->lock);
    leave(caller);
}

static perfset_status start(perfset_meter *meter)
{
    if (meter->running)
        return PERFSET_WRONG_STATE;
    perfset_status status = meter->metering.driver->start(meter->state);
    meter->running = status == PERFSET_OK;
    meter->metering.has_run |= meter->running;
    return status;
}

static perfset_status stop(perfset_meter *meter)
{
    if (!meter->running)
        return PERFSET_WRONG_STATE;
    meter->metering.driver->read(meter->state, true);
    meter->running = false;
    return PERFSET_OK;
}

static perfset_status reset(perfset_meter *meter)
{
    bool ran = stop(meter) == PERFSET_OK;
    meter->metering.driver->clear(meter->state);
    meter->metering.has_run = false;
    return ran ? start(meter) : PERFSET_OK;
}

static perfset_status control(perfset_meter *meter, perfset_status (*step)(perfset_meter *meter))
{
    perfset_status status = check(meter);
    if (status != PERFSET_OK)
        return status;
    Caller caller = take(meter);
    status = step(meter);
    give_back(meter, caller);
    return status;
}

perfset_status perfset_meter_start(perfset_meter *meter)
{
    return control(meter, start);
}

perfset_status perfset_meter_stop(perfset_meter *meter)
{
    return control(meter, stop);
}

perfset_status perfset_meter_reset(perfset_meter *meter)
{
    return control(meter, reset);
}

static void read_totals(perfset_meter *meter, unsigned first, unsigned count, double *values,
                        perfset_quality *qualities)
{
    Caller caller = take(meter);
    if (meter->running)
        meter->metering.driver->read(meter->state, false);
    metering_totals(&meter->metering, first, count, values, qualities);
    give_back(meter, caller);
}

static bool read_by_shortcut(perfset_meter *meter, double *values, perfset_quality *qualities,
                             size_t count)
{
    int saved_errno = errno;
    pthread_mutex_lock(&meter->lock);
    bool done = meter->running && meter->metering.shortcut.is_open &&
                shortcut_read(&meter->metering.shortcut, values, qualities, count);
    pthread_mutex_unlock(&meter->lock);
    errno = saved_errno;
    return done;
}

size_t perfset_meter_size(const perfset_meter *meter)
{
    return meter ? meter->metering.plan->metrics->len : 0;
}

__attribute__((flatten)) perfset_status perfset_meter_read(perfset_meter *meter, double *values,
                                                           perfset_quality *qualities, size_t count)
{
    perfset_status status = check(meter);
    if (status == PERFSET_OK && (count > perfset_meter_size(meter) || (count && !values)))
        status = PERFSET_INVALID;
    if (status == PERFSET_OK && !read_by_shortcut(meter, values, qualities, count))
        read_totals(meter, 0, count, values, qualities);
    for (size_t i = 0; status != PERFSET_OK && i < count; i++) {
        if (values)
            values[i] = NAN;
        if (qualities)
            qualities[i] = PERFSET_UNAVAILABLE;
    }
    return status;
}

static int index_in(const GArray *metrics, const char *name)
{
    for (unsigned i = 0; name && i < metrics->len; i++) {
        const PlannedMetric *metric = AT(PlannedMetric, metrics, i);
        size_t length = metric->set ? strlen(metric->set) : 0;
        bool has_set =
            length && g_ascii_strncasecmp(name, metric->set, length) == 0 && name[length] == '.';
        if (g_ascii_strcasecmp(name, metric->name) == 0 ||
            (has_set && g_ascii_strcasecmp(name + length + 1, metric->name) == 0))
            return (int)i;
    }
    return -1;
}

int perfset_meter_index(const perfset_meter *meter, const char *name)
{
    return meter ? index_in(meter->metering.plan->metrics, name) : -1;
}

/* Among the metering's formulas; -1 if there is none. */
static int formula_named(const Metering *metering, const char *name)
{
    const Plan *plan = metering->plan;
    int metric = index_in(plan->metrics, name);
    int count = metric < 0 ? index_in(plan->counts, name) : -1;
    if (metric >= 0 || count >= 0)
        return metric >= 0 ? metric : (int)plan->metrics->len + count;
    return name && g_ascii_strcasecmp(name, "elapsed") == 0 ? (int)metering->formulas->len - 1 : -1;
}

perfset_quality perfset_meter_value(perfset_meter *meter, const char *name, double *value)
{
    perfset_quality quality = PERFSET_UNAVAILABLE;
    int formula = check(meter) == PERFSET_OK ? formula_named(&meter->metering, name) : -1;
    if (formula >= 0)
        read_totals(meter, formula, 1, value, &quality);
    else if (value)
        *value = NAN;
    return quality;
}

perfset_results *perfset_meter_results(perfset_meter *meter)
{
    if (check(meter) != PERFSET_OK)
        return NULL;
    Caller caller = take(meter);
    if (meter->running)
        meter->metering.driver->read(meter->state, false);
    locale_t own = enter_shared();
    perfset_results *results = results_new(&meter->metering);
    results->text = results_text(results);
    leave_shared(own);
    give_back(meter, caller);
    return results;
}

void perfset_results_free(perfset_results *results)
{
    if (!results)
        return;
    Caller caller = enter();
    process_lock();
    results_free(results);
    process_unlock();
    leave(caller);
}

const perfset_metric *perfset_results_at(const perfset_results *results, size_t index)
{
    return results && index < results->metrics->len ? AT(perfset_metric, results->metrics, index)
                                                    : NULL;
}

const char *perfset_results_warning(const perfset_results *results, size_t index)
{
    return results && index < g_strv_length(results->warnings) ? results->warnings[index] : NULL;
}

double perfset_results_elapsed(const perfset_results *results)
{
    return results ? results->elapsed_s : NAN;
}

const char *perfset_results_text(const perfset_results *results)
{
    return results ? results->text : "";
}

perfset_status perfset_meter_print(perfset_meter *meter, FILE *file)
{
    perfset_status status = file ? check(meter) : PERFSET_INVALID;
    if (status != PERFSET_OK)
        return status;
    Caller caller = enter();
    perfset_results *results = perfset_meter_results(meter);
    bool written = fputs(results->text, file) != EOF && fflush(file) == 0;
    perfset_results_free(results);
    leave(caller);
    return written ? PERFSET_OK : PERFSET_FAILED;
}

/* The caller's struct may be of an earlier release, or of a later one that asks for nothing new. */
static bool copy_options(perfset_meter_options *own, const perfset_meter_options *given,
                         GError **error)
{
    enum { MOST_BYTES = 4096 };
    if (!given)
        return true;
    if (given->size < sizeof given->size || given->size > MOST_BYTES)
        return fail(error, ERROR_INPUT,
                    "the options' size is wrong; start them from PERFSET_METER_OPTIONS");
    for (size_t at = sizeof *own; at < given->size; at++)
        if (((const char *)given)[at])
            return fail(error, ERROR_UNAVAILABLE, "an option needs a later libperfset-meter");
    memcpy(own, given, MIN(given->size, sizeof *own));
    return true;
}

static bool check_strict(const Metering *metering, GError **error)
{
    for (unsigned i = 0; i < metering->plan->metrics->len; i++) {
        const Node *formula = metering->formulas->pdata[i];
        if (formula->kind == NODE_UNAVAILABLE)
            return fail(error, ERROR_UNAVAILABLE, "%s is unavailable: %s",
                        AT(PlannedMetric, metering->plan->metrics, i)->name,
                        formula->reason->cause);
    }
    return true;
}

static perfset_meter *open_meter(const char *names, const perfset_meter_options *given,
                                 GError **error)
{
    perfset_meter_options options = PERFSET_METER_OPTIONS;
    if (!copy_options(&options, given, error))
        return NULL;
    g_autofree perfset_meter *meter = g_new0(perfset_meter, 1);
    Metering *metering = &meter->metering;
    bool is_own = options.target <= PERFSET_THIS_PROCESS || options.pid == getpid();
    const MeterDriver *driver = is_own && !options.by ? &direct_driver : &watching_driver;
    g_autoptr(Compiler) compiler = metering_prepare(metering, driver, names, &options, error);
    if (!compiler || (options.strict && !check_strict(metering, error)) ||
        !(meter->state = driver->open(metering, error))) {
        metering_clear(metering);
        return NULL;
    }
    meter->generation = generation;
    pthread_mutex_init(&meter->lock, NULL);
    return g_steal_pointer(&meter);
}

/* The library's own code, data and stack fault now, and not while the meter runs. */
static void rehearse(perfset_meter *meter)
{
    perfset_meter_start(meter);
    perfset_meter_value(meter, "elapsed", NULL);
    perfset_meter_read(meter, NULL, NULL, 0);
    read_totals(meter, 0, meter->metering.formulas->len, NULL, NULL);
    perfset_meter_stop(meter);
    perfset_meter_reset(meter);
}

perfset_meter *perfset_meter_open(const char *names, const perfset_meter_options *options,
                                  perfset_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    Caller caller = enter();
    pthread_once(&once, set_up);
    locale_t own = enter_shared();
    GError *failure = NULL;
    perfset_meter *meter = open_meter(names ?: "overview", options, &failure);
    if (error) {
        error->status = failure ? status_of_error(failure) : PERFSET_OK;
        g_strlcpy(error->message, failure ? failure->message : "", sizeof error->message);
    }
    g_clear_error(&failure);
    leave_shared(own);
    if (meter && metering_is_direct(&meter->metering))
        rehearse(meter);
    leave(caller);
    return meter;
}

void perfset_meter_close(perfset_meter *meter)
{
    /* A child shares its parent's counters, and lacks its rings and threads. It only keeps these
     * in sight of leak checkers. */
    static GSList *inherited;
    if (!meter)
        return;
    Caller caller = enter();
    bool is_inherited = check(meter) == PERFSET_FORKED;
    if (!is_inherited) {
        stop(meter);
        meter->metering.driver->close(meter->state);
        pthread_mutex_destroy(&meter->lock);
    }
    process_lock();
    if (is_inherited) {
        inherited = g_slist_prepend(inherited, meter);
    } else {
        metering_clear(&meter->metering);
        g_free(meter);
    }
    process_unlock();
    leave(caller);
}

const char *perfset_quality_name(perfset_quality quality)
{
    return (unsigned)quality <= PERFSET_UNAVAILABLE ? quality_name((Quality)quality) : "unknown";
}

const char *perfset_status_text(perfset_status status)
{
    static const char *const texts[] = {
        [PERFSET_OK] = "success",
        [PERFSET_INVALID] = "an argument is wrong, or the meter is not open",
        [PERFSET_REFUSED] = "this machine or user cannot have that",
        [PERFSET_FAILED] = "the system ran out of something, or the process has ended",
        [PERFSET_WRONG_STATE] = "the meter runs already, or does not run",
        [PERFSET_FORKED] = "the meter belongs to the parent of this process"};
    return (unsigned)status < G_N_ELEMENTS(texts) ? texts[status] : "unknown";
}
