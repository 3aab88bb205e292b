/* For threads that are seen waiting on descriptors, finds the processes at the other ends. */
#include "tools/run/sample/peers.h"

#include "events/base/each.h"
#include "events/kernel/clock.h"
#include "events/kernel/ends.h"
#include "events/sample/wait_sample.h"
#include "tools/run/sample/profiling.h"

/* An end that is with nobody may be about to be opened or accepted, so it is sought again. */
enum { ANSWER_NS = 1000000000, FIRST_RETRY_NS = 4000000, RETRY_FACTOR = 4, MOST_TRIES = 4 };
enum { MOST_KEPT = 4096 };

/* What one thread waits on. */
typedef struct {
    Record look;      /* the latest, without its detail */
    Awaited awaited;  /* likewise */
    const char *name; /* of the resource, which tells a descriptor that has been reused */
    Peers peers;
    unsigned tries;
    uint64_t good_until;
} Question;

typedef struct {
    Session *session;
    Ends *ends;
    GHashTable *questions; /* their own keys */
    GHashTable *open;    /* tid -> the Question of its latest look, if that is still to be asked */
    uint64_t changed_at; /* when a process last came or went */
    uint64_t rested_at;  /* when the next search in a storm may be */
} PeerSearch;

static guint hash_question(gconstpointer key)
{
    const Question *question = key;
    return question->look.tid * 31U + question->awaited.fds[0].fd + g_direct_hash(question->name);
}

static gboolean are_one_question(gconstpointer left, gconstpointer right)
{
    const Question *a = left, *b = right;
    bool same = a->look.tid == b->look.tid && a->name == b->name &&
                a->awaited.fd_count == b->awaited.fd_count;
    for (unsigned i = 0; same && i < a->awaited.fd_count; i++)
        same = a->awaited.fds[i].fd == b->awaited.fds[i].fd &&
               a->awaited.fds[i].writes == b->awaited.fds[i].writes;
    return same;
}

static void *open_search(Session *session, G_GNUC_UNUSED GError **error)
{
    PeerSearch search = {.session = session,
                         .ends = ends_new(),
                         .questions =
                             g_hash_table_new_full(hash_question, are_one_question, g_free, NULL),
                         .open = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&search, sizeof search);
}

static bool start_search(void *state, G_GNUC_UNUSED GError **error)
{
    PeerSearch *search = state;
    FOR_EACH (Thread, thread, search->session->recording->threads)
        ends_follow(search->ends, thread->pid, true);
    return true;
}

static void tell(const PeerSearch *search, const Question *question, uint64_t time)
{
    Record record = question->look;
    record.kind = RECORD_PEERS;
    record.time = time;
    record.detail = g_memdup2(&question->peers, sizeof question->peers);
    g_array_append_val(search->session->options->profiling->batch.records, record);
}

static void ask(PeerSearch *search, Question *question, uint64_t now)
{
    const Awaited *awaited = &question->awaited;
    question->peers = (Peers){0};
    for (unsigned i = 0; i < awaited->fd_count; i++)
        ends_find(search->ends, question->look.pid, awaited->fds[i].fd,
                  awaited->is_epoll        ? END_POLLS_SET
                  : awaited->locks_file    ? END_LOCKS
                  : awaited->fds[i].writes ? END_WRITES
                                           : END_READS,
                  &question->peers);
    bool tries_again = question->peers.has_outsider && question->tries < MOST_TRIES;
    uint64_t pause_ns = FIRST_RETRY_NS;
    for (unsigned i = 0; i < question->tries && tries_again; i++)
        pause_ns *= RETRY_FACTOR;
    question->tries++;
    question->good_until = now + (tries_again ? pause_ns : ANSWER_NS);
    if (!tries_again)
        g_hash_table_remove(search->open, GINT_TO_POINTER(question->look.tid));
    tell(search, question, now);
}

static void see_look(PeerSearch *search, const Record *record)
{
    WaitSample *seen = record->detail;
    if (!seen->blocked)
        return;
    g_hash_table_remove(search->open, GINT_TO_POINTER(record->tid));
    if (!seen->awaited.fd_count)
        return;
    if (g_hash_table_size(search->questions) > MOST_KEPT) {
        g_hash_table_remove_all(search->open);
        g_hash_table_remove_all(search->questions);
    }
    Question asked = {.look = *record, .awaited = seen->awaited, .name = seen->resource.name};
    Question *question = g_hash_table_lookup(search->questions, &asked);
    if (!question)
        g_hash_table_add(search->questions, question = g_memdup2(&asked, sizeof asked));
    /* A lock goes from hand to hand. */
    if (seen->awaited.locks_file || question->look.time < search->changed_at)
        question->good_until = 0;
    question->look = *record;
    seen->knows_peers = question->tries && !seen->awaited.locks_file;
    seen->peers = question->peers;
    if (record->time >= question->good_until)
        g_hash_table_insert(search->open, GINT_TO_POINTER(record->tid), question);
}

static void see_record(void *state, Record *record)
{
    PeerSearch *search = state;
    bool begins = record->kind == RECORD_FORK || record->kind == RECORD_EXEC;
    if (record->thread < 0)
        return;
    if (record->kind == RECORD_WAIT_SAMPLE)
        see_look(search, record);
    if (record->kind == RECORD_EXIT)
        g_hash_table_remove(search->open, GINT_TO_POINTER(record->tid));
    if (record->tid == record->pid && (begins || record->kind == RECORD_EXIT)) {
        ends_follow(search->ends, record->pid, begins);
        search->changed_at = record->time;
    }
}

/* The one that has waited longest, with a far smaller share of a CPU. */
static void ask_in_storm(PeerSearch *search, const GList *questions, uint64_t now)
{
    enum { REST_FACTOR = 400 };
    Question *oldest = questions->data;
    for (const GList *item = questions; item; item = item->next)
        oldest = ((Question *)item->data)->good_until < oldest->good_until ? item->data : oldest;
    if (now < search->rested_at || now < oldest->good_until)
        return;
    uint64_t cpu_ns = own_cpu_ns();
    ask(search, oldest, now);
    search->rested_at = now + REST_FACTOR * (own_cpu_ns() - cpu_ns);
}

static void tick_search(void *state, uint64_t now)
{
    PeerSearch *search = state;
    /* A thread that is alone waits for nobody here. */
    if (!g_hash_table_size(search->open) || search->session->recording->threads->len < 2 ||
        !ends_can_search(search->ends))
        return;
    g_autoptr(GList) questions = g_hash_table_get_values(search->open);
    if (search->session->storm_hz > 0) {
        ask_in_storm(search, questions, now);
        return;
    }
    for (const GList *item = questions; item && ends_can_search(search->ends); item = item->next)
        if (now >= ((Question *)item->data)->good_until)
            ask(search, item->data, now);
}

static void close_search(void *state)
{
    PeerSearch *search = state;
    ends_free(search->ends);
    g_hash_table_unref(search->open);
    g_hash_table_unref(search->questions);
    g_free(search);
}

const Collector peer_collector = {NULL,        open_search, start_search, see_record,
                                  tick_search, NULL,        close_search};
