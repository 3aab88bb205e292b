/* The machine's files in /sys and /proc. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Put before every path here. Tests point it at a made-up machine. */
extern const char *sysfile_root;

/* The file's text without surrounding space, or NULL. */
char *sysfile_read(const char *format, ...) G_GNUC_PRINTF(1, 2);
long sysfile_number(long otherwise, const char *path);
/* The folder's names in order; empty if it cannot be read. */
GPtrArray *sysfile_list(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Up to size - 1 bytes from the start of a file, terminated. No root is put before the path. */
bool read_start(int folder_fd, const char *path, char *buffer, size_t size);
/* Up to `limit` of the names that are numbers, as ints. No root is put before the folder. */
GArray *numbered_entries(const char *folder, unsigned limit);
/* In "key: value" lines, where the value of `key` starts, or NULL. */
const char *find_field(const char *text, const char *key);
/* For g_ptr_array_sort. */
int compare_strings(gconstpointer a, gconstpointer b);
