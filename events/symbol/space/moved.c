#include "events/symbol/space/moved.h"

#include "events/base/each.h"
#include "events/symbol/space/module-private.h"

#include <sys/mman.h>

bool code_is_moved(GArray *regions, const MappedRange *range, pid_t pid, MemoryReader *read)
{
    size_t count = extents_up_to(regions, range->extent.end - 1);
    const MappedRange *old = count ? AT(MappedRange, regions, count - 1) : NULL;
    if ((range->module && range->module->image) || !old || !old->module || !old->module->image ||
        old->extent.end <= range->extent.start)
        return false;
    /* A library may have been unloaded, which leaves no record. A program cannot be. */
    if (image_entry(old->module->image))
        return true;
    uint8_t then[256], now[sizeof then];
    uint64_t start = MAX(old->extent.start, range->extent.start);
    return read && read(pid, start, now, sizeof now) == sizeof now &&
           image_read(old->module->image, start - old->bias, then, sizeof then) &&
           memcmp(then, now, sizeof now) == 0;
}

static Mapping mapping_of(const MemoryArea *area)
{
    return (Mapping){.start = area->start,
                     .length = area->end - area->start,
                     .offset = area->offset,
                     .major = area->major,
                     .minor = area->minor,
                     .inode = area->inode,
                     .prot = PROT_EXEC,
                     .path = area->name};
}

static const Image *image_of(Registry *registry, pid_t pid, const MemoryArea *area)
{
    Mapping mapping = mapping_of(area);
    const Module *module = registry_module_for(registry, pid, &mapping);
    return module ? module->image : NULL;
}

/* The file's other segments are still mapped beside its code, and tell where that was loaded. */
Mapping mapping_behind(Registry *registry, pid_t pid, const GArray *areas, const MemoryArea *area)
{
    size_t index = area - AT(MemoryArea, areas, 0);
    for (int side = -1; side <= 1 && !image_of(registry, pid, area); side += 2) {
        const MemoryArea *beside = index + side < areas->len ? area + side : NULL;
        const Image *image = beside ? image_of(registry, pid, beside) : NULL;
        uint64_t shift, offset;
        if (!image || !image_code_shift(image, beside->offset, beside->end - beside->start, &shift))
            continue;
        uint64_t bias = beside->start - beside->offset - shift;
        if (!image_code_offset(image, (Extent){area->start - bias, area->end - bias}, &offset))
            continue;
        Mapping mapping = mapping_of(beside);
        mapping.start = area->start;
        mapping.length = area->end - area->start;
        mapping.offset = offset;
        return mapping;
    }
    return mapping_of(area);
}
