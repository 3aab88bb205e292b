#include "tools/digest/ledger.h"

#include "events/base/each.h"
#include "events/model/fold.h"

#include <math.h>

enum { PIECE_NS = 10000000, PIECES_TO_SETTLE = 64, NO_WAIT = -1 };
/* The kernel adds to the totals of a runnable thread only at ticks and switches. */
enum { LAG_NS = 20000000, BUSY_TURN_NS = 1000000 };
/* What is less than this, of the looks that found it, no longer stands for unseen waits. */
enum { FORGOTTEN_NS = 200000, MOST_OWED_NS = 50000000 };

/* One end of a piece, if the thread was blocked there. */
typedef struct {
    int wait;         /* or NO_WAIT */
    double weight_ns; /* half of the time to the nearest look within the piece */
    uint64_t length_ns;
    Waker waker;
} Edge;

typedef enum {
    PIECE_STILL, /* within one wait */
    PIECE_PLAIN, /* at most: the end of a wait, one turn on a CPU, and the start of the next */
    PIECE_MIXED
} PieceKind;

/* The time between two looks. Between them may be others that found the thread runnable. */
typedef struct {
    PieceKind kind;
    uint64_t length_ns, running_ns, queued_ns, blocked_ns, trap_ns, turns;
    Edge head, tail;
} Piece;

typedef struct {
    unsigned wait;
    double weight_ns; /* of the looks in the pieces that are being settled */
    double memory_ns; /* of earlier ones too, fading */
    double share_ns;  /* that it has yet to be given */
    Waker waker;
} Cause;

struct Ledger {
    Profile *profile;
    GRand *chance;
    unsigned thread;
    Look last;
    uint64_t step_ns;
    bool is_busy;
    Look paid;      /* the end of the last piece, and the totals in the pieces so far */
    Edge head;      /* of the next piece */
    Piece usual;    /* the last one in which the thread moved */
    GArray *pieces; /* from `settled` on */
    GArray *causes;
    uint64_t settled, waiting_since;
    double owed_ns;               /* to lasting waits, for which earlier pieces had no room */
    double brisk_ns, brisk_turns; /* on a CPU, in the latest pieces that had many turns */
    SpanWindow window;
    Span open; /* the last whole stretch, which the next may prolong */
};

static Edge edge_at(const Look *look, uint64_t step_ns)
{
    return (Edge){look->blocked ? (int)look->wait : NO_WAIT, (double)step_ns / 2, 0, look->waker};
}

Ledger *ledger_new(Profile *profile, unsigned thread, const Look *first, GRand *chance)
{
    Ledger ledger = {.profile = profile,
                     .chance = chance,
                     .thread = thread,
                     .last = *first,
                     .paid = *first,
                     .head = edge_at(first, 0),
                     .usual = {.length_ns = 1, .running_ns = 1},
                     .pieces = ARRAY_OF(Piece),
                     .causes = ARRAY_OF(Cause),
                     .settled = first->time,
                     .waiting_since = first->time};
    ledger.paid.trap_ns = 0;
    return g_memdup2(&ledger, sizeof ledger);
}

void ledger_free(Ledger *ledger)
{
    g_array_unref(ledger->pieces);
    g_array_unref(ledger->causes);
    span_window_clear(&ledger->window);
    g_free(ledger);
}

static const Wait *wait_at(const Ledger *ledger, unsigned wait)
{
    return AT(Wait, ledger->profile->waits, wait);
}

static Cause *find_cause(const Ledger *ledger, int wait)
{
    FOR_EACH (Cause, cause, ledger->causes)
        if ((int)cause->wait == wait)
            return cause;
    return NULL;
}

/* A brief wait is often over before its stack is copied. It is then taken for the usual wait for
 * that resource. */
static unsigned note_cause(Ledger *ledger, unsigned wait)
{
    const Cause *usual = NULL;
    FOR_EACH (Cause, cause, ledger->causes)
        if (wait_at(ledger, cause->wait)->stack &&
            wait_at(ledger, cause->wait)->resource == wait_at(ledger, wait)->resource &&
            wait_at(ledger, cause->wait)->call == wait_at(ledger, wait)->call &&
            (!usual || cause->memory_ns > usual->memory_ns))
            usual = cause;
    if (usual && !wait_at(ledger, wait)->stack)
        return usual->wait;
    if (!find_cause(ledger, (int)wait))
        g_array_append_val(ledger->causes, ((Cause){.wait = wait}));
    return wait;
}

static Waker guessed(Waker waker)
{
    waker.basis = MIN(waker.basis, WAKER_GUESSED);
    return waker;
}

void ledger_learn_waker(Ledger *ledger, unsigned wait, Waker waker)
{
    Cause *cause = find_cause(ledger, (int)wait);
    if (!cause || waker.basis == WAKER_UNKNOWN)
        return;
    if (!waker.stack && waker.thread == cause->waker.thread)
        waker.stack = cause->waker.stack;
    cause->waker = guessed(waker);
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a - MIN(a, b);
}

/* Time that the totals lack is, between two looks at a thread that seldom switches, more likely
 * their lag than a wait. If it was a wait, later pieces make up for it. */
static void pay_ahead(const Ledger *ledger, const Look *look, Piece *piece)
{
    const Look *paid = &ledger->paid;
    uint64_t ahead_ns =
        excess(paid->running_ns + piece->running_ns + paid->runqueue_ns + piece->queued_ns,
               look->running_ns + look->runqueue_ns);
    uint64_t extra_ns = MIN(excess(LAG_NS + ledger->step_ns, ahead_ns), piece->blocked_ns);
    *(piece->queued_ns > piece->running_ns ? &piece->queued_ns : &piece->running_ns) += extra_ns;
    piece->blocked_ns -= extra_ns;
}

static bool is_brisk(const Piece *piece)
{
    return piece->turns * BUSY_TURN_NS >= piece->length_ns;
}

static bool is_unbroken(const Piece *piece)
{
    return piece->kind != PIECE_STILL && !piece->blocked_ns && !is_brisk(piece) &&
           piece->head.wait == NO_WAIT && piece->tail.wait == NO_WAIT;
}

/* A long run begins and ends within a piece of brief turns, and has what those do not explain. */
static void prolong_run(const Ledger *ledger, Piece *run, Piece *beside)
{
    if (!is_unbroken(run) || is_unbroken(beside) || beside->kind != PIECE_MIXED ||
        ledger->brisk_turns < 1)
        return;
    uint64_t turns_ns = (uint64_t)((double)beside->turns * ledger->brisk_ns / ledger->brisk_turns);
    uint64_t long_ns = excess(beside->running_ns, turns_ns);
    beside->running_ns -= long_ns;
    beside->length_ns -= long_ns;
    run->running_ns += long_ns;
    run->length_ns += long_ns;
}

static void add_piece(Ledger *ledger, Piece piece)
{
    static const double KEPT = 0.8;
    GArray *pieces = ledger->pieces;
    ledger->usual = piece;
    if (pieces->len) {
        Piece *last = AT(Piece, pieces, pieces->len - 1);
        prolong_run(ledger, &piece, last);
        prolong_run(ledger, last, &piece);
        if (last->kind == PIECE_MIXED && is_brisk(last)) {
            ledger->brisk_ns = KEPT * ledger->brisk_ns + (double)last->running_ns;
            ledger->brisk_turns = KEPT * ledger->brisk_turns + (double)last->turns;
        }
    }
    g_array_append_val(pieces, piece);
}

static void cut(Ledger *ledger, const Look *look, const Manner *manner)
{
    Look *paid = &ledger->paid;
    Piece piece = {.length_ns = look->time - paid->time,
                   .turns = excess(look->turns, paid->turns),
                   .head = ledger->head,
                   .tail = edge_at(look, ledger->step_ns)};
    piece.running_ns = MIN(excess(look->running_ns, paid->running_ns), piece.length_ns);
    piece.queued_ns =
        MIN(excess(look->runqueue_ns, paid->runqueue_ns), piece.length_ns - piece.running_ns);
    piece.blocked_ns = piece.length_ns - piece.running_ns - piece.queued_ns;
    bool began_blocked = piece.head.wait != NO_WAIT, was_seen = began_blocked || look->blocked;
    piece.kind = piece.turns <= began_blocked ? PIECE_PLAIN : PIECE_MIXED;
    if (!was_seen && !is_brisk(&piece))
        pay_ahead(ledger, look, &piece);
    piece.trap_ns = MIN(paid->trap_ns, piece.running_ns);
    paid->trap_ns = MIN(paid->trap_ns - piece.trap_ns, PIECE_NS);
    paid->running_ns += piece.running_ns;
    paid->runqueue_ns += piece.queued_ns;
    /* What is left of a thread that does not block, a hypervisor took. */
    if (!was_seen && (piece.kind == PIECE_PLAIN || !(manner->blocks || ledger->causes->len))) {
        piece.queued_ns += piece.blocked_ns;
        piece.blocked_ns = 0;
    }
    paid->turns = look->turns;
    paid->time = look->time;
    ledger->head = edge_at(look, 0);
    ledger->waiting_since = look->time;
    if (piece.length_ns)
        add_piece(ledger, piece);
}

static void stay(Ledger *ledger, uint64_t time)
{
    GArray *pieces = ledger->pieces;
    const Piece *last = pieces->len ? AT(Piece, pieces, pieces->len - 1) : NULL;
    if (!last || last->kind != PIECE_STILL ||
        (last->head.wait && last->head.wait != ledger->head.wait))
        g_array_append_val(pieces, ((Piece){.kind = PIECE_STILL}));
    Piece *still = AT(Piece, pieces, pieces->len - 1);
    still->head = ledger->head;
    still->length_ns += time - ledger->paid.time;
    ledger->paid.time = time;
}

bool ledger_look(Ledger *ledger, const Look *seen, const Manner *manner)
{
    Look look = *seen;
    const Look *last = &ledger->last;
    look.time = MAX(look.time, last->time);
    bool moved = look.turns != last->turns || look.running_ns != last->running_ns;
    bool is_still = !moved && last->blocked && look.blocked;
    ledger->step_ns = is_still ? 0 : look.time - last->time;
    ledger->is_busy = moved && look.turns == last->turns && !look.blocked;
    ledger->paid.trap_ns += look.trap_ns;
    if (is_still && !(look.wait && wait_at(ledger, look.wait)->stack))
        look.wait = last->wait ?: look.wait;
    if (look.blocked && !is_still)
        look.wait = note_cause(ledger, look.wait);
    if (look.blocked)
        ledger_learn_waker(ledger, look.wait, look.waker);
    if (last->time == ledger->paid.time)
        ledger->head.weight_ns = (double)ledger->step_ns / 2;
    if (is_still) {
        ledger->head.wait = (int)look.wait;
        stay(ledger, look.time);
    } else if (look.blocked || (moved && look.time - ledger->paid.time >= PIECE_NS)) {
        cut(ledger, &look, manner);
    }
    ledger->last = look;
    return ledger->pieces->len >= PIECES_TO_SETTLE;
}

static bool is_lasting(unsigned wait, const Manner *manner)
{
    if (wait >= manner->lasting->len)
        return false;
    return *AT(int, manner->lasting, wait) > 0;
}

/* Returns the blocked time of the mixed pieces. */
static double weigh_causes(Ledger *ledger)
{
    double blocked_ns = 0;
    FOR_EACH (Piece, piece, ledger->pieces) {
        if (piece->kind != PIECE_MIXED)
            continue;
        blocked_ns += (double)piece->blocked_ns;
        const Edge *edges[] = {&piece->head, &piece->tail};
        for (size_t i = 0; i < G_N_ELEMENTS(edges); i++) {
            if (edges[i]->wait != NO_WAIT && !find_cause(ledger, edges[i]->wait))
                g_array_append_val(ledger->causes, ((Cause){.wait = edges[i]->wait}));
            if (edges[i]->wait != NO_WAIT)
                find_cause(ledger, edges[i]->wait)->weight_ns += edges[i]->weight_ns;
        }
    }
    return blocked_ns;
}

/* Lasting waits have the time that their looks stand for, and brief ones the rest. Within each
 * kind, a wait's share is that of the looks. */
static void allot(Ledger *ledger, const Manner *manner)
{
    double blocked_ns = weigh_causes(ledger), weight_ns[2] = {0}, memory_ns[2] = {0};
    FOR_EACH (Cause, cause, ledger->causes) {
        weight_ns[is_lasting(cause->wait, manner)] += cause->weight_ns;
        memory_ns[is_lasting(cause->wait, manner)] += cause->memory_ns + cause->weight_ns;
    }
    double wanted_ns = weight_ns[true] + ledger->owed_ns, given_ns[2];
    given_ns[true] = memory_ns[true] == 0    ? 0
                     : memory_ns[false] == 0 ? blocked_ns
                                             : MIN(wanted_ns, blocked_ns);
    given_ns[false] = blocked_ns - given_ns[true];
    ledger->owed_ns = memory_ns[false] == 0 ? 0 : CLAMP(wanted_ns - blocked_ns, 0, MOST_OWED_NS);
    FOR_EACH (Cause, cause, ledger->causes) {
        bool kind = is_lasting(cause->wait, manner);
        cause->share_ns = weight_ns[kind] > 0 ? given_ns[kind] * cause->weight_ns / weight_ns[kind]
                          : memory_ns[kind] > 0
                              ? given_ns[kind] * cause->memory_ns / memory_ns[kind]
                              : 0;
    }
}

/* A cause's share goes first to where it was seen. */
static void give_to_edge(const Ledger *ledger, Piece *piece, Edge *edge)
{
    Cause *cause = find_cause(ledger, edge->wait);
    if (!cause || cause->weight_ns <= 0)
        return;
    double length_ns = edge->weight_ns * MIN(cause->share_ns / cause->weight_ns, 1);
    edge->length_ns = MIN((uint64_t)length_ns, piece->blocked_ns);
    piece->blocked_ns -= edge->length_ns;
    cause->share_ns -= (double)edge->length_ns;
    cause->weight_ns -= edge->weight_ns;
}

static void divide_plain(Piece *piece)
{
    double head_ns = piece->head.wait == NO_WAIT ? 0 : piece->head.weight_ns + 1;
    double tail_ns = piece->tail.wait == NO_WAIT ? 0 : piece->tail.weight_ns + 1;
    if (piece->blocked_ns)
        piece->head.length_ns =
            MIN((uint64_t)llround((double)piece->blocked_ns * head_ns / (head_ns + tail_ns)),
                piece->blocked_ns);
    piece->tail.length_ns = piece->blocked_ns - piece->head.length_ns;
    piece->blocked_ns = 0;
}

static void close_open(Ledger *ledger)
{
    if (ledger->open.length_ns)
        g_array_append_val(ledger->profile->spans, ledger->open);
    ledger->open = (Span){0};
}

/* A span that is not merged prolongs the open one, if that is of the same stretch. */
static void put(Ledger *ledger, Span span)
{
    if (!span.length_ns)
        return;
    span.thread = ledger->thread;
    span.start_ns = ledger->settled;
    ledger->settled += span.length_ns;
    Span *open = &ledger->open;
    if (span.merged || open->state != span.state || open->wait != span.wait)
        close_open(ledger);
    if (span.merged) {
        span.parts = MAX(span.parts, 1);
        span_window_add(&ledger->window, &span, ledger->chance);
        return;
    }
    span_window_close(&ledger->window, ledger->profile->spans, ledger->chance);
    if (!open->length_ns) {
        *open = span;
        return;
    }
    open->length_ns += span.length_ns;
    open->trap_ns += span.trap_ns;
    open->switch_ns += span.switch_ns;
    open->active_ns += span.active_ns;
    open->waker = span.waker.basis > open->waker.basis ? span.waker : open->waker;
}

static Span wait_span(const Ledger *ledger, unsigned wait, uint64_t length_ns)
{
    ResourceKind kind =
        AT(Resource, ledger->profile->resources, wait_at(ledger, wait)->resource)->kind;
    const Cause *cause = find_cause(ledger, (int)wait);
    return (Span){.length_ns = length_ns,
                  .thread = ledger->thread,
                  .wait = wait,
                  .state = state_of_wait(kind),
                  .waker = cause ? cause->waker : (Waker){0}};
}

static void put_part(Ledger *ledger, const Piece *piece, unsigned wait, uint64_t length_ns,
                     const Manner *manner)
{
    Span span = wait_span(ledger, wait, length_ns);
    span.merged = true;
    /* The holders that looks find in a lock are a fair sample of all its holders. */
    const Edge *edge = piece->tail.wait == (int)wait ? &piece->tail : &piece->head;
    if (span.state == STATE_LCK && edge->wait == (int)wait && edge->waker.basis > WAKER_GUESSED)
        span.waker = edge->waker;
    uint64_t blocked_ns = piece->length_ns - piece->running_ns - piece->queued_ns;
    if (!is_lasting(wait, manner))
        span.parts =
            (unsigned)((double)piece->turns * (double)length_ns / (double)(blocked_ns + 1));
    put(ledger, span);
}

static void put_edge(Ledger *ledger, const Piece *piece, const Edge *edge, bool is_whole,
                     const Manner *manner)
{
    if (!edge->length_ns)
        return;
    if (!is_whole) {
        put_part(ledger, piece, edge->wait, edge->length_ns, manner);
        return;
    }
    Span span = wait_span(ledger, edge->wait, edge->length_ns);
    span.waker = edge->waker.basis == WAKER_UNKNOWN ? span.waker : edge->waker;
    span.waker.stack = 0;
    put(ledger, span);
}

static void put_unseen_waits(Ledger *ledger, const Piece *piece, const Manner *manner)
{
    for (uint64_t left_ns = piece->blocked_ns, length_ns; left_ns; left_ns -= length_ns) {
        Cause *most = NULL;
        FOR_EACH (Cause, cause, ledger->causes)
            if (!most || cause->share_ns > most->share_ns)
                most = cause;
        bool has_share = most && most->share_ns >= 1;
        /* What rounding leaves over goes with the rest. */
        length_ns = has_share && most->share_ns + 1000 < (double)left_ns ? (uint64_t)most->share_ns
                                                                         : left_ns;
        put_part(ledger, piece, most ? most->wait : 0, length_ns, manner);
        if (most)
            most->share_ns -= (double)length_ns;
    }
}

static void put_piece(Ledger *ledger, const Piece *piece, bool precedes_still, const Manner *manner)
{
    if (piece->kind == PIECE_STILL) {
        Edge whole = piece->head;
        whole.length_ns = piece->length_ns;
        put_edge(ledger, piece, &whole, true, manner);
        return;
    }
    /* A long run must not be summed with the waits around it. */
    if (is_unbroken(piece))
        span_window_close(&ledger->window, ledger->profile->spans, ledger->chance);
    bool merged = piece->kind == PIECE_MIXED;
    unsigned parts = merged ? MIN(piece->turns, G_MAXUINT) : 0;
    bool follows_still = ledger->open.length_ns && (int)ledger->open.wait == piece->head.wait;
    put_edge(ledger, piece, &piece->head, !merged || follows_still, manner);
    put(ledger,
        (Span){
            .length_ns = piece->queued_ns, .state = STATE_LAT, .merged = merged, .parts = parts});
    uint64_t switch_ns = (uint64_t)MIN(manner->switch_ns * (double)piece->turns,
                                       manner->switch_share * (double)piece->running_ns);
    uint64_t seen_ns = piece->running_ns - switch_ns;
    put(ledger, (Span){.length_ns = piece->running_ns,
                       .trap_ns = MIN(piece->trap_ns, seen_ns),
                       .switch_ns = switch_ns,
                       .active_ns = (uint64_t)((double)seen_ns * manner->active_share),
                       .merged = merged,
                       .parts = parts});
    put_unseen_waits(ledger, piece, manner);
    put_edge(ledger, piece, &piece->tail, !merged || precedes_still, manner);
    if (ledger->window.length_ns >= FOLD_WINDOW_NS || is_unbroken(piece))
        span_window_close(&ledger->window, ledger->profile->spans, ledger->chance);
}

static void fade(Ledger *ledger, double blocked_ns)
{
    enum { HALF_LIFE_NS = 200000000 };
    double kept = exp2(-blocked_ns / HALF_LIFE_NS);
    for (unsigned i = ledger->causes->len; i-- > 0;) {
        Cause *cause = AT(Cause, ledger->causes, i);
        cause->memory_ns *= kept;
        cause->weight_ns = 0;
        cause->waker.stack = 0; /* a sample tells only of its own time */
        if (cause->memory_ns < FORGOTTEN_NS && (int)cause->wait != ledger->head.wait &&
            ledger->causes->len > 1)
            g_array_remove_index(ledger->causes, i);
    }
}

static void put_pieces(Ledger *ledger, const Manner *manner)
{
    GArray *pieces = ledger->pieces;
    double blocked_ns = 0;
    allot(ledger, manner);
    FOR_EACH (Cause, cause, ledger->causes) {
        cause->memory_ns += cause->weight_ns;
        blocked_ns += cause->share_ns;
    }
    FOR_EACH (Piece, piece, pieces) {
        if (piece->kind == PIECE_PLAIN)
            divide_plain(piece);
        if (piece->kind == PIECE_MIXED) {
            give_to_edge(ledger, piece, &piece->head);
            give_to_edge(ledger, piece, &piece->tail);
        }
    }
    FOR_EACH (Piece, piece, pieces)
        put_piece(ledger, piece, piece + 1 < piece_end && piece[1].kind == PIECE_STILL, manner);
    span_window_close(&ledger->window, ledger->profile->spans, ledger->chance);
    g_array_set_size(pieces, 0);
    fade(ledger, blocked_ns);
}

void ledger_settle(Ledger *ledger, const Manner *manner)
{
    put_pieces(ledger, manner);
    /* An idle thread must not add a row each time. */
    const Span *open = &ledger->open;
    bool is_waiting = ledger->last.blocked && !state_is_running(open->state);
    if (!is_waiting ||
        (5 * open->length_ns > ledger->settled - ledger->waiting_since && open->length_ns > LAG_NS))
        close_open(ledger);
}

/* The totals at `time`, if the thread went on from its last look as it did before. */
static Look foresee(const Ledger *ledger, uint64_t time)
{
    Look look = ledger->last;
    const Piece *usual = &ledger->usual;
    double scale = (double)excess(time, look.time) / (double)usual->length_ns;
    look.time = MAX(time, look.time);
    look.trap_ns = 0;
    if (look.blocked && (!ledger->step_ns || usual->kind == PIECE_PLAIN))
        return look;
    look.blocked = false;
    look.turns += (uint64_t)(scale * (double)usual->turns);
    look.running_ns += usual->kind == PIECE_PLAIN ? look.time - ledger->last.time
                                                  : (uint64_t)(scale * (double)usual->running_ns);
    look.runqueue_ns +=
        usual->kind == PIECE_PLAIN ? 0 : (uint64_t)(scale * (double)usual->queued_ns);
    return look;
}

Look ledger_finish(Ledger *ledger, uint64_t time, const Manner *manner)
{
    Look end = foresee(ledger, time);
    if (end.time > ledger->last.time)
        ledger_look(ledger, &end, manner);
    if (end.time > ledger->paid.time)
        cut(ledger, &end, manner);
    put_pieces(ledger, manner);
    close_open(ledger);
    return ledger->paid;
}

void ledger_open_spans(const Ledger *ledger, uint64_t time, GArray *spans)
{
    if (ledger->open.length_ns)
        g_array_append_val(spans, ledger->open);
    Look end = foresee(ledger, time);
    uint64_t length_ns = excess(time, ledger->settled);
    uint64_t running_ns = MIN(excess(end.running_ns, ledger->paid.running_ns), length_ns);
    Span rest[] = {{.length_ns = running_ns, .thread = ledger->thread},
                   wait_span(ledger, ledger->last.wait, length_ns - running_ns)};
    rest[0].start_ns = ledger->settled;
    rest[0].active_ns = running_ns;
    rest[1].start_ns = ledger->settled + running_ns;
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
        if (rest[i].length_ns)
            g_array_append_val(spans, rest[i]);
}

void ledger_mark_waits(const Ledger *ledger, bool *waits)
{
    waits[ledger->last.wait] = waits[ledger->open.wait] = true;
    waits[MAX(ledger->head.wait, 0)] = true;
    FOR_EACH (Cause, cause, ledger->causes)
        waits[cause->wait] = true;
}

bool ledger_is_busy(const Ledger *ledger)
{
    return ledger->is_busy;
}

uint64_t ledger_last_step(const Ledger *ledger)
{
    return ledger->step_ns;
}

bool ledger_is_mixed(const Ledger *ledger)
{
    return ledger->usual.kind == PIECE_MIXED;
}

unsigned ledger_last_wait(const Ledger *ledger)
{
    return ledger->last.wait;
}
