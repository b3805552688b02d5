ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -include build-config.h -I$(srcdir)/lib -I$(srcdir)/daemon -I$(builddir)/daemon \
	-I$(builddir)/lib -DSYSCONFDIR='"$(sysconfdir)"' -DSBINDIR='"$(sbindir)"' \
	$(TRACE_CFLAGS) $(JANSSON_CFLAGS) $(DAEMON_CFLAGS) $(SYSTEMD_CFLAGS) $(CMOCKA_CFLAGS) \
	$(ZSTD_CFLAGS) $(ZLIB_CFLAGS) $(LIBELF_CFLAGS) $(LIBDW_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fno-semantic-interposition $(WARNINGS)

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md quickstart .clang-format .clang-tidy tests/compatibility tests/check-packages \
	tests/weak-checks.jq tests/weak-checks.sample
noinst_LIBRARIES =
dist_doc_DATA =

include lib/Makefile.inc
include daemon/Makefile.inc
include systemd/Makefile.inc
include docs/Makefile.inc
include docs/packaging/Makefile.inc
include tests/Makefile.inc
