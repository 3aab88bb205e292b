#include "events/symbol/elf/image.h"

#include "events/base/each.h"
#include "events/symbol/elf/registers.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

struct Image {
    int fd;
    char *memory; /* in place of a file, for the vDSO */
    struct stat status;
    Elf *elf;
    char *path;
    char *build_id;
    GArray *segments; /* GElf_Phdr */
    uint64_t entry;
    bool is_native;
};

int open_regular_file(const char *path, int flags)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
}

char *build_id_text(const uint8_t *bytes, size_t size)
{
    GString *text = g_string_sized_new(2 * size);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, FALSE);
}

static bool needs_libraries(Elf *elf, const GElf_Phdr *dynamic)
{
    Elf_Data *data = elf_getdata_rawchunk(elf, dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_NEEDED)
            return true;
    return false;
}

static bool read_headers(Image *image)
{
    GElf_Ehdr header;
    size_t count;
    if (!image->elf || !gelf_getehdr(image->elf, &header) || elf_getphdrnum(image->elf, &count))
        return false;
    image->is_native = header.e_machine == NATIVE_MACHINE && header.e_ident[EI_CLASS] == ELFCLASS64;

    bool has_interpreter = false, is_dependent = false;
    GElf_Phdr segment;
    for (size_t i = 0; i < count && gelf_getphdr(image->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            g_array_append_val(image->segments, segment);
        has_interpreter |= segment.p_type == PT_INTERP;
        is_dependent |= segment.p_type == PT_DYNAMIC && needs_libraries(image->elf, &segment);
    }
    /* Older linkers give libraries an entry too: the start of .text. */
    if (!image->memory && (has_interpreter || !is_dependent))
        image->entry = header.e_entry;

    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(image->elf, &id);
    if (size > 1 && size <= 64)
        image->build_id = build_id_text(id, size);
    return true;
}

static Image *image_new(int fd, const char *path)
{
    elf_version(EV_CURRENT);
    Image *image = g_new0(Image, 1);
    image->fd = fd;
    image->path = g_strdup(path);
    image->segments = ARRAY_OF(GElf_Phdr);
    return image;
}

Image *image_from_fd(int fd, const char *path)
{
    if (fd < 0)
        return NULL;
    g_autoptr(Image) image = image_new(fd, path);
    if (fstat(fd, &image->status) != 0)
        return NULL;
    image->elf = elf_begin(fd, ELF_C_READ, NULL);
    return read_headers(image) ? g_steal_pointer(&image) : NULL;
}

Image *image_open(const char *path)
{
    return image_from_fd(open_regular_file(path, 0), path);
}

Image *image_of_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    g_autoptr(Image) image = image_new(-1, "[vdso]");
    image->status.st_size = header->e_shoff + header->e_shnum * header->e_shentsize;
    image->memory = g_memdup2(header, image->status.st_size);
    image->elf = elf_memory(image->memory, image->status.st_size);
    return read_headers(image) ? g_steal_pointer(&image) : NULL;
}

void image_close(Image *image)
{
    g_clear_pointer(&image->elf, elf_end);
    if (image->fd >= 0)
        close(image->fd);
    image->fd = -1;
}

void image_free(Image *image)
{
    image_close(image);
    g_array_unref(image->segments);
    g_free(image->memory);
    g_free(image->path);
    g_free(image->build_id);
    g_free(image);
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool same_contents(const struct stat *a, const struct stat *b)
{
    return a->st_size == b->st_size && same_time(a->st_mtim, b->st_mtim);
}

bool image_is_open(const Image *image)
{
    return image->elf != NULL;
}

bool image_reopen(Image *image, int fd)
{
    struct stat now;
    if (fd < 0)
        return false;
    image->fd = fd;
    /* While it was closed its inode number could be reused, which only ctime is sure to show. */
    if (fstat(fd, &now) == 0 && now.st_ino == image->status.st_ino &&
        same_contents(&now, &image->status) && same_time(now.st_ctim, image->status.st_ctim))
        image->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!image->elf)
        image_close(image);
    return image_is_open(image);
}

bool image_is_intact(const Image *image)
{
    struct stat now;
    if (image->memory)
        return true;
    return image->elf && fstat(image->fd, &now) == 0 && same_contents(&now, &image->status);
}

Elf *image_elf(const Image *image)
{
    return image->elf;
}

int image_fd(const Image *image)
{
    return image->fd;
}

uint64_t image_file_size(const Image *image)
{
    return image->status.st_size;
}

const char *image_path(const Image *image)
{
    return image->path;
}

const char *image_build_id(const Image *image)
{
    return image->build_id;
}

bool image_is_native(const Image *image)
{
    return image->is_native;
}

uint64_t image_entry(const Image *image)
{
    return image->entry;
}

bool image_has_dwarf(const Image *image)
{
    return image_section(image, ".debug_info") || image_section(image, ".zdebug_info");
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
            return section;
    }
    return NULL;
}

Elf_Scn *image_section(const Image *image, const char *name)
{
    return elf_section_named(image->elf, name);
}

Extent image_section_extent(const Image *image, const char *name)
{
    GElf_Shdr header;
    if (!gelf_getshdr(image_section(image, name), &header))
        return (Extent){0, 0};
    return (Extent){header.sh_addr, header.sh_addr + header.sh_size};
}

bool image_code_shift(const Image *image, uint64_t offset, uint64_t length, uint64_t *shift)
{
    /* Segments can share a page of the file, so the executable one is preferred. */
    bool found = false;
    FOR_EACH (GElf_Phdr, segment, image->segments) {
        if (segment->p_offset >= offset + length || segment->p_offset + segment->p_filesz <= offset)
            continue;
        found = true;
        *shift = segment->p_vaddr - segment->p_offset;
        if (segment->p_flags & PF_X)
            break;
    }
    return found;
}

bool image_code_offset(const Image *image, Extent addresses, uint64_t *offset)
{
    FOR_EACH (GElf_Phdr, segment, image->segments)
        if (segment->p_flags & PF_X && addresses.start < segment->p_vaddr + segment->p_filesz &&
            addresses.end > segment->p_vaddr) {
            *offset = addresses.start - segment->p_vaddr + segment->p_offset;
            return true;
        }
    return false;
}

bool image_holds(const Image *image, uint64_t address)
{
    FOR_EACH (GElf_Phdr, segment, image->segments)
        if (address - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

bool image_read(const Image *image, uint64_t address, void *buffer, size_t size)
{
    FOR_EACH (GElf_Phdr, segment, image->segments) {
        uint64_t within = address - segment->p_vaddr, offset = segment->p_offset + within;
        if (within >= segment->p_filesz)
            continue;
        if (offset > image_file_size(image) || size > image_file_size(image) - offset)
            return false;
        if (!image->memory)
            return pread(image->fd, buffer, size, offset) == (ssize_t)size;
        memcpy(buffer, image->memory + offset, size);
        return true;
    }
    return false;
}
