/* An open ELF file. It is read rather than mapped, because a mapped file that someone truncates
 * kills its reader. Whoever reads from it checks image_is_intact() before trusting the result. */
#pragma once

#include "events/symbol/elf/extent.h"

#include <gelf.h>

typedef struct Image Image;

/* Opens a regular file, and never blocks on or disturbs anything else. -1 on failure. */
int open_regular_file(const char *path, int flags);

/* Takes the descriptor, which may be -1. NULL if it is not ELF. */
Image *image_from_fd(int fd, const char *path);
Image *image_open(const char *path);
/* This process's vDSO, which is that of every 64-bit process. */
Image *image_of_vdso(void);
void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

/* A closed image still knows its build id and its segments. */
void image_close(Image *image);
bool image_is_open(const Image *image);
/* Takes the descriptor; fails unless it is the same file, unchanged. */
bool image_reopen(Image *image, int fd);
/* Open, and not written to since it was first opened. */
bool image_is_intact(const Image *image);

Elf *image_elf(const Image *image);
int image_fd(const Image *image);
uint64_t image_file_size(const Image *image);
const char *image_path(const Image *image);
const char *image_build_id(const Image *image);
/* Whether its code is of the architecture that perfset was built for. */
bool image_is_native(const Image *image);
/* Where a process can start in it; 0 for a library. */
uint64_t image_entry(const Image *image);
bool image_has_dwarf(const Image *image);

/* NULL if absent, or present without contents. */
Elf_Scn *image_section(const Image *image, const char *name);
Elf_Scn *elf_section_named(Elf *elf, const char *name);
/* Empty if absent. */
Extent image_section_extent(const Image *image, const char *name);
/* Virtual address minus file offset, for the code segment within a range of the file. */
bool image_code_shift(const Image *image, uint64_t offset, uint64_t length, uint64_t *shift);
/* Where in the file the addresses start, if any of them is code. */
bool image_code_offset(const Image *image, Extent addresses, uint64_t *offset);
/* Whether a segment holds the address, .bss included. */
bool image_holds(const Image *image, uint64_t address);
bool image_read(const Image *image, uint64_t address, void *buffer, size_t size);

char *build_id_text(const uint8_t *bytes, size_t size);
