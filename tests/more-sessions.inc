# Sources and test programs that are still to be sorted into their lists.
lib_libcore_la_SOURCES += lib/status/totals.h
lib_libcore_la_SOURCES += lib/capture/dry-run.c lib/capture/dry-run.h lib/capture/stand-in.c lib/capture/stand-in.h
lib_libcore_la_SOURCES += lib/state/wanted-pids.c lib/state/wanted-pids.h
daemon_libdaemon_a_SOURCES += daemon/sessions/owner.c daemon/sessions/owner.h
