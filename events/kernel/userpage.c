#include "events/kernel/userpage.h"

#include "events/kernel/sysfile.h"

#include <stdatomic.h>

#ifdef __aarch64__

void userpage_prepare_attr(struct perf_event_attr *attr)
{
    enum { USER_ACCESS = 1 << 1 };
    if (sysfile_number(0, "/proc/sys/kernel/perf_user_access"))
        attr->config1 |= USER_ACCESS;
}

#define READ(number, name)                               \
    case number:                                         \
        __asm__ volatile("mrs %0, " name : "=r"(count)); \
        break;
#define GENERAL(n) READ(n, "pmevcntr" #n "_el0")

uint64_t userpage_read_counter(uint32_t counter)
{
    uint64_t count = 0;
    switch (counter) {
        /* clang-format off */
        GENERAL(0) GENERAL(1) GENERAL(2) GENERAL(3) GENERAL(4) GENERAL(5) GENERAL(6) GENERAL(7)
        GENERAL(8) GENERAL(9) GENERAL(10) GENERAL(11) GENERAL(12) GENERAL(13) GENERAL(14)
        GENERAL(15) GENERAL(16) GENERAL(17) GENERAL(18) GENERAL(19) GENERAL(20) GENERAL(21)
        GENERAL(22) GENERAL(23) GENERAL(24) GENERAL(25) GENERAL(26) GENERAL(27) GENERAL(28)
        GENERAL(29) GENERAL(30) READ(31, "pmccntr_el0") READ(32, "s3_3_c9_c4_0") /* PMICNTR */
            /* clang-format on */
            default : break;
    }
    return count;
}

#else

void userpage_prepare_attr(G_GNUC_UNUSED struct perf_event_attr *attr)
{
}

uint64_t userpage_read_counter(uint32_t counter)
{
    return __builtin_ia32_rdpmc((int)counter);
}

#endif

bool userpage_read(const volatile struct perf_event_mmap_page *page, CounterReader read_counter,
                   uint64_t *count, uint64_t *time_ns)
{
    /* The kernel writes the page only on this CPU, between our instructions. */
    uint32_t sequence;
    do {
        sequence = page->lock;
        atomic_signal_fence(memory_order_seq_cst);
        uint32_t index = page->index;
        unsigned unused_bits = 64 - page->pmc_width;
        *time_ns = page->time_running;
        if (!page->cap_user_rdpmc || !index || unused_bits >= 64 || page->time_enabled != *time_ns)
            return false;
        int64_t on_pmu = (int64_t)(read_counter(index - 1) << unused_bits) >> unused_bits;
        *count = (uint64_t)page->offset + (uint64_t)on_pmu;
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != sequence);
    return true;
}
