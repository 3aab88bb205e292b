#include "events/kernel/emulation.h"

#include "events/kernel/host.h"
#include "events/kernel/sysfile.h"

#include <string.h>

static bool mentions(const char *path, const char *word)
{
    g_autofree char *text = sysfile_read("%s", path);
    return text && strstr(text, word);
}

NodesKind host_nodes_kind(void)
{
    /* QEMU makes up any nodes that it is asked for, and so does the kernel with numa=fake. */
    if (mentions("/proc/cmdline", "numa=fake") ||
        mentions("/sys/class/dmi/id/sys_vendor", "QEMU") ||
        mentions("/sys/firmware/devicetree/base/compatible", "linux,dummy-virt"))
        return NODES_EMULATED;
    return host_cpu()->virtual_machine ? NODES_VIRTUAL : NODES_REAL;
}
