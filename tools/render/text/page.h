/* A report laid out for people, as the blocks that text and Markdown both print. */
#pragma once

#include "tools/render/render.h"

typedef enum {
    BLOCK_HEADING,
    BLOCK_LINE,
    BLOCK_NOTE,
    BLOCK_WARNING,
    BLOCK_ADVICE,
    BLOCK_WHOLE, /* a line that is never broken */
    BLOCK_GRID
} BlockKind;

typedef struct {
    char *heading;
    bool right;
    unsigned flags; /* ColumnFlags */
} GridColumn;

/* Every string is printable. */
typedef struct {
    BlockKind kind;
    char *text;
    GArray *columns;
    GPtrArray *cells; /* row by row */
    bool headless;
} Block;

/* An array of Block that frees its elements. */
GPtrArray *page_new(const Canvas *canvas, const Report *report);
/* Only the report's `intervals` table. */
GPtrArray *page_of_interval(const Canvas *canvas, const Report *report);

/* For the files that lay out a page. */
void page_say(GPtrArray *page, BlockKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
Block *page_add_grid(GPtrArray *page);
void grid_add_column(Block *grid, const char *heading, bool right, unsigned flags);
void grid_add(Block *grid, const char *text);
/* Frees the text. */
void grid_take(Block *grid, char *text);
void page_add_machine(GPtrArray *page, const Machine *machine);

/* The first rows of a table, without its title and notes. */
void page_add_rows(GPtrArray *page, const Canvas *canvas, const Table *table, unsigned rows);
/* The share that a row is about, or NaN. */
double page_share_of(const Table *table, unsigned row);
/* False for a table that has no short form. */
bool page_add_briefly(GPtrArray *page, const Canvas *canvas, const Report *report,
                      const Table *table);
/* In the place of the report of one rank among several. */
void page_add_rank(GPtrArray *page, const Report *report);

/* One for each TableShape; the first also for SHAPE_RECORD. */
void page_add_table(GPtrArray *page, const Canvas *canvas, const Table *table);
void page_add_metrics(GPtrArray *page, const Canvas *canvas, const Table *table);
void page_add_experiment_table(GPtrArray *page, const Canvas *canvas, const Table *table);
/* In the place of the task's description. */
void page_add_experiment(GPtrArray *page, const Recording *recording);
