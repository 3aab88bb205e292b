/* What the names in a stack say about the JVM, Node and Go: whose code it is, what it waits for,
 * and whether it does the runtime's own work. */
#pragma once

#include "events/model/profile.h"

#define GO_IDLE_NAME "work for Go's scheduler"

/* Whether it is the runtime's or its standard library's, in a module that also has the user's. */
bool function_is_runtimes(const CodeModule *module, const Function *function);

/* These runtimes make all of their waits from one or two system calls. If the stack tells which it
 * is, replaces the resource. */
bool runtime_refine_wait(const Profile *profile, unsigned stack, Resource *resource);

typedef enum { CHORE_NONE, CHORE_COLLECTING, CHORE_COMPILING, CHORE_COUNT } Chore;

Chore chore_of_function(const CodeModule *module, const Function *function);
/* By the name of a JVM's thread. */
Chore chore_of_thread(const char *name);
