/*
 * A recording, through loading, the analyses and every renderer. An input is a whole .pset file, so
 * `perfset report` repeats a failure. Most changes to bytes stop at SQLite, so most are made in
 * SQL.
 */
#include "tests/fuzz/harness.h"

#include "events/base/each.h"
#include "tools/analyse/analyses.h"
#include "tools/analyse/job/job.h"
#include "tools/analyse/profile/annotate.h"
#include "tools/experiment/stored.h"
#include "tools/store/database.h"

#define ANY(chance, choices) (choices)[g_rand_int_range(chance, 0, G_N_ELEMENTS(choices))]

/* SQL, where @ is the cell as it was. */
/* clang-format off */
static const char *const numbers[] = {
    "NULL", "0", "1", "2", "3", "7", "-1", "65535", "65536", "2147483647", "-2147483648",
    "4294967295", "1000000000000", "2305843009213693952", "4611686018427387903",
    "9223372036854775807", "-9223372036854775807 - 1", "1e308", "1e999", "1e-320", "id", "id + 1",
    "id - 1", "id % 2", "id % 5", "@ + 1", "@ - 1", "@ * 2", "@ / 2", "@ * 1000000", "-@"};
static const char *const texts[] = {
    "NULL", "''", "' '", "'((('", "'%s%n'", "'0-99,65535'", "'$0 / 0'", "'$1 * 1e308 * 10'", "'-$0'",
    "'unavailable(0)'", "'near($0, 0)'", "x'ff00fe'", "x'e282'", "x'1b5b324a'", "x'c29b'",
    "x'cdb8efbfbef3a08080'", "x'e280aee2808be8a1a8'", "x'0a0d09'", "'\"</script>|;&'",
    "hex(zeroblob(300))", "id", "@ || @", "@ || id", "substr(@, 2)"};

#define STORED(column, kind) {.name = #column, .type = FIELD_##kind}
static const Schema merged_schemas[] = {
    {.name = "parts", .fields = (const Field[]){
        STORED(rank, INT), STORED(job_size, INT), STORED(host, TEXT), STORED(file, TEXT),
        STORED(recording, TEXT), {0}}},
    {.name = "omissions", .fields = (const Field[]){
        STORED(rank, INT), STORED(cause, INT), STORED(file, TEXT), STORED(detail, TEXT), {0}}}};
/* clang-format on */

static char *random_rows(GRand *chance, const char *table)
{
    static const char *const many[] = {"1", "id % 2", "id % 7 = 0", "id > 0", "id = 0"};
    return g_rand_boolean(chance)
               ? g_strdup(ANY(chance, many))
               : g_strdup_printf("id = %u %% (SELECT count(*) FROM %s)", g_rand_int(chance), table);
}

static char *random_value(GRand *chance, const char *table, const Field *field)
{
    if (g_rand_int_range(chance, 0, 4) == 0)
        return g_strdup_printf("(SELECT %s FROM %s WHERE id = %u %% (SELECT count(*) FROM %s))",
                               field->name, table, g_rand_int(chance), table);
    if (field->type == FIELD_ENUM && g_rand_boolean(chance))
        return g_strdup_printf("%u", g_rand_int(chance) % field->limit);
    GString *value =
        g_string_new(field->type > FIELD_DOUBLE ? ANY(chance, texts) : ANY(chance, numbers));
    g_string_replace(value, "@", field->name, 0);
    return g_string_free(value, FALSE);
}

static char *random_statement(GRand *chance, const Schema *schema)
{
    const char *table = schema->name;
    g_autoptr(GString) columns = g_string_new("");
    int count = 0;
    for (; schema->fields[count].name; count++)
        g_string_append_printf(columns, ", %s", schema->fields[count].name);
    const Field *field = &schema->fields[g_rand_int_range(chance, 0, count)];
    g_autofree char *rows = random_rows(chance, table);
    g_autofree char *value = random_value(chance, table, field);
    /* Rows come and go at the end, since a gap in the ids is refused at once. */
    switch (g_rand_int_range(chance, 0, 12)) {
    case 0:
        return g_strdup_printf("DELETE FROM %s WHERE id >= (SELECT min(id) FROM %s WHERE %s)",
                               table, table, rows);
    case 1:
        return g_strdup_printf("INSERT INTO %s (id%s) SELECT NULL%s FROM %s WHERE %s LIMIT 20",
                               table, columns->str, columns->str, table, rows);
    default:
        return g_strdup_printf("UPDATE %s SET %s = %s WHERE %s", table, field->name, value, rows);
    }
}

/* Returns the new size, or 0 if nothing came of it. */
static size_t change_rows(GRand *chance, uint8_t *data, size_t size, size_t room)
{
    enum { TRIES = 8 };
    sqlite3 *db;
    sqlite3_open(":memory:", &db);
    sqlite3_deserialize(db, "main", data, (sqlite3_int64)size, (sqlite3_int64)room, 0);
    bool merged = database_is_merged(db);
    for (int tries = 0, wanted = g_rand_int_range(chance, 1, 4); tries < TRIES && wanted; tries++) {
        int before = sqlite3_total_changes(db);
        g_autofree char *statement =
            random_statement(chance, merged ? &ANY(chance, merged_schemas) : &ANY(chance, schemas));
        sqlite3_exec(db, statement, NULL, NULL, NULL);
        wanted -= sqlite3_total_changes(db) > before;
    }
    sqlite3_int64 changed = 0;
    if (sqlite3_total_changes(db))
        sqlite3_serialize(db, "main", &changed, SQLITE_SERIALIZE_NOCOPY);
    sqlite3_close(db);
    return MAX(changed, 0);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
    size_t changed = g_rand_int_range(chance, 0, 16) ? change_rows(chance, data, size, room) : 0;
    return changed ?: LLVMFuzzerMutate(data, size, room);
}

static const ViewOptions whole = {.block_bytes = DEFAULT_BLOCK_BYTES};

static void report_on(const Recording *recording, const ViewOptions *options, unsigned choice)
{
    g_autoptr(View) view = recording->profile ? view_new(recording, options, NULL) : NULL;
    if (recording->profile && !view)
        return;
    g_autoptr(Report) report = analyse_recording(recording, view);
    fuzz_render(report, choice);
}

static void report_whole(const Recording *recording, unsigned choice)
{
    report_on(recording, &whole, choice);
}

/* The function of the middle sample. */
static const char *some_function(const Profile *profile)
{
    const GArray *samples = profile->samples;
    unsigned stack = samples->len ? AT(Sample, samples, samples->len / 2)->stack : 0;
    unsigned location = AT(Stack, profile->stacks, stack)->location;
    return AT(Function, profile->functions, AT(Location, profile->locations, location)->function)
        ->name;
}

static void report_on_a_time(const Recording *recording, unsigned choice)
{
    uint64_t third = AT(Run, recording->runs, 0)->elapsed_ns / 3;
    ViewOptions options = {.block_bytes = 1,
                           .from_ns = third,
                           .to_ns = 2 * third,
                           .has_moment = true,
                           .moment_ns = third,
                           .function = some_function(recording->profile)};
    report_on(recording, &options, choice);
}

static void report_on_a_region_or_thread(const Recording *recording, unsigned choice)
{
    ViewOptions options = whole;
    const GArray *regions = recording->regions, *threads = recording->threads;
    g_autofree char *path = regions->len ? region_path(regions, choice / 2 % regions->len) : NULL;
    g_autofree char *rest = g_strconcat(path, "/" UNEXPLAINED_NAME, NULL);
    options.region = choice / 16 % 2 ? path : rest;
    if (!path && threads->len)
        options.thread = AT(Thread, threads, threads->len - 1)->name;
    report_on(recording, &options, choice);
}

static void annotate(const Recording *recording, unsigned choice)
{
    const Profile *profile = recording->profile;
    g_autoptr(View) view = view_new(recording, &whole, NULL);
    g_autoptr(Report) report = report_new(recording);
    report->view = view;
    if (view && analyse_function(report, some_function(profile), profile->sampling.sharing, NULL))
        fuzz_render(report, choice);
}

static void report_as_ranks(const Recording *recording, unsigned choice)
{
    g_autoptr(Job) job = job_new(&whole);
    if (job_add(job, &(Part){0, 0, 3, "a", "a.pset"}, recording, NULL) &&
        job_add(job, &(Part){1, 1, 3, "b", "b.pset"}, recording, NULL))
        fuzz_render(job_finish(job, true), choice);
}

static void compare_with_itself(const Recording *stored, unsigned choice)
{
    g_autoptr(Recording) recording = fuzz_recording();
    experiment_begin(&recording->experiment, EXPERIMENT_COMPARISON, 1);
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    const char *argument = experiment_terms(&stored->experiment) ? "x.pset:A" : "x.pset";
    if (!experiment_adopt_recording(recording, stored, argument, "A", named, NULL) ||
        !experiment_adopt_recording(recording, stored, argument, "B", named, NULL))
        return;
    warn_of_other_conditions(recording, stored, stored, argument);
    report_whole(recording, choice);
}

static void report_on_job(const Bundle *bundle, unsigned choice)
{
    g_autoptr(Job) job = job_new(&whole);
    bool any = false;
    FOR_EACH (Omission, omission, bundle->omissions)
        job_omit(job, omission);
    FOR_EACH (Part, part, bundle->parts) {
        g_autoptr(Recording) recording = bundle_load(bundle, part, NULL, NULL);
        any |= recording && job_add(job, part, recording, NULL);
    }
    if (any)
        fuzz_render(job_finish(job, true), choice);
}

static void go_ways(const Recording *recording, unsigned choice)
{
    /* Two suit any recording, one more the run of a command, and the rest need samples. */
    static void (*const ways[])(const Recording *, unsigned) = {
        report_whole,     compare_with_itself,          report_as_ranks,
        report_on_a_time, report_on_a_region_or_thread, annotate};
    unsigned count = experiment_terms(&recording->experiment) ? 2
                     : recording->profile                     ? G_N_ELEMENTS(ways)
                                                              : 3;
    for (unsigned way = 0; way < count; way++)
        if (fuzz_takes(way, count, choice))
            ways[way](recording, choice / count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsigned choice = fuzz_choice(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(Bundle) bundle = bundle_open(fuzz_file("fuzzed.pset", data, size), &error);
    if (bundle && bundle->merged) {
        report_on_job(bundle, choice);
        return 0;
    }
    g_autoptr(Recording) recording =
        bundle ? bundle_load(bundle, AT(Part, bundle->parts, 0), NULL, &error) : NULL;
    g_assert_true(!recording != !error);
    if (recording)
        go_ways(recording, choice);
    return 0;
}
