#include "events/model/recording.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/base/secrets.h"
#include "events/model/ceiling.h"
#include "events/model/work.h"

const char *const end_cause_names[] = {"exited",    "time-up", "size-limit", "signal",
                                       "cut-short", "unknown", NULL};

Recording *recording_new(Machine *machine, Plan *plan)
{
    Recording *recording = g_new0(Recording, 1);
    recording->cpus = idlist_new();
    recording->exit_status = recording->rank = -1;
    recording->warnings = g_ptr_array_new_with_free_func(g_free);
    recording->machine = machine;
    recording->plan = plan;
    recording->sets = ARRAY_OF(SetSource);
    recording->runs = ARRAY_OF(Run);
    recording->intervals = ARRAY_OF(Interval);
    recording->threads = ARRAY_OF(Thread);
    recording->processes = ARRAY_OF(ProcessInfo);
    recording->readings = ARRAY_OF(Reading);
    recording->locality = locality_new();
    experiment_init(&recording->experiment);
    recording->regions = ARRAY_OF(Region);
    recording->region_totals = ARRAY_OF(RegionTotal);
    recording->region_readings = ARRAY_OF(RegionReading);
    recording->ceilings = ARRAY_OF(Ceiling);
    recording->work = ARRAY_OF(Work);
    return recording;
}

void recording_free(Recording *recording)
{
    if (!recording)
        return;
    g_strfreev(recording->command);
    g_strfreev(recording->invocation);
    g_free(recording->target);
    g_array_unref(recording->cpus);
    g_free(recording->failure);
    g_ptr_array_unref(recording->warnings);
    machine_free(recording->machine);
    plan_free(recording->plan);
    g_array_unref(recording->sets);
    g_array_unref(recording->runs);
    g_array_unref(recording->intervals);
    g_array_unref(recording->threads);
    g_array_unref(recording->processes);
    g_array_unref(recording->readings);
    locality_clear(&recording->locality);
    experiment_clear(&recording->experiment);
    g_array_unref(recording->regions);
    g_array_unref(recording->region_totals);
    g_array_unref(recording->region_readings);
    g_array_unref(recording->ceilings);
    g_array_unref(recording->work);
    profile_free(recording->profile);
    g_free(recording);
}

void recording_warn(Recording *recording, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    if (!g_ptr_array_find_with_equal_func(recording->warnings, text, g_str_equal, NULL))
        g_ptr_array_add(recording->warnings, g_steal_pointer(&text));
}

static const char *interned_without_secrets(const char *line)
{
    g_autofree char *masked = line ? secrets_masked(line) : NULL;
    return g_intern_string(masked);
}

static void mask_line(char **line)
{
    g_autofree char *plain = *line;
    *line = plain ? secrets_masked(plain) : NULL;
}

void recording_mask_secrets(Recording *recording)
{
    secrets_mask_words(recording->command);
    secrets_mask_words(recording->invocation);
    mask_line(&recording->target);
    for (unsigned i = 0; i < recording->warnings->len; i++)
        mask_line((char **)&recording->warnings->pdata[i]);
    FOR_EACH (ProcessInfo, process, recording->processes)
        process->command = interned_without_secrets(process->command);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    FOR_EACH (Candidate, candidate, recording->experiment.candidates) {
        candidate->command = interned_without_secrets(candidate->command);
        candidate->numactl = interned_without_secrets(candidate->numactl);
        const char *name = interned_without_secrets(candidate->name);
        /* They may have differed only in the secret. */
        g_autofree char *numbered = g_strdup_printf("%s #%u", name, g_hash_table_size(names) + 1);
        bool clashes = name != candidate->name && g_hash_table_contains(names, name);
        candidate->name = clashes ? g_intern_string(numbered) : name;
        g_hash_table_add(names, (gpointer)candidate->name);
    }
    FOR_EACH (ParameterValue, setting, recording->experiment.settings) {
        g_autofree char *pair = g_strconcat(setting->parameter, "=", setting->value, NULL);
        const char *masked = interned_without_secrets(pair);
        if (!g_str_equal(masked, pair))
            setting->value =
                g_intern_string(strchr(masked, '=') ? strchr(masked, '=') + 1 : masked);
    }
}
