#include "events/model/naming.h"

#include "events/base/each.h"
#include "events/base/spelling.h"

#include <string.h>

/* Among more namesakes than this, whole paths are shown, as comparing each pair takes too long. */
enum { MAX_COMPARED = 200 };

static const char *G_GNUC_PRINTF(1, 2) interned(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_intern_string(text);
}

const char *path_tail(const char *path, unsigned parts)
{
    const char *start = path + strlen(path);
    while (start > path && (start[-1] != '/' || --parts))
        start--;
    return g_intern_string(start);
}

unsigned path_parts_apart(const char *path, const char *other)
{
    unsigned parts = 1;
    if (!path || !other || g_str_equal(path, other))
        return parts;
    size_t i = strlen(path), j = strlen(other);
    for (; i && j && path[i - 1] == other[j - 1]; j--)
        parts += path[--i] == '/';
    /* The other is a relative path, and this one's tail. */
    return parts + (i && !j && path[i - 1] == '/');
}

bool functions_are_one(const Function *a, const Function *b)
{
    /* DWARF gives no parameters for the inlined copies of a static function. */
    return a->file == b->file && a->line == b->line && (a->line || a->parameters == b->parameters);
}

/* Each group is an array of pointers. */
static GHashTable *groups_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static void add_to_group(GHashTable *groups, gconstpointer key, gpointer member)
{
    GPtrArray *group = g_hash_table_lookup(groups, key);
    if (!group)
        g_hash_table_insert(groups, (gpointer)key, group = g_ptr_array_new());
    g_ptr_array_add(group, member);
}

static const char *name_among(const Function *function, const GPtrArray *namesakes)
{
    bool many = namesakes->len > MAX_COMPARED;
    bool needs_file = many, needs_line = many, overloaded = false;
    unsigned parts = many ? G_MAXUINT : 1;
    for (unsigned i = 0; !many && i < namesakes->len; i++) {
        const Function *other = namesakes->pdata[i];
        if (functions_are_one(function, other))
            continue;
        bool in_one_file = function->file == other->file;
        needs_file |= !in_one_file;
        overloaded |= in_one_file;
        needs_line |= in_one_file && (!function->parameters || !other->parameters ||
                                      function->parameters == other->parameters);
        parts = MAX(parts, path_parts_apart(function->file, other->file));
    }
    needs_line &= function->line > 0;
    const char *parameters = (overloaded || many) && !needs_line ? function->parameters : NULL;
    if (!function->file || !(needs_file || needs_line))
        return interned("%s%s", function->symbol, parameters ?: "");
    return interned("%s%s (%s%s)", function->symbol, parameters ?: "",
                    path_tail(function->file, parts),
                    needs_line ? interned(":%u", function->line) : "");
}

void functions_name_apart(GPtrArray *functions)
{
    g_autoptr(GHashTable) groups = groups_new();
    FOR_EACH_PTR (Function, function, functions)
        add_to_group(groups, function->symbol, function);
    FOR_EACH_PTR (Function, function, functions) {
        const GPtrArray *namesakes = g_hash_table_lookup(groups, function->symbol);
        function->name = namesakes->len > 1 ? name_among(function, namesakes) : function->symbol;
    }
}

/* Builds that followed each other at one path are numbered. */
static const char *module_name_among(const CodeModule *module, const GPtrArray *namesakes)
{
    unsigned parts = namesakes->len > MAX_COMPARED ? G_MAXUINT : 1;
    for (unsigned i = 0; parts < G_MAXUINT && i < namesakes->len; i++)
        parts =
            MAX(parts, path_parts_apart(module->path, ((CodeModule *)namesakes->pdata[i])->path));
    return parts > 1 ? path_tail(module->path, parts) : module->base_name;
}

static bool is_a_file(const CodeModule *module)
{
    return module->kind == CODE_FILE || module->kind == CODE_SCRIPT;
}

static void name_modules_apart(GArray *modules)
{
    g_autoptr(GHashTable) groups = groups_new();
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    FOR_EACH (CodeModule, module, modules) {
        module->base_name = module->base_name ?: module->name;
        if (is_a_file(module) && module->path)
            add_to_group(groups, module->base_name, module);
    }
    FOR_EACH (CodeModule, module, modules) {
        if (!is_a_file(module) || !module->path)
            continue;
        const char *name =
            module_name_among(module, g_hash_table_lookup(groups, module->base_name));
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, name)) + 1;
        g_hash_table_insert(uses, (gpointer)name, GUINT_TO_POINTER(count));
        module->name = count > 1 ? interned("%s#%u", name, count) : name;
    }
}

/* Code without a symbol is named after its module. */
static void follow_module(Function *function, const CodeModule *module)
{
    const char *rest = function->symbol + strlen(module->base_name);
    if (module->name != module->base_name &&
        g_str_has_prefix(function->symbol, module->base_name) && g_str_has_prefix(rest, "+0x"))
        function->name = interned("%s%s", module->name, rest);
}

void profile_name_apart(Profile *profile)
{
    name_modules_apart(profile->modules);
    g_autoptr(GHashTable) by_module = groups_new();
    FOR_EACH (Function, function, profile->functions) {
        add_to_group(by_module, GUINT_TO_POINTER(function->module), function);
    }
    GHashTableIter modules;
    g_hash_table_iter_init(&modules, by_module);
    for (gpointer functions; g_hash_table_iter_next(&modules, NULL, &functions);)
        functions_name_apart(functions);
    FOR_EACH (Function, function, profile->functions)
        follow_module(function, AT(CodeModule, profile->modules, function->module));
}

const char **profile_names_across_modules(const Profile *profile)
{
    g_autofree bool *is_own = g_new(bool, profile->modules->len);
    for (unsigned i = 0; i < profile->modules->len; i++) {
        const CodeModule *module = AT(CodeModule, profile->modules, i);
        is_own[i] = is_a_file(module) && !module_is_system(module);
    }
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
    FOR_EACH (Function, function, profile->functions) {
        if (!is_own[function->module] || g_str_has_suffix(function->name, "@plt"))
            continue;
        const Function *first = g_hash_table_lookup(firsts, function->name);
        if (!first)
            g_hash_table_insert(firsts, (gpointer)function->name, function);
        else if (!function->line || !functions_are_one(function, first))
            g_hash_table_add(shared, (gpointer)function->name);
    }
    const char **names = g_new(const char *, profile->functions->len);
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const Function *function = AT(Function, profile->functions, i);
        names[i] = is_own[function->module] && g_hash_table_contains(shared, function->name)
                       ? interned("%s (%s)", function->name,
                                  AT(CodeModule, profile->modules, function->module)->name)
                       : function->name;
    }
    return names;
}

static bool ends_path(const char *path, const char *tail)
{
    size_t start = path && g_str_has_suffix(path, tail) ? strlen(path) - strlen(tail) : SIZE_MAX;
    return start == 0 || (start != SIZE_MAX && path[start - 1] == '/');
}

typedef enum { FIT_NONE, FIT_SYMBOL, FIT_NAME, FIT_AS_SHOWN } Fit;

/* FIT_NAME if `typed` is `name` with a place that is just the end of a path. */
static Fit fit_after(const Profile *profile, const Function *function, const char *name,
                     const char *typed)
{
    if (!g_str_has_prefix(typed, name))
        return FIT_NONE;
    const char *rest = typed + strlen(name);
    if (!g_str_has_prefix(rest, " (") || !g_str_has_suffix(rest, ")"))
        return *rest ? FIT_NONE : FIT_AS_SHOWN;
    const CodeModule *module = AT(CodeModule, profile->modules, function->module);
    g_autofree char *place = g_strndup(rest + 2, strlen(rest) - 3);
    if (g_str_equal(place, module->name))
        return FIT_AS_SHOWN;
    return ends_path(function->file, place) || ends_path(module->path, place) ? FIT_NAME : FIT_NONE;
}

/* As the compiler has it, or in Fortran with its module or in any case. */
static bool is_other_spelling(const Function *function, const char *typed)
{
    const char *symbol = without_fortran_module(typed), *suffix = outlined_suffix(symbol);
    if (suffix != symbol && !g_str_has_prefix(symbol, "MAIN__") && (symbol != typed || suffix) &&
        is_part_of_function(symbol, function->symbol))
        return true;
    const char *dot = strrchr(function->file ?: "", '.');
    if (!dot || g_ascii_tolower(dot[1]) != 'f')
        return false;
    const char *colons = g_strrstr(typed, "::");
    return g_ascii_strcasecmp(colons ? colons + 2 : typed, function->symbol) == 0 ||
           (g_str_has_suffix(typed, "_") && !g_str_equal(typed, "MAIN__") &&
            is_fortran_spelling(typed, function->symbol));
}

bool *profile_functions_called(const Profile *profile, const char *typed)
{
    unsigned count = profile->functions->len;
    g_autofree Fit *fits = g_new(Fit, count);
    Fit best = FIT_NONE;
    for (unsigned i = 0; i < count; i++) {
        const Function *function = AT(Function, profile->functions, i);
        fits[i] = fit_after(profile, function, function->name, typed);
        if (!fits[i] && fit_after(profile, function, function->symbol, typed))
            fits[i] = FIT_SYMBOL;
        best = MAX(best, fits[i]);
    }
    bool *called = g_new(bool, count);
    for (unsigned i = 0; i < count; i++)
        called[i] =
            best ? fits[i] == best : is_other_spelling(AT(Function, profile->functions, i), typed);
    return called;
}
