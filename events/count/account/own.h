/* The kernel's account of this process, or of one of its threads. Reading it allocates nothing. */
#pragma once

#include "events/count/account/usage.h"

/* A figure is a ProcField, or one of these. */
enum { OWN_RUNQUEUE_NS = PROC_FIELD_COUNT, OWN_MIGRATIONS, OWN_FIGURES };

typedef struct {
    int tid;                         /* 0: the whole process, without its children */
    bool without_reader;             /* of the whole process: the thread that reads is left out */
    uint32_t wanted;                 /* a bit for each figure */
    int shown_tid;                   /* as /proc has it */
    uint64_t stale_peak;             /* rusage has this from before the exec, or 0 */
    uint64_t read_calls, read_chars; /* its own, of /proc, which it leaves out */
    struct {
        uint64_t at, cpu_ns, switches;
    } clocked; /* when own_account_follow last read the CPU clock */
} OwnAccount;

typedef struct {
    uint64_t at; /* as now_ns */
    uint32_t known;
    uint64_t of[OWN_FIGURES];
} OwnUsage;

OwnAccount own_account(int tid, uint32_t wanted);
/* The clocks are read first if a stretch is `ending`, and else last, to keep the rest out of it. */
void own_account_read(OwnAccount *account, bool ending, OwnUsage *usage);
/* Within a stretch. Where reads come fast, it saves a system call. */
void own_account_follow(OwnAccount *account, OwnUsage *usage);
/* Why a figure was not known. */
const Reason *own_account_lack(const OwnAccount *account, unsigned figure);
Account own_account_since(OwnAccount *account, const OwnUsage *start);

/* As gettid, without a system call. The child of a fork must forget it. */
int own_tid(void);
void own_tid_forget(void);
