#include "sets/compiler/verified.h"

#include "events/kernel/kept.h"
#include "sets/compiler/fold.h"

#include <inttypes.h>

#define MACHINE "machine"

const char *const accuracy_names[] = {"right", "near", "wrong", "unavailable"};

struct Verified {
    const Machine *machine;
    char *path, *fault;
    GKeyFile *file; /* [machine], and a group for each [QUANTITY PMU] */
};

Verified *verified_load(const Machine *machine)
{
    Verified verified = {machine, kept_path(machine, "verified", ""), .file = g_key_file_new()};
    g_autoptr(GError) error = NULL;
    if (g_file_test(verified.path, G_FILE_TEST_IS_REGULAR) &&
        !g_key_file_load_from_file(verified.file, verified.path, G_KEY_FILE_NONE, &error)) {
        verified.fault = g_strdup(error->message);
        g_key_file_unref(verified.file);
        verified.file = g_key_file_new();
    }
    return g_memdup2(&verified, sizeof verified);
}

void verified_free(Verified *verified)
{
    if (!verified)
        return;
    g_key_file_unref(verified->file);
    g_free(verified->path);
    g_free(verified->fault);
    g_free(verified);
}

const char *verified_path(const Verified *verified)
{
    return verified->path;
}

const char *verified_fault(const Verified *verified)
{
    return verified->fault;
}

/* Interned, or NULL. */
static const char *text_of(const Verified *verified, const char *group, const char *key)
{
    g_autofree char *text = g_key_file_get_string(verified->file, group, key, NULL);
    return g_intern_string(text);
}

const char *verified_date(const Verified *verified)
{
    return text_of(verified, MACHINE, "date");
}

static Accuracy accuracy_of(const Verified *verified, const char *group)
{
    const char *name = text_of(verified, group, "verdict");
    Accuracy accuracy = COUNTS_RIGHT;
    while (accuracy < COUNTS_UNKNOWN && g_strcmp0(name, accuracy_names[accuracy]) != 0)
        accuracy++;
    return accuracy;
}

const char *verified_names(const Verified *verified, Accuracy accuracy)
{
    g_auto(GStrv) groups = g_key_file_get_groups(verified->file, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) names = g_string_new("");
    for (char **group = groups; *group; group++)
        if (accuracy_of(verified, *group) == accuracy &&
            g_hash_table_add(seen, g_strdelimit(*group, " ", '\0')))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", *group);
    return names->len ? g_intern_string(names->str) : NULL;
}

static char *group_of(const char *pmu, const char *quantity)
{
    g_autofree char *lower = g_ascii_strdown(quantity, -1);
    return g_strjoin(" ", lower, pmu, NULL);
}

bool verified_has(const Verified *verified, const char *pmu, const char *quantity)
{
    g_autofree char *group = group_of(pmu, quantity);
    return g_key_file_has_group(verified->file, group);
}

static void write_encoding(GString *text, const Node *node, G_GNUC_UNUSED void *data)
{
    if (node->kind == NODE_EVENT) {
        const Event *event = node->event;
        g_string_append_printf(text, "%s/0x%" PRIx64, event->pmu, event->config);
        if (event->config1)
            g_string_append_printf(text, ",0x%" PRIx64, event->config1);
        g_string_append_c(text, '/');
    } else {
        g_string_append(text, "unavailable");
    }
}

/* Whether a count is marked as near depends on the target. */
static const Node *without_caveats(GPtrArray *arena, const Node *node)
{
    if (node->kind == NODE_NEAR)
        return without_caveats(arena, node->args[0]);
    Node parts = *node;
    for (int i = 0; i < 3 && node->args[i]; i++)
        parts.args[i] = without_caveats(arena, node->args[i]);
    return node_new(arena, parts);
}

char *formula_encodings(const Node *formula)
{
    g_autoptr(GPtrArray) arena = arena_new();
    GString *text = g_string_new("");
    formula_write(text, without_caveats(arena, formula), write_encoding, NULL);
    return g_string_free(text, FALSE);
}

const Node *verified_apply(const Verified *verified, const char *pmu, const char *quantity,
                           const Node *formula, GPtrArray *arena)
{
    g_autofree char *group = group_of(pmu, quantity), *events = formula_encodings(formula);
    Accuracy accuracy = accuracy_of(verified, group);
    if (accuracy == COUNTS_UNKNOWN || g_strcmp0(events, text_of(verified, group, "events")) != 0)
        return NULL;
    if (accuracy == COUNTS_RIGHT)
        return formula;
    const Reason *reason = reason_new(
        "Run 'perfset verify' again on a quiet machine. If it still fails, use bare metal, or "
        "correct the CPU file.",
        "'perfset verify' found %s %s on this machine: it counted %s", quantity,
        accuracy == COUNTS_WRONG ? "wrong" : "only near",
        text_of(verified, group, "counted") ?: "something else");
    return accuracy == COUNTS_WRONG
               ? node_unavailable(arena, reason)
               : node_fold(arena, (Node){.kind = NODE_NEAR, .args = {formula}, .reason = reason});
}

void verified_set(Verified *verified, const char *pmu, const char *quantity, const Node *formula,
                  Accuracy accuracy, const char *evidence)
{
    g_autofree char *group = group_of(pmu, quantity), *events = formula_encodings(formula);
    g_key_file_set_string(verified->file, group, "verdict", accuracy_names[accuracy]);
    g_key_file_set_string(verified->file, group, "counted", evidence);
    g_key_file_set_string(verified->file, group, "events", events);
}

bool verified_save(Verified *verified, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%F");
    g_key_file_set_string(verified->file, MACHINE, "date", date);
    g_key_file_set_string(verified->file, MACHINE, "kernel", verified->machine->kernel);
    g_key_file_set_string(verified->file, MACHINE, "cpu", verified->machine->cpu_name ?: "");
    return kept_save(verified->file, verified->path, error);
}
