#include "events/base/rows.h"

#include <string.h>

unsigned rows_add(GArray *rows, GArray *unused, const void *row)
{
    if (!unused || !unused->len)
        return g_array_append_vals(rows, row, 1)->len - 1;
    unsigned index = g_array_index(unused, unsigned, unused->len - 1);
    size_t size = g_array_get_element_size(rows);
    g_array_set_size(unused, unused->len - 1);
    memcpy(rows->data + index * size, row, size);
    return index;
}

void rows_forget(GHashTable *index, unsigned offset, const bool *is_used, GArray *unused)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, index);
    for (gpointer value; g_hash_table_iter_next(&entries, NULL, &value);) {
        unsigned row = GPOINTER_TO_UINT(value) - offset;
        if (is_used[row])
            continue;
        g_array_append_val(unused, row);
        g_hash_table_iter_remove(&entries);
    }
}
