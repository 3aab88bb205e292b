/* Report -> bytes. One file a format, and one row in format.c. */
#pragma once

#include "events/base/error.h"
#include "tools/render/printable.h"
#include "tools/report/report.h"

#include <stdio.h>

typedef struct {
    FILE *file;
    char **views;   /* the tables asked for, or NULL */
    unsigned width; /* of a line; 0: any */
    bool colour;
    bool rewindable;    /* a regular file that is ours alone */
    unsigned intervals; /* how many have been written */
    GTree *sums; /* what a format adds up over them, or NULL; the owner of the canvas frees it */
} Canvas;

typedef struct {
    const char *name, *extension;
    /* Optional: writes an `intervals` table at once; `write` then leaves that table out. */
    void (*write_interval)(Canvas *canvas, const Report *report);
    bool (*write)(Canvas *canvas, const Report *report, GError **error);
    bool shows_warnings;
    const char *table; /* the one that it is made from, if not every report has that */
    bool is_json;      /* of another shape, so that its file is usually named .json too */
    bool holds_latest; /* each interval replaces a file's content, and does not add to it */
} Format;

extern const Format text_format, json_format, csv_format, markdown_format, html_format,
    prometheus_format;
/* These hold a profile itself, not its tables. */
extern const Format folded_format, pprof_format, trace_format, dot_format, svg_format;
/* These hold a comparison's medians, for other tools' histories. */
extern const Format bencher_format, github_smaller_format, github_bigger_format;

const Format *format_by_name(const char *name, GError **error);
const Format *format_by_extension(const char *path);
/* NULL after the last. */
const Format *format_at(unsigned index);

/* Whether the table is among the views, or with none asked for, `otherwise`. */
bool canvas_wants(const Canvas *canvas, const Table *table, bool otherwise);
