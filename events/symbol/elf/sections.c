#include "events/symbol/elf/sections.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

/* Reading a file keeps all its DWARF in memory, so larger ones are mapped. */
enum { MAX_READ_BYTES = 16 << 20, COMPRESSED_BY_ZSTD = 2 };

struct Sections {
    const Image *image;
    Elf *elf;
    GPtrArray *inflated;
};

/* No debug information packs better, so a larger size is a lie. */
static uint64_t most_unpacked(size_t packed)
{
    return 256 * (uint64_t)packed + (1 << 20);
}

/* elfutils reads zlib itself, but zstd only from 0.189 on. */
static void inflate_zstd(Sections *sections, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr packing;
    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
        !gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_BY_ZSTD)
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skipped = gelf_fsize(sections->elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!data || data->d_size < skipped || packing.ch_size > most_unpacked(data->d_size))
        return;
    g_autofree void *plain = g_malloc(packing.ch_size);
    size_t size = ZSTD_decompress(plain, packing.ch_size, (const char *)data->d_buf + skipped,
                                  data->d_size - skipped);
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    if (size != packing.ch_size || !gelf_update_shdr(section, &header))
        return;
    data->d_buf = plain;
    data->d_size = size;
    data->d_type = ELF_T_BYTE;
    g_ptr_array_add(sections->inflated, g_steal_pointer(&plain));
}

Sections *sections_open(const Image *image)
{
    if (!image || !image_is_intact(image))
        return NULL;
    bool is_large = image_file_size(image) > MAX_READ_BYTES;
    Elf *elf = elf_begin(image_fd(image), is_large ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ, NULL);
    if (!elf)
        return NULL;
    Sections *sections = g_new(Sections, 1);
    *sections = (Sections){image, elf, g_ptr_array_new_with_free_func(g_free)};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        inflate_zstd(sections, section);
    return sections;
}

void sections_free(Sections *sections)
{
    elf_end(sections->elf);
    g_ptr_array_unref(sections->inflated);
    g_free(sections);
}

Elf *sections_elf(const Sections *sections)
{
    return sections->elf;
}

bool sections_are_safe(const Sections *sections)
{
    return image_file_size(sections->image) <= MAX_READ_BYTES || image_is_intact(sections->image);
}

static Bytes bytes_of(Elf_Scn *section)
{
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? bytes_over(data->d_buf, data->d_size) : bytes_over("", 0);
}

Bytes sections_find(const Sections *sections, const char *name)
{
    Elf_Scn *section = elf_section_named(sections->elf, name);
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED &&
        elf_compress(section, 0, 0) < 0)
        section = NULL;
    return bytes_of(section);
}

static bool unpack_xz(Bytes packed, int fd)
{
    enum { MAX_DECODER_BYTES = 256 << 20 };
    lzma_stream stream = {.next_in = packed.at, .avail_in = bytes_left(&packed)};
    lzma_ret state = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);
    while (state == LZMA_OK && stream.total_out < most_unpacked(bytes_left(&packed))) {
        uint8_t block[16384];
        stream.next_out = block;
        stream.avail_out = sizeof block;
        state = lzma_code(&stream, LZMA_FINISH);
        ssize_t size = stream.next_out - block;
        if (write(fd, block, size) != size)
            state = LZMA_MEM_ERROR;
    }
    lzma_end(&stream);
    return state == LZMA_STREAM_END;
}

Image *sections_unpack_symbols(const Image *image)
{
    Bytes packed = bytes_of(image_section(image, ".gnu_debugdata"));
    int fd = bytes_left(&packed) ? memfd_create("symbols", MFD_CLOEXEC) : -1;
    if (fd >= 0 && !unpack_xz(packed, fd)) {
        close(fd);
        return NULL;
    }
    return image_from_fd(fd, image_path(image));
}
