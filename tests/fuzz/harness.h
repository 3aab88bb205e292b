/* What the libFuzzer targets share. Every other C file here is one: see docs/testing.md. */
#pragma once

#include "sets/compiler/compiler.h"
#include "tools/analyse/report.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Leaves the bytes in a file of that name in the working folder, and returns the name. */
const char *fuzz_file(const char *name, const uint8_t *data, size_t size);

/* For the machine that a CPU file describes; NULL if the file is at fault. */
Compiler *fuzz_compiler(const char *model);
/* One of a few CPU files that differ much. */
const char *fuzz_model(size_t choice);
/* Plans all that was added to the compiler. Each formula of the plan must parse again. */
void fuzz_plan(Compiler *compiler);

/* Writes the report in every format. JSON must parse, and text must not steer a terminal. */
void fuzz_render(const Report *report);
