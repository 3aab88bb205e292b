#include "tools/report/quantity_text.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

static char *fixed(double number, int decimals)
{
    GString *text = g_string_new("");
    g_string_printf(text, "%.*f", decimals, number);
    for (int at = (int)strcspn(text->str, ".") - 3; at > (number < 0); at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, FALSE);
}

char *quantity_number(double number)
{
    double size = fabs(number);
    if (isnan(size) || size >= 1e18 || (size < 1e-4 && size > 0))
        return g_strdup_printf("%.3g", number);
    if (size >= 1000 || number == floor(number))
        return fixed(number, 0);
    return fixed(number, size >= 100 ? 1 : size >= 1 ? 2 : 2 - (int)floor(log10(size)));
}

static char *in_steps(double number, double step, const char *const *units, const char *suffix)
{
    for (; fabs(number) >= step && units[1]; units++)
        number /= step;
    g_autofree char *digits = quantity_number(number);
    return g_strconcat(digits, " ", *units, suffix, NULL);
}

char *quantity_with_unit(double number, const char *unit)
{
    static const char *const times[] = {"ns", "us", "ms", "s", NULL};
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    if (g_str_equal(unit, "ns") || (g_str_equal(unit, "s") && number != 0))
        return in_steps(*unit == 's' ? number * 1e9 : number, 1000, times, "");
    if (g_str_equal(unit, "B") || g_str_equal(unit, "B/s"))
        return in_steps(number, 1024, sizes, unit + 1);
    if (g_str_equal(unit, "%") && (number == 0 || fabs(number) >= 0.1))
        return g_strdup_printf("%.1f%%", number);
    g_autofree char *digits = quantity_number(number);
    return g_strconcat(digits, *unit && *unit != '%' ? " " : "", unit, NULL);
}

char *change_text(double change_pct)
{
    if (!isfinite(change_pct))
        return g_strdup("");
    return g_strdup_printf("%+.*f%%", fabs(change_pct) < 99.95 ? 1 : 0,
                           fabs(change_pct) < 0.05 ? 0 : change_pct);
}

char *interval_text(double low_pct, double high_pct)
{
    g_autofree char *low = change_text(low_pct), *high = change_text(high_pct);
    if (low_pct == -100 && !isfinite(high_pct))
        return g_strdup("");
    if (isfinite(low_pct) && isfinite(high_pct))
        return g_strdup_printf("%s to %s", low, high);
    if (isfinite(low_pct))
        return g_strdup_printf("%s or more", low);
    return isfinite(high_pct) ? g_strdup_printf("%s or less", high) : g_strdup("");
}
