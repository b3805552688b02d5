# Sources and test programs that are still to be sorted into their lists.
lib_libcore_la_SOURCES += lib/state/reserved-file.c lib/state/reserved-file.h
daemon_libdaemon_a_SOURCES += daemon/sessions/handover.c daemon/sessions/handover.h
