/* Puts a script's frames into a native call chain, in place of the interpreter's. */
#pragma once

#include "tools/digest/source.h"
#include "tools/source/script_looks.h"

typedef struct Weaver Weaver;

Weaver *weaver_new(Spaces *spaces, ScriptLooks *looks);
void weaver_free(Weaver *weaver);
/* Room for the stack pointer of each frame of the next chain; 0 where it is not known. */
uint64_t *weaver_stack_pointers(Weaver *weaver);
void weaver_weave(Weaver *weaver, const Record *sample, CallChain *chain);
/* For when a process's last thread has ended. */
void weaver_forget(Weaver *weaver, int pid);
