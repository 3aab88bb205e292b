#include "events/symbol/jvm/flags.h"

#include "events/kernel/procfs.h"
#include "events/symbol/elf/symbols.h"

#include <fcntl.h>
#include <unistd.h>

enum { MAX_FLAGS = 4096, ORIGIN_MASK = 15 };

static uint64_t find_flag(const JvmLayout *layout)
{
    uint64_t flag = jvm_get(layout, 0, layout->flags),
             count = MIN(jvm_get(layout, 0, layout->flag_count), MAX_FLAGS);
    for (; count > 0; count--, flag += layout->flag_bytes.at) {
        g_autofree char *name =
            remote_string(layout->memory, jvm_get(layout, flag, layout->flag_name));
        if (g_strcmp0(name, "DebugNonSafepoints") == 0)
            return flag;
    }
    return 0;
}

uint64_t jvm_details_flag(const JvmLayout *layout)
{
    return jvm_get(layout, find_flag(layout), layout->flag_value);
}

static size_t read_through(int fd, uint64_t address, void *buffer, size_t size)
{
    ssize_t length = pread(fd, buffer, size, (off_t)address);
    return MAX(length, 0);
}

bool jvm_ask_for_details(int pid, const Image *library, uint64_t bias)
{
    /* The descriptor keeps its address space, so no exec can come between read and write. */
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", proc_id(pid));
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    g_autoptr(GHashTable) exports = symbols_exported_data(library, JVM_EXPORT_PREFIX);
    Remote *memory = remote_new(fd, read_through);
    JvmLayout layout;
    uint64_t flag = jvm_layout_read(&layout, memory, exports, bias) ? find_flag(&layout) : 0,
             value = flag ? jvm_get(&layout, flag, layout.flag_value) : 0;
    bool is_users_choice = flag && jvm_get(&layout, flag, layout.flag_origin) & ORIGIN_MASK;
    Extent data = image_section_extent(library, ".data");
    bool is_done =
        is_users_choice ||
        (value && data.start && value - bias >= data.start && image_holds(library, value - bias) &&
         remote_number(memory, value, 1) <= 1 && pwrite(fd, "\1", 1, (off_t)value) == 1);
    remote_free(memory);
    close(fd);
    return is_done;
}
