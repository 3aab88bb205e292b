#include "events/sample/relief.h"

#include "events/base/each.h"
#include "events/kernel/slice.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_THREADS = 128, SPILL_BYTES = 256 << 20, VISIT_MS = 3, HURRIED_VISIT_MS = 1 };

struct Relief {
    GPtrArray *rings;
    Spill *spill;
    GPtrArray *threads;
    int count;           /* of those, for them to read */
    int hurry, hurrying; /* whether they are to, and how many do */
    int end_fd;
};

void ask_for_precedence(void)
{
    enum { HIGHEST = -20 };
    setpriority(PRIO_PROCESS, 0, HIGHEST);
    slice_be_prompt(true);
}

static void relieve_rings(const Relief *relief)
{
    for (unsigned i = 0; i < relief->rings->len; i++)
        if (relief->rings->pdata[i])
            ring_relieve(relief->rings->pdata[i], relief->spill);
}

/* The more they are, the longer each rests, and so the less it needs of its share. */
static gpointer relieve(gpointer data)
{
    Relief *relief = data;
    g_autoptr(GRand) chance = g_rand_new_with_seed(gettid());
    ask_for_precedence();
    struct pollfd end = {.fd = relief->end_fd, .events = POLLIN};
    int hurries = 0, rest_ms;
    do {
        relieve_rings(relief);
        int hurry = g_atomic_int_get(&relief->hurry);
        g_atomic_int_add(&relief->hurrying, hurry - hurries);
        hurries = hurry;
        rest_ms = g_rand_int_range(chance, 1,
                                   2 * (hurry ? HURRIED_VISIT_MS : VISIT_MS) *
                                       g_atomic_int_get(&relief->count));
    } while (poll(&end, 1, rest_ms) <= 0);
    return NULL;
}

Relief *relief_new(GPtrArray *rings, RingPacker pack, void *data)
{
    for (unsigned i = 0; i < rings->len; i++)
        if (rings->pdata[i])
            ring_share(rings->pdata[i], pack, data);
    Relief relief = {.rings = rings,
                     .spill = spill_new(SPILL_BYTES),
                     .threads = g_ptr_array_new(),
                     .end_fd = eventfd(0, EFD_CLOEXEC)};
    return g_memdup2(&relief, sizeof relief);
}

void relief_grow(Relief *relief, unsigned threads)
{
    threads = MIN(threads, MOST_THREADS);
    if (relief->end_fd < 0 || !relief->spill || (int)threads <= relief->count)
        return;
    g_atomic_int_set(&relief->count, (int)threads);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (GThread *thread; relief->threads->len < threads &&
                          (thread = g_thread_try_new("relief", relieve, relief, NULL));)
        g_ptr_array_add(relief->threads, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool relief_hurry(Relief *relief, bool hurry)
{
    g_atomic_int_set(&relief->hurry, hurry);
    return 2 * g_atomic_int_get(&relief->hurrying) >= (int)relief->threads->len;
}

void relief_free(Relief *relief)
{
    if (!relief)
        return;
    eventfd_write(relief->end_fd, 1);
    FOR_EACH_PTR (GThread, thread, relief->threads)
        g_thread_join(thread);
    if (relief->end_fd >= 0)
        close(relief->end_fd);
    g_ptr_array_set_size(relief->rings, 0);
    spill_free(relief->spill);
    g_ptr_array_unref(relief->threads);
    g_free(relief);
}
