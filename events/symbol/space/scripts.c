#include "events/symbol/space/scripts.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/symbol/space/module-private.h"
#include "events/symbol/space/registry.h"

/* An address is a function's number and, in these low bits, a line. */
enum { LINE_BITS = 24, LINE_MASK = (1 << LINE_BITS) - 1 };

typedef struct {
    const char *name;
    unsigned first_line;
} ScriptFunction;

static unsigned function_number(Module *module, ScriptFunction function)
{
    if (!module->script_functions) {
        module->script_functions = ARRAY_OF(ScriptFunction);
        module->script_numbers = pair_table_new(NULL);
    }
    GArray *functions = module->script_functions;
    for (size_t key = GPOINTER_TO_SIZE(function.name) ^ (size_t)function.first_line << 40;; key++) {
        unsigned number =
            GPOINTER_TO_UINT(g_hash_table_lookup(module->script_numbers, GSIZE_TO_POINTER(key)));
        if (!number) {
            number = g_array_append_val(functions, function)->len;
            g_hash_table_insert(module->script_numbers, GSIZE_TO_POINTER(key),
                                GUINT_TO_POINTER(number));
        }
        const ScriptFunction *known = AT(ScriptFunction, functions, number - 1);
        if (known->name == function.name && known->first_line == function.first_line)
            return number - 1;
    }
}

Frame script_frame(Spaces *spaces, const char *file, const char *function, unsigned first_line,
                   unsigned line)
{
    Module *module = registry_script(spaces_kernel(spaces)->registry, file);
    uint64_t number = function_number(module, (ScriptFunction){function, first_line});
    return (Frame){module, number << LINE_BITS | (line & LINE_MASK)};
}

void script_symbolize(Frame frame, Symbol *symbol)
{
    const Module *module = frame.module;
    const ScriptFunction *function =
        AT(ScriptFunction, module->script_functions, frame.address >> LINE_BITS);
    unsigned line = frame.address & LINE_MASK;
    *symbol = (Symbol){.function = function->name, .start = frame.address, .frame_count = 1};
    symbol->frames[0] = (SourceFrame){
        function->name, line ? module->path : NULL, line,
        .definition = {function->first_line ? module->path : NULL, function->first_line, NULL}};
}
