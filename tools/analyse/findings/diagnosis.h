/* What the files of the diagnosis share. */
#pragma once

#include "tools/analyse/profile/lines.h"
#include "tools/analyse/profile/threads.h"
#include "tools/analyse/profile/waits.h"
#include "tools/analyse/view/view.h"

typedef struct {
    Report *report;
    const View *view;
    const Table *wait_sites, *cpu_sites;
    double active_s; /* run time with a thread on a CPU */
    double system_s; /* run time that went to the system's code, and that no finding has claimed */
} Diagnosis;

/* A row of evidence, and the place in the source that it names. */
typedef struct {
    const void *row; /* NULL: none */
    const char *function, *file;
    int64_t line;
    bool is_partial;    /* other rows have much of the time at stake */
    Summands *summands; /* all the rows that have it, or NULL */
    bool is_told;       /* the finding's own text has the place */
} Citation;

/* Of a row that has a function, file and line, or of NULL. */
#define CITE(cited)                                                                               \
    ((cited)                                                                                      \
         ? (Citation){cited, (cited)->function, (cited)->file, (cited)->line, false, NULL, false} \
         : (Citation){0})

/* Keeps the place only if its part of the whole explains the finding. */
Citation cite_part(Citation cited, double part, double whole);

/* A finding about time needs that much at stake. */
static const double LEAST_STAKE_PCT = 15, LEAST_STAKE_S = 0.02;

/* False where the profile is too damaged to judge. */
bool diagnosis_begin(Report *report, Diagnosis *diagnosis);
/* Whether that much run time is worth a finding. */
bool is_significant(const Diagnosis *diagnosis, double seconds);
/* Adds the finding, with the cited row before its other evidence. Its text is followed by the place
 * cited and the time at stake. */
void add_diagnosis(Diagnosis *diagnosis, Finding finding, Citation cited);
#define DIAGNOSE(diagnosis, by_rule, stake_s, cited, ...)                                        \
    add_diagnosis(diagnosis, (Finding){.rule = (by_rule), .at_stake_s = (stake_s), __VA_ARGS__}, \
                  cited)

typedef bool WaitFilter(const WaitSiteRow *site, const void *data);
/* The time at stake in the wait sites that pass, and the line that has most of it. */
double waits_where(const Diagnosis *diagnosis, WaitFilter *passes, const void *data,
                   Citation *largest);

/* Summed over threads. */
double total_in(const View *view, State state);
/* The thread that spent longest in that state. */
const ThreadRow *longest_in(const Report *report, State state);

/* Of the run time in the system's code, the part that the critical path has, from 0 to 1. */
double system_worth(const Diagnosis *diagnosis);
/* A request costs CPU time too. Returns what its finding may add to the wait, which no later
 * finding can. */
double claim_system_time(Diagnosis *diagnosis, double at_most_s);
