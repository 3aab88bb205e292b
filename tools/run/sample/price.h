/* What the kernel's part of recording costs a program on this machine. */
#pragma once

#include "events/model/profile.h"

/* Measures, in a few milliseconds, each kind of cost that `overhead` has enough of to matter. No
 * event of the recording may be open any more. */
void price_overhead(Overhead *overhead, const Sampling *sampling);
