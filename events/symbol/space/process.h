/* One address space, as the unwinder and the symbolizer see it. */
#pragma once

#include "events/symbol/elf/extent.h"
#include "events/symbol/runtime/vm.h"
#include "events/symbol/space/module.h"

typedef struct Process Process;

typedef struct {
    Extent extent;
    uint64_t bias;   /* runtime address minus module address */
    uint64_t serial; /* higher if mapped later */
    Module *module;  /* NULL for anonymous code */
} MappedRange;

/* Executable mappings only, sorted. */
GArray *process_regions(const Process *process);
Frame process_locate(Process *process, uint64_t address);
/* The frame to report for one that process_locate() gave: generated code changes over time. */
Frame process_pin(Process *process, Frame frame);
/* The virtual machine that may know a frame in that module, or NULL. */
Vm *process_vm(Process *process, const Module *module);
Frame process_vm_frame(Process *process, unsigned site);
