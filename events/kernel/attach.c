#include "events/kernel/attach.h"

#include "events/base/each.h"
#include "events/kernel/perf.h"
#include "events/kernel/task.h"

#include <fcntl.h>
#include <unistd.h>

Attachment *attachment_for_thread(int tid, bool on_exec)
{
    Attachment *attachment = g_new0(Attachment, 1);
    attachment->tasks = g_array_append_val(ARRAY_OF(int), tid);
    attachment->on_exec = on_exec;
    return attachment;
}

Attachment *attachment_new(const Target *target, GArray *online)
{
    bool tasks = target_is_tasks(target);
    Attachment *attachment = attachment_for_thread(tasks ? 0 : -1, target->kind == TARGET_COMMAND);
    attachment->cpus = tasks ? online : target->cpus;
    attachment->inherit = tasks;
    attachment->needs_cpu = !tasks;
    if (target->kind == TARGET_CGROUP) {
        attachment->flags = PERF_FLAG_PID_CGROUP;
        *AT(int, attachment->tasks, 0) = open(target->cgroup, O_RDONLY | O_CLOEXEC);
    } else if (target->kind == TARGET_PIDS) {
        g_array_set_size(attachment->tasks, 0);
        FOR_EACH (int, pid, target->pids) {
            g_autoptr(GArray) tids = task_threads(*pid);
            g_array_append_vals(attachment->tasks, tids->data, tids->len);
        }
    }
    return attachment;
}

void attachment_free(Attachment *attachment)
{
    if (!attachment)
        return;
    if (attachment->flags & PERF_FLAG_PID_CGROUP)
        close(*AT(int, attachment->tasks, 0));
    g_array_unref(attachment->tasks);
    g_free(attachment);
}

bool attachment_has_all(const Attachment *attachment, const Attachment *other)
{
    g_autoptr(GHashTable) attached = g_hash_table_new(NULL, NULL);
    FOR_EACH (int, tid, attachment->tasks)
        g_hash_table_add(attached, GINT_TO_POINTER(*tid));
    FOR_EACH (int, tid, other->tasks)
        if (!g_hash_table_contains(attached, GINT_TO_POINTER(*tid)))
            return false;
    return true;
}

int attachment_open(const Attachment *attachment, struct perf_event_attr attr, int task, int cpu,
                    int group)
{
    attr.inherit = attachment->inherit;
    attr.inherit_thread = attachment->threads_only;
    attr.disabled = group < 0 || attachment->starts_members;
    attr.enable_on_exec = attr.disabled && attachment->on_exec;
    return perf->open(&attr, task, cpu, group, attachment->flags);
}
