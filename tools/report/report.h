/* Typed tables and findings. A report knows no output format. */
#pragma once

#include "events/model/recording.h"
#include "tools/report/table.h"

typedef struct Report Report;

/* Where a rule's findings stand among the others. */
typedef enum {
    PLACE_AS_FOUND = 0,
    PLACE_BY_STAKE = -1, /* the most time at stake first, and notes after those */
    PLACE_INCIDENT = -2, /* it harms a service far more than its share of the time says */
    PLACE_VALIDITY = -3, /* it undermines those that follow */
    PLACE_FIRST = -4,    /* what the user asked perfset to look for */
} FindingPlace;

/* One reason for a finding. Several rules may give the same kind. */
typedef struct {
    const char *kind;
    const char *when;       /* for the manual, with {} for each of the thresholds */
    double thresholds[6];   /* the constants that the check uses */
    const char *advice;     /* a finding may have a more exact one */
    const TableType *table; /* in which its evidence usually is */
    FindingPlace place;
    bool is_note; /* says where to look, not that anything is wrong */
    /* Adds its findings. NULL where one check chooses among several rules. */
    void (*check)(Report *report);
} FindingRule;

/* Rows of one table that add up to a finding's figure, or to the part of it that they can show. */
typedef struct {
    const char *column; /* the name of the one to add up */
    GPtrArray *rows;
    const char *rest; /* a sentence on what the figure has beyond them, or NULL */
} Summands;

typedef struct {
    const char *kind; /* NULL: the rule's */
    const char *text;
    const char *advice; /* NULL: the rule's */
    const char *table;  /* NULL: that of the first row of evidence, or else the rule's */
    const FindingRule *rule;
    const void *evidence[4];     /* rows of the report's tables, the weightiest first */
    Summands *summands;          /* more evidence, or NULL */
    const char *function, *file; /* or NULL */
    int line;
    double at_stake_s; /* NaN where it is not known */
    bool is_note;      /* also if the rule is not */
} Finding;

struct Report {
    const Recording *recording; /* NULL for a report on no run */
    const struct View *view;    /* of its profile, if it has one */
    const char *path;           /* where it has just been stored, or NULL */
    const char *main_table;     /* for a format that holds only one; NULL: metrics */
    GPtrArray *tables;
    GArray *findings;
    GPtrArray *summands;
    double explained_system_s; /* run time in the system's code that findings have claimed */
    GStringChunk *strings;
};

Report *report_new(const Recording *recording);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* An empty table, which the report owns. */
Table *report_add(Report *report, const TableType *type);
/* NULL if it has none. */
Table *report_find(const Report *report, const TableType *type);
/* For a name that the user gave. */
Table *report_table(const Report *report, const char *name);
/* The table that has this row, or NULL. */
Table *report_table_of(const Report *report, const void *row);
/* Text that lives as long as the report. */
const char *report_printf(Report *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Likewise, as "12.3 ms". */
const char *report_quantity(Report *report, double number, const char *unit);

/* With no rows yet. The report owns them. */
#define NEW_SUMMANDS(report, Row, member) \
    ((void)COLUMN(Row, member), report_summands(report, #member))
Summands *report_summands(Report *report, const char *column);

/* ADD_FINDING(report, &toy_rule, .evidence = {row}, .text = ...). Its texts must live as long as
 * the report, and the tables of its evidence must be finished. */
#define ADD_FINDING(report, by_rule, ...) \
    report_conclude(report, NEW_FINDING(.rule = (by_rule), __VA_ARGS__))
#define NEW_FINDING(...) WITH_DEFAULTS(Finding, UNKNOWN_STAKE, __VA_ARGS__)
#define UNKNOWN_STAKE(Type) .at_stake_s = NAN,
void report_conclude(Report *report, Finding finding);
/* Whether any rule has given a finding of this rule's kind. */
bool report_has_finding(const Report *report, const FindingRule *rule);
