#include "tools/run/sample/digester.h"

#include "events/kernel/slice.h"
#include "tools/run/ptracer.h"

struct Digester {
    Digest *digest; /* belongs to the thread */
    GThread *thread;
    GAsyncQueue *queue;
    GMutex lock;
    DigestStatus status;
};

static void take(Digester *digester, Batch *batch)
{
    digest_take(digester->digest, batch);
    DigestStatus status = digest_status(digester->digest);
    g_mutex_lock(&digester->lock);
    status.queued_bytes = digester->status.queued_bytes - batch->bytes;
    digester->status = status;
    g_mutex_unlock(&digester->lock);
}

static gpointer work(gpointer data)
{
    Digester *digester = data;
    /* When Ctrl-Z takes effect is for the main thread to say: see ptracer_tick. */
    ptracer_hold_suspension(true);
    slice_give_way();
    /* The digester itself stands for the end. */
    for (gpointer batch; (batch = g_async_queue_pop(digester->queue)) != digester; g_free(batch))
        take(digester, batch);
    return NULL;
}

Digester *digester_start(Digest *digest)
{
    Digester *digester = g_new0(Digester, 1);
    g_mutex_init(&digester->lock);
    digester->digest = digest;
    digester->queue = g_async_queue_new();
    digester->thread = g_thread_new("digest", work, digester);
    return digester;
}

void digester_submit(Digester *digester, Batch batch)
{
    g_mutex_lock(&digester->lock);
    digester->status.queued_bytes += batch.bytes;
    g_mutex_unlock(&digester->lock);
    g_async_queue_push(digester->queue, g_memdup2(&batch, sizeof batch));
}

DigestStatus digester_status(Digester *digester)
{
    g_mutex_lock(&digester->lock);
    DigestStatus status = digester->status;
    g_mutex_unlock(&digester->lock);
    return status;
}

bool digester_finish(Digester *digester, GError **error)
{
    g_async_queue_push(digester->queue, digester);
    g_thread_join(digester->thread);
    bool ok = digest_finish(digester->digest, error);
    g_async_queue_unref(digester->queue);
    g_mutex_clear(&digester->lock);
    g_free(digester);
    return ok;
}
