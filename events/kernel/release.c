#include "events/kernel/release.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The file goes into the queue of a socket, along with that socket. Nothing can then reach either,
 * and the kernel's collector frees them: from Linux 6.8 on, in the background. */
void close_without_waiting(int fd)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        close(fd);
        return;
    }
    const int sent[] = {fd, ends[1]};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof sent)];
    } rights = {.header = {.cmsg_len = CMSG_LEN(sizeof sent),
                           .cmsg_level = SOL_SOCKET,
                           .cmsg_type = SCM_RIGHTS}};
    memcpy(rights.bytes + CMSG_LEN(0), sent, sizeof sent);
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    sendmsg(ends[0], &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    close(fd);
    close(ends[1]);
    close(ends[0]); /* this starts the collector */
}
