/* The limits on descriptors and locked memory: counters and rings need many of each. */
#pragma once

/* Raises the soft limits to the hard ones. */
void limits_raise(void);
/* Undoes that, so that a measured command starts with the limits it would have had. */
void limits_restore(void);
unsigned long limits_descriptors(void);
