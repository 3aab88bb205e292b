/* Reading a thread's own hardware counter without a system call, through the event's first page. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* For an event on a core's PMU: asks for such reads, where the kernel wants to be asked. */
void userpage_prepare_attr(struct perf_event_attr *attr);

/* The instruction that reads the PMU's counter of that number. */
typedef uint64_t (*CounterReader)(uint32_t counter);
uint64_t userpage_read_counter(uint32_t counter);

/*
 * Only on the thread that is counted. Fails unless the kernel allows it, the counter is on the PMU
 * now, and it has never had to wait for a turn. `time_ns` is its time as of the last switch.
 */
bool userpage_read(const volatile struct perf_event_mmap_page *page, CounterReader read_counter,
                   uint64_t *count, uint64_t *time_ns);
