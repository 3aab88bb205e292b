/*
 * Our own copies of libpfm4 and PAPI, with a C library and an environment of their own. The program
 * that holds this code may use those libraries too, with other settings.
 */
#pragma once

/* NULL on failure, which dlerror explains. All that are opened share one environment. */
void *isolated_open(const char *soname);
/* These need an open library. This one takes the string vector, and keeps it for ever. */
void isolated_set_environment(char **environment);
/* Before a thread calls into them: their C library has not seen it start. */
void isolated_enter(void);
/* For what they have allocated. */
void isolated_free(void *memory);
