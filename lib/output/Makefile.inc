lib_libcore_la_SOURCES += \
	lib/output/dump.c lib/output/dump.h \
	lib/output/file-sink.c lib/output/file-sink.h \
	lib/output/output.c lib/output/output.h \
	lib/output/pump.c lib/output/pump.h \
	lib/output/series.c lib/output/series.h \
	lib/output/sink.h
