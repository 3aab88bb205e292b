#include "events/model/process.h"

#include "events/base/each.h"
#include "events/model/run.h"

GArray *processes_of_threads(const GArray *threads, const GArray *stored, unsigned **of_thread)
{
    GArray *processes = ARRAY_OF(ProcessInfo);
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL); /* pid -> row + 1 */
    *of_thread = g_new(unsigned, threads->len);
    for (unsigned i = 0, next = 0; i < threads->len; i++) {
        const Thread *thread = AT(Thread, threads, i);
        while (next < stored->len && AT(ProcessInfo, stored, next)->thread < i)
            next++;
        bool is_stored = next < stored->len && AT(ProcessInfo, stored, next)->thread == i;
        unsigned row = GPOINTER_TO_UINT(g_hash_table_lookup(latest, GINT_TO_POINTER(thread->pid)));
        if (is_stored || !row) {
            ProcessInfo process =
                is_stored ? *AT(ProcessInfo, stored, next)
                          : (ProcessInfo){.thread = i, .pid = thread->pid, .parent_thread = -1};
            /* A parent comes first, whatever a damaged file says. */
            if (process.parent_thread >= (int)i)
                process.parent_thread = -1;
            row = g_array_append_val(processes, process)->len;
            g_hash_table_insert(latest, GINT_TO_POINTER(thread->pid), GUINT_TO_POINTER(row));
        }
        (*of_thread)[i] = row - 1;
    }
    return processes;
}
