/*
 * Counts perfset's sets and events from inside a program, with no launcher.
 * Build with `pkg-config --cflags --libs perfset-meter`.
 *
 * Any thread may make any call, on any meter, but not from a signal handler. No call prints unless
 * it is asked to, changes errno, the environment or the handling of signals, or is a point of
 * cancellation. None ends the program, except that GLib aborts if malloc fails.
 *
 * A call that returns a perfset_status, and is given a NULL meter, returns PERFSET_INVALID. In the
 * child of a fork it returns PERFSET_FORKED for a meter of the parent, which goes on undisturbed.
 */
#ifndef PERFSET_METER_H
#define PERFSET_METER_H

#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct perfset_meter perfset_meter;
typedef struct perfset_results perfset_results;

typedef enum {
    PERFSET_OK,
    PERFSET_INVALID,     /* an argument, a name or a set's file is wrong */
    PERFSET_REFUSED,     /* this machine or user cannot have it */
    PERFSET_FAILED,      /* the system ran out of something, or the process has ended */
    PERFSET_WRONG_STATE, /* the meter runs already, or does not run */
    PERFSET_FORKED
} perfset_status;

typedef struct {
    perfset_status status;
    char message[1020];
} perfset_error;

/* Best first. */
typedef enum {
    PERFSET_EXACT,
    PERFSET_SCALED, /* its counters took turns with others */
    PERFSET_ESTIMATED,
    PERFSET_SIMULATED,
    PERFSET_UNAVAILABLE /* the value is NaN */
} perfset_quality;

typedef enum {
    PERFSET_THIS_THREAD,   /* the one that opens the meter */
    PERFSET_THIS_PROCESS,  /* all its threads, present and future, but not its children */
    PERFSET_OTHER_PROCESS, /* `pid`, with its descendants */
    PERFSET_CPUS           /* whatever runs on `cpus` */
} perfset_target;

enum { PERFSET_BY_THREAD = 1, PERFSET_BY_CPU = 2 };

/* Start from PERFSET_METER_OPTIONS. Later releases add members, for which 0 is the default. */
typedef struct {
    size_t size;
    const char *cpus; /* as in "0-3,8"; NULL for all */
    perfset_target target;
    int pid;
    unsigned by; /* PERFSET_BY_ bits: the results get those rows beside the total */
    int strict;  /* if not 0, a metric that cannot be counted here makes the opening fail */
} perfset_meter_options;

/* clang-format off */
#define PERFSET_METER_OPTIONS {sizeof(perfset_meter_options), NULL, PERFSET_THIS_THREAD, 0, 0, 0}
/* clang-format on */

/*
 * `names` has sets and events between commas; NULL is the set "overview". NULL options are the
 * defaults. The meter does not run yet. On failure it returns NULL, and fills in `error` unless
 * that is NULL. A metric that this machine cannot count is no failure: it is unavailable.
 */
perfset_meter *perfset_meter_open(const char *names, const perfset_meter_options *options,
                                  perfset_error *error);
/* Never fails, and accepts NULL. No other call on the meter may be under way. */
void perfset_meter_close(perfset_meter *meter);

/*
 * As on a stopwatch, each stretch from a start to a stop adds to those before it. Fails with
 * PERFSET_WRONG_STATE if it runs already. A meter with rows, or on another process or on CPUs, can
 * also fail with PERFSET_REFUSED or PERFSET_FAILED; its results then have the cause as a warning.
 */
perfset_status perfset_meter_start(perfset_meter *meter);
/* Fails with PERFSET_WRONG_STATE if it does not run. */
perfset_status perfset_meter_stop(perfset_meter *meter);
/* Forgets all counts. A meter that runs starts afresh, and that can fail as a start can. */
perfset_status perfset_meter_reset(perfset_meter *meter);

/*
 * The total so far of a metric, such as "page_faults" or "tlb.page_faults"; of an event that was
 * counted; or of "elapsed", in seconds. The meter may be running. It is PERFSET_UNAVAILABLE and NaN
 * for an unknown name, before the first start, and wherever another call would fail.
 */
perfset_quality perfset_meter_value(perfset_meter *meter, const char *name, double *value);

/* The number of its metrics; 0 for NULL. */
size_t perfset_meter_size(const perfset_meter *meter);
/* A metric's place among them, in the order of `names`; -1 if there is none of that name. */
int perfset_meter_index(const perfset_meter *meter, const char *name);
/*
 * The totals so far of the first `count` metrics, all from one reading. This is the cheapest way to
 * read a running meter. `qualities` may be NULL. It fails with PERFSET_INVALID if there are fewer
 * metrics. After any failure, all values are NaN and unavailable.
 */
perfset_status perfset_meter_read(perfset_meter *meter, double *values, perfset_quality *qualities,
                                  size_t count);

/* Later releases may add members at the end. No string is NULL unless it says so. */
typedef struct {
    const char *set, *name, *title, *unit;
    const char *scope;       /* "total", "thread" or "cpu" */
    const char *thread_name; /* NULL in other scopes */
    const char *reason;      /* why it is not exact, or NULL */
    const char *remedy;      /* what would make it so, or NULL */
    const char *advice;      /* if the set's warning holds for this total; else NULL */
    double value;
    perfset_quality quality;
    int id;        /* of the thread or CPU; -1 for the total */
    int user_only; /* kernel mode is left out, since this user may not count it */
} perfset_metric;

/*
 * Every metric so far, for the total and then for each thread and CPU. The results do not change,
 * and may outlive the meter. It returns NULL only for NULL, or for a meter of the parent process.
 */
perfset_results *perfset_meter_results(perfset_meter *meter);
/* Accepts NULL, as the next four do. */
void perfset_results_free(perfset_results *results);
/* NULL past the last. This and all texts last until the results are freed. */
const perfset_metric *perfset_results_at(const perfset_results *results, size_t index);
/* What went wrong while counting, such as a loss of records. NULL past the last. */
const char *perfset_results_warning(const perfset_results *results, size_t index);
/* The seconds for which the meter ran; NaN if it never did. */
double perfset_results_elapsed(const perfset_results *results);
/* A report for people, in lines of UTF-8. */
const char *perfset_results_text(const perfset_results *results);
/* Writes that report and flushes it. Fails with PERFSET_FAILED if it cannot be written. */
perfset_status perfset_meter_print(perfset_meter *meter, FILE *file);

/* Constant strings, never NULL. */
const char *perfset_quality_name(perfset_quality quality);
const char *perfset_status_text(perfset_status status);

#ifdef __cplusplus
}
#endif

#endif
