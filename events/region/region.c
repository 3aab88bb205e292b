/* libperfset's entry points, and the lives of processes and threads. */
#include "include/perfset/region.h"

#include "events/region/others.h"
#include "events/region/timer.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <unistd.h>

typedef struct {
    int pid;                    /* of the process in which the timer was started */
    volatile sig_atomic_t busy; /* a signal handler must not enter the library again */
    Timer timer;
} ThreadState;

static Channel channel;
/* In a page that reads 0 in a child, however it was forked. */
static int *own_pid;
static pthread_key_t exit_key;
static bool leaving; /* the key is gone */
static _Thread_local ThreadState *self __attribute__((tls_model("initial-exec")));

/* Not malloc, so that an allocator can be measured too. */
static void *map_zeros(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static bool is_current(const ThreadState *state)
{
    return state && state->pid == __atomic_load_n(own_pid, __ATOMIC_RELAXED);
}

static void end_thread(void *data)
{
    int saved = errno;
    ThreadState *state = data;
    state->busy = true;
    timer_stop(&state->timer, !is_current(state));
    self = NULL;
    munmap(state, sizeof *state);
    errno = saved;
}

/* The first thread to come here does the work, and any other waits for it. */
static int start_process(void)
{
    enum { STARTING = -1 };
    int pid = 0;
    if (__atomic_compare_exchange_n(own_pid, &pid, STARTING, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE)) {
        others_start(channel.header);
        STORE(*own_pid, getpid());
    }
    while ((pid = LOAD(*own_pid)) == STARTING)
        sched_yield();
    return pid;
}

/* Early, since the program may go on to clear its environment or give up its privileges. */
__attribute__((constructor(101))) static void join(void)
{
    int saved = errno;
    Channel joined;
    if (channel_join(&joined) && (own_pid = map_zeros(sizeof *own_pid)) &&
        madvise(own_pid, sizeof *own_pid, MADV_WIPEONFORK) == 0 &&
        pthread_key_create(&exit_key, end_thread) == 0)
        channel = joined;
    if (channel.header) {
        if (channel.header->counter_count)
            counters_make_room();
        others_find_runtime();
        start_process();
    }
    errno = saved;
}

__attribute__((destructor)) static void leave(void)
{
    if (!channel.header)
        return;
    /* The threads may have started after the last region. */
    if (is_current(self) && self->timer.lane && !__libc_single_threaded)
        timer_note_threads(&self->timer);
    /* In a plugin, this code is about to be unloaded. The kernel frees the lanes instead. */
    __atomic_store_n(&leaving, true, __ATOMIC_RELAXED);
    pthread_key_delete(exit_key);
}

/* On a thread's first call, and on the first after a fork. */
__attribute__((noinline, cold)) static ThreadState *start_thread(void)
{
    int saved = errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (self)
        timer_stop(&self->timer, true);
    else if ((self = map_zeros(sizeof *self)) && !__atomic_load_n(&leaving, __ATOMIC_RELAXED))
        pthread_setspecific(exit_key, self);
    if (self) {
        self->pid = start_process();
        timer_start(&self->timer, &channel, self->pid);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved;
    return self;
}

/* NULL if this call is not measured. Otherwise the caller clears `busy`. */
static inline ThreadState *enter(void)
{
    if (!channel.header)
        return NULL;
    ThreadState *state = self;
    if (__builtin_expect(!is_current(state), 0) && !(state = start_thread()))
        return NULL;
    if (!state->timer.lane)
        return NULL;
    if (state->busy) {
        state->timer.lane->interrupting++;
        return NULL;
    }
    state->busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return state;
}

static inline void done(ThreadState *state)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    state->busy = false;
}

__attribute__((noinline)) static void begin(const char *name)
{
    ThreadState *state = enter();
    if (!state)
        return;
    timer_begin(&state->timer, region_name(name));
    done(state);
}

__attribute__((noinline)) static void end(const char *name)
{
    ThreadState *state = enter();
    if (!state)
        return;
    timer_end(&state->timer, region_name(name));
    done(state);
}

__attribute__((noinline)) static void end_only(const char *name)
{
    ThreadState *state = enter();
    if (!state)
        return;
    timer_end_only(&state->timer, region_name(name));
    done(state);
}

/* Apart from those three, so that a program that is not measured saves no registers. */
void perfset_region_begin(const char *name)
{
    if (channel.header)
        begin(name);
}

void perfset_region_end(const char *name)
{
    if (channel.header)
        end(name);
}

void perfset_region_end_only(const char *name)
{
    if (channel.header)
        end_only(name);
}

__attribute__((noinline)) static const char *begin_scope(const char *name)
{
    ThreadState *state = enter();
    if (!state)
        return "";
    timer_begin(&state->timer, region_name(name));
    const char *copy = node_name(&channel, state->timer.current);
    done(state);
    return copy;
}

/* A begin that opened no call has an end that reads no name, so any will do for that. */
const char *perfset_region_scope(const char *name)
{
    return channel.header ? begin_scope(name) : "";
}

void perfset_region_items(uint64_t count)
{
    ThreadState *state = enter();
    if (!state)
        return;
    lane_add_items(&channel, state->timer.lane, count);
    done(state);
}

void perfset_region_reset(const char *name)
{
    ThreadState *state = enter();
    if (!state)
        return;
    for (ChannelNode *node = NULL;
         (node = lane_next_meant(&channel, state->timer.lane, node, region_name(name)));)
        lane_reset(&channel, node);
    done(state);
}

uint64_t perfset_region_read(const char *name, double *seconds)
{
    if (seconds)
        *seconds = 0;
    ThreadState *state = enter();
    if (!state)
        return 0;
    uint64_t calls = 0, ns = 0;
    for (const ChannelNode *node = NULL;
         (node = lane_next_meant(&channel, state->timer.lane, node, region_name(name)));) {
        calls += node->totals.calls - node->earlier_calls;
        ns += node->totals.real_ns - node->earlier_ns;
    }
    if (seconds)
        *seconds = (double)ns / 1e9;
    done(state);
    return calls;
}
