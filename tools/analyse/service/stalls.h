/* The moments in which a thread that serves took far longer than usual. */
#pragma once

#include "tools/report/analysis.h"

extern const TableType stalls_table;
