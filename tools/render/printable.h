/* Users' text, made fit to show. */
#pragma once

#include <glib.h>

/* Valid UTF-8 with control characters spelled out, so that it cannot steer a terminal. */
char *printable(const char *text);
/* The columns that it takes on a terminal, once made printable. */
unsigned text_width(const char *text);
