/*
 * Interned strings of which a long run meets ever more: command lines, and the names of files,
 * sockets, locks and cgroups. They last for good, unless a run that never ends forgets them by age.
 * Whoever holds one for longer than a tick must then renew it in each age. Any thread may call.
 */
#pragma once

/* Equal texts give one pointer, but not that of g_intern_string. NULL gives NULL. */
const char *name_intern(const char *text);
/* Any string may be given. */
void name_renew(const char *name);

/* Returns the number of the age that begins. */
unsigned names_next_age(void);
/* Frees those that were last interned or renewed well before that age. */
void names_forget(unsigned age);
