/* What pictures need beyond a report's tables. It is costly, and built only for them. */
#pragma once

#include "tools/analyse/profile/annotate.h"

/* The tables of analyse_function(), for one function and one kind of count. */
typedef struct {
    const char *function, *module;
    const char *basis; /* a name of basis_names */
    Report *tables;
} Annotation;

typedef struct {
    Report *tables;
    GArray *annotations;
    GArray *selections; /* NULL within one */
} ReportDetail;

/* The report again, on one process or thread. */
typedef struct {
    const char *threads; /* as in the table `selections` */
    View *view;
    Report *report;
    ReportDetail detail;
} Selection;

/* Without `of_profile`, only what belongs to the run and its metrics. */
ReportDetail detail_new(const Report *report, bool of_profile);
void detail_clear(ReportDetail *detail);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportDetail, detail_clear)

/* One file each. They add to the detail's tables. */
void detail_flames(Report *tables);       /* flame_cpu and flame_wait */
void detail_lanes(Report *tables);        /* lanes, slices, stacks and frames */
void detail_links(Report *tables);        /* wait_links and path_steps */
void detail_file_lanes(Report *tables);   /* file_slices */
void detail_region_lanes(Report *tables); /* region_spans */
GArray *detail_annotations(const Report *report, Annotator *annotator, unsigned most_functions);
GArray *detail_selections(Report *tables, Annotator *annotator); /* selections */

/* What of the detail differs for a selection. */
ReportDetail detail_of_selection(const Report *report, Annotator *annotator);
