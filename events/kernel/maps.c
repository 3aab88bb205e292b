#include "events/kernel/maps.h"

#include "events/model/each.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

GArray *maps_read(int tid)
{
    GArray *areas = ARRAY_OF(MemoryArea);
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        MemoryArea area;
        char access[5];
        uint64_t major, minor, inode;
        int name_at;
        if (sscanf(*line,
                   "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %" SCNx64 ":%" SCNx64 " %" SCNu64 " %n",
                   &area.start, &area.end, access, &area.offset, &major, &minor, &inode,
                   &name_at) != 7)
            continue;
        area.file = inode ^ minor << 40 ^ major << 52;
        area.shared = access[3] == 's';
        area.name = g_intern_string(*line + name_at);
        g_array_append_val(areas, area);
    }
    return areas;
}

static int compare_address(const void *address, const void *element)
{
    const MemoryArea *area = element;
    uint64_t at = *(const uint64_t *)address;
    return (at >= area->end) - (at < area->start);
}

const MemoryArea *maps_find(const GArray *areas, uint64_t address)
{
    return areas->len
               ? bsearch(&address, areas->data, areas->len, sizeof(MemoryArea), compare_address)
               : NULL;
}
