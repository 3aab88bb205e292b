#include "events/symbol/python/build.h"

#include "events/symbol/elf/symbols.h"

#include <string.h>

enum { TABLE_BYTES = 1024, VERSION_3_10 = 0x030a00f0 };

static uint64_t exported(const Image *image, const char *name)
{
    g_autoptr(GHashTable) exports = symbols_exported_data(image, name);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(exports, ""));
}

static uint32_t exported_version(const Image *image)
{
    uint32_t version = 0;
    uint64_t address = exported(image, "Py_Version");
    if (address)
        return image_read(image, address, &version, sizeof version) ? version : 0;
    /* Py_Version came with 3.11, and this with 3.10. */
    return exported(image, "PyExc_EncodingWarning") ? VERSION_3_10 : 0;
}

bool python_build_of(const Image *image, PythonBuild *build)
{
    *build = (PythonBuild){.runtime = image_section_extent(image, ".PyRuntime")};
    if (build->runtime.end == build->runtime.start)
        return strstr(image_path(image), "python") && exported(image, "PyCode_Type");
    uint8_t table[TABLE_BYTES];
    size_t size = image_read(image, build->runtime.start, table, sizeof table) ? sizeof table : 0;
    build->version = python_table_version(table, size) ?: exported_version(image);
    build->has_layout =
        image_is_native(image) && python_layout(&build->layout, build->version, table, size);
    return true;
}
