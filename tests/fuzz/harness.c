#include "tests/fuzz/harness.h"

#include "events/kernel/host.h"
#include "events/model/each.h"
#include "tools/render/export.h"

#include <jansson.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* As main() does. */
__attribute__((constructor)) static void set_up(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}

const char *fuzz_file(const char *name, const uint8_t *data, size_t size)
{
    FILE *file = fopen(name, "we");
    bool written = file && fwrite(data, 1, size, file) == size && fclose(file) == 0;
    g_assert_true(written);
    return name;
}

Compiler *fuzz_compiler(const char *model)
{
    static Machine *machine;
    static Target target;
    if (!machine) {
        machine = host_describe();
        target.cpus = machine->allowed;
    }
    g_autoptr(GError) error = NULL;
    Catalog *catalog = catalog_for_model(model, -1, &error);
    g_assert_true(!catalog != !error);
    return catalog ? compiler_new(catalog, machine, &target) : NULL;
}

const char *fuzz_model(size_t choice)
{
    static const char *const models[] = {"spr", "adl", "zen4", "neoverse-n1", "generic"};
    return models[choice % G_N_ELEMENTS(models)];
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

static void check_output(const Format *format, const char *text, size_t size)
{
    if (format == &pprof_format)
        return;
    g_assert_true(g_utf8_validate_len(text, size, NULL));
    g_assert_null(memchr(text, '\033', size));
    if (format == &json_format || format == &trace_format) {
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
    g_assert_true(written == !error);
    if (written)
        check_output(format, text, size);
    free(text);
}

void fuzz_render(const Report *report)
{
    /* SVG is DOT, given to another program. */
    for (unsigned i = 0; format_at(i); i++)
        if (format_at(i) != &svg_format)
            render(format_at(i), report, NULL);
    render(&text_format, report, (char *[]){(char[]){"all"}, NULL});
}
