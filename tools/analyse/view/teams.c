#include "tools/analyse/view/teams.h"

#include "events/base/pairkey.h"
#include "tools/analyse/view/graph.h"
#include "tools/analyse/view/walk.h"
#include "tools/report/grouping.h"

/* A thread's time in a loop up to the end of one visit. */
typedef struct {
    uint64_t start_ns, end_ns;
    double total_s;
} Visit;

/* Of one thread in one loop. */
typedef struct {
    Member member;
    unsigned loop;
    GArray *visits; /* not for a worker */
    double long_wait_s;
    bool has_team;
} Share;

typedef struct {
    bool is_worker;
    unsigned leader;  /* of a worker: its row + 1, or 0 if that is not known */
    double pooled_s;  /* at barriers whose stack does not tell the loop */
    double claimed_s; /* of that, what the loops would have */
    double pooled_long_s, pooled_queued_s;
    uint64_t waiting_ns; /* at a barrier without a break */
} Player;

typedef struct {
    const View *view;
    Player *players;   /* by thread */
    GHashTable *index; /* thread and loop -> Share */
    GPtrArray *shares;
    double *barrier_s; /* by stack */
} Tally;

double member_seconds(const Member *member)
{
    double seconds = member->delayed_s;
    for (OmpActivity activity = 0; activity < OMP_ACTIVITY_COUNT; activity++)
        seconds += member->seconds[activity];
    return seconds;
}

static void free_share(gpointer share)
{
    g_array_unref(((Share *)share)->visits);
    g_free(share);
}

static Share *share_of(Tally *tally, unsigned thread, unsigned loop)
{
    Share *share = g_hash_table_lookup(tally->index, pair_key(thread, loop));
    if (!share) {
        share = g_new(Share, 1);
        *share = (Share){.member.thread = thread, .loop = loop, .visits = ARRAY_OF(Visit)};
        g_hash_table_insert(tally->index, pair_key(thread, loop), share);
        g_ptr_array_add(tally->shares, share);
    }
    return share;
}

static void add_visit(Share *share, const Stretch *stretch)
{
    Visit *last = share->visits->len ? AT(Visit, share->visits, share->visits->len - 1) : NULL;
    Visit visit = {stretch->start_ns, stretch->start_ns + stretch->length_ns,
                   (last ? last->total_s : 0) + stretch->length_ns / 1e9};
    if (last && last->end_ns == visit.start_ns)
        *last = (Visit){last->start_ns, visit.end_ns, visit.total_s};
    else
        g_array_append_val(share->visits, visit);
}

/* The part of this stretch by which a wait has outlasted what chance strings together. */
static double long_part_s(const Tally *tally, Player *player, const Stretch *stretch, bool waits)
{
    enum { LONG_PERIODS = 6 };
    uint64_t least_ns = (uint64_t)(LONG_PERIODS * 1e9 / view_sample_hz(tally->view));
    bool was_long = player->waiting_ns >= least_ns;
    player->waiting_ns = waits ? player->waiting_ns + stretch->length_ns : 0;
    if (waits && span_is_wait(stretch->span) && !stretch->span->merged)
        return stretch->length_ns / 1e9;
    return player->waiting_ns < least_ns
               ? 0
               : (was_long ? stretch->length_ns : player->waiting_ns) / 1e9;
}

static void add_stretch(const Stretch *stretch, void *data)
{
    Tally *tally = data;
    OmpStack about = openmp_of(tally->view->profile, stretch->stack);
    Player *player = &tally->players[stretch->span->thread];
    double seconds = stretch->length_ns / 1e9;
    double queued_s = stretch->span->state == STATE_LAT ? seconds : 0;
    double long_s = long_part_s(tally, player, stretch, about.activity == OMP_BARRIER);
    player->is_worker |= about.of_worker;
    if (!about.loop && about.activity == OMP_BARRIER) {
        player->pooled_s += seconds;
        player->pooled_long_s += long_s;
        player->pooled_queued_s += queued_s;
    }
    if (!about.loop)
        return;
    Share *share = share_of(tally, stretch->span->thread, about.loop - 1);
    bool is_delayed = queued_s && about.activity < OMP_LOCK;
    *(is_delayed ? &share->member.delayed_s : &share->member.seconds[about.activity]) += seconds;
    share->member.queued_s += queued_s;
    share->long_wait_s += long_s;
    tally->barrier_s[stretch->stack] += about.activity == OMP_BARRIER ? seconds : 0;
    if (!about.of_worker)
        add_visit(share, stretch);
}

static double total_until(const GArray *visits, uint64_t time_ns)
{
    unsigned low = 0;
    for (unsigned high = visits->len; low < high;)
        if (AT(Visit, visits, (low + high) / 2)->start_ns < time_ns)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    const Visit *last = low ? AT(Visit, visits, low - 1) : NULL;
    return last ? last->total_s - (last->end_ns - MIN(last->end_ns, time_ns)) / 1e9 : 0;
}

/* A creator comes before its threads. */
static void find_leaders(Tally *tally)
{
    for (unsigned i = 0; i < tally->view->recording->threads->len; i++) {
        int creator = tally->view->graph->creators[i];
        if (creator >= 0 && tally->players[i].is_worker)
            tally->players[i].leader = tally->players[creator].is_worker
                                           ? tally->players[creator].leader
                                           : (unsigned)creator + 1;
    }
}

static bool follows(const Tally *tally, unsigned worker, unsigned leader)
{
    const GArray *threads = tally->view->recording->threads;
    const Player *player = &tally->players[worker];
    return player->is_worker &&
           (player->leader ? player->leader == leader + 1
                           : AT(Thread, threads, worker)->pid == AT(Thread, threads, leader)->pid);
}

/* What a worker did not spend in the loop while its leader was there, it spent at the barrier.
 * This holds however brief the loop is. That time is kept as OMP_IDLE until it is known to fit. */
static Team gather_team(Tally *tally, Share *first)
{
    const GArray *threads = tally->view->recording->threads;
    Team team = {.loop = first->loop,
                 .leader = first->member.thread,
                 .wall_s = member_seconds(&first->member),
                 .members = g_array_append_val(ARRAY_OF(Member), first->member)};
    first->has_team = true;
    for (unsigned i = 0; i < threads->len; i++) {
        const Thread *thread = AT(Thread, threads, i);
        if (i == team.leader || !follows(tally, i, team.leader))
            continue;
        Share *share = g_hash_table_lookup(tally->index, pair_key(i, team.loop));
        if (share && share->has_team)
            continue;
        Member member = share ? share->member : (Member){.thread = i};
        double present_s =
            total_until(first->visits, thread->ended ? thread->end_ns : G_MAXUINT64) -
            total_until(first->visits, thread->start_ns);
        member.seconds[OMP_IDLE] = MAX(present_s - member_seconds(&member), 0);
        tally->players[i].claimed_s += member.seconds[OMP_IDLE];
        if (share)
            share->has_team = true;
        g_array_append_val(team.members, member);
    }
    return team;
}

static void settle_barriers(Tally *tally, Team *team)
{
    /* A worker that is there for less of a loop than this is not in its team. */
    static const double LEAST_PCT = 2;
    double all_s = 0, long_s = 0;
    for (unsigned i = team->members->len; i-- > 0;) {
        Member *member = AT(Member, team->members, i);
        const Player *player = &tally->players[member->thread];
        const Share *share =
            g_hash_table_lookup(tally->index, pair_key(member->thread, team->loop));
        double part = member->seconds[OMP_IDLE] > 0
                          ? member->seconds[OMP_IDLE] / MAX(player->claimed_s, player->pooled_s)
                          : 0;
        member->seconds[OMP_IDLE] = 0;
        member->seconds[OMP_BARRIER] += part * player->pooled_s;
        member->queued_s += part * player->pooled_queued_s;
        all_s += member->seconds[OMP_BARRIER];
        long_s += part * player->pooled_long_s + (share ? share->long_wait_s : 0);
        team->wall_s =
            MAX(team->wall_s, tally->players[team->leader].is_worker ? member_seconds(member) : 0);
        if (!share && member_seconds(member) < team->wall_s * LEAST_PCT / 100)
            g_array_remove_index(team->members, i);
    }
    team->waits_long = long_s > all_s / 2;
}

static void find_inner_barrier(const Tally *tally, Team *team)
{
    const View *view = tally->view;
    const ParallelLoop *loop = AT(ParallelLoop, view->profile->openmp->loops, team->loop);
    g_auto(Grouping) lines = grouping_new(sizeof(double));
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++) {
        if (tally->barrier_s[stack] == 0 || openmp_of(view->profile, stack).loop != team->loop + 1)
            continue;
        unsigned caller = view_caller(view, stack);
        const Location *line = view_location(view, caller);
        if (openmp_of(view->profile, caller).activity != OMP_WORK || !line->line ||
            (line->file == loop->file && line->line == loop->line))
            continue;
        double *seconds = GROUPING_ROW(double, &lines, "%s:%u", line->file, line->line);
        *seconds += tally->barrier_s[stack];
        if (*seconds > team->inner_barrier_s) {
            team->inner_barrier = line;
            team->inner_barrier_s = *seconds;
        }
    }
}

static void clear_team(gpointer team)
{
    g_array_unref(((Team *)team)->members);
}

GArray *view_teams(const View *view)
{
    GArray *teams = ARRAY_OF(Team);
    g_array_set_clear_func(teams, clear_team);
    if (!view->profile->openmp || !view->graph)
        return teams;
    g_autofree Player *players = g_new0(Player, view->recording->threads->len);
    g_autofree double *barrier_s = g_new0(double, view->profile->stacks->len);
    g_autoptr(GHashTable) index = pair_table_new(NULL);
    g_autoptr(GPtrArray) shares = g_ptr_array_new_with_free_func(free_share);
    Tally tally = {view, players, index, shares, barrier_s};
    view_walk(view, add_stretch, &tally);
    find_leaders(&tally);
    for (int of_workers = 0; of_workers <= 1; of_workers++)
        FOR_EACH_PTR (Share, share, shares)
            if (!share->has_team && players[share->member.thread].is_worker == of_workers)
                g_array_append_vals(teams, (Team[]){gather_team(&tally, share)}, 1);
    FOR_EACH (Team, team, teams) {
        settle_barriers(&tally, team);
        find_inner_barrier(&tally, team);
    }
    return teams;
}
