/*
 * libdw joins a skeleton only with a .dwo file that the skeleton names. So the unit is copied into
 * such a file in memory, and gets a new skeleton that names it.
 */
#include "events/symbol/elf/split.h"

#include "events/base/each.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <unistd.h>

typedef enum { PART_INFO, PART_ABBREV, PART_OFFSETS, PART_RANGES, PART_STRINGS, PARTS } Part;

static const char *const part_names[PARTS] = {".debug_info.dwo", ".debug_abbrev.dwo",
                                              ".debug_str_offsets.dwo", ".debug_rnglists.dwo",
                                              ".debug_str.dwo"};

typedef struct {
    GByteArray *info, *abbreviations;
    GString *section_names;
    Elf *elf;
    Dwarf *dwarf;
} Skeleton;

struct SplitUnits {
    const Sections *sections;
    const char *root;
    char *folder;
    Image *package_image;
    Sections *package;
    GArray *skeletons;
};

static Image *open_there_or_here(const char *root, const char *path)
{
    g_autofree char *there = g_strconcat(root, path, NULL);
    return image_open(there) ?: *root ? image_open(path) : NULL;
}

SplitUnits *split_units_new(const Sections *skeletons, const char *root, const char *path)
{
    g_autofree char *package = g_strconcat(path, ".dwp", NULL);
    SplitUnits *units = g_new(SplitUnits, 1);
    *units = (SplitUnits){
        skeletons,         root, g_path_get_dirname(path), open_there_or_here(root, package), NULL,
        ARRAY_OF(Skeleton)};
    units->package = sections_open(units->package_image);
    return units;
}

void split_units_free(SplitUnits *units)
{
    FOR_EACH (Skeleton, skeleton, units->skeletons) {
        dwarf_end(skeleton->dwarf);
        elf_end(skeleton->elf);
        g_byte_array_unref(skeleton->info);
        g_byte_array_unref(skeleton->abbreviations);
        g_string_free(skeleton->section_names, TRUE);
    }
    g_array_unref(units->skeletons);
    g_clear_pointer(&units->package, sections_free);
    g_clear_pointer(&units->package_image, image_free);
    g_free(units->folder);
    g_free(units);
}

static Elf_Scn *add_section(Elf *elf, GString *names, const char *name, unsigned type)
{
    Elf_Scn *section = elf_newscn(elf);
    gelf_update_shdr(section, &(GElf_Shdr){.sh_name = names->len, .sh_type = type});
    g_string_append_len(names, name, (gssize)strlen(name) + 1);
    return section;
}

static void fill_section(Elf_Scn *section, Bytes contents)
{
    Elf_Data *data = elf_newdata(section);
    if (data)
        *data =
            (Elf_Data){(void *)contents.at, ELF_T_BYTE, EV_CURRENT, bytes_left(&contents), 0, 1};
}

/* Borrows the contents and `all_names`, which it fills. Nothing is written to `fd` yet. */
static Elf *build_elf(int fd, const char *const *names, const Bytes *contents, size_t count,
                      GString *all_names)
{
    Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
    Elf64_Ehdr *header = elf64_newehdr(elf);
    if (!header)
        return elf;
    header->e_ident[EI_DATA] = ELFDATA2LSB;
    header->e_version = EV_CURRENT;
    g_string_append_c(all_names, '\0');
    for (size_t i = 0; i < count; i++)
        if (bytes_left(&contents[i]))
            fill_section(add_section(elf, all_names, names[i], SHT_PROGBITS), contents[i]);
    Elf_Scn *table = add_section(elf, all_names, ".shstrtab", SHT_STRTAB);
    fill_section(table, bytes_over(all_names->str, all_names->len));
    header->e_shstrndx = elf_ndxscn(table);
    elf_update(elf, ELF_C_NULL);
    return elf;
}

/* Narrows each part to what the package's index gives the unit. */
static bool narrow_to_unit(Bytes index, uint64_t id, Bytes *parts)
{
    uint32_t version = bytes_u32(&index), columns = bytes_u32(&index), rows = bytes_u32(&index),
             slots = bytes_u32(&index), row = 0;
    Bytes ids = bytes_part(&index, slots, 8), row_numbers = bytes_part(&index, slots, 4),
          kinds = bytes_part(&index, columns, 4),
          offsets = bytes_part(&index, (uint64_t)rows * columns, 4),
          sizes = bytes_part(&index, (uint64_t)rows * columns, 4);
    while (!row && !index.overrun && bytes_left(&ids)) {
        uint32_t number = bytes_u32(&row_numbers);
        row = bytes_u64(&ids) == id ? number : 0;
    }
    if (!row || row > rows)
        return false;
    bytes_take(&offsets, (uint64_t)(row - 1) * columns, 4);
    bytes_take(&sizes, (uint64_t)(row - 1) * columns, 4);
    const uint32_t kind_of[PART_STRINGS] = {1, 3, 6, version == 5 ? 8 : UINT32_MAX};
    while (bytes_left(&kinds)) {
        uint32_t kind = bytes_u32(&kinds), offset = bytes_u32(&offsets), size = bytes_u32(&sizes);
        for (Part part = 0; part < PART_STRINGS; part++)
            if (kind == kind_of[part])
                parts[part] = bytes_within(parts[part], offset, size);
    }
    return true;
}

/* A package has one table of strings for all units, too large to copy for each. */
static void keep_own_strings(Bytes *parts, unsigned version, GByteArray *offsets, GString *strings)
{
    Bytes old = parts[PART_OFFSETS], header = bytes_part(&old, version >= 5, 8);
    g_byte_array_append(offsets, header.at, bytes_left(&header));
    size_t most = 2 * bytes_left(&parts[PART_STRINGS]);
    while (bytes_left(&old) >= 4 && strings->len <= most) {
        const char *text = bytes_string_at(parts[PART_STRINGS], bytes_u32(&old)) ?: "";
        g_byte_array_append(offsets, (const uint8_t *)&(uint32_t){strings->len}, 4);
        g_string_append_len(strings, text, (gssize)strlen(text) + 1);
    }
    parts[PART_OFFSETS] = bytes_over(offsets->data, offsets->len);
    parts[PART_STRINGS] = bytes_over(strings->str, strings->len);
}

static bool write_unit(int fd, const Sections *from, uint64_t id, unsigned version)
{
    if (!from || !sections_are_safe(from))
        return false;
    Bytes parts[PARTS], index = sections_find(from, ".debug_cu_index");
    for (Part part = 0; part < PARTS; part++)
        parts[part] = sections_find(from, part_names[part]);
    g_autoptr(GByteArray) offsets = g_byte_array_new();
    g_autoptr(GString) strings = g_string_new("");
    g_autoptr(GString) names = g_string_new("");
    if (bytes_left(&index)) {
        if (!narrow_to_unit(index, id, parts))
            return false;
        keep_own_strings(parts, version, offsets, strings);
    }
    Elf *elf = build_elf(fd, part_names, parts, PARTS, names);
    bool written = elf_update(elf, ELF_C_WRITE) > 0;
    elf_end(elf);
    return written;
}

static void put(GByteArray *bytes, uint64_t value, unsigned size)
{
    g_byte_array_append(bytes, (const uint8_t *)&value, size);
}

static void declare(Skeleton *skeleton, unsigned name, unsigned form)
{
    /* Two bytes of LEB128 hold any attribute's name. */
    put(skeleton->abbreviations, (name & 0x7f) | 0x80 | (name >> 7) << 8, 2);
    put(skeleton->abbreviations, form, 1);
}

static void copy_offset(Skeleton *skeleton, Dwarf_Die *original, unsigned name)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(original, name, &attribute) || attribute.form != DW_FORM_sec_offset)
        return;
    declare(skeleton, name, DW_FORM_sec_offset);
    g_byte_array_append(skeleton->info, attribute.valp, 4);
}

static void write_skeleton(Skeleton *skeleton, Dwarf_Die *original, uint64_t id, unsigned version,
                           const char *unit_path)
{
    GByteArray *info = skeleton->info;
    put(info, 0, 4);
    put(info, version, 2);
    put(skeleton->abbreviations, 1, 1);
    put(skeleton->abbreviations, version >= 5 ? DW_TAG_skeleton_unit : DW_TAG_compile_unit, 2);
    if (version >= 5) {
        put(info, DW_UT_skeleton | sizeof(uint64_t) << 8, 6);
        put(info, id, 8);
        put(info, 1, 1);
    } else {
        put(info, 0, 4);
        put(info, sizeof(uint64_t), 1);
        put(info, 1, 1);
        declare(skeleton, DW_AT_GNU_dwo_id, DW_FORM_data8);
        put(info, id, 8);
    }
    declare(skeleton, version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name, DW_FORM_string);
    g_byte_array_append(info, (const uint8_t *)unit_path, strlen(unit_path) + 1);
    Dwarf_Addr base = 0;
    dwarf_lowpc(original, &base);
    declare(skeleton, DW_AT_low_pc, DW_FORM_addr);
    put(info, base, 8);
    copy_offset(skeleton, original, DW_AT_addr_base);
    copy_offset(skeleton, original, DW_AT_GNU_addr_base);
    copy_offset(skeleton, original, DW_AT_GNU_ranges_base);
    put(skeleton->abbreviations, 0, 3);
    memcpy(info->data, &(uint32_t){info->len - 4}, 4);
}

static bool join(SplitUnits *units, Dwarf_Die *original, const Sections *from, Dwarf_Die *whole)
{
    Dwarf_Half version;
    uint64_t id;
    int fd = dwarf_cu_info(original->cu, &version, NULL, NULL, NULL, &id, NULL, NULL) == 0
                 ? memfd_create("unit", MFD_CLOEXEC)
                 : -1;
    if (fd < 0)
        return false;
    whole->addr = NULL;
    if (write_unit(fd, from, id, version)) {
        static const char *const names[] = {".debug_info", ".debug_abbrev", ".debug_addr",
                                            ".debug_ranges"};
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
        Skeleton skeleton = {g_byte_array_new(), g_byte_array_new(), g_string_new(""), NULL, NULL};
        write_skeleton(&skeleton, original, id, version, path);
        Bytes contents[] = {bytes_over(skeleton.info->data, skeleton.info->len),
                            bytes_over(skeleton.abbreviations->data, skeleton.abbreviations->len),
                            sections_find(units->sections, names[2]),
                            sections_find(units->sections, names[3])};
        skeleton.elf = build_elf(fd, names, contents, G_N_ELEMENTS(names), skeleton.section_names);
        skeleton.dwarf = dwarf_begin_elf(skeleton.elf, DWARF_C_READ, NULL);
        Dwarf_CU *unit;
        dwarf_get_units(skeleton.dwarf, NULL, &unit, NULL, NULL, NULL, whole);
        g_array_append_val(units->skeletons, skeleton);
    }
    close(fd);
    return whole->addr != NULL;
}

bool split_units_find(SplitUnits *units, Dwarf_Die *skeleton, Dwarf_Die *whole)
{
    if (units->package && join(units, skeleton, units->package, whole))
        return true;
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute))
            ?: dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
    if (!name)
        return false;
    const char *built_in = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    g_autofree char *base = g_path_get_basename(name);
    const char *places[][2] = {{g_path_is_absolute(name) ? "/" : built_in ?: ".", name},
                               {units->folder, name},
                               {units->folder, base}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(places[i][0], places[i][1], NULL);
        g_autoptr(Image) image = open_there_or_here(units->root, path);
        g_autoptr(Sections) sections = sections_open(image);
        if (sections && join(units, skeleton, sections, whole))
            return true;
    }
    return false;
}
