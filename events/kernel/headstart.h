/* Reads the start of a file that the kernel is slow to write, while the caller does other things.
 */
#pragma once

#include <stdio.h>

typedef struct HeadStart HeadStart;

/* NULL if the file or a thread cannot be had. */
HeadStart *head_start_new(const char *path);
/* Ends the thread, and gives the whole file. Closing that frees the rest. */
FILE *head_start_finish(HeadStart *start);
