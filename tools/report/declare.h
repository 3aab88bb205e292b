/* How a table is declared. Its columns give a struct, so the compiler checks each use of one:
 *
 *     #define ToyRow_COLUMNS(X)                                \
 *         X(function, TEXT, COLUMN_NAME, "What took the time.") \
 *         X(cpu_s, SECONDS, COLUMN_TIMED, "Its CPU time.")
 *     DECLARE_ROW(ToyRow);
 *     DEFINE_TABLE(toys, ToyRow, BASIS_SAMPLES, ON_LOSS_MARKED, .title = "Toys", .row =
 * "function");
 *
 * That defines `toys_table`. docs/tables.md and the page's help are made from these texts. */
#pragma once

#include "tools/report/cell.h"

#include <glib.h>
#include <math.h>
#include <stddef.h>

typedef enum {
    TYPE_TEXT,    /* const char *; NULL is null */
    TYPE_TRUTH,   /* bool; never null */
    TYPE_ID,      /* int64_t that is no quantity, such as a tid or a line; negative is null */
    TYPE_COUNT,   /* this and the next four are double; NaN is null */
    TYPE_NUMBER,  /* without a unit, or in that of its row */
    TYPE_SECONDS, /* its name ends in _s */
    TYPE_PERCENT, /* from 0 to 100; its name ends in _pct */
    TYPE_BYTES,
    TYPE_ANY, /* Cell */
} ColumnType;

typedef enum {
    COLUMN_DETAIL = 1 << 0,   /* for scripts; left out of tables for people */
    COLUMN_PROSE = 1 << 1,    /* may be wrapped */
    COLUMN_NAME = 1 << 2,     /* may be cut short */
    COLUMN_BAR = 1 << 3,      /* a share that deserves a histogram bar */
    COLUMN_TREE = 1 << 4,     /* indented by the table's "depth" column */
    COLUMN_ID = 1 << 5,       /* blank where null; follows from TYPE_ID */
    COLUMN_PATH = 1 << 6,     /* a source file: people get its last part */
    COLUMN_BYTES = 1 << 7,    /* follows from TYPE_BYTES */
    COLUMN_STRIP = 1 << 8,    /* a character for each slice of time; may be thinned out */
    COLUMN_IN_UNIT = 1 << 9,  /* a number in the unit of its row's "unit" column */
    COLUMN_FINE = 1 << 10,    /* seconds that may be far below a millisecond */
    COLUMN_RIGHT = 1 << 11,   /* text that lines up like numbers */
    COLUMN_APART = 1 << 12,   /* on a narrow page, goes below the others, beside the tree again */
    COLUMN_IN_FULL = 1 << 13, /* bytes that are not rounded to KiB */
    COLUMN_TIMED = 1 << 14,   /* see ON_LOSS_MARKED */
    COLUMN_KEY = 1 << 15,     /* see MERGE_SUM */
    COLUMN_OF_RUN = 1 << 16,  /* likewise: a share of run time, and not of CPU time */
} ColumnFlags;

typedef struct {
    const char *name;
    unsigned flags;
} Column;

/* Which column of a row: the offset of its member, which is never 0. */
typedef size_t ColumnId;
#define COLUMN(Row, member) offsetof(Row, member)

typedef struct {
    const char *name;
    ColumnType type;
    unsigned flags;
    const char *help; /* a sentence or two of Markdown */
    ColumnId id;
} ColumnInfo;

/* What a table's figures mainly come from. */
typedef enum {
    BASIS_SAMPLES = 1,
    BASIS_SWITCHES, /* context switches, and looks at waiting threads */
    BASIS_COUNTS,
    BASIS_REGIONS, /* what the program's marks added up */
    BASIS_PROC,    /* /proc, read during the run */
    BASIS_RUNS,    /* the runs of an experiment */
    BASIS_RANKS,   /* the reports of a job's ranks */
    BASIS_MACHINE, /* the machine, the options or perfset's own data; no measurement */
} TableBasis;

/* What becomes of a table when the ring overflowed. No value is also a TableBasis. */
typedef enum {
    ON_LOSS_UNAFFECTED = 100, /* it does not come from the ring */
    ON_LOSS_MARKED,           /* it gets a note; after a grave loss, COLUMN_TIMED is null */
    ON_LOSS_QUALIFIED,        /* its own columns or notes say what still holds */
    ON_LOSS_THINNER,          /* it counts records, and so has fewer */
} OnLoss;

/* How a job's report gets the table from its ranks. */
typedef enum {
    MERGE_NONE,   /* it does not */
    MERGE_STACKS, /* its analysis runs again, on the stacks of all ranks */
    MERGE_SUM,    /* rows alike in each COLUMN_KEY are added up; shares are weighted */
    MERGE_TOTALS, /* it is made anew, from the totals of all ranks */
    MERGE_SPREAD, /* a table of the job's own has its least, mean and most */
} Merge;

typedef enum {
    SHAPE_ROWS,
    SHAPE_METRICS,    /* has the columns of metrics.h */
    SHAPE_RECORD,     /* one row, read best as a list */
    SHAPE_EXPERIMENT, /* rows; one of those in comparison.h, which have layouts of their own */
} TableShape;

typedef struct {
    const char *name;
    size_t size;
    const ColumnInfo *columns; /* ends with a NULL name */
} RowType;

typedef struct {
    const char *name, *title;
    const char *row;  /* completes "A row for each" */
    const char *help; /* what else the manual has to say, or NULL */
    const char *more; /* the columns that table_add_column appends, or NULL */
    const RowType *(*row_type)(void);
    struct {
        ColumnId column;
        const char *text;
    } heading;           /* what people see over a column whose name would mislead them */
    ColumnId without[8]; /* tables may share a row, and each leave some columns out */
    TableBasis basis;
    OnLoss on_loss;
    Merge merge;
    ColumnId order[3]; /* for table_finish: largest first, and the first of these decides most */
    TableShape shape;
    bool on_request; /* people get it only with --view */
    bool for_people; /* only rearranges another table, so JSON leaves it out */
    unsigned top;    /* how many rows people get without --view; 0: all */
} TableType;

/* NOLINTBEGIN(bugprone-macro-parentheses): `Row` and `name` are declarators. */
#define MEMBER_TEXT const char *
#define MEMBER_TRUTH bool
#define MEMBER_ID int64_t
#define MEMBER_COUNT double
#define MEMBER_NUMBER double
#define MEMBER_SECONDS double
#define MEMBER_PERCENT double
#define MEMBER_BYTES double
#define MEMBER_ANY Cell

#define BLANK_TEXT NULL
#define BLANK_TRUTH false
#define BLANK_ID (-1)
#define BLANK_COUNT NAN
#define BLANK_NUMBER NAN
#define BLANK_SECONDS NAN
#define BLANK_PERCENT NAN
#define BLANK_BYTES NAN
#define BLANK_ANY         \
    {                     \
        .kind = CELL_NULL \
    }

#define COLUMN_AS_MEMBER(name, type, flags, help) MEMBER_##type name;
#define COLUMN_AS_BLANK(name, type, flags, help) .name = BLANK_##type,
#define COLUMN_AS_INFO(name, type, flags, help) \
    {#name, TYPE_##type, flags, help, COLUMN(Declared, name)},

/* `more` has a cell, null at first, for each column that table_add_column appended. */
#define DECLARE_ROW(Row)                                                        \
    typedef struct {                                                            \
        Cell *more;                                                             \
        Row##_COLUMNS(COLUMN_AS_MEMBER)                                         \
    } Row;                                                                      \
    static inline const RowType *Row##_type(void)                               \
    {                                                                           \
        typedef Row Declared;                                                   \
        static const ColumnInfo columns[] = {Row##_COLUMNS(COLUMN_AS_INFO){0}}; \
        static const RowType type = {#Row, sizeof(Row), columns};               \
        return &type;                                                           \
    }                                                                           \
    struct Row##_needs_a_semicolon

#define DEFINE_TABLE(id, ...) DEFINE_TABLE_AS(id##_table, id, __VA_ARGS__)
/* For a name that tables of several commands have. */
#define DEFINE_TABLE_AS(variable, id, Row, rests_on, after_loss, ...)                           \
    _Static_assert((int)(rests_on) >= BASIS_SAMPLES && (int)(rests_on) <= BASIS_MACHINE,        \
                   "a table says what it rests on");                                            \
    _Static_assert((int)(after_loss) >= ON_LOSS_UNAFFECTED,                                     \
                   "a table says what a loss does to it");                                      \
    _Static_assert((int)(rests_on) > BASIS_SWITCHES || (int)(after_loss) != ON_LOSS_UNAFFECTED, \
                   "a loss affects what comes from the ring");                                  \
    const TableType variable = {.name = #id,                                                    \
                                .row_type = Row##_type,                                         \
                                .basis = rests_on,                                              \
                                .on_loss = after_loss,                                          \
                                __VA_ARGS__}

/* A struct whose members that are not given keep the `defaults`, which end in a comma. */
#define WITH_DEFAULTS(Type, defaults, ...)                    \
    ({                                                        \
        _Pragma("GCC diagnostic push")                        \
        _Pragma("GCC diagnostic ignored \"-Woverride-init\"") \
        Type with_defaults = {defaults(Type) __VA_ARGS__};    \
        _Pragma("GCC diagnostic pop")                         \
        with_defaults;                                        \
    })
#define BLANK_COLUMNS(Row) Row##_COLUMNS(COLUMN_AS_BLANK)
/* A row in which what is not given is null, and never 0. */
#define NEW_ROW(Row, ...) WITH_DEFAULTS(Row, BLANK_COLUMNS, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */
