AC_INIT([perfset], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([events/base/error.h])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Werror -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB

PKG_CHECK_MODULES([DEPS], [glib-2.0 >= 2.68 jansson libdw libelf zlib libzstd liblzma sqlite3])
dnl perfset loads hwloc on first need, and only a test links with it.
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.4])
PKG_CHECK_MODULES([GLIB], [glib-2.0])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

dnl The simulator is a tool for Valgrind's core, and holds all that it needs of it.
AC_ARG_WITH([valgrind], [AS_HELP_STRING([--without-valgrind], [build no simulator])])
AS_IF([test "$with_valgrind" != no],
    [PKG_CHECK_MODULES([VALGRIND], [valgrind >= 3.19], [with_valgrind=yes], [with_valgrind=no
        AC_MSG_WARN([without valgrind, there will be no --simulate])])])
AS_IF([test "$with_valgrind" = yes], [
    arch=`$PKG_CONFIG --variable=arch valgrind`
    VALGRIND_CFLAGS="`echo " $VALGRIND_CFLAGS" | sed 's/ -I/ -isystem /g'` -DVGO_linux=1 -DVGA_$arch=1"
    VALGRIND_CFLAGS="$VALGRIND_CFLAGS -DVGP_${arch}_linux=1 -DVGPV_${arch}_linux_vanilla=1"
    VALGRIND_LIBS="$VALGRIND_LIBS -lgcc-sup-$arch-linux"
    VALGRIND_LIBS="$VALGRIND_LIBS -Wl,-Ttext-segment=`$PKG_CONFIG --variable=valt_load_address valgrind`"])
AM_CONDITIONAL([HAVE_VALGRIND], [test "$with_valgrind" = yes])

dnl AC_PROG_FC would take the native compiler for a cross build that has none.
AC_ARG_VAR([FC], [Fortran compiler, for the modules perfset and likwid; "no" leaves them as source])
AC_ARG_VAR([FCFLAGS], [Fortran compiler flags])
AC_CHECK_PROG([FC], [${ac_tool_prefix}gfortran], [${ac_tool_prefix}gfortran], [no])
: ${FCFLAGS=-g -O2}
AM_CONDITIONAL([HAVE_FORTRAN], [test "$FC" != no])

AC_CHECK_PROG([have_lowdown], [lowdown], [yes], [no])
AM_CONDITIONAL([HAVE_LOWDOWN], [test "$have_lowdown" = yes])
AM_COND_IF([HAVE_LOWDOWN], [], [AC_MSG_WARN([without lowdown, there will be no manual pages])])
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" != no])

dnl These four are also loaded on first need, so only their headers are used here.
AC_CHECK_HEADERS([perfmon/pfmlib.h papi.h], [],
    [AC_MSG_ERROR([the headers of libpfm4 and PAPI are needed; ./bootstrap installs them])])
AC_CHECK_HEADERS([Zydis/Disassembler.h capstone/capstone.h], [],
    [AC_MSG_ERROR([the headers of Zydis 4 and Capstone are needed; ./bootstrap installs them])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([sqrt], [m])
AC_SEARCH_LIBS([cplus_demangle], [iberty], [], [AC_MSG_ERROR([libiberty is needed])])

dnl Loading shared libraries is most of a short `perfset stat`, so their archives are preferred.
AC_ARG_ENABLE([static-libraries],
    [AS_HELP_STRING([--disable-static-libraries], [link only shared libraries; starts more slowly])])
AS_IF([test "$enable_static_libraries" != no], [
    AC_MSG_CHECKING([for static GLib, SQLite, elfutils and Jansson])
    archives=`$PKG_CONFIG --static --libs-only-l glib-2.0 sqlite3 libdw libelf zlib libzstd liblzma jansson |
        sed -E 's/-l(m|dl|rt|pthread)( |$)//g'`
    folders=`$PKG_CONFIG --libs-only-L glib-2.0 sqlite3 libdw libelf zlib libzstd liblzma jansson`
    mixed="$folders -Wl,-Bstatic $archives -Wl,-Bdynamic"
    saved_LIBS=$LIBS
    LIBS="-Wl,-u,g_regex_new,-u,sqlite3_open,-u,dwarf_begin,-u,dwfl_begin,-u,json_pack $mixed -pthread $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM()], [DEPS_LIBS=$mixed; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
    LIBS=$saved_LIBS])

dnl So is relocating, and packed relocations take fewer pages.
AC_MSG_CHECKING([whether the linker packs relocations])
saved_LDFLAGS=$LDFLAGS
LDFLAGS="$LDFLAGS -Wl,--fatal-warnings,-z,pack-relative-relocs"
AC_LINK_IFELSE([AC_LANG_PROGRAM()],
    [DEPS_LIBS="$DEPS_LIBS -Wl,-z,pack-relative-relocs"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
LDFLAGS=$saved_LDFLAGS

AC_MSG_CHECKING([whether the linker can gather the code of a short run])
LDFLAGS="$LDFLAGS -Wl,--fatal-warnings,-T,$srcdir/tools/cli/startup.ld"
AC_LINK_IFELSE([AC_LANG_PROGRAM()],
    [AC_SUBST([STARTUP_LDFLAGS], ['-Wl,-T,$(srcdir)/tools/cli/startup.ld']) AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])])
LDFLAGS=$saved_LDFLAGS

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNINGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef"
WARNINGS="$WARNINGS -Wwrite-strings -Wvla -Wpointer-arith"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

dnl As system headers, the libraries' own warnings stay out of ours.
DEPS_CFLAGS=`echo " $DEPS_CFLAGS $HWLOC_CFLAGS" | sed 's/ -I/ -isystem /g'`

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
