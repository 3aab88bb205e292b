/*
 * Ties a process's reads and writes to files. The kernel counts the calls and bytes exactly, but
 * not by file; what tells is how far each descriptor moved, and which files were used at all.
 */
#pragma once

#include "events/kernel/task.h"
#include "events/sample/wait_sample.h"
#include "tools/digest/digest.h"

/* What the processes of a run share. */
typedef struct FileLedger FileLedger;

FileLedger *file_ledger_new(void);
void file_ledger_free(FileLedger *ledger);
/* At each scan, after the counts are read. */
void file_ledger_update(FileLedger *ledger);
/* TransferDetails with only a doubt, for the files that grew by more than was seen written. */
GArray *file_ledger_unexplained(const FileLedger *ledger);
/* Drops the files that were not written in that much time, and renews the names of the others. */
void file_ledger_forget(FileLedger *ledger, uint64_t keep_ns);

/* Those of one process. */
typedef struct {
    FileLedger *ledger;
    GArray *list;
    int64_t quiet_until_ns; /* on the files' clock: its transfers up to then are shared out */
    unsigned unbalanced;    /* scans in which movements did not explain the bytes */
    unsigned suspicion[2];  /* for how many more scans unseen files may be read, and written */
    int cwd_watch[2];
} OpenFiles;

OpenFiles open_files_new(FileLedger *ledger, int64_t quiet_until_ns);
void open_files_clear(OpenFiles *files);
void open_files_renew_names(const OpenFiles *files);

/* A child's descriptors start from where its parent's are, not from the start of their files. */
void open_files_inherit(OpenFiles *child, const OpenFiles *parent);
/* The descriptors that an exec closes were not used by the new program. */
void open_files_exec(OpenFiles *files);
/* Looks at the descriptors of a thread of the process. */
void open_files_scan(OpenFiles *files, int tid);
/* A thread of the process was seen in a system call. */
void open_files_see(OpenFiles *files, const WaitSample *wait_sample);
/*
 * After a scan: TransferDetails that add up to what the process transferred since the one before.
 * `lag` is the time from reading the counts to the end of the scan, over that between two readings.
 */
GArray *open_files_share(OpenFiles *files, int tid, const TaskIo *added, double lag);
/* TransferDetails with only a doubt, for `periods` of the latest use that could not be counted. */
GArray *open_files_missed(const OpenFiles *files, double periods);
