/*
 * Faults at moments that a test chooses. The environment sets them.
 *
 *   FAKE_LINUX         a release such as 4.18: newer attributes and system calls are refused
 *   FAKE_KILL_AT_OPEN  the process FAKE_VICTIM is killed before this call of perf_event_open
 *   FAKE_DIE_AT_WRITE  perfset is killed before this write to the recording or its journal
 *
 * Calls count from 1.
 */
#pragma once

#include <linux/perf_event.h>

/* Before each open. Returns the errno that it fails with, or 0. */
int fault_at_open(const struct perf_event_attr *attr);
