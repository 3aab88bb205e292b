#include "events/kernel/kept.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/host.h"

#include <sys/sysinfo.h>

char *kept_path(const Machine *machine, const char *subject, const char *detail)
{
    const CpuIdentity *cpu = host_cpu();
    g_autofree char *identity =
        g_strdup_printf("%s\n%s\n%s %s %u %u %u%s", machine->host, machine->kernel, cpu->name ?: "",
                        cpu->vendor ?: "", cpu->family, cpu->model, cpu->stepping, detail);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, identity, -1);
    g_autofree char *name = g_strdup_printf("%s-%.12s.ini", machine->host, digest);
    return g_build_filename(g_get_user_data_dir(), "perfset", subject, g_strdelimit(name, "/", '_'),
                            NULL);
}

bool kept_save(GKeyFile *file, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return fail_errno(
            error, "cannot keep the result in %s (set XDG_DATA_HOME for another folder)", folder);
    return g_key_file_save_to_file(file, path, error);
}

/* A virtual machine keeps its name when it is resized, and a server when it gets more DIMMs. */
char *kept_ceilings_path(const Machine *machine)
{
    struct sysinfo system = {0};
    sysinfo(&system);
    g_autofree char *shape =
        g_strdup_printf("\n%s %" G_GUINT64_FORMAT " GiB", idlist_text(machine->online),
                        (uint64_t)system.totalram * system.mem_unit >> 30);
    return kept_path(machine, "ceilings", shape);
}

/* Interned, or NULL. */
static const char *text_of(GKeyFile *file, const char *group, const char *key)
{
    g_autofree char *text = g_key_file_get_string(file, group, key, NULL);
    return text ? g_intern_string(g_strstrip(text)) : NULL;
}

/* -1 unless it is there, and neither negative nor absurd. */
static double number_of(GKeyFile *file, const char *group, const char *key, double most)
{
    const char *text = text_of(file, group, key) ?: "";
    char *end;
    double number = g_ascii_strtod(text, &end);
    return *text && !*end && number >= 0 && number <= most ? number : -1;
}

/* That of the NULL, for a name that is not among them. */
static unsigned index_of(const char *const *names, const char *name)
{
    unsigned index = 0;
    while (names[index] && g_ascii_strcasecmp(names[index], name) != 0)
        index++;
    return index;
}

static bool read_ceiling(GKeyFile *file, const char *group, Ceiling *ceiling)
{
    const double most = 1e18;
    const char *cause = text_of(file, group, "cause");
    double number = number_of(file, group, "value", most);
    *ceiling = (Ceiling){
        .kind = index_of(ceiling_kind_names, text_of(file, group, "kind") ?: ""),
        .tier = index_of(tier_names, text_of(file, group, "level") ?: tier_names[TIER_NONE]),
        .kernel = text_of(file, group, "kernel"),
        .threads = (unsigned)MAX(number_of(file, group, "threads", IDLIST_MAX_ID), 0),
        .cpu_node = (int)number_of(file, group, "cpu_node", IDLIST_MAX_ID),
        .memory_node = (int)number_of(file, group, "memory_node", IDLIST_MAX_ID),
        .cpu = (int)number_of(file, group, "cpu", IDLIST_MAX_ID),
        .other_cpu = (int)number_of(file, group, "other_cpu", IDLIST_MAX_ID),
        .bytes = (uint64_t)MAX(number_of(file, group, "bytes", most), 0),
        .value = value_exact(number),
        .traffic = MAX(number_of(file, group, "traffic", most), 0),
        .spread_pct = MAX(number_of(file, group, "spread_pct", most), 0),
        .code = text_of(file, group, "code"),
        .cpus = text_of(file, group, "cpus"),
        .probed_at = (uint64_t)MAX(number_of(file, group, "probed_at", 1e11), 0),
        .verified = g_key_file_get_boolean(file, group, "verified", NULL),
        .emulated = g_key_file_get_boolean(file, group, "emulated", NULL)};
    if (cause)
        ceiling->value =
            value_degrade(ceiling->value, number > 0 ? QUALITY_ESTIMATED : QUALITY_UNAVAILABLE,
                          reason_new(text_of(file, group, "remedy"), "%s", cause));
    return ceiling->kind < CEILING_KIND_COUNT && ceiling->tier < TIER_COUNT && ceiling->threads &&
           ceiling->cpus && (cause || number > 0);
}

static void read_ceilings(const Machine *machine, GArray *ceilings)
{
    g_autofree char *path = kept_ceilings_path(machine);
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL))
        return;
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    Ceiling ceiling;
    for (char **group = groups; *group; group++)
        if (read_ceiling(file, *group, &ceiling))
            g_array_append_val(ceilings, ceiling);
}

static GArray *known;

const GArray *kept_ceilings(const Machine *machine)
{
    if (!known)
        read_ceilings(machine, known = ARRAY_OF(Ceiling));
    return known;
}

void kept_ceilings_copy(const Machine *machine, GArray *ceilings)
{
    const GArray *kept = kept_ceilings(machine);
    g_array_append_vals(ceilings, kept->data, kept->len);
}

static void write_ceiling(GKeyFile *file, const char *group, const Ceiling *ceiling)
{
    const Reason *reason = ceiling->value.reason ?: &(Reason){0};
    const struct {
        const char *key, *text;
    } texts[] = {{"kind", ceiling_kind_names[ceiling->kind]},
                 {"level", ceiling->tier ? tier_names[ceiling->tier] : NULL},
                 {"kernel", ceiling->kernel},
                 {"code", ceiling->code},
                 {"cpus", ceiling->cpus},
                 {"cause", reason->cause},
                 {"remedy", reason->remedy},
                 {"verified", ceiling->verified ? "true" : NULL},
                 {"emulated", ceiling->emulated ? "true" : NULL}};
    const struct {
        const char *key;
        double number;
    } numbers[] = {{"threads", ceiling->threads},
                   {"cpu_node", ceiling->cpu_node},
                   {"memory_node", ceiling->memory_node},
                   {"cpu", ceiling->cpu},
                   {"other_cpu", ceiling->other_cpu},
                   {"bytes", ceiling->bytes ? (double)ceiling->bytes : -1},
                   {"value", ceiling->value.number},
                   {"traffic", ceiling->traffic > 0 ? ceiling->traffic : -1},
                   {"spread_pct", ceiling->spread_pct},
                   {"probed_at", (double)ceiling->probed_at}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i].text)
            g_key_file_set_string(file, group, texts[i].key, texts[i].text);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (numbers[i].number >= 0)
            g_key_file_set_double(file, group, numbers[i].key, numbers[i].number);
}

/* A probe on a busy machine, in little memory or on a few of its CPUs takes nothing away. */
static bool is_better(const Ceiling *old, const Ceiling *fresh)
{
    if (!ceiling_is_sound(old) || !ceiling_is_sound(fresh))
        return ceiling_is_sound(old);
    g_autoptr(GArray) before = idlist_parse(old->cpus, NULL);
    g_autoptr(GArray) now = idlist_parse(fresh->cpus, NULL);
    g_autoptr(GArray) both = before && now ? idlist_intersect(before, now) : NULL;
    return both && both->len == now->len && both->len < before->len;
}

bool kept_ceilings_add(const Machine *machine, const GArray *fresh, GError **error)
{
    GArray *all = known = g_array_set_size(known ?: ARRAY_OF(Ceiling), 0);
    read_ceilings(machine, all);
    FOR_EACH (Ceiling, ceiling, fresh) {
        unsigned at = 0;
        while (at < all->len && !ceilings_are_alike(AT(Ceiling, all, at), ceiling))
            at++;
        if (at == all->len)
            g_array_append_val(all, *ceiling);
        else if (!is_better(AT(Ceiling, all, at), ceiling))
            *AT(Ceiling, all, at) = *ceiling;
    }
    g_autoptr(GKeyFile) file = g_key_file_new();
    for (unsigned i = 0; i < all->len; i++) {
        g_autofree char *group = g_strdup_printf("ceiling %u", i);
        write_ceiling(file, group, AT(Ceiling, all, i));
    }
    g_autofree char *path = kept_ceilings_path(machine);
    return kept_save(file, path, error);
}
