/* Where this process stands in a parallel job. */
#pragma once

typedef struct {
    int rank;          /* -1 outside a job */
    unsigned job_size; /* 0 if the launcher does not say */
} Launch;

Launch launch_of_this_process(void);
