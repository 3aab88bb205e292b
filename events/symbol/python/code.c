#include "events/symbol/python/code.h"

#include "events/base/bytes.h"
#include "events/base/each.h"

#include <string.h>

enum { MAX_CHARACTERS = 1024, MAX_TABLE_BYTES = 4 << 20, MAX_LINE = (1 << 24) - 1 };

/* The line of the instructions from `start` on. */
typedef struct {
    unsigned start, line;
} LineStart;

bool python_type_is(Glimpse *glimpse, const PythonLayout *layout, uint64_t object, const char *name)
{
    uint64_t type = glimpse_try(glimpse, object + layout->object_type, sizeof type);
    uint64_t text = type ? glimpse_try(glimpse, type + layout->type_name, sizeof text) : 0;
    return text && glimpse_finds(glimpse, text, name, strlen(name) + 1);
}

static char *decode(const RemoteText *text, unsigned width, bool is_path)
{
    GString *decoded = g_string_new(NULL);
    for (size_t at = 0; at < text->size; at += width) {
        gunichar character = 0;
        memcpy(&character, text->bytes + at, width);
        /* That is how Python holds the bytes of a path that is not UTF-8. */
        if (is_path && character >= 0xdc80 && character <= 0xdcff)
            g_string_append_c(decoded, (char)character);
        else
            g_string_append_unichar(decoded, character && g_unichar_validate(character) ? character
                                                                                        : 0xfffd);
    }
    return g_string_free(decoded, false);
}

/* Interned, or NULL. */
static const char *read_string(Glimpse *glimpse, const PythonLayout *layout, uint64_t string,
                               bool is_path, RemoteText *text)
{
    enum { WIDTH = 7, COMPACT = 8, ASCII = 16 };
    unsigned interned_bits = layout->is_free_threaded && layout->minor >= 14 ? 8 : 2;
    unsigned state = glimpse_number(glimpse, string + layout->string_state, 2) >> interned_bits;
    unsigned width = state & WIDTH;
    uint64_t length = glimpse_word(glimpse, string + layout->string_length);
    if ((width != 1 && width != 2 && width != 4) || length > G_MAXINT)
        return NULL;
    uint64_t after = string + layout->ascii_string_size + (layout->minor < 12 ? 24 : 16);
    text->address = !(state & COMPACT) ? glimpse_word(glimpse, after)
                    : state & ASCII    ? string + layout->ascii_string_size
                                       : after;
    text->size = MIN(length, MAX_CHARACTERS) * width;
    text->bytes = g_malloc(text->size + 1);
    if (!glimpse_read(glimpse, text->address, text->bytes, text->size))
        return NULL;
    g_autofree char *decoded = decode(text, width, is_path);
    return g_intern_string(*decoded ? decoded : "<unnamed>");
}

static void add_line(GArray *lines, unsigned start, int64_t line)
{
    if (line > 0 && line <= MAX_LINE &&
        (!lines->len || AT(LineStart, lines, lines->len - 1)->line != line))
        g_array_append_val(lines, ((LineStart){start, line}));
}

/* 3.10 has pairs of bytes: a length in bytes, and a change of line. */
static void decode_pairs(GArray *lines, Bytes table, int64_t line)
{
    enum { NO_LINE = -128 };
    for (unsigned start = 0; bytes_left(&table) >= 2;) {
        unsigned length = bytes_u8(&table);
        int change = (bytes_u8(&table) ^ 0x80) - 0x80;
        line += change == NO_LINE ? 0 : change;
        if (length && change != NO_LINE)
            add_line(lines, start / 2, line);
        start += length;
    }
}

static int64_t signed_varint(Bytes *table)
{
    enum { MORE = 64, BITS = 6, MOST_BITS = 36 };
    int64_t value = 0;
    for (unsigned shift = 0, byte = MORE; byte & MORE && shift < MOST_BITS; shift += BITS) {
        byte = bytes_u8(table);
        value |= (int64_t)(byte % MORE) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Later releases have entries of any length, of which only the first byte has its top bit set. */
static void decode_locations(GArray *lines, Bytes table, int64_t line)
{
    enum { FIRST = 128, SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };
    for (unsigned start = 0; bytes_left(&table);) {
        unsigned byte = bytes_u8(&table), form = byte >> 3 & 15;
        if (!(byte & FIRST))
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += signed_varint(&table);
        else if (form > SAME_LINE && form != NO_LOCATION)
            line += form - SAME_LINE;
        if (form != NO_LOCATION)
            add_line(lines, start, line);
        start += (byte & 7) + 1;
    }
}

static bool read_lines(Glimpse *glimpse, const PythonLayout *layout, PythonCode *code)
{
    uint64_t size = glimpse_word(glimpse, code->identity.lines + layout->bytes_size);
    if (size > MAX_TABLE_BYTES) {
        g_array_append_val(code->lines, ((LineStart){0, 0}));
        return true;
    }
    g_autofree uint8_t *table = g_malloc(size + 1);
    if (!glimpse_read(glimpse, code->identity.lines + layout->bytes_data, table, size))
        return false;
    (layout->minor == 10 ? decode_pairs : decode_locations)(code->lines, bytes_over(table, size),
                                                            code->first_line);
    return true;
}

static CodeIdentity read_identity(Glimpse *glimpse, const PythonLayout *layout, uint64_t code)
{
    return (CodeIdentity){
        .file = glimpse_try(glimpse, code + layout->code_file, 8),
        .name = glimpse_try(glimpse, code + layout->code_name, 8),
        .lines = glimpse_try(glimpse, code + layout->code_lines, 8),
        .units = layout->minor > 10 ? glimpse_try(glimpse, code + layout->bytes_size, 8) : G_MAXINT,
        .first_line = glimpse_try(glimpse, code + layout->code_first_line, 4)};
}

void python_code_forecast(const PythonCode *code, const PythonLayout *layout, Forecast *forecast)
{
    forecast_add(forecast, code->address,
                 layout->code_instructions ?: layout->code_lines + sizeof(uint64_t));
    forecast_add(forecast, code->name_text.address, code->name_text.size);
    forecast_add(forecast, code->file_text.address, code->file_text.size);
}

static bool finds_text(Glimpse *glimpse, const RemoteText *text)
{
    return glimpse_finds(glimpse, text->address, text->bytes, text->size);
}

bool python_code_is_there(const PythonCode *code, const PythonLayout *layout, Glimpse *glimpse)
{
    CodeIdentity identity = read_identity(glimpse, layout, code->address);
    return memcmp(&identity, &code->identity, sizeof identity) == 0 &&
           finds_text(glimpse, &code->name_text) && finds_text(glimpse, &code->file_text);
}

PythonCode *python_code_read(Glimpse *glimpse, const PythonLayout *layout, uint64_t address)
{
    if (!python_type_is(glimpse, layout, address, "code"))
        return NULL;
    PythonCode *code = g_new0(PythonCode, 1);
    code->address = address;
    code->identity = read_identity(glimpse, layout, address);
    code->first_line = code->identity.first_line <= MAX_LINE ? code->identity.first_line : 0;
    code->is_trampoline =
        layout->minor >= 13 && code->identity.name == code->identity.file && code->first_line == 0;
    code->lines = ARRAY_OF(LineStart);
    code->name = read_string(glimpse, layout, code->identity.name, false, &code->name_text);
    code->file = read_string(glimpse, layout, code->identity.file, true, &code->file_text);
    code->is_module = g_strcmp0(code->name, "<module>") == 0;
    if (!code->name || !code->file || !read_lines(glimpse, layout, code))
        g_clear_pointer(&code, python_code_free);
    return code;
}

void python_code_free(PythonCode *code)
{
    g_free(code->name_text.bytes);
    g_free(code->file_text.bytes);
    g_array_unref(code->lines);
    g_free(code);
}

size_t python_code_bytes(const PythonCode *code)
{
    return sizeof *code + code->name_text.size + code->file_text.size +
           code->lines->len * sizeof(LineStart);
}

/* An instruction without a line, such as one that cleans up, counts for the line before it. */
unsigned python_code_line(const PythonCode *code, uint64_t unit)
{
    unsigned low = 0, high = code->lines->len;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (AT(LineStart, code->lines, middle)->start <= unit)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? AT(LineStart, code->lines, low - 1)->line : code->first_line;
}
