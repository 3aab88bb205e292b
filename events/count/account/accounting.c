#include "events/count/account/accounting.h"

#include "events/count/account/machine.h"
#include "events/count/account/tree.h"
#include "events/kernel/perf.h"

struct Accounting {
    const Target *target;
    CommandAccount *command;
    TreeAccount *tree;
    OwnAccount *own;
    OwnUsage own_at_start;
    uint64_t next_poll;
    bool everywhere;
    Account at_start; /* of a machine or cgroup */
};

static Account read_cpus(const Accounting *accounting)
{
    const Target *target = accounting->target;
    if (!accounting->everywhere)
        return account_blank(reason_new(NULL, "the kernel does not keep this figure by CPU"));
    return target->kind == TARGET_CGROUP ? cgroup_account(target->cgroup) : machine_account();
}

Accounting *accounting_new(const Target *target, const CommandState *command, bool everywhere,
                           bool with_io)
{
    Accounting *accounting = g_new0(Accounting, 1);
    accounting->target = target;
    accounting->everywhere = everywhere;
    if (target->kind == TARGET_COMMAND)
        accounting->command = command_account_new(command);
    else if (target->kind == TARGET_PIDS)
        accounting->tree = tree_account_new(target, with_io);
    else
        accounting->at_start = read_cpus(accounting);
    return accounting;
}

Accounting *accounting_of_self(OwnAccount *own)
{
    Accounting *accounting = g_new0(Accounting, 1);
    accounting->own = own;
    own_account_read(own, false, &accounting->own_at_start);
    return accounting;
}

void accounting_free(Accounting *accounting)
{
    if (!accounting)
        return;
    command_account_free(accounting->command);
    tree_account_free(accounting->tree);
    g_free(accounting);
}

void accounting_poll(Accounting *accounting, uint64_t now, bool seldom)
{
    enum { SELDOM_FACTOR = 8 };
    if (!accounting->tree || now < accounting->next_poll)
        return;
    uint64_t start = now_ns();
    tree_account_poll(accounting->tree);
    /* At most a twentieth of a CPU, however many processes there are. */
    accounting->next_poll = now + MAX(ACCOUNTING_POLL_NS * 3 / 4, 20 * (now_ns() - start)) *
                                      (seldom ? SELDOM_FACTOR : 1);
}

Account accounting_read(Accounting *accounting)
{
    if (accounting->command)
        return command_account_read(accounting->command);
    if (accounting->own)
        return own_account_since(accounting->own, &accounting->own_at_start);
    if (accounting->tree)
        return tree_account_read(accounting->tree);
    Account now = read_cpus(accounting), at_start = accounting->at_start;
    return account_advance(&now, &at_start);
}

const CommandAccount *accounting_command(const Accounting *accounting)
{
    return accounting->command;
}
