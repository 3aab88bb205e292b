#pragma once

/* A checksum of a regular file's contents; NULL if it cannot be read, or has more than 64 MiB. */
char *file_fingerprint(const char *path);
