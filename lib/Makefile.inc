# All that is not the service. The programs link it whole; the public library shows a little of it.
noinst_LTLIBRARIES = lib/libcore.la
LIBCORE = lib/libcore.la $(TRACE_LIBS) $(JANSSON_LIBS) $(OPTIONAL_LIBS)
OPTIONAL_LIBS = $(ZSTD_LIBS) $(ZLIB_LIBS) $(LIBELF_LIBS)

lib_libcore_la_SOURCES =
include lib/base/Makefile.inc
include lib/format/Makefile.inc
include lib/read/Makefile.inc
include lib/kernel/Makefile.inc
include lib/options/Makefile.inc
include lib/status/Makefile.inc
include lib/file/Makefile.inc
include lib/capture/Makefile.inc
include lib/trigger/Makefile.inc
include lib/state/Makefile.inc
include lib/output/Makefile.inc
include lib/stream/Makefile.inc
include lib/recorder/Makefile.inc

lib_LTLIBRARIES = lib/libflyrec.la
include_HEADERS = lib/flyrec.h
lib_libflyrec_la_SOURCES = lib/api/file.c lib/api/message.h lib/api/recording.c lib/api/trigger.c
lib_libflyrec_la_LIBADD = $(LIBCORE)
lib_libflyrec_la_LDFLAGS = -version-info 2:0:1 -no-undefined \
	-Wl,--version-script=$(srcdir)/lib/flyrec.map
EXTRA_lib_libflyrec_la_DEPENDENCIES = lib/flyrec.map
EXTRA_DIST += lib/flyrec.map

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/flyrec.pc

# Reading traces for people. Only the command line links it, so the daemon carries none of it.
noinst_LIBRARIES += lib/libreading.a
LIBREADING = lib/libreading.a $(LIBDW_LIBS)
lib_libreading_a_SOURCES =
include lib/query/Makefile.inc
include lib/symbols/Makefile.inc
include lib/analyze/Makefile.inc
include lib/render/Makefile.inc
include lib/rewrite/Makefile.inc
