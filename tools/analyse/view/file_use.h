/* What a view's transfers and waits add up to for each resource, and how far to trust it. */
#pragma once

#include "tools/analyse/view/view.h"

typedef struct {
    Transfer sum;
    WaitTimes times;
    uint64_t doubt; /* by how many its requests may be off */
    bool is_guess;  /* its bytes are not known, and what it surely had is added to resource 0 */
    bool may_lack;  /* so much could not be tied to any file that a part of its own may be there */
} FileUse;

/* One for each of the profile's resources. */
FileUse *file_uses(const View *view);
/* Whether a figure that may be off by `doubt` is good enough to be given. */
bool is_within_a_fifth(uint64_t figure, uint64_t doubt);
/* Whether its requests cannot be told from those of the files that were in use with it. */
bool file_use_is_mixed(const FileUse *use);
/* That no wait was seen counts only if hardly any wait is of unknown cause. */
bool is_wait_known(const View *view, const FileUse *uses, double seen_s);

bool view_shows_transfer(const View *view, const Transfer *transfer);
/* Requests are stored in batches, each under one of its process's threads. */
bool view_cuts_transfers(const View *view);
bool view_has_exact_transfers(const View *view);
