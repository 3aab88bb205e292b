#include "events/symbol/elf/demangle.h"

#include "events/base/spelling.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

/* Or libiberty declares basename() again, differently. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

char *demangle(const char *name)
{
    if (!g_str_has_prefix(name, "_Z") && !g_str_has_prefix(name, "_R"))
        return g_utf8_make_valid(without_fortran_module(name), -1);
    /* An OpenMP body keeps its suffix, which tells it from its function and from the others. */
    size_t length =
        outlined_suffix(name) ? (size_t)(outlined_suffix(name) - name) : strcspn(name, "@");
    g_autofree char *stem = g_strndup(name, length);
    g_autofree char *plain = cplus_demangle(stem, DMGL_AUTO | DMGL_ANSI);
    g_autofree char *whole = g_strconcat(plain ? plain : stem, name + length, NULL);
    return g_utf8_make_valid(whole, -1);
}

char *demangle_parameters(const char *name)
{
    if (!g_str_has_prefix(name, "_Z"))
        return NULL;
    g_autofree char *stem = g_strndup(name, strcspn(name, "@."));
    g_autofree char *plain = cplus_demangle(stem, DMGL_AUTO | DMGL_ANSI);
    g_autofree char *whole =
        cplus_demangle(stem, DMGL_AUTO | DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
    const char *rest =
        plain && whole && g_str_has_prefix(whole, plain) ? whole + strlen(plain) : "";
    return *rest == '(' ? g_utf8_make_valid(rest, -1) : NULL;
}

bool name_is_private(const char *name)
{
    if (!g_str_has_prefix(name, "_Z"))
        return !g_str_has_prefix(name, "_R");
    /* A static function has an L after its namespaces, each of which begins with its length. */
    const char *at = name + 2 + strspn(name + 2, "ZNK");
    while (g_ascii_isdigit(*at)) {
        char *word;
        size_t length = strtoul(at, &word, 10);
        at = word + strnlen(word, length);
    }
    return *at == 'L' || strstr(name, "_GLOBAL__N_");
}
