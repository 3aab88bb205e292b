/* The one option of a JVM that matters to a profile. Without DebugNonSafepoints, its compilers note
 * which method and line run only at calls and safepoints, and not inside a hot loop. */
#pragma once

#include "events/symbol/elf/image.h"
#include "events/symbol/jvm/layout.h"

/* Its address, or 0. */
uint64_t jvm_details_flag(const JvmLayout *layout);

/* Turns it on in a process that has `library`, its libjvm.so, at that bias. An option in the
 * environment would do so too, but the JVM prints those. False if it cannot be done, or not yet. */
bool jvm_ask_for_details(int pid, const Image *library, uint64_t bias);
