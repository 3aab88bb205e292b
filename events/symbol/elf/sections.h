/* An ELF file's debug sections as libdw needs them, however they are compressed. */
#pragma once

#include "events/base/bytes.h"
#include "events/symbol/elf/image.h"

typedef struct Sections Sections;

/* Borrows the image. NULL if it cannot be read. */
Sections *sections_open(const Image *image);
void sections_free(Sections *sections);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sections, sections_free)
Elf *sections_elf(const Sections *sections);
/* A large file is mapped, and must not be touched once someone has written to it. */
bool sections_are_safe(const Sections *sections);
/* Uncompressed; empty if absent. */
Bytes sections_find(const Sections *sections, const char *name);

/* The small ELF file with symbols that Fedora packs into .gnu_debugdata, or NULL. */
Image *sections_unpack_symbols(const Image *image);
