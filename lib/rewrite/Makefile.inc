lib_libreading_a_SOURCES += \
	lib/rewrite/convert.c lib/rewrite/convert.h \
	lib/rewrite/cut.c lib/rewrite/cut.h \
	lib/rewrite/cut-header.c lib/rewrite/cut-header.h \
	lib/rewrite/open-events.c lib/rewrite/open-events.h
