/* The kernel's function names. */
#pragma once

#include "events/symbol/elf/extent.h"

typedef struct Kallsyms Kallsyms;

/* Reads a file in the format of /proc/kallsyms. The table is empty if addresses are hidden. */
Kallsyms *kallsyms_load(const char *path);
/* The running kernel's. Reading them takes 0.1 s, which can be done ahead, before there are
 * threads. */
Kallsyms *kallsyms_load_running(void);
void kallsyms_read_ahead(void);
/* Has another thread begin that, and go on until kallsyms_read_ahead is called. */
void kallsyms_begin_reading(void);
void kallsyms_free(Kallsyms *kallsyms);
/* NULL if unknown. */
const char *kallsyms_find(const Kallsyms *kallsyms, uint64_t address, Extent *extent);
/* How many functions of the same name come before the one at the address. */
unsigned kallsyms_namesakes_before(const Kallsyms *kallsyms, uint64_t address);
