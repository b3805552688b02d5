# Sources and test programs that are still to be sorted into their lists.
lib_libcore_la_SOURCES += lib/status/totals.h
lib_libcore_la_SOURCES += lib/capture/dry-run.c lib/capture/dry-run.h lib/capture/stand-in.c lib/capture/stand-in.h
