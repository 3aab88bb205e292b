/* A profile narrowed to the threads and time asked for, with what every analysis needs of it. */
#pragma once

#include "events/base/error.h"
#include "events/model/recording.h"
#include "tools/analyse/view/losses.h"

enum { DEFAULT_BLOCK_BYTES = 64, VALID_CPU_MARGIN_PCT = 10, BLIND_PCT = 8 };

typedef enum { WEIGHT_CPU, WEIGHT_WAIT, WEIGHT_WALL, WEIGHT_COUNT } StackWeight;

typedef struct {
    const char *thread, *process; /* lists of ids or names, or NULL */
    const char *cgroup;           /* a list of paths or their last parts, or NULL */
    const char *program;          /* a list of ids or names, or NULL */
    bool is_of_one_program;       /* `only` is a part of another view, so this is not split again */
    const bool *only;             /* by thread, or NULL */
    const char *region;           /* a path or a name, or NULL */
    uint64_t from_ns, to_ns;      /* to_ns 0: the end */
    const GPtrArray *system, *user; /* patterns that move modules across that line, or NULL */
    unsigned block_bytes;
    const char *function; /* the root of the call trees, or NULL */
    const char *count;    /* of a simulated run: what shares are of, or NULL */
    StackWeight weight;   /* of the call trees and exports */
    bool has_moment;
    uint64_t moment_ns;
    const struct View *wider; /* or NULL; with more threads, and longer lived: it lends its graph */
} ViewOptions;

typedef struct {
    bool shown;
    GArray *windows; /* with a region, the Intervals in which it was inside; else NULL */
    double life_s, state_s[STATE_COUNT];
    double switch_s, exit_s; /* parts of SYS: inside switches, and after its last record */
    double added_s;          /* the part of its life that only the kernel's total shows */
    double blind_s;          /* on a CPU, but too early for any sample */
    double user_weight, kernel_weight; /* of its samples */
    double ticked_s;                   /* what its samples on the clock stand for */
    double critical_s;                 /* on the critical path; NaN if the run has none */
} ThreadTimes;

static inline double thread_running_s(const ThreadTimes *times)
{
    return times->state_s[STATE_USR] + times->state_s[STATE_SYS] + times->state_s[STATE_TRP];
}

typedef struct {
    double wait_s;  /* summed over threads */
    double stake_s; /* of run time, which ending this wait could save */
} WaitTimes;

#define UNFOLLOWED_NAME "[not followed]"

/* CPU time that no sample stands for. */
typedef struct {
    const char *name, *module;
    double seconds;
    bool system;
} Gap;

typedef struct View {
    const Recording *recording;
    const Profile *profile;
    ViewOptions options;
    /* Of a simulated run, which has no times: `stack_s` and `cpu_s` are amounts of this count. */
    const PlannedMetric *count;
    Loss loss;    /* if grave, there are no spans, and CPU time is only that of the kept samples */
    double run_s; /* with a region, less than the range: the time in which any thread was inside */
    double cpu_s, wait_s;        /* wait: with no thread on a CPU */
    Value cpu_trust, wait_trust; /* their qualities, but for losses */
    double after_s;              /* of the run, after the command's last thread; it is no wait */
    /* These six add up to cpu_s, but switches and exits that have no row are in the first two as
     * well. */
    double sampled_s;
    double unsampled_s; /* in the kernel, if that may not be sampled */
    double brief_s;     /* at the start of threads, too early for any sample */
    double switch_s, exit_s;
    double unfollowed_s; /* of no thread that was seen, as in a set-uid program */
    GArray *gaps;        /* the last five, where they are not 0 */
    double seconds_per_weight;
    uint64_t samples, complete_samples;
    double
        wasted_samples;   /* by how many they are worth less than as many equal, independent ones */
    GArray *spans;        /* cut to the range, in order of their start */
    GArray *region_spans; /* likewise */
    bool *chosen_regions; /* by region, or NULL */
    double region_stored_pct; /* of their time, the part whose calls the recording holds */
    ThreadTimes *threads;
    double *stack_s; /* CPU time with exactly that stack */
    WaitTimes *waits;
    struct WaitGraph *graph;   /* who waited for whom, in the whole run; NULL without spans */
    struct CriticalPath *path; /* NULL unless the run ended with its program */
    double runqueue_s, runqueue_stake_s; /* the first is summed over threads */
    struct Programs *programs;           /* of CPUs or a cgroup; else NULL */
    bool *is_system;                     /* by module */
    bool *is_idle; /* by thread: it is dormant, and its wait holds nothing up; NULL if simulated */
} View;

View *view_new(const Recording *recording, const ViewOptions *options, GError **error);
void view_free(View *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

/* The items of --thread and --process that name nothing. */
GPtrArray *view_unmatched(const View *view);
/* Whether --from or --to leaves out a part of the run. */
bool view_cuts_time(const View *view);
/* Whether an option chooses among processes. */
bool view_chooses_processes(const View *view);
/* Whether threads or times are left out, other than by --region. */
bool view_is_partial(const View *view);
bool view_shows(const View *view, unsigned thread, uint64_t time_ns);
/* The CPU time that a sample of STREAM_CPU stands for. */
double view_sample_s(const View *view, const Sample *sample);
/* Of independent samples, in a second of CPU time: fewer than were asked for, in a storm. */
double view_sample_hz(const View *view);
/* At 95% confidence, for a share near one half, where it is widest. */
double margin_pct(double samples);
/* That, and the CPU time that samples cannot see. */
double view_cpu_margin_pct(const View *view);
/* Whether they miss so much that no place can be called hot. */
bool view_is_blind(const View *view);
bool span_is_wait(const Span *span);
const Resource *view_resource_of(const View *view, unsigned wait);

/* Of the innermost frame of a stack that is not empty. */
const Location *view_location(const View *view, unsigned stack);
const Function *view_function(const View *view, const Location *location);
const char *view_module_name(const View *view, const Location *location);
unsigned view_caller(const View *view, unsigned stack);
bool view_is_in_kernel(const View *view, unsigned stack);

/* Where the user's code called the system. */
typedef struct {
    const Location *service; /* the system's entry point; NULL if the stack ends in user code */
    const Location *user;    /* NULL if there is no user code on the stack */
    const Location *callee;  /* what that line called: the service, or library code around it */
} Site;

Site view_site(const View *view, unsigned stack);
/* The innermost frame; for a library's code that was compiled into the program, the line using it.
 */
const Location *view_own_line(const View *view, unsigned stack);
/* The service by the name that the user called it. Interned. */
const char *view_service_name(const View *view, const Location *service);
#define FAULT_SERVICE "[page fault]"
/* What a sample with a service was spent on. A page fault is not the work of the call that took it.
 */
const char *view_cpu_service(const View *view, unsigned stack, Site site);

/* For each key below `keys`, the seconds in which at least one span had it. key_of gives -1 for
 * none. */
double *view_coverage(const View *view, unsigned keys,
                      int (*key_of)(const View *, const Span *, const void *), const void *data);

/* For view.c: fills in region_spans, and narrows the view to the region of its options. */
bool view_take_regions(View *view, GError **error);
/* The thread's first window that ends after that time, or NULL. */
const Interval *view_window_after(const ThreadTimes *times, uint64_t time_ns);
/* For view.c: fills in the spans, and all times that need no samples. */
void view_add_times(View *view);
/* For view.c: fills in the rest. */
void view_add_shares(View *view);
/* For view.c: for a simulated run, in place of times and shares. */
bool view_take_costs(View *view, GError **error);
/* For view.c: fills in the graph, the path and the stakes; and frees the first two. */
void view_assign_blame(View *view);
void view_clear_blame(View *view);
/* For view.c: leaves out the threads that --cgroup and --program do. */
bool view_choose_programs(View *view, GError **error);
/* For view.c: fills in `programs`. If there are several, the stakes become those of each alone. */
void view_split_programs(View *view);
void programs_free(struct Programs *programs);
/* For view.c: `is_idle`, once the stakes are known. */
bool *view_idle_threads(const View *view);
/* 100 * part / whole, or NaN. */
double percent(double part, double whole);
