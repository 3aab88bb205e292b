/* The socket at the other end of a connection within this machine. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define SOCKET_LISTENS G_MAXUINT64

/* Its inode, SOCKET_LISTENS, or 0 if there is none or it has not been accepted yet. `known` is a
 * table for direct keys, which the caller keeps for later calls. */
uint64_t socket_peer(int pid, uint64_t inode, GHashTable *known);
