/* What the shells' completion scripts ask for. It follows from the commands' own tables. */
#pragma once

#include "tools/cli/command.h"

/*
 * `words` follow "perfset", and the last is the one being typed. Prints:
 *   the start of that word which stays, such as "--sets=tlb,";
 *   what the shell adds: "files", "files EXTENSION|...", "pids", "command INDEX" or nothing;
 *   each word that may follow that start, with a tab and a description.
 */
void print_completions(const Command *const *commands, size_t count, char **words);
