#include "sets/compiler/formula.h"

#include <math.h>

static double apply(NodeKind kind, double a, double b)
{
    switch (kind) {
    case NODE_NEGATE:
        return 0 - a;
    case NODE_NOT:
        return a == 0;
    case NODE_ABS:
        return fabs(a);
    case NODE_MIN:
        return fmin(a, b);
    case NODE_MAX:
        return fmax(a, b);
    case NODE_OR:
        return a != 0 || b != 0;
    case NODE_AND:
        return a != 0 && b != 0;
    case NODE_LESS_EQUAL:
        return a <= b;
    case NODE_GREATER_EQUAL:
        return a >= b;
    case NODE_EQUAL:
        return a == b;
    case NODE_UNEQUAL:
        return a != b;
    case NODE_LESS:
        return a < b;
    case NODE_GREATER:
        return a > b;
    case NODE_ADD:
        return a + b;
    case NODE_SUBTRACT:
        return a - b;
    case NODE_MULTIPLY:
        return a * b;
    default:
        return a / b;
    }
}

/* Whether this operand alone gives an `and` or `or` its result. */
static bool decides(NodeKind kind, Value operand)
{
    return (kind == NODE_AND || kind == NODE_OR) && value_available(operand) &&
           (operand.number != 0) == (kind == NODE_OR);
}

static Value operate(NodeKind kind, Value a, Value b)
{
    if (decides(kind, a) || decides(kind, b))
        return value_depend(value_exact(kind == NODE_OR), decides(kind, a) ? a : b);
    Value result = value_depend(value_depend(value_exact(apply(kind, a.number, b.number)), a), b);
    if (!value_available(result) || isfinite(result.number))
        return result;
    if (kind == NODE_DIVIDE && b.number == 0)
        return value_unavailable(reason_new(NULL, "nothing to divide by: the divisor is 0 here"));
    return value_unavailable(reason_new(NULL, "the result is too large for a number"));
}

Value formula_evaluate(const Node *node, LeafReader read_leaf, void *data)
{
    if (node->kind == NODE_NUMBER)
        return value_exact(node->number);
    if (node->kind == NODE_UNAVAILABLE)
        return value_unavailable(node->reason);
    if (!node->args[0])
        return read_leaf(node, data);

    Value a = formula_evaluate(node->args[0], read_leaf, data);
    if (node->kind == NODE_NEAR)
        return value_degrade(a, QUALITY_ESTIMATED, node->reason);
    if (node->kind == NODE_IF && !value_available(a))
        return a;
    if (node->kind == NODE_IF)
        return value_depend(formula_evaluate(node->args[a.number != 0 ? 1 : 2], read_leaf, data),
                            a);

    Value b = node->args[1] ? formula_evaluate(node->args[1], read_leaf, data) : value_exact(0);
    if (node->kind == NODE_FIRST)
        return value_available(a) || !value_available(b) ? a : b;
    return operate(node->kind, a, b);
}
