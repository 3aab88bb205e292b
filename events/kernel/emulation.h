#pragma once

#include "events/model/experiment.h"

/* Whether this machine's NUMA nodes stand for memory at different distances. */
NodesKind host_nodes_kind(void);
