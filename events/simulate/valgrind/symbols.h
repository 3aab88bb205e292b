/* The symbols of a program or library that has just been mapped. */
#pragma once

#include "events/simulate/valgrind/tool.h"

typedef void SymbolVisitor(const HChar *name, Addr address, SizeT bytes, bool is_function);
/* Gets the part of the data that starts as zeros, and so is not mapped from the file. */
typedef void BssVisitor(const HChar *path, Addr address, SizeT bytes);

/* `segment` is the file's code. A file that is no ELF, or is damaged, has none. */
void symbols_visit(const NSegment *segment, const HChar *path, SymbolVisitor *visit,
                   BssVisitor *visit_bss);
