/* One function's source, assembly and basic blocks, with the samples or sharing records on each. */
#pragma once

#include "events/symbol/space/spaces.h"
#include "tools/analyse/view/view.h"
#include "tools/report/analysis.h"

#define SourceRow_COLUMNS(X)                                                                      \
    X(count, ID, 0,                                                                               \
      "The samples in the line and in what was inlined into it, or of a simulated run the count " \
      "that `--event` names, or with `--sharing` its accesses "                                   \
      "to contended cache lines.")                                                                \
    X(share_pct, PERCENT, COLUMN_BAR, "Their share of the function's.")                           \
    X(line, ID, 0, "The line's number.")                                                          \
    X(text, TEXT, COLUMN_NAME, "Its text, if the file is as it was when recorded.")               \
    X(file, TEXT, COLUMN_DETAIL, "The source file.")
DECLARE_ROW(SourceRow);

#define InstructionRow_COLUMNS(X)                                                     \
    X(count, COUNT, 0, "The samples or accesses at the instruction.")                 \
    X(share_pct, PERCENT, COLUMN_BAR, "Their share of the function's.")               \
    X(line, ID, 0, "Its line in the function, also for code that was inlined there.") \
    X(block, ID, 0, "Its basic block.")                                               \
    X(address, TEXT, 0, "Its address in the file.")                                   \
    X(text, TEXT, COLUMN_NAME, "The instruction, with the name of what it calls.")
DECLARE_ROW(InstructionRow);

#define BlockRow_COLUMNS(X)                                             \
    X(block, ID, 0, "The block's number.")                              \
    X(address, TEXT, 0, "The address of its first instruction.")        \
    X(instructions, COUNT, 0, "How many it has.")                       \
    X(count, COUNT, 0, "The samples or accesses in it.")                \
    X(share_pct, PERCENT, COLUMN_BAR, "Their share of the function's.") \
    X(falls_to, ID, 0, "The block that follows if it does not jump.")   \
    X(jumps_to, ID, 0, "The block to which it may jump.")
DECLARE_ROW(BlockRow);

extern const TableType source_table, assembly_table, blocks_table;
extern const Analysis annotate_analysis;

/* Adds `source`, `assembly` and `blocks`. With `sharing`, the counts are accesses to contended
 * lines. */
bool analyse_function(Report *report, const char *function, bool sharing, GError **error);

/* What is counted. */
typedef enum {
    HITS_SELF,    /* samples in the function itself */
    HITS_TOTAL,   /* those in what it calls too, at the call */
    HITS_WAIT,    /* microseconds of waiting in it or in what it calls */
    HITS_SHARING, /* accesses to contended cache lines */
    HIT_KINDS
} HitKind;

extern const char *const basis_names[HIT_KINDS];

/* A hit is the innermost frame of a stack, with a count. */
typedef struct {
    unsigned stack;
    double count;
} Hit;

/* Keeps binaries open, and files checked, from one function to the next. */
typedef struct {
    const View *view;
    Spaces *spaces;
    GHashTable *faults;
    bool is_brief; /* without what is slow: the system's lines, a huge function's cold code */
} Annotator;

Annotator annotator_new(const View *view);
void annotator_clear(Annotator *annotator);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Annotator, annotator_clear)

/* For each stack, the count that ends in it. */
double *counts_by_stack(const View *view, HitKind basis);
/* Adds the three tables; for a script's function, only `source`. There is at least one hit, and
 * each is in the function. */
void annotate_function(Annotator *annotator, Report *report, unsigned function, HitKind basis,
                       const GArray *hits);

/* For annotate.c. A merged run has the time of each stack, and one address for each line. */
static inline bool view_is_merged(const View *view)
{
    return !view->count && view->profile->samples->len == 0 && view->profile->spans->len == 0;
}

void annotate_code(Annotator *annotator, Report *report, unsigned function, const GArray *hits,
                   double total);
/* NULL if the file is as it was when recorded; else what became of it. */
const char *file_fault(Annotator *annotator, const char *path);
