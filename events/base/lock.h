/*
 * One lock over what is shared by the whole process: interned texts, and the libraries that are
 * loaded on first need. Unlike GLib's own locks it can be held across a fork, and ThreadSanitizer
 * sees it. A thread that holds it may take it again.
 */
#pragma once

void process_lock(void);
void process_unlock(void);
/* In the child of a fork, which does not own what its parent held. */
void process_lock_renew(void);
