#include "events/kernel/pagemap.h"

#include "events/kernel/life.h"
#include "events/kernel/procfs.h"
#include "events/kernel/sysfile.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

bool memory_sizes(int pid, int tid, MemorySizes *sizes)
{
    char path[64], text[160];
    uint64_t resident, shared, data, page = getpagesize();
    snprintf(path, sizeof path, "/proc/%d/task/%d/statm", proc_id(pid), proc_id(tid));
    if (!read_start(AT_FDCWD, path, text, sizeof text) ||
        sscanf(text, "%*u %" SCNu64 " %" SCNu64 " %*u %*u %" SCNu64, &resident, &shared, &data) !=
            3)
        return false;
    *sizes = (MemorySizes){(resident - MIN(shared, resident)) * page, shared * page, data * page};
    return data > 0;
}

int pagemap_open(int pid)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/pagemap", proc_id(process_living_thread(pid)));
    return open(path, O_RDONLY | O_CLOEXEC);
}

PageState pagemap_state(int fd, uint64_t address)
{
    enum { EXCLUSIVE = 56, OF_FILE = 61, SWAPPED = 62, PRESENT = 63 };
    uint64_t entry;
    if (pread(fd, &entry, sizeof entry, (off_t)(address / getpagesize() * sizeof entry)) !=
        sizeof entry)
        return PAGE_UNKNOWN;
    if (entry >> OF_FILE & 1 || !(entry >> PRESENT & 1 || entry >> SWAPPED & 1))
        return PAGE_ABSENT;
    return entry >> EXCLUSIVE & 1 ? PAGE_OWN : PAGE_SHARED;
}
