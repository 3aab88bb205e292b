/* Cgroups with programs in them, and memory that grows. */
#include "tests/replay/scene.h"

#include "events/base/each.h"

#include <unistd.h>

static const uint64_t FREED = 1ULL << 46;

STATEMENT(cgroup)
{
    const char *path = line_word(line, "a path");
    Recording *recording = scene.recording;
    if (recording->target_kind != TARGET_CGROUP) {
        recording->target_kind = TARGET_CGROUP;
        g_free(recording->target);
        recording->target = g_strconcat("cgroup ", path, NULL);
        scene.options.pids = ARRAY_OF(int);
    }
    scene.cgroup = path;
}

STATEMENT(resident)
{
    Actor *actor = actor_of(line);
    const char *size = line_word(line, "a size");
    actor->anonymous = *size == '+'   ? actor->anonymous + number_in(line, size + 1)
                       : *size == '-' ? actor->anonymous - number_in(line, size + 1)
                                      : (uint64_t)number_in(line, size);
    Record *look = actor_emit(actor, RECORD_MEMORY_LOOK);
    look->memory.anonymous = actor->anonymous;
    look->memory.shared = line_number(line, "shared", 0);
    look->memory.reserved = line_number(line, "reserved", (int64_t)actor->anonymous);
}

STATEMENT(first_touch)
{
    static uint64_t next_page = 1 << 20;
    uint64_t bytes = number_in(line, line_word(line, "a size"));
    uint64_t address = line_number(line, "at", (int64_t)(next_page += getpagesize()));
    address |= line_flag(line, "freed") ? FREED : 0;
    Record *fault = actor_sample(actor_of(line), ROLE_KEPT_PAGE, site_of(line));
    fault->sample.address = address;
    fault->sample.period = bytes;
}

PageState services_page_state(G_GNUC_UNUSED RecordSource *source, G_GNUC_UNUSED int pid,
                              uint64_t address)
{
    return address & FREED ? PAGE_ABSENT : PAGE_OWN;
}
