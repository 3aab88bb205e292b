/* Where this process stands in a parallel job. */
#pragma once

#include <stdbool.h>

typedef struct {
    int rank;          /* -1 outside a job */
    unsigned job_size; /* 0 if the launcher does not say */
} Launch;

Launch launch_of_this_process(void);
/* Whether the launcher says that other ranks run on this host. */
bool launch_shares_host(void);
