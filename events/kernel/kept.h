/* What perfset keeps of this host from run to run, in the user's data folder. */
#pragma once

#include "events/base/error.h"
#include "events/model/ceiling.h"
#include "events/model/machine.h"

/* Hosts that share a home folder have a file each, and so has each kernel. `detail` is more that
 * must be the same, or "". */
char *kept_path(const Machine *machine, const char *subject, const char *detail);
/* Makes the folder too. */
bool kept_save(GKeyFile *file, const char *path, GError **error);

char *kept_ceilings_path(const Machine *machine);
/* This host's Ceilings, read on first need. A file that cannot be read has none. */
const GArray *kept_ceilings(const Machine *machine);
/* Appends them. */
void kept_ceilings_copy(const Machine *machine, GArray *ceilings);
/* Each replaces the kept one of its kind, unless that is the better measurement. If the file cannot
 * be written, this process has them all the same. */
bool kept_ceilings_add(const Machine *machine, const GArray *fresh, GError **error);
