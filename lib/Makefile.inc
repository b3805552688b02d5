# All that is not the service. The programs link it whole; the public library shows a little of it.
noinst_LTLIBRARIES = lib/libcore.la
LIBCORE = lib/libcore.la $(TRACE_LIBS) $(JANSSON_LIBS) $(OPTIONAL_LIBS)
OPTIONAL_LIBS = $(ZSTD_LIBS) $(ZLIB_LIBS) $(LIBELF_LIBS)

lib_libcore_la_SOURCES =
include lib/base/Makefile.inc
include lib/format/Makefile.inc
include lib/kernel/Makefile.inc
include lib/options/Makefile.inc
include lib/status/Makefile.inc
include lib/file/Makefile.inc
include lib/capture/Makefile.inc
include lib/state/Makefile.inc
include lib/output/Makefile.inc
include lib/stream/Makefile.inc
include lib/recorder/Makefile.inc

lib_LTLIBRARIES = lib/libflyrec.la
include_HEADERS = lib/flyrec.h
lib_libflyrec_la_SOURCES = lib/api/file.c lib/api/message.c lib/api/message.h lib/api/recording.c
lib_libflyrec_la_LIBADD = $(LIBCORE)
lib_libflyrec_la_LDFLAGS = -version-info 1:0:0 -no-undefined \
	-Wl,--version-script=$(srcdir)/lib/flyrec.map
EXTRA_lib_libflyrec_la_DEPENDENCIES = lib/flyrec.map
EXTRA_DIST += lib/flyrec.map

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/flyrec.pc

# Reading traces for people. Only the command line links it, so the daemon carries none of it.
noinst_LIBRARIES += lib/libconvert.a
LIBCONVERT = lib/libconvert.a
lib_libconvert_a_SOURCES = \
	lib/convert/cut.c lib/convert/cut.h \
	lib/convert/decoder.c lib/convert/decoder.h \
	lib/convert/excerpt.c lib/convert/excerpt.h \
	lib/convert/fields.c lib/convert/fields.h \
	lib/convert/filter.c lib/convert/filter.h \
	lib/convert/findings.c lib/convert/findings.h \
	lib/convert/graph.c lib/convert/graph.h \
	lib/convert/instants.c lib/convert/instants.h \
	lib/convert/merge.c lib/convert/merge.h \
	lib/convert/merge-symbols.c lib/convert/merge-symbols.h \
	lib/convert/moment.c lib/convert/moment.h \
	lib/convert/query.c lib/convert/query.h \
	lib/convert/range.c lib/convert/range.h \
	lib/convert/rewrite.c lib/convert/rewrite.h \
	lib/convert/sieve.c lib/convert/sieve.h \
	lib/convert/sources.c lib/convert/sources.h \
	lib/export/folded.c lib/export/folded.h \
	lib/export/json-lines.c lib/export/json-lines.h \
	lib/export/report.c lib/export/report.h

EXTRA_DIST += lib/export/perfetto.proto
if HAVE_PROTOBUF
lib_libconvert_a_SOURCES += \
	lib/export/perfetto.c lib/export/perfetto.h \
	lib/export/perfetto-event.c lib/export/perfetto-event.h \
	lib/export/perfetto-packets.c lib/export/perfetto-packets.h
schema = lib/export/perfetto.pb-c.c lib/export/perfetto.pb-c.h
BUILT_SOURCES += $(schema)
CLEANFILES += $(schema)

# protoc's code is not held to this project's warnings.
noinst_LIBRARIES += lib/libschema.a
LIBCONVERT += lib/libschema.a $(PROTOBUF_LIBS)
nodist_lib_libschema_a_SOURCES = $(schema)
lib_libschema_a_CFLAGS =

lib/export/%.pb-c.c lib/export/%.pb-c.h: lib/export/%.proto
	$(AM_V_GEN)$(MKDIR_P) lib && $(PROTOC) -I$(srcdir)/lib --c_out=lib $<
endif
