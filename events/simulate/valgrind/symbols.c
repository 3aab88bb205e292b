#include "events/simulate/valgrind/symbols.h"

#include <elf.h>

/* Followed by a 0. NULL unless the file has all of it. */
static void *read_part(Int fd, uint64_t offset, uint64_t bytes)
{
    if (bytes > 1 << 30)
        return NULL;
    HChar *part = VG_(calloc)("perfset", bytes + 1, 1);
    SysRes result = VG_(pread)(fd, part, (Int)bytes, (OffT)offset);
    if (!sr_isError(result) && sr_Res(result) == bytes)
        return part;
    VG_(free)(part);
    return NULL;
}

static bool find_bias(const Elf64_Phdr *parts, unsigned count, const NSegment *segment, Addr *bias)
{
    bool found = false;
    for (unsigned i = 0; !found && i < count; i++) {
        found = parts[i].p_type == PT_LOAD && parts[i].p_flags & PF_X &&
                VG_PGROUNDDN(parts[i].p_offset) == (Addr)segment->offset;
        *bias = segment->start - VG_PGROUNDDN(parts[i].p_vaddr);
    }
    return found;
}

static void visit_table(Int fd, const Elf64_Shdr *table, const Elf64_Shdr *texts, Addr bias,
                        SymbolVisitor *visit)
{
    Elf64_Sym *symbols = read_part(fd, table->sh_offset, table->sh_size);
    HChar *names = read_part(fd, texts->sh_offset, texts->sh_size);
    for (SizeT i = 0; symbols && names && i < table->sh_size / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        unsigned type = ELF64_ST_TYPE(symbol->st_info);
        if ((type == STT_FUNC || type == STT_OBJECT) && symbol->st_size && symbol->st_shndx &&
            symbol->st_shndx < SHN_LORESERVE && symbol->st_name < texts->sh_size)
            visit(names + symbol->st_name, bias + symbol->st_value, symbol->st_size,
                  type == STT_FUNC);
    }
    VG_(free)(symbols);
    VG_(free)(names);
}

void symbols_visit(const NSegment *segment, const HChar *path, SymbolVisitor *visit,
                   BssVisitor *visit_bss)
{
    Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
    if (fd < 0)
        return;
    Addr bias = 0;
    Elf64_Ehdr *header = read_part(fd, 0, sizeof *header);
    Elf64_Shdr *sections = NULL, *best = NULL;
    Elf64_Phdr *parts = header && VG_(memcmp)(header->e_ident, ELFMAG, SELFMAG) == 0
                            ? read_part(fd, header->e_phoff, header->e_phnum * sizeof *parts)
                            : NULL;
    bool is_placed = parts && find_bias(parts, header->e_phnum, segment, &bias);
    for (unsigned i = 0; is_placed && i < header->e_phnum; i++)
        if (parts[i].p_type == PT_LOAD && parts[i].p_memsz > parts[i].p_filesz)
            visit_bss(path, bias + parts[i].p_vaddr + parts[i].p_filesz,
                      parts[i].p_memsz - parts[i].p_filesz);
    if (is_placed)
        sections = read_part(fd, header->e_shoff, header->e_shnum * sizeof *sections);
    for (unsigned i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !best))
            best = &sections[i];
    if (best && best->sh_link < header->e_shnum)
        visit_table(fd, best, &sections[best->sh_link], bias, visit);
    VG_(free)(parts);
    VG_(free)(sections);
    VG_(free)(header);
    VG_(close)(fd);
}
