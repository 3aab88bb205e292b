#pragma once

/* The direct cost of one context switch here, measured once in about 3 ms; 0 if that fails. */
double switch_cost_ns(void);
