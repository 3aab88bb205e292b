#include "tools/run/lookout.h"

#include "events/model/each.h"

#include <unistd.h>

/* A tracer makes each fork copy an event for every CPU, which on a large machine shows in counts.
 */
enum { MOST_CPUS_FOR_TRACER = 16, RING_BYTES = 32 << 10, DRAIN_NS = 50000000 };

struct Lookout {
    Attachment *attachment; /* NULL with -p, where the session's will do */
    Tracer *tracer;
    GHashTable *unmapped;          /* pid -> the name that its exec gave it */
    const char *suspect, *escapee; /* a suspect until its batch of records proves whole */
};

Lookout *lookout_new(Session *session)
{
    Lookout *lookout = g_new0(Lookout, 1);
    lookout->unmapped = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    /* Most such programs are root's, and do not leave root's counters: that spares the start-up. */
    if (session->tracer || session->attachment->cpus->len > MOST_CPUS_FOR_TRACER || geteuid() == 0)
        return lookout;
    if (session->options->target->kind == TARGET_COMMAND) {
        lookout->attachment = attachment_for_thread(session->child->pid, true);
        lookout->attachment->inherit = true;
        lookout->attachment->cpus = session->attachment->cpus;
    }
    lookout->tracer = tracer_open(lookout->attachment ?: session->attachment,
                                  &(TracerOptions){.maps = true, .ring_bytes = RING_BYTES}, NULL);
    if (lookout->tracer) {
        tracer_enable(lookout->tracer);
        session_tick_every(session, DRAIN_NS);
    }
    return lookout;
}

void lookout_free(Lookout *lookout)
{
    if (!lookout)
        return;
    tracer_close(lookout->tracer);
    attachment_free(lookout->attachment);
    g_hash_table_unref(lookout->unmapped);
    g_free(lookout);
}

void lookout_record(Lookout *lookout, const Record *record)
{
    gpointer pid = GINT_TO_POINTER(record->pid);
    if (record->kind == RECORD_EXEC)
        g_hash_table_insert(lookout->unmapped, pid, g_strdup(record->name));
    if (record->kind == RECORD_EXIT && !lookout->suspect)
        lookout->suspect = g_intern_string(g_hash_table_lookup(lookout->unmapped, pid));
    if (record->kind == RECORD_MAP || record->kind == RECORD_EXIT)
        g_hash_table_remove(lookout->unmapped, pid);
    if (record->kind == RECORD_LOST) {
        g_hash_table_remove_all(lookout->unmapped);
        lookout->suspect = NULL;
    }
}

void lookout_tick(Lookout *lookout, uint64_t now)
{
    g_autoptr(GArray) records = lookout->tracer ? tracer_drain(lookout->tracer, now) : NULL;
    for (unsigned i = 0; records && i < records->len; i++)
        lookout_record(lookout, AT(Record, records, i));
    lookout->escapee = lookout->escapee ?: lookout->suspect;
}

const char *lookout_escapee(const Lookout *lookout)
{
    return lookout->escapee;
}
