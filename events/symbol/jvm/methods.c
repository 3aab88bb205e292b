#include "events/symbol/jvm/methods.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/symbol/runtime/vm.h"

enum { FLAG_HAS_LINES = 1, MAX_LINE_TABLE_BYTES = 1 << 16 };

typedef struct {
    uint32_t bytecode, line;
} LineStart;

static void free_method(gpointer method)
{
    g_array_unref(((JvmMethod *)method)->lines);
    g_free(method);
}

GHashTable *jvm_methods_new(void)
{
    return pair_table_new(free_method);
}

static char *symbol_text(const JvmLayout *layout, uint64_t symbol)
{
    return remote_copy(layout->memory, symbol + layout->symbol_text.at,
                       (uint16_t)jvm_get(layout, symbol, layout->symbol_length));
}

static char *pool_text(const JvmLayout *layout, uint64_t pool, uint64_t index)
{
    uint64_t slot = pool + layout->pool_bytes.at + index * sizeof(uint64_t);
    /* Java 8 marks some entries in their lowest bit. */
    return index ? symbol_text(layout, remote_word(layout->memory, slot) & ~UINT64_C(1)) : NULL;
}

/* "(I[Ljava/lang/String;)V" becomes "(int, String[])". */
static char *readable_parameters(const char *signature)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const types[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    GString *text = g_string_new("(");
    for (const char *at = signature + (*signature == '('); *at && *at != ')'; at += *at != '\0') {
        size_t dimensions = strspn(at, "[");
        at += dimensions;
        g_string_append(text, text->len > 1 ? ", " : "");
        if (*at == 'L') {
            const char *end = at + strcspn(at, ";"), *slash = memrchr(at, '/', end - at);
            at = (slash ?: at) + 1;
            g_string_append_len(text, at, end - at);
            at = end;
        } else if (*at && strchr(letters, *at)) {
            g_string_append(text, types[strchr(letters, *at) - letters]);
        }
        while (dimensions--)
            g_string_append(text, "[]");
    }
    return g_string_free(g_string_append_c(text, ')'), FALSE);
}

/* The table follows the bytecodes. Each entry is a step in both, in one byte where they fit. */
static void read_lines(const JvmLayout *layout, JvmMethod *method)
{
    uint64_t start = method->bytecodes + method->bytecode_count,
             end = method->body + jvm_get(layout, method->body, layout->body_words) * 8,
             size = MIN(end - MIN(start, end), MAX_LINE_TABLE_BYTES);
    g_autofree uint8_t *table = jvm_get(layout, method->body, layout->body_flags) & FLAG_HAS_LINES
                                    ? remote_copy(layout->memory, start, size)
                                    : NULL;
    Bytes rest = bytes_over(table, table ? size : 0);
    LineStart row = {0};
    for (uint8_t step; (step = bytes_u8(&rest));) {
        row.bytecode += step == UINT8_MAX ? (uint32_t)zigzag(jvm_unpack(layout, &rest)) : step / 8U;
        row.line += step == UINT8_MAX ? (uint32_t)zigzag(jvm_unpack(layout, &rest)) : step % 8U;
        if (row.line > UINT16_MAX)
            break;
        g_array_append_val(method->lines, row);
        method->definition.line = MIN(method->definition.line ?: row.line, row.line);
    }
}

/* A class that is made at run time has its address in its name, which would differ between runs. */
static void drop_serial_number(char *class_name)
{
    char *lambda = strstr(class_name, "$$Lambda"), *address = strstr(class_name, "+0x");
    if (lambda || address)
        *(lambda ? lambda + strlen("$$Lambda") : address) = '\0';
}

/* A class knows only the name of its file, so that is sought where build tools keep it. */
static char *find_source(const char *class_name, const char *file)
{
    static const char *const roots[] = {".", "src", "src/main/java", "src/test/java",
                                        "src/main/kotlin"};
    const char *slash = strrchr(class_name, '/');
    g_autofree char *relative =
        g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - class_name) : 0, class_name, file);
    bool is_sought =
        !g_str_has_prefix(relative, "java/") && !strstr(relative, "..") && !strchr(file, '/');
    for (size_t i = 0; is_sought && i < G_N_ELEMENTS(roots); i++) {
        g_autofree char *path = g_build_filename(roots[i], relative, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_canonicalize_filename(path, NULL);
    }
    return g_steal_pointer(&relative);
}

static JvmMethod *read_method(const JvmLayout *layout, uint64_t body)
{
    uint64_t pool = jvm_get(layout, body, layout->body_pool),
             class = jvm_get(layout, pool, layout->pool_class);
    /* A class that was redefined has another pool, which has the same class. */
    if (!class ||
        jvm_get(layout, jvm_get(layout, class, layout->class_pool), layout->pool_class) != class)
        return NULL;
    g_autofree char *class_name = symbol_text(layout, jvm_get(layout, class, layout->class_name));
    g_autofree char *name = pool_text(layout, pool, jvm_get(layout, body, layout->body_name));
    g_autofree char *signature =
        pool_text(layout, pool, jvm_get(layout, body, layout->body_signature));
    g_autofree char *source =
        pool_text(layout, pool,
                  layout->pool_source.size ? jvm_get(layout, pool, layout->pool_source)
                                           : jvm_get(layout, class, layout->class_source));
    if (!class_name || !name || !signature || *signature != '(')
        return NULL;

    drop_serial_number(class_name);
    JvmMethod method = {.body = body,
                        .bytecodes = body + layout->body_bytes.at,
                        .bytecode_count = jvm_get(layout, body, layout->body_code_size),
                        .has_locals = jvm_get(layout, body, layout->body_locals) > 0,
                        .definition.parameters = vm_intern(readable_parameters(signature)),
                        .lines = ARRAY_OF(LineStart)};
    if (source) {
        method.definition.file = vm_intern(find_source(class_name, source));
        read_lines(layout, &method);
    }
    method.name = vm_intern(g_strconcat(g_strdelimit(class_name, "/", '.'), ".", name, NULL));
    return g_memdup2(&method, sizeof method);
}

const JvmMethod *jvm_method_at(GHashTable *methods, const JvmLayout *layout, uint64_t address)
{
    uint64_t body = jvm_get(layout, address, layout->method_body);
    JvmMethod *method = g_hash_table_lookup(methods, GSIZE_TO_POINTER(address));
    if (method && (!body || method->body == body))
        return method;
    method = body ? read_method(layout, body) : NULL;
    if (method)
        g_hash_table_insert(methods, GSIZE_TO_POINTER(address), method);
    return method;
}

SourceFrame jvm_method_frame(const JvmMethod *method, uint64_t bytecode)
{
    const LineStart *best = NULL;
    if (bytecode < method->bytecode_count)
        FOR_EACH (LineStart, row, method->lines)
            if (row->bytecode <= bytecode && (!best || row->bytecode > best->bytecode))
                best = row;
    return (SourceFrame){method->name, method->definition.file, best ? best->line : 0,
                         method->definition};
}
