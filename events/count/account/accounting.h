/* The kernel's account of any target, which needs no perf events. */
#pragma once

#include "events/count/account/command.h"
#include "events/count/account/own.h"
#include "events/model/target.h"

typedef struct Accounting Accounting;

enum { ACCOUNTING_POLL_NS = 50000000 };

/*
 * Starts from now. `command` is borrowed, and used if that is the target. `everywhere`: the
 * target's CPUs are all that the machine has.
 */
Accounting *accounting_new(const Target *target, const CommandState *command, bool everywhere,
                           bool with_io);
/* Likewise for this process, or a thread of it. The account is borrowed. */
Accounting *accounting_of_self(OwnAccount *own);
void accounting_free(Accounting *accounting);
/* For running processes, every ACCOUNTING_POLL_NS or so; several times less, if `seldom`. */
void accounting_poll(Accounting *accounting, uint64_t now, bool seldom);
Account accounting_read(Accounting *accounting);
/* NULL unless the target is a command. */
const CommandAccount *accounting_command(const Accounting *accounting);
