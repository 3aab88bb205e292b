/* Owns the modules: one for each file however many processes map it, and few descriptors. */
#pragma once

#include "events/symbol/space/mapping.h"
#include "events/symbol/space/module.h"

#include <sys/types.h>

typedef struct Registry Registry;

Registry *registry_new(void);
void registry_free(Registry *registry);
void registry_open_with(Registry *registry, ImageOpener open, void *data);

/* NULL for anonymous code. */
Module *registry_module_for(Registry *registry, pid_t pid, const Mapping *mapping);
Module *registry_add(Registry *registry, ModuleKind kind, const char *path);
Module *registry_kernel(Registry *registry);
/* The path must be interned. */
Module *registry_script(Registry *registry, const char *path);

/* Count the regions that map a module. Of the unmapped ones, only the latest stay open. */
void registry_hold(Registry *registry, Module *module);
void registry_release(Registry *registry, Module *module);
/* Opens a closed module again, if its path still leads to the same file. */
void registry_revive(Registry *registry, Module *module);
