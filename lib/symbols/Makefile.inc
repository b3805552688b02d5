lib_libreading_a_SOURCES += \
	lib/symbols/frame.c lib/symbols/frame.h \
	lib/symbols/jit-map.c lib/symbols/jit-map.h \
	lib/symbols/program.c lib/symbols/program.h \
	lib/symbols/program-search.c lib/symbols/program-search.h \
	lib/symbols/source-lines.c lib/symbols/source-lines.h \
	lib/symbols/symbolizer.c lib/symbols/symbolizer.h
