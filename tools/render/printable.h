/* Users' text, made fit to show. */
#pragma once

#include <glib.h>

/* Valid UTF-8 with control characters spelled out, so that it cannot steer a terminal. */
char *printable(const char *text);
/* The columns that printable text takes on a terminal. */
unsigned text_width(const char *text);
