/* A file that a report or log goes to. What it held stays until the new content is whole. */
#pragma once

#include "events/base/error.h"

#include <stdio.h>
#include <sys/stat.h>

typedef struct OutFile OutFile;

/*
 * Takes the name, and fails if it cannot be written, or is a program or a recording. If another
 * perfset has it, the name gets the pid.
 */
OutFile *outfile_open(const char *path, GError **error);
/* If it was not finished, the earlier content stands, and a file that was not there is removed. */
void outfile_free(OutFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutFile, outfile_free)
/* Removes a file that was created only to hold the name. It allocates nothing. */
void outfile_abandon(const OutFile *file);

const char *outfile_path(const OutFile *file);
/* As it was opened. */
const struct stat *outfile_status(const OutFile *file);
/* Whether it gets new content. Devices, pipes and inherited descriptors are appended to instead. */
bool outfile_is_replaced(const OutFile *file);

/*
 * The stream for the content; later calls give the same. With `followed` it is the file itself, so
 * that `tail -f` works, and the earlier content waits in a copy. Otherwise it is a draft.
 */
FILE *outfile_begin(OutFile *file, bool followed, GError **error);
/* A failure is told by outfile_finish. */
void outfile_flush(OutFile *file);
/* A stream that begins the file, as a followed one, with its first byte. The file owns it. */
FILE *outfile_log(OutFile *file);
/* Puts the content in place. Fails if any of it could not be written. */
bool outfile_finish(OutFile *file, GError **error);
/* After that, lets the file be begun again; a failure is forgotten. */
void outfile_renew(OutFile *file);
