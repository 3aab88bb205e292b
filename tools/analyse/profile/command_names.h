/* What to call a process, given its command line. */
#pragma once

/* The source file or script that it works on, or NULL. Free it. */
char *command_source(const char *command);
/* As "cc1plus slow.cc". `name` is the kernel's for it; `command` may be NULL. Free it. */
char *command_label(const char *command, const char *name);
