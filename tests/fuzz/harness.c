#include "tests/fuzz/harness.h"

#include "events/base/each.h"
#include "events/kernel/host.h"
#include "events/kernel/sysfile.h"
#include "tools/render/export/export.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static Machine *machine;
static Target target;
static bool every_way;

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    every_way = g_getenv("FUZZ_EVERY_WAY") != NULL;
    machine = host_describe();
    target.cpus = machine->allowed;
    /* A real machine has thousands of tracepoints to suggest, and may have no PMU. */
    sysfile_root = PERFSET_SOURCE_DIR "/tests/fuzz/machine";
    return 0;
}

const char *fuzz_file(const char *name, const uint8_t *data, size_t size)
{
    /* Not emptied first, after which ext4 would write it to the disk as it is closed. */
    int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool written = write(fd, data, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0;
    g_assert_true(written);
    close(fd);
    return name;
}

unsigned fuzz_choice(const uint8_t *data, size_t size)
{
    return crc32(0, data, size);
}

bool fuzz_takes(unsigned way, unsigned ways, unsigned choice)
{
    return every_way || choice % ways == way;
}

Compiler *fuzz_compiler(Catalog *catalog)
{
    Compiler *compiler = compiler_new(catalog, machine, &target);
    compiler->expander->prober = NULL;
    return compiler;
}

/* Of a few machines that differ much. Each is kept, as loading takes longer than the rest. */
static Catalog *kept_catalog(unsigned choice)
{
    static const char *const models[] = {"spr", "adl", "zen4", "neoverse-n1", "generic"};
    static Catalog *described[G_N_ELEMENTS(models)], *live;
    /* Only this one asks libpfm4, which is slow to give up on a name. */
    if (choice % 32 == 0)
        return live ?: (live = catalog_for_host(true));
    unsigned i = choice % G_N_ELEMENTS(models);
    return described[i] ?: (described[i] = catalog_for_model(models[i], -1, NULL));
}

void fuzz_compile(CompilerInput add, const uint8_t *data, size_t size)
{
    g_autoptr(Compiler) compiler = fuzz_compiler(kept_catalog(fuzz_choice(data, size)));
    g_autoptr(GError) error = NULL;
    bool valid = add(compiler, size ? (const char *)data : "", size, &error);
    g_assert_true(valid == !error);
    if (valid)
        fuzz_plan(compiler);
    const Catalog *kept = g_steal_pointer(&compiler->catalog);
    g_assert_true(!kept->model || cpumodel_verdict(kept->model, NULL));
}

static void parse_again(const Plan *plan, const char *formula)
{
    g_autoptr(GPtrArray) arena = arena_new();
    GError *error = NULL;
    if (formula)
        formula_parse_compiled(arena, formula, plan->reasons, plan->counters->len, &error);
    g_assert_no_error(error);
}

void fuzz_plan(Compiler *compiler)
{
    for (int exact = 0; exact < 2; exact++) {
        g_autoptr(Plan) plan = plan_compile(compiler->binding, compiler->expander, exact);
        FOR_EACH (PlannedMetric, metric, plan->metrics) {
            parse_again(plan, metric->formula);
            parse_again(plan, metric->warn);
        }
        FOR_EACH (PlannedMetric, count, plan->counts)
            parse_again(plan, count->formula);
    }
}

Recording *fuzz_recording(void)
{
    Plan *plan = plan_new();
    plan->passes = 1;
    plan_add_counter(plan, &(Event){.name = "faults", .scale = 1}, 0, EVERY_PASS, NULL);
    PlannedMetric metric = {.set = "s", .name = "calls", .unit = "", .formula = "$0 / elapsed"};
    g_array_append_val(plan->metrics, metric);
    Machine *any = machine_new();
    any->host = any->kernel = any->cpu_name = "any";
    Recording *recording = recording_new(any, plan);
    recording->levels = TASK_LEVELS;
    recording->target = g_strdup("the command");
    g_array_append_val(recording->runs, ((Run){.elapsed_ns = FUZZ_RUN_NS}));
    return recording;
}

static void check_output(const Format *format, const char *text, size_t size)
{
    if (format == &pprof_format)
        return;
    g_assert_true(g_utf8_validate_len(text, size, NULL));
    g_assert_null(memchr(text, '\033', size));
    g_assert_null(memmem(text, size, "\xc2\x9b", 2));
    if (format == &json_format || format->is_json) {
        json_error_t fault;
        json_t *parsed = json_loadb(text, size, JSON_DECODE_INT_AS_REAL, &fault);
        g_assert_cmpstr(parsed ? "" : fault.text, ==, "");
        json_decref(parsed);
    }
}

static void render(const Format *format, const Report *report, char **views)
{
    char *text = NULL;
    size_t size = 0;
    Canvas canvas = {.file = open_memstream(&text, &size), .views = views, .width = views ? 0 : 80};
    g_autoptr(GError) error = NULL;
    bool written = format->write(&canvas, report, &error);
    fclose(canvas.file);
    g_clear_pointer(&canvas.sums, g_tree_unref);
    g_assert_true(written == !error);
    if (written)
        check_output(format, text, size);
    free(text);
}

void fuzz_render(const Report *report, unsigned choice)
{
    unsigned formats = 0;
    while (format_at(formats))
        formats++;
    for (unsigned i = 0; i < formats; i++) {
        if (!fuzz_takes(i, formats, choice))
            continue;
        /* SVG is DOT, given to another program, so its turn goes to the text of all tables. */
        if (format_at(i) == &svg_format)
            render(&text_format, report, (char *[]){(char[]){"all"}, NULL});
        else
            render(format_at(i), report, NULL);
    }
}
