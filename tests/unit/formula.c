#include "sets/compiler/fold.h"

#include <math.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { TRIALS = 5000 };

/* x is 2, zero is 0, rough is an estimated 3, and any other name is unavailable. */
static Value read_name(const Node *node, G_GNUC_UNUSED void *data)
{
    if (g_str_equal(node->name, "x") || g_str_equal(node->name, "zero"))
        return value_exact(*node->name == 'x' ? 2 : 0);
    if (g_str_equal(node->name, "rough"))
        return value_degrade(value_exact(3), QUALITY_ESTIMATED, reason_new(NULL, "rough"));
    return value_unavailable(reason_new(NULL, "%s", node->name));
}

static Value value_of(const char *text)
{
    g_autoptr(GPtrArray) arena = arena_new();
    g_autoptr(GError) error = NULL;
    size_t offset;
    const Node *node = formula_parse(arena, text, &offset, &error);
    if (!node)
        g_error("%s: %s", text, error->message);
    return formula_evaluate(node, read_name, NULL);
}

static void operators_bind_as_in_arithmetic(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text;
        double number;
    } cases[] = {{"1 + 2 * 3", 7},
                 {"8 - 3 - 2", 3},
                 {"8 / 4 / 2", 1},
                 {"-x * -x", 4},
                 {"1e3 + .5", 1000.5},
                 {"1 + 1 == x", 1},
                 {"1 or 1 and 0", 1},
                 {"not 1 < 0", 1},
                 {"!x || x <= 2 && x != 3", 1},
                 {"0 ? 1 : 0 ? 2 : 3", 3},
                 {"MIN(4, x, 3)", 2},
                 {"max(1, abs(-5))", 5},
                 {"if(x, 1, gone)", 1},
                 {"first(gone, x / 0, x)", 2},
                 {"gone and 0", 0},
                 {"gone or 1", 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (value_of(cases[i].text).number != cases[i].number)
            fail_msg("%s is not %g", cases[i].text, cases[i].number);
}

static void unavailable_keeps_its_reason(G_GNUC_UNUSED void **state)
{
    static const char *const texts[] = {
        "gone * 0", "0 / gone",   "min(gone, 1)", "max(1, gone)",   "gone < 1",
        "not gone", "gone and 1", "0 or gone",    "if(gone, 1, 1)", "first(gone, other)"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        Value value = value_of(texts[i]);
        assert_true(isnan(value.number));
        assert_string_equal(value.reason->cause, "gone");
    }
    assert_false(value_available(value_of("zero / zero")));
    assert_false(value_available(value_of("1e308 * 10")));
}

static void a_result_is_as_good_as_what_it_used(G_GNUC_UNUSED void **state)
{
    assert_int_equal(value_of("x + rough").quality, QUALITY_ESTIMATED);
    assert_int_equal(value_of("if(rough, x, x)").quality, QUALITY_ESTIMATED);
    assert_int_equal(value_of("if(x, x, rough)").quality, QUALITY_EXACT);
    assert_int_equal(value_of("first(x, rough)").quality, QUALITY_EXACT);
}

static void errors_say_where(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text;
        size_t offset;
    } cases[] = {{"", 0},       {"1 +", 3},       {"(1", 2},    {"1 2", 2},   {"2 * mx(1, 2)", 4},
                 {"min(1)", 5}, {"abs(1, 2)", 5}, {"1 ? 2", 5}, {"12abc", 0}, {"1e999", 0},
                 {"$0", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) arena = arena_new();
        g_autoptr(GError) error = NULL;
        size_t offset;
        assert_null(formula_parse(arena, cases[i].text, &offset, &error));
        assert_non_null(error);
        assert_int_equal(offset, cases[i].offset);
    }
}

static const Node *named(GPtrArray *arena, const char *name)
{
    return node_new(arena, (Node){.kind = NODE_NAME, .name = name});
}

static int arity(NodeKind kind)
{
    return kind <= NODE_ABS ? 1 : kind == NODE_IF ? 3 : 2;
}

static const Node *random_formula(GPtrArray *arena, GRand *random, int depth)
{
    static const char *const names[] = {"x", "zero", "rough", "gone"};
    int leaf = g_rand_int_range(random, 0, depth ? 24 : 6);
    if (leaf < 4)
        return named(arena, names[leaf]);
    if (leaf < 6)
        return node_number(arena, leaf == 4 ? 1 : g_rand_double(random) * 1e3);
    Node node = {.kind = g_rand_int_range(random, NODE_NEGATE, NODE_KIND_COUNT)};
    for (int i = 0; i < arity(node.kind); i++)
        node.args[i] = random_formula(arena, random, depth - 1);
    return node_new(arena, node);
}

static bool same(Value a, Value b)
{
    return a.quality == b.quality && (value_available(a) ? a.number == b.number : isnan(b.number));
}

static void written_formulas_parse_to_the_same_value(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(GPtrArray) arena = arena_new();
        g_autoptr(GString) text = g_string_new("");
        const Node *node = random_formula(arena, random, 5);
        formula_write(text, node, NULL, NULL);
        if (!same(formula_evaluate(node, read_name, NULL), value_of(text->str)))
            fail_msg("%s", text->str);
    }
}

static const Node *know_gone(const Node *name, void *arena)
{
    Value value = read_name(name, NULL);
    return value_available(value) ? name : node_unavailable(arena, value.reason);
}

static void folding_keeps_the_value(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(GPtrArray) arena = arena_new();
        const Node *node = random_formula(arena, random, 4);
        const Node *folded = formula_substitute(arena, node, know_gone, arena);
        assert_true(same(formula_evaluate(node, read_name, NULL),
                         formula_evaluate(folded, read_name, NULL)));
    }
}

/* Only a choice, `and` and `or` can do without an operand. */
static void unavailable_never_becomes_a_number(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(GPtrArray) arena = arena_new();
        const Node *node = named(arena, "gone");
        for (int depth = 0; depth < 6; depth++) {
            Node parts = {.kind = g_rand_int_range(random, NODE_NEGATE, NODE_KIND_COUNT)};
            if (parts.kind >= NODE_IF && parts.kind <= NODE_AND)
                continue;
            for (int i = 0; i < arity(parts.kind); i++)
                parts.args[i] = random_formula(arena, random, 2);
            parts.args[g_rand_int_range(random, 0, arity(parts.kind))] = node;
            node = node_new(arena, parts);
        }
        Value value = formula_evaluate(node, read_name, NULL);
        assert_true(!value_available(value) && isnan(value.number) && value.reason);
    }
}

static void random_text_parses_or_is_refused(G_GNUC_UNUSED void **state)
{
    static const char *const words[] = {"(",
                                        ")",
                                        ",",
                                        "?",
                                        ":",
                                        "-",
                                        "<",
                                        "=",
                                        "$",
                                        "1",
                                        ".",
                                        "e",
                                        " ",
                                        "x",
                                        "not",
                                        "min(",
                                        "if(",
                                        "near(",
                                        "unavailable(",
                                        "\n",
                                        "\xc3\xa9"};
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    for (int trial = 0; trial < 4 * TRIALS; trial++) {
        g_autoptr(GPtrArray) arena = arena_new();
        g_autoptr(GString) text = g_string_new("");
        for (int left = trial % 12; left > 0; left--)
            g_string_append(text, words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))]);
        g_autoptr(GError) error = NULL;
        size_t offset = 0;
        const Node *node = g_rand_boolean(random)
                               ? formula_parse(arena, text->str, &offset, &error)
                               : formula_parse_compiled(arena, text->str, reasons, 2, &error);
        assert_true(!node != !error && offset <= text->len);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_arithmetic),
        cmocka_unit_test(unavailable_keeps_its_reason),
        cmocka_unit_test(a_result_is_as_good_as_what_it_used),
        cmocka_unit_test(errors_say_where),
        cmocka_unit_test(written_formulas_parse_to_the_same_value),
        cmocka_unit_test(folding_keeps_the_value),
        cmocka_unit_test(unavailable_never_becomes_a_number),
        cmocka_unit_test(random_text_parses_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
