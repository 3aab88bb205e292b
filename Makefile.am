# One non-recursive build; each folder adds its files in its own Makemodule.am.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/include $(DEPS_CFLAGS) \
	-DPERFSET_DATA_DIR='"$(pkgdatadir)"' \
	-DPERFSET_LIBEXEC_DIR='"$(pkglibexecdir)"' \
	-DPERFSET_BUILD_DIR='"$(abs_top_builddir)"' \
	-DPERFSET_SOURCE_DIR='"$(abs_top_srcdir)"'
AM_CFLAGS = -std=c11 -pthread $(WARNINGS)
ARFLAGS = cr

# Everything but main(), so that the tests link the code that ships.
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES =
# libperfset-meter is linked from the same objects, and keeps only what it calls.
$(libcore_a_OBJECTS): AM_CFLAGS += -fPIC -fno-semantic-interposition -ffunction-sections -fdata-sections
core_libs = libcore.a $(DEPS_LIBS)
unit_libs = $(core_libs) $(CMOCKA_LIBS)

bin_PROGRAMS =
check_PROGRAMS =
unit_tests =
dist_pkgdata_DATA =
MOSTLYCLEANFILES =
EXTRA_DIST = LICENSE

include events/base/Makemodule.am
include events/catalog/Makemodule.am
include events/count/Makemodule.am
include events/count/account/Makemodule.am
include events/count/source/Makemodule.am
include events/insn/Makemodule.am
include events/kernel/Makemodule.am
include events/model/Makemodule.am
include events/perfdata/Makemodule.am
include events/region/Makemodule.am
include events/sample/Makemodule.am
include events/simulate/Makemodule.am
include events/simulate/model/Makemodule.am
include events/simulate/valgrind/Makemodule.am
include events/symbol/elf/Makemodule.am
include events/symbol/python/Makemodule.am
include events/symbol/jvm/Makemodule.am
include events/symbol/runtime/Makemodule.am
include events/symbol/space/Makemodule.am
include events/symbol/unwind/Makemodule.am
include events/symbol/v8/Makemodule.am
include events/topology/Makemodule.am
include sets/Makemodule.am
include sets/compiler/Makemodule.am
include sets/evaluate/Makemodule.am
include sets/import/Makemodule.am
include tools/analyse/Makemodule.am
include tools/analyse/ceilings/Makemodule.am
include tools/analyse/compare/Makemodule.am
include tools/analyse/counts/Makemodule.am
include tools/analyse/detail/Makemodule.am
include tools/analyse/findings/Makemodule.am
include tools/analyse/imported/Makemodule.am
include tools/analyse/job/Makemodule.am
include tools/analyse/numa/Makemodule.am
include tools/analyse/profile/Makemodule.am
include tools/analyse/regions/Makemodule.am
include tools/analyse/service/Makemodule.am
include tools/analyse/simulated/Makemodule.am
include tools/analyse/view/Makemodule.am
include tools/cli/Makemodule.am
include tools/cli/commands/Makemodule.am
include tools/cli/terminal/Makemodule.am
include tools/digest/Makemodule.am
include tools/experiment/Makemodule.am
include tools/meter/Makemodule.am
include tools/microbench/Makemodule.am
include tools/probe/Makemodule.am
include tools/render/Makemodule.am
include tools/render/export/Makemodule.am
include tools/render/html/Makemodule.am
include tools/render/text/Makemodule.am
include tools/report/Makemodule.am
include tools/run/Makemodule.am
include tools/run/numa/Makemodule.am
include tools/run/region/Makemodule.am
include tools/run/sample/Makemodule.am
include tools/run/service/Makemodule.am
include tools/source/Makemodule.am
include tools/source/perfdata/Makemodule.am
include tools/store/Makemodule.am
include tools/verify/Makemodule.am
include bindings/fortran/Makemodule.am
include bindings/python/Makemodule.am
include examples/Makemodule.am
include packaging/Makemodule.am
include tests/Makemodule.am

if HAVE_CMOCKA
check_PROGRAMS += $(unit_tests)
endif
