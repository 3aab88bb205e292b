#include "tools/analyse/analyses.h"

#include "events/base/each.h"
#include "events/model/imported.h"
#include "tools/analyse/compare/comparison.h"
#include "tools/analyse/imported/imported.h"
#include "tools/analyse/service/programs.h"

/* The registry: each row stands for NAME_analysis. A report has the tables in this order, and a
 * rule can judge those above it. */
#define ANALYSES(X)    \
    X(summary)         \
    X(metrics)         \
    X(intervals)       \
    X(regions)         \
    X(region_note)     \
    X(roofline)        \
    X(modules)         \
    X(runtimes)        \
    X(procedures)      \
    X(lines)           \
    X(simulated_code)  \
    X(objects)         \
    X(simulated_rules) \
    X(trees)           \
    X(waits)           \
    X(blockers)        \
    X(critical)        \
    X(files)           \
    X(devices)         \
    X(loops)           \
    X(programs)        \
    X(processes)       \
    X(threads)         \
    X(activity)        \
    X(overhead)        \
    X(moment)          \
    X(validity)        \
    X(stalls)          \
    X(memory)          \
    X(file_rules)      \
    X(wait_rules)      \
    X(cpu_rules)       \
    X(openmp_rules)    \
    X(system_rules)    \
    X(bottleneck_rule) \
    X(code_rules)      \
    X(hot_calls)       \
    X(unnamed)         \
    X(idle_rule)       \
    X(storm_validity)  \
    X(sharing)         \
    X(locality)

#define AS_DECLARATION(name) extern const Analysis name##_analysis;
#define AS_ADDRESS(name) &name##_analysis,
ANALYSES(AS_DECLARATION)
const Analysis *const recording_analyses[] = {ANALYSES(AS_ADDRESS) NULL};
const Analysis *const report_analyses[] = {ANALYSES(AS_ADDRESS) IMPORTED_ANALYSES, NULL};

static unsigned needs_met_by(const View *view)
{
    if (!view)
        return NEEDS_WHOLE_RUN | NEEDS_NO_REGION | NEEDS_NO_MOMENT;
    return (view->count ? NEEDS_COSTS : NEEDS_PROFILE) | NEEDS_STACKS |
           (view_is_partial(view) ? 0 : NEEDS_WHOLE_RUN) |
           (view->options.region ? 0 : NEEDS_NO_REGION) |
           (view->options.has_moment ? 0 : NEEDS_NO_MOMENT);
}

Report *analyse_recording(const Recording *recording, const View *view)
{
    if (experiment_terms(&recording->experiment))
        return analyse_experiment(recording);
    Report *report = report_new(recording);
    report->view = view;
    if (view && profile_is_imported(view->profile)) {
        analyse_imported(report);
        return report;
    }
    FOR_EACH_LISTED (Analysis, analysis, recording_analyses) {
        if (analysis->needs & ~needs_met_by(view))
            continue;
        if (analysis->fill)
            analysis->fill(report);
        if (view)
            mark_losses(report, view->loss);
        analysis_check(analysis, report);
    }
    judge_programs(report, analyse_recording);
    return report;
}
