/* Resident memory over time, and the call paths whose page faults account for what stayed. */
#pragma once

#include "tools/report/analysis.h"

extern const TableType memory_use_table, memory_paths_table, memory_history_table;
