#include "events/kernel/ring.h"

#include "events/kernel/perf.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cmocka.h>

/* A header, the pid and tid, and a name of 8 bytes. */
enum { RENAME_BYTES = 24 };

static void rename_often(const struct perf_event_header *record, void *times)
{
    assert_int_equal(record->size, RENAME_BYTES);
    for (long *left = times; *left > 0; --*left)
        prctl(PR_SET_NAME, "ring");
}

static void a_ring_that_fills_while_it_is_drained_has_no_room(G_GNUC_UNUSED void **state)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.disabled = 0;
    attr.comm = 1;
    int fd = perf->open(&attr, 0, -1, -1, 0);
    if (fd < 0) {
        print_message("this user may not open perf events\n");
        skip();
    }
    Ring *ring = ring_of_event(fd, 1, NULL);
    assert_non_null(ring);
    long size = sysconf(_SC_PAGESIZE), renames = 0;

    prctl(PR_SET_NAME, "ring");
    assert_int_equal(ring_drain(ring, rename_often, &renames), size - RENAME_BYTES);

    prctl(PR_SET_NAME, "ring");
    renames = size;
    assert_in_range(ring_drain(ring, rename_often, &renames), 0, RENAME_BYTES);
    ring_close(ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_that_fills_while_it_is_drained_has_no_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
