/*
 * Counts on a thread of its own, which takes no signal. It does all the work, so that it can be
 * left out of this process's counts; the program's threads only ask, and wait.
 */
#include "tools/meter/metering.h"

#include "events/base/each.h"
#include "events/base/lock.h"
#include "events/kernel/perf.h"
#include "tools/meter/stretch.h"
#include "tools/meter/sums.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef enum { ASK_START, ASK_READ, ASK_STOP, ASK_QUIT } Request;

typedef struct {
    Metering *metering;
    pthread_t thread;
    int asked; /* an eventfd */
    sem_t answered;
    _Atomic Request request;
    perfset_status status;
    Stretch *stretch;    /* while it runs */
    GHashTable *earlier; /* the sums of the stretches before it */
    uint64_t earlier_ns, started_ns;
} Watcher;

static void start(Watcher *watcher)
{
    g_autoptr(GError) error = NULL;
    watcher->stretch = stretch_start(watcher->metering, &error);
    watcher->started_ns = now_ns();
    watcher->status = error ? status_of_error(error) : PERFSET_OK;
    if (error)
        metering_warn(watcher->metering, error->message);
}

static void publish(Watcher *watcher, bool last)
{
    Metering *metering = watcher->metering;
    g_autoptr(GHashTable) sums = last ? g_hash_table_ref(watcher->earlier) : sums_new();
    if (!last)
        sums_add_all(sums, metering->plan, watcher->earlier);
    metering->elapsed_ns = watcher->earlier_ns + stretch_read(watcher->stretch, last, sums);
    sums_list(sums, metering->readings);
    if (last) {
        watcher->earlier_ns = metering->elapsed_ns;
        g_clear_pointer(&watcher->stretch, stretch_free);
    }
}

static void *watch(void *state)
{
    Watcher *watcher = state;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    uselocale(plain);
    pthread_setname_np(pthread_self(), "perfset-meter");
    for (;;) {
        Stretch *stretch = watcher->stretch;
        struct pollfd waits[] = {{watcher->asked, POLLIN, 0},
                                 {stretch ? stretch_fd(stretch) : -1, POLLIN, 0}};
        eventfd_t asked = 0;
        poll(waits, G_N_ELEMENTS(waits), stretch ? stretch_tick_ms(stretch) : -1);
        if (waits[0].revents & POLLNVAL)
            break; /* the program has closed our descriptors */
        if (waits[0].revents)
            eventfd_read(watcher->asked, &asked);
        if (asked && watcher->request == ASK_QUIT)
            break;
        process_lock();
        if (!asked && stretch)
            stretch_tick(stretch);
        else if (asked && watcher->request == ASK_START)
            start(watcher);
        else if (asked)
            publish(watcher, watcher->request == ASK_STOP);
        process_unlock();
        if (asked)
            sem_post(&watcher->answered);
    }
    uselocale(LC_GLOBAL_LOCALE);
    freelocale(plain);
    return NULL;
}

static bool ask(Watcher *watcher, Request request)
{
    watcher->request = request;
    if (eventfd_write(watcher->asked, 1) != 0)
        return false;
    while (request != ASK_QUIT && sem_wait(&watcher->answered) != 0)
        continue;
    return true;
}

/* Nothing more will be counted, so what has been is too low. */
static void give_up(Watcher *watcher)
{
    const Reason *reason = reason_new(NULL, "the program closed the meter's descriptors");
    process_lock();
    metering_warn(watcher->metering, reason->cause);
    FOR_EACH (Reading, reading, watcher->metering->readings)
        reading_set(reading, value_unavailable(reason));
    process_unlock();
}

static perfset_status start_watching(void *state)
{
    Watcher *watcher = state;
    if (ask(watcher, ASK_START))
        return watcher->status;
    give_up(watcher);
    return PERFSET_FAILED;
}

static void read_watching(void *state, bool last)
{
    Watcher *watcher = state;
    if (ask(watcher, last ? ASK_STOP : ASK_READ))
        return;
    give_up(watcher);
    watcher->metering->elapsed_ns = watcher->earlier_ns + now_ns() - watcher->started_ns;
}

static void clear_watching(void *state)
{
    Watcher *watcher = state;
    Metering *metering = watcher->metering;
    process_lock();
    g_hash_table_remove_all(watcher->earlier);
    g_array_set_size(metering->readings, 0);
    g_array_set_size(metering->threads, 0);
    g_ptr_array_set_size(metering->warnings, 0);
    process_unlock();
    metering->elapsed_ns = watcher->earlier_ns = 0;
}

static void close_watching(void *state)
{
    Watcher *watcher = state;
    if (!ask(watcher, ASK_QUIT))
        return; /* its thread may still use all of it */
    pthread_join(watcher->thread, NULL);
    close(watcher->asked);
    sem_destroy(&watcher->answered);
    process_lock();
    g_hash_table_unref(watcher->earlier);
    process_unlock();
    g_free(watcher);
}

static bool start_thread(Watcher *watcher)
{
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    int cause = pthread_attr_setsigmask_np(&attributes, &all)
                    ?: pthread_create(&watcher->thread, &attributes, watch, watcher);
    pthread_attr_destroy(&attributes);
    errno = cause;
    return !cause;
}

static void *open_watching(Metering *metering, GError **error)
{
    g_autofree Watcher *watcher = g_new0(Watcher, 1);
    watcher->metering = metering;
    sem_init(&watcher->answered, 0, 0);
    if ((watcher->asked = eventfd(0, EFD_CLOEXEC)) >= 0 && start_thread(watcher)) {
        watcher->earlier = sums_new();
        return g_steal_pointer(&watcher);
    }
    fail_errno(error, "cannot start the meter's thread");
    if (watcher->asked >= 0)
        close(watcher->asked);
    return NULL;
}

static const Reason *refuses(const Event *event)
{
    return event_needs_looks(event)
               ? reason_new("Use 'perfset stat'.", "a meter does not look at what threads wait for")
               : NULL;
}

const MeterDriver watching_driver = {open_watching,  start_watching, read_watching,
                                     clear_watching, close_watching, refuses};
