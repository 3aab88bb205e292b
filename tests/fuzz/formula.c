/* A formula, as typed and as stored. What parses must be written so that it parses the same. */
#include "tests/fuzz/harness.h"

#include <math.h>

enum { COUNTERS = 8 };

static void write_leaf(GString *text, const Node *node, void *data)
{
    if (node->kind == NODE_COUNTER) {
        g_string_append_printf(text, "$%u", node->counter);
    } else if (node->kind == NODE_UNAVAILABLE) {
        g_string_append(text, "unavailable(0)");
    } else {
        formula_write(g_string_append(text, "near("), node->args[0], write_leaf, data);
        g_string_append(text, ", 0)");
    }
}

static Value read_leaf(const Node *node, void *reason)
{
    static const double numbers[COUNTERS] = {3, 0, 1, 1e18, 0.5, 1e-300, 7};
    return node->counter == COUNTERS - 1 ? value_unavailable(reason)
                                         : value_exact(numbers[node->counter]);
}

static void try_compiled(GPtrArray *arena, const char *text)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    g_ptr_array_add(reasons, (gpointer)reason_new(NULL, "made up"));
    g_autoptr(GError) error = NULL;
    const Node *node = formula_parse_compiled(arena, text, reasons, COUNTERS, &error);
    g_assert_true(!node != !error);
    if (!node)
        return;
    Value value = formula_evaluate(node, read_leaf, reasons->pdata[0]);
    g_assert_true(value_available(value) ? isfinite(value.number) : value.reason != NULL);

    g_autoptr(GString) written = g_string_new("");
    formula_write(written, node, write_leaf, NULL);
    const Node *again = formula_parse_compiled(arena, written->str, reasons, COUNTERS, &error);
    g_assert_no_error(error);
    Value same = formula_evaluate(again, read_leaf, reasons->pdata[0]);
    g_assert_cmpint(value.quality, ==, same.quality);
    g_assert_true(!value_available(value) || value.number == same.number);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GPtrArray) arena = arena_new();
    try_compiled(arena, text);
    /* A file that is not UTF-8 is refused before its formulas are read. */
    if (!g_utf8_validate(text, -1, NULL))
        return 0;
    g_autoptr(GError) error = NULL;
    size_t offset;
    const Node *node = formula_parse(arena, text, &offset, &error);
    g_assert_true(!node != !error && offset <= size);
    return 0;
}
