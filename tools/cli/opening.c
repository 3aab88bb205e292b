#include "tools/cli/opening.h"

#include "events/model/imported.h"
#include "tools/cli/inputs.h"
#include "tools/cli/nodes.h"
#include "tools/source/perfdata/import.h"

static const char *event;

const Option event_options[] = {
    {"event", 'e', "NAME", "of a perf.data file or a simulated run, the event that shares are of",
     .value = &event},
    {0}};

static bool refuse_event(const char *path, GError **error)
{
    return fail(error, ERROR_INPUT,
                "--event needs a recording by perf or by 'record --simulate'; %s is not one", path);
}

bool open_recording(const char *path, Interval focus, Recording **recording, Bundle **many,
                    GError **error)
{
    if (perfdata_is_at(path)) {
        if (*node_options->value)
            return fail(error, ERROR_INPUT,
                        "--node needs a recording by 'perfset merge'; %s is not one", path);
        inputs_add(path);
        *recording = perfdata_import(path, error);
    } else {
        g_autoptr(Bundle) bundle = nodes_open(path, error);
        if (bundle)
            bundle->focus = focus;
        if (bundle && many && nodes_are_many(bundle)) {
            *many = g_steal_pointer(&bundle);
            return !event || refuse_event(path, error);
        }
        *recording = bundle ? nodes_load_one(bundle, error) : NULL;
    }
    /* The view chooses among the counts of a simulated profile. */
    if (!*recording || !event || ((*recording)->profile && (*recording)->plan->simulated))
        return *recording != NULL;
    return profile_is_imported((*recording)->profile)
               ? profile_choose_event((*recording)->profile, event, error)
               : refuse_event(path, error);
}

const char *chosen_event(void)
{
    return event;
}
