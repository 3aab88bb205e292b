/* The account of a tree of processes, whose steps are taken in turn through pipes. */
#include "events/count/account/tree.h"
#include "events/base/idlist.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { PAGES = 8000 };

static int ready[2], go[2], end[2];

static void await(const int *ends)
{
    char byte;
    if (read(ends[0], &byte, 1) < 0)
        _exit(1);
}

static void tell(const int *ends)
{
    if (write(ends[1], "", 1) != 1)
        _exit(1);
}

static void fault_and_outlive_parent(void)
{
    size_t bytes = PAGES * (size_t)getpagesize();
    char *area = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(area, bytes, MADV_NOHUGEPAGE);
    memset(area, 1, bytes);
    int parent = getppid();
    tell(ready);
    while (getppid() == parent)
        usleep(1000);
}

/* Its child stays, its grandchild ends on `go`, and it adopts the great-grandchild. */
static void adopt(void)
{
    close(end[1]);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (fork()) {
        wait(NULL);
        tell(ready);
        wait(NULL);
    } else if (fork()) {
        wait(NULL);
        await(end);
    } else if (fork()) {
        await(go);
    } else {
        fault_and_outlive_parent();
    }
    _exit(0);
}

static void an_adopted_orphans_past_is_not_counted(G_GNUC_UNUSED void **state)
{
    assert_int_equal(pipe(ready) || pipe(go) || pipe(end), 0);
    int root = fork();
    if (!root)
        adopt();
    g_autoptr(GArray) pids = idlist_new();
    idlist_add(pids, root);
    Target target = {.kind = TARGET_PIDS, .pids = pids, .named = pids};
    await(ready);
    TreeAccount *tree = tree_account_new(&target, false);
    tell(go);
    await(ready);
    Value faults = tree_account_read(tree).of[PROC_MINOR_FAULTS];
    tree_account_free(tree);
    close(end[1]);
    waitpid(root, NULL, 0);
    assert_true(faults.number < PAGES / 2.0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_adopted_orphans_past_is_not_counted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
