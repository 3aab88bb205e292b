/* Names that a run without an end forgets. */
#include "events/base/names.h"

#include <glib.h>
#include <malloc.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void a_renewed_name_stays_and_the_others_take_no_room(G_GNUC_UNUSED void **state)
{
    enum { AGES = 200, NAMES_AN_AGE = 100, NAME_BYTES = 100 };
    const char *held = name_intern("held"), *latest = name_intern("of age 0");
    size_t before = mallinfo2().uordblks;
    for (int age = 1; age <= AGES; age++) {
        for (int i = 0; i < NAMES_AN_AGE; i++) {
            g_autofree char *text = g_strdup_printf("%*d", NAME_BYTES, age * NAMES_AN_AGE + i);
            name_intern(text);
        }
        name_renew(held);
        names_forget(names_next_age());
        /* One that is on its way needs no renewing. */
        g_autofree char *last = g_strdup_printf("of age %d", age - 1);
        g_autofree char *next = g_strdup_printf("of age %d", age);
        assert_string_equal(latest, last);
        latest = name_intern(next);
    }
    assert_ptr_equal(name_intern("held"), held);
    assert_string_equal(held, "held");
    assert_true(mallinfo2().uordblks < before + AGES * NAMES_AN_AGE * NAME_BYTES / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_renewed_name_stays_and_the_others_take_no_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
