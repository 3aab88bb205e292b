#include "events/kernel/socketpeer.h"

#include "events/kernel/procfs.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* /proc does not pair unix sockets. False if the inode is not one of them. */
static bool ask_for_local_peer(uint64_t inode, uint64_t *peer)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = AF_UNIX,
                  .udiag_ino = inode,
                  .udiag_show = UDIAG_SHOW_PEER,
                  .udiag_cookie = {~0U, ~0U}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        struct rtattr attribute;
        uint32_t peer;
    } reply = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    bool answered = send(fd, &request, sizeof request, 0) > 0 &&
                    recv(fd, &reply, sizeof reply, MSG_DONTWAIT) > 0 &&
                    reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    *peer = reply.body.udiag_state == TCP_LISTEN         ? SOCKET_LISTENS
            : reply.attribute.rta_type == UNIX_DIAG_PEER ? reply.peer
                                                         : 0;
    return answered;
}

/* An IPv6 listener shows its IPv4 clients as mapped addresses. */
static const char *unmapped(const char *address)
{
    static const char prefix[] = "0000000000000000FFFF0000";
    return address + (g_str_has_prefix(address, prefix) ? strlen(prefix) : 0);
}

/* `ends` maps "here there" to the inode. */
static void pair_connections(int pid, const char *table, GHashTable *ends, GHashTable *known)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/net/%s", proc_id(pid), table);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char here[48], there[48], state[4], number[24];
        if (sscanf(line, "%*d: %47s %47s %3s %*s %*s %*s %*s %*s %23s", here, there, state,
                   number) != 4)
            continue;
        gpointer inode = GSIZE_TO_POINTER(g_ascii_strtoull(number, NULL, 10));
        if (!inode)
            continue;
        if (g_ascii_strtoull(state, NULL, 16) == TCP_LISTEN)
            g_hash_table_insert(known, inode, GSIZE_TO_POINTER(SOCKET_LISTENS));
        g_autofree char *reverse = g_strjoin(" ", unmapped(there), unmapped(here), NULL);
        gpointer peer = g_hash_table_lookup(ends, reverse);
        if (peer) {
            g_hash_table_insert(known, inode, peer);
            g_hash_table_insert(known, peer, inode);
        }
        g_hash_table_insert(ends, g_strjoin(" ", unmapped(here), unmapped(there), NULL), inode);
    }
}

uint64_t socket_peer(int pid, uint64_t inode, GHashTable *known)
{
    uint64_t peer = GPOINTER_TO_SIZE(g_hash_table_lookup(known, GSIZE_TO_POINTER(inode)));
    if (peer)
        return peer;
    if (ask_for_local_peer(inode, &peer)) {
        g_hash_table_insert(known, GSIZE_TO_POINTER(inode), GSIZE_TO_POINTER(peer));
        return peer;
    }
    g_autoptr(GHashTable) ends = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    pair_connections(pid, "tcp", ends, known);
    pair_connections(pid, "tcp6", ends, known);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(known, GSIZE_TO_POINTER(inode)));
}
