# Sources and test programs that are still to be sorted into their lists.
lib_libcore_la_SOURCES += lib/capture/dating.c lib/capture/dating.h
