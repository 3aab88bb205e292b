#include "tools/experiment/entries.h"

#include "events/base/each.h"
#include "tools/experiment/parameters.h"
#include "tools/experiment/stored.h"

static void clear_entry(gpointer entry)
{
    g_free(((Entry *)entry)->text);
    g_free(((Entry *)entry)->name);
}

/* A letter for the argument, and the parameters' values. */
static char *command_name(const Entry *entry, unsigned arguments, const GArray *parameters)
{
    GString *name = g_string_new("");
    if (arguments > 26)
        g_string_printf(name, "%u", entry->argument + 1);
    else if (arguments > 1 || !parameters->len)
        g_string_append_c(name, (char)('A' + entry->argument));
    FOR_EACH (Parameter, parameter, parameters)
        g_string_append_printf(name, "%s%s=%s", name->len ? " " : "", parameter->name,
                               parameters_value(parameters, parameter, entry->combination));
    return g_string_free(name, FALSE);
}

enum { NAMING_CHOSEN, NAMING_FILE, NAMING_PATH, NAMING_NUMBERED };

static char *recording_name(const Entry *entry, int naming)
{
    g_autofree char *path = named_recording_path(entry->text);
    if (naming == NAMING_CHOSEN && chosen_candidate(entry->text))
        return g_strdup(chosen_candidate(entry->text));
    if (naming <= NAMING_FILE)
        return g_strdup(entry->text + (strrchr(path, '/') ? strrchr(path, '/') + 1 - path : 0));
    return naming == NAMING_PATH ? g_strdup(entry->text)
                                 : g_strdup_printf("%s #%u", entry->text, entry->argument + 1);
}

static const char *repeated_name(const GArray *entries)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (Entry, entry, entries)
        if (!g_hash_table_add(names, entry->name))
            return entry->name;
    return NULL;
}

static bool name_entries(GArray *entries, unsigned arguments, const GArray *parameters,
                         const GPtrArray *given, GError **error)
{
    unsigned names = given ? given->len : 0;
    if (names > arguments && names != entries->len)
        return fail(error, ERROR_INPUT, "there are %u names for %u commands", names, entries->len);
    /* Recordings get the shortest names that tell all apart. */
    for (int naming = NAMING_CHOSEN; naming <= NAMING_NUMBERED; naming++) {
        for (unsigned i = 0; i < entries->len; i++) {
            Entry *entry = AT(Entry, entries, i);
            unsigned index = names == entries->len ? i : entry->argument;
            g_free(entry->name);
            entry->name = index < names
                              ? parameters_fill(parameters, entry->combination, given->pdata[index])
                          : entry->stored ? recording_name(entry, naming)
                                          : command_name(entry, arguments, parameters);
        }
        if (!repeated_name(entries))
            return true;
    }
    return fail(error, ERROR_INPUT, "two candidates are named '%s'", repeated_name(entries));
}

GArray *entries_new(char **arguments, const GArray *parameters, const GPtrArray *names,
                    GError **error)
{
    g_autoptr(GArray) entries = ARRAY_OF(Entry);
    g_array_set_clear_func(entries, clear_entry);
    unsigned count = g_strv_length(arguments);
    for (unsigned argument = 0; argument < count; argument++) {
        bool stored = names_recording(arguments[argument]);
        for (unsigned i = 0; i < (stored ? 1 : parameters_combinations(parameters)); i++) {
            Entry entry = {stored ? g_strdup(arguments[argument])
                                  : parameters_fill(parameters, i, arguments[argument]),
                           NULL, argument, i, stored};
            if (g_array_append_val(entries, entry)->len > MOST_CANDIDATES) {
                fail(error, ERROR_INPUT, "at most %d commands can be compared at once",
                     MOST_CANDIDATES);
                return NULL;
            }
        }
    }
    return name_entries(entries, count, parameters, names, error) ? g_steal_pointer(&entries)
                                                                  : NULL;
}
