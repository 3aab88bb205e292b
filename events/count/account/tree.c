#include "events/count/account/tree.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/life.h"
#include "events/kernel/task.h"

#include <unistd.h>

typedef struct {
    int pid, io_fd;
    bool
        counted; /* one that is left out is watched too, as its parent will take over its figures */
    bool gone;
    Usage first, last;  /* `first` is all 0 for one that began later */
    uint64_t inherited; /* of last.reaped_faults, those that are known whose they were */
} Member;

struct TreeAccount {
    const Target *target;
    bool with_io, started;
    GPtrArray *members; /* parents first, so that a child which is reaped does not count twice */
    GHashTable *by_pid;
    Usage gained,
        spent; /* the last figures of those that took theirs away; what was there before */
    uint64_t peak;
    bool forked, lost_an_end, took_in_others;
};

static void free_member(gpointer data)
{
    Member *member = data;
    if (member->io_fd >= 0)
        close(member->io_fd);
    g_free(member);
}

static Member *member_of(const TreeAccount *tree, int pid)
{
    return g_hash_table_lookup(tree->by_pid, GINT_TO_POINTER(pid));
}

static void add_member(TreeAccount *tree, int pid, bool counted)
{
    if ((pid == getpid() && !idlist_has(tree->target->named, pid)) || member_of(tree, pid))
        return;
    Member *member = g_new0(Member, 1);
    *member =
        (Member){.pid = pid, .io_fd = tree->with_io ? task_io_open(pid) : -1, .counted = counted};
    g_ptr_array_add(tree->members, member);
    g_hash_table_insert(tree->by_pid, GINT_TO_POINTER(pid), member);
    tree->forked |= tree->started && counted;
}

/* Returns whether it has gone since the last look. */
static bool look_at(TreeAccount *tree, Member *member, bool closely)
{
    Usage now = member->last;
    if (closely)
        now.cpu_slack_ns = usage_running_slack_ns(member->pid);
    now.lacks_io = !usage_read_io(member->io_fd, &now);
    bool same = usage_read(member->pid, &now) &&
                (!member->last.start_ns || now.start_ns == member->last.start_ns);
    if (!same)
        return member->gone = true;
    member->last = now;
    if (member->counted)
        tree->peak = MAX(tree->peak, now.of[PROC_PEAK_RSS]);

    g_autoptr(GArray) children = ARRAY_OF(int);
    task_add_children(member->pid, children);
    bool all = tree->started || !tree->target->without_children;
    FOR_EACH (int, pid, children)
        add_member(tree, *pid, (member->counted && all) || idlist_has(tree->target->pids, *pid));
    return false;
}

/* The living member that has waited for it, if only through others that are gone; or NULL. If its
 * parent has ended too, it may have been an orphan, which any ancestor can have adopted. */
static Member *heir_of(const TreeAccount *tree, const Member *member)
{
    Member *heir = member_of(tree, member->last.parent);
    bool may_be_orphan = heir && (heir->gone || process_has_ended(heir->pid));
    uint64_t faults = member->last.of[PROC_MINOR_FAULTS];
    for (unsigned steps = tree->members->len; heir && steps; steps--) {
        if (!heir->gone && heir->last.reaped_faults >= heir->inherited + faults)
            return heir;
        heir = may_be_orphan ? member_of(tree, heir->last.parent) : NULL;
    }
    return NULL;
}

static void settle(TreeAccount *tree, const Member *member)
{
    Member *heir = heir_of(tree, member);
    bool passed_on = heir && heir->counted;
    if (heir)
        heir->inherited += member->last.of[PROC_MINOR_FAULTS];
    if (member->counted && !passed_on) {
        usage_add(&tree->gained, &member->last);
        tree->lost_an_end = true;
    } else if (!member->counted && passed_on) {
        usage_add(&tree->spent, &member->last);
        tree->took_in_others = true;
    }
}

/* `closely`: with the slack of each CPU time, which takes a look at every thread. */
static void look(TreeAccount *tree, bool closely)
{
    /* Again whenever one has gone, or it is unknown whether its parent's figures have it. */
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned i = 0; i < tree->members->len; i++) {
            Member *member = tree->members->pdata[i];
            bool matters = member->last.start_ns || !tree->started;
            changed |= !member->gone && look_at(tree, member, closely) && matters;
        }
    }
    FOR_EACH_PTR (Member, member, tree->members)
        if (member->gone && member->last.start_ns && tree->started)
            settle(tree, member);
    for (unsigned i = tree->members->len; i-- > 0;) {
        Member *member = tree->members->pdata[i];
        member->inherited = member->last.reaped_faults;
        if (!member->gone)
            continue;
        g_hash_table_remove(tree->by_pid, GINT_TO_POINTER(member->pid));
        g_ptr_array_remove_index(tree->members, i);
    }
}

void tree_account_poll(TreeAccount *tree)
{
    look(tree, false);
}

static bool has_ancestor_among(const GArray *pids, int pid)
{
    while ((pid = task_parent_of(pid)) > 0)
        if (idlist_has(pids, pid))
            return true;
    return false;
}

TreeAccount *tree_account_new(const Target *target, bool with_io)
{
    TreeAccount *tree = g_new0(TreeAccount, 1);
    tree->target = target;
    tree->with_io = with_io;
    tree->members = g_ptr_array_new_with_free_func(free_member);
    tree->by_pid = g_hash_table_new(NULL, NULL);
    FOR_EACH (int, pid, target->pids)
        if (!has_ancestor_among(target->pids, *pid))
            add_member(tree, *pid, true);
    look(tree, true);
    FOR_EACH_PTR (Member, member, tree->members) {
        member->first = member->last;
        if (member->counted)
            usage_add(&tree->spent, &member->first);
    }
    tree->started = true;
    return tree;
}

void tree_account_free(TreeAccount *tree)
{
    if (!tree)
        return;
    g_hash_table_unref(tree->by_pid);
    g_ptr_array_unref(tree->members);
    g_free(tree);
}

static void mark_doubts(const TreeAccount *tree, Account *read, bool forked)
{
    const Reason *reason = NULL;
    if (tree->lost_an_end)
        reason = reason_new(NULL, "a process went out of sight, so its last moments are missing");
    else if (tree->took_in_others)
        reason = reason_new(NULL, "it has the last moments of a child that was to be left out");
    else if (forked)
        reason = reason_new(NULL, "a brief child that its parent does not wait for is left out");
    account_doubt(read, PROC_PEAK_RSS, PROC_PEAK_RSS, peak_so_far_reason(forked));
    if (reason)
        account_doubt(read, 0, PROC_FIELD_COUNT - 1, reason);
}

Account tree_account_read(TreeAccount *tree)
{
    look(tree, true);
    Usage sum = tree->gained;
    bool forked = tree->forked, has_io = tree->lost_an_end && !tree->gained.lacks_io;
    uint64_t slack_ns = 0;
    FOR_EACH_PTR (Member, member, tree->members) {
        const Usage *first = &member->first, *last = &member->last;
        if (!member->counted)
            continue;
        usage_add(&sum, last);
        bool reaped = last->reaped_faults != first->reaped_faults;
        bool ran = last->of[PROC_CPU_NS] != first->of[PROC_CPU_NS];
        forked |= reaped || (ran && last->ignores_children);
        has_io |= !last->lacks_io;
        slack_ns += (reaped ? REAPED_SLACK_NS : 0) +
                    (ran ? MAX(first->cpu_slack_ns, last->cpu_slack_ns) : 0);
    }
    usage_subtract(&sum, &tree->spent);
    sum.of[PROC_PEAK_RSS] = tree->peak;

    Account read = account_blank(hidden_figure_reason());
    if (!tree->members->len && !tree->lost_an_end)
        return read;
    account_set(&read, PROC_CPU_NS, PROC_MAJOR_FAULTS, &sum);
    read.cpu_slack_ns = slack_ns;
    if (tree->peak)
        account_set(&read, PROC_PEAK_RSS, PROC_PEAK_RSS, &sum);
    if (has_io)
        account_set(&read, PROC_READ_CHARS, PROC_WRITE_BYTES, &sum);
    if (sum.lacks_io)
        account_mark_hidden_io(&read);
    mark_doubts(tree, &read, forked);
    return read;
}
