/* The data of a Go program, which is put into an ELF file at the address BASE. */
#include "events/symbol/elf/gotable.h"
#include "events/symbol/elf/registers.h"
#include "tests/fuzz/harness.h"

#include <string.h>

enum { BASE = 0x10000, TEXT = 0x1000 };

static const char section_names[] = "\0.gopclntab\0.noptrdata";

typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[4];
    char names[32];
} Prefix;

static Image *image_around(const uint8_t *data, size_t size)
{
    Elf64_Shdr all = {.sh_name = 1,
                      .sh_type = SHT_PROGBITS,
                      .sh_addr = BASE,
                      .sh_offset = sizeof(Prefix),
                      .sh_size = size};
    Prefix prefix = {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                                            ELFDATA2LSB, EV_CURRENT},
                                .e_type = ET_EXEC,
                                .e_machine = NATIVE_MACHINE,
                                .e_version = EV_CURRENT,
                                .e_phoff = offsetof(Prefix, segment),
                                .e_shoff = offsetof(Prefix, sections),
                                .e_ehsize = sizeof(Elf64_Ehdr),
                                .e_phentsize = sizeof(Elf64_Phdr),
                                .e_phnum = 1,
                                .e_shentsize = sizeof(Elf64_Shdr),
                                .e_shnum = 4,
                                .e_shstrndx = 3},
                     .segment = {PT_LOAD, PF_R, sizeof(Prefix), BASE, BASE, size, size, 1},
                     .sections = {{0},
                                  all,
                                  all,
                                  {.sh_type = SHT_STRTAB,
                                   .sh_offset = offsetof(Prefix, names),
                                   .sh_size = sizeof section_names}}};
    prefix.sections[2].sh_name += sizeof ".gopclntab";
    memcpy(prefix.names, section_names, sizeof section_names);
    g_autoptr(GByteArray) file = g_byte_array_new();
    g_byte_array_append(g_byte_array_append(file, (const uint8_t *)&prefix, sizeof prefix), data,
                        size);
    return image_open(fuzz_file("program", file->data, file->len));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Image) image = image_around(data, size);
    g_assert_nonnull(image);
    GoTable *table = go_table_open(image);
    if (!table)
        return 0;
    go_function_named(table, "main.g");
    for (uint64_t address = TEXT - 8; address < TEXT + 0x50; address += 8) {
        GoFunction function;
        SourceFrame frames[MAX_SOURCE_FRAMES];
        size_t count = go_frames_at(table, address, frames);
        g_assert_cmpint(go_function_at(table, address, &function), ==, count > 0);
        g_assert_true(!count || extent_holds(&function.extent, address));
        for (size_t i = 0; i < count; i++)
            g_assert_cmpuint(strlen(frames[i].function) + strlen(frames[i].file ?: ""), >, 0);
    }
    go_table_free(table);
    return 0;
}
