/* What a program's reads and writes are: a stream, or messages that a peer sends and awaits. */
#pragma once

#include "tools/analyse/findings/diagnosis.h"
#include "tools/analyse/profile/files.h"

/* Whether the row's requests are mostly such messages, whose size no buffer changes. */
bool holds_messages(const Diagnosis *diagnosis, const FileRow *file);
bool reads_or_writes(const char *service);
/* Whether that service of the system is mostly called for them. */
bool carries_messages(const Diagnosis *diagnosis, const char *service);
/* Whether it reads or writes, in pieces so large that copying them is the cost. */
bool makes_large_requests(const Diagnosis *diagnosis, const char *service);
