/* How a module's code gets its names, and why it lacks any. */
#pragma once

#include "events/symbol/runtime/notes.h"
#include "events/symbol/space/module.h"

/* The language runtime that it is a part of, or runs on; or NULL. */
const char *module_runtime(Module *module);
/* From what has been looked for so far: it opens nothing. */
NamingNotes module_notes(Module *module);
/* Whether names have arrived since the last call, so that nameless frames may now have some. */
bool module_has_new_names(Module *module);
