/* Frames in interpreted programs. Each source file is a module, shared by all processes. */
#pragma once

#include "events/symbol/space/symbolize.h"

/* Its strings must be interned. */
Frame script_frame(Spaces *spaces, const char *file, const char *function, unsigned first_line,
                   unsigned line);
/* As symbolize(), for such a frame. */
void script_symbolize(Frame frame, Symbol *symbol);
