/* Numbers as people read them, whatever the locale. Each result is newly allocated. */
#pragma once

#include "events/base/quoting.h"

#include <glib.h>

/* "1,234,567", "12.35", "0.00123" */
char *quantity_number(double number);
/* "12.3 ms", "4.0 KiB", "35.2%", "1.5 /s" */
char *quantity_with_unit(double number, const char *unit);
/* "+3.1%", and "+1.0% to +5.2%"; "" where there is none. */
char *change_text(double change_pct);
char *interval_text(double low_pct, double high_pct);
