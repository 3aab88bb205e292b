#include "events/symbol/runtime/perfmap.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LINE_BYTES = 8192 };

static void add_line(CodeMap *map, char *line, Moment arrival)
{
    char *after_start, *after_size;
    Code code = {.extent.start = strtoull(line, &after_start, 16), .arrival = arrival};
    code.extent.end = code.extent.start + strtoull(after_start, &after_size, 16);
    if (!g_ascii_isspace(*after_size) || !*g_strstrip(after_size))
        return;
    code_map_name(map, after_size, &code);
    code_map_add(map, code);
}

uint64_t perf_map_read(FILE *file, uint64_t size, Moment written, CodeMap *map)
{
    char line[MAX_LINE_BYTES];
    uint64_t used = 0;
    /* A line without its end is still being written. */
    while (used < size) {
        uint64_t length = 0;
        int byte = EOF;
        for (; used + length < size && (byte = getc_unlocked(file)) != EOF && byte != '\n';
             length++)
            line[MIN(length, sizeof line - 1)] = (char)byte;
        if (byte != '\n')
            break;
        line[MIN(length, sizeof line - 1)] = '\0';
        /* The file's time is that of its last line. Of several, all may have waited in a buffer. */
        bool is_alone = length + 1 == size;
        add_line(map, line, is_alone ? (Moment){written.latest, written.latest} : written);
        used += length + 1;
    }
    return used;
}
