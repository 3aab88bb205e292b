/* Closing a file whose release is slow, without waiting for that. */
#pragma once

/* Closes the descriptor. If it was the file's last, a thread of the kernel's releases the file. */
void close_without_waiting(int fd);
