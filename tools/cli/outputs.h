/* Where a report goes: -o, --format and --view. */
#pragma once

#include "tools/cli/command.h"
#include "tools/render/render.h"
#include "tools/store/slot.h"

extern const Option output_options[];

typedef struct Outputs Outputs;

/*
 * Opens every file now, so that a bad name costs no run. Without -o, the report goes to `usual`.
 * With `recording`, a .pset file is always written, by that name unless -o gives another.
 */
Outputs *outputs_open(FILE *usual, const char *recording, GError **error);
/* Removes the files that it created and never wrote. */
void outputs_free(Outputs *outputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outputs, outputs_free)

/* For an exit that cannot free them: removes those files too, and allocates nothing. */
void outputs_abandon(void);
/* Fails if a file is among those of inputs.h. Opening checks the inputs known by then. */
bool outputs_spare_inputs(const Outputs *outputs, GError **error);

/* A file that grows while the command runs; "-" is stdout. outputs_write completes it. */
FILE *outputs_add_log(Outputs *outputs, const char *name, GError **error);
/* One more, beside those of -o; "-" is stdout. A NULL format is that of --format. */
bool outputs_add(Outputs *outputs, const char *name, const Format *format, GError **error);
/* For a command that measures: refuses, before it does, a format that could not hold the result. */
bool outputs_check_formats(const Outputs *outputs, bool has_samples, GError **error);
/* Whether there is any but a .pset file. */
bool outputs_have_report(const Outputs *outputs);

/* The .pset file, for a caller that writes it itself; outputs_write then leaves it alone. */
StoreSlot *outputs_slot(Outputs *outputs);
/* Its name, or NULL without one. */
const char *outputs_recording_path(const Outputs *outputs);
/* Whether --view names the table. */
bool outputs_ask_for(const Outputs *outputs, const char *table);
/* Fails unless every view is among these tables, or is "findings" or "all". */
bool outputs_check_views(const Outputs *outputs, const Command *command, GError **error);

/* Whether one of them is kept up to date, and none has a use for intervals once they are past. */
bool outputs_run_for_ever(const Outputs *outputs);
void outputs_write_interval(Outputs *outputs, const Report *report);
/* Writes to all of them, even if one fails. */
bool outputs_write(Outputs *outputs, const Report *report, GError **error);
/* All of the above, for a command that only prints a report. */
bool print_report(const Report *report, GError **error);
