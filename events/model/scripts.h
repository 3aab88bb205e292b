/* What a profile has of interpreted programs. Each source file is a module of kind CODE_SCRIPT, and
 * the interpreter's own frames are left out wherever a script's stand for them. */
#pragma once

#include "events/model/interpreter.h"
#include "events/model/profile.h"

/* Stands where a script's frames would, if they could not be read as they were at the sample. */
#define UNREAD_SCRIPT_NAME "[Python frames dropped]"
#define UNREAD_SCRIPT_MODULE "[python]"
#define INTERPRETER_LOCK_NAME "the interpreter lock (GIL)"

/* Whether it is an interpreter's file, or stands for its collector. */
bool module_is_interpreter(const CodeModule *module);
/* Whether the source file belongs to Python's standard library. */
bool script_is_standard(const char *path);
Resource interpreter_lock(void);
