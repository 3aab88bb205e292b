/*
 * How a libperfset and a perfset of different releases find a layout that both know. Programs are
 * linked statically with this, so no release may change any of it.
 *
 * The variable holds "ID:COOKIE,...": System V segments, which need neither a descriptor nor /proc.
 * Each starts with a Greeting. There is a channel for each layout that perfset reads, and last a
 * single page of version 0, in which a library that could join none of them says so.
 */
#pragma once

#include <stdint.h>

#define CHANNEL_VARIABLE "PERFSET_REGIONS"

typedef struct {
    uint64_t cookie; /* an id may be another run's by now */
    uint32_t version;
    uint32_t unserved; /* in the last: the version of such a library */
} Greeting;
