# Sources and test programs that are still to be sorted into their lists.
lib_libcore_la_SOURCES += lib/kernel/attribution.c lib/kernel/attribution.h
lib_libcore_la_SOURCES += lib/kernel/latency-histograms.c

check_PROGRAMS += tests/tools/unblock-signals
tests_tools_unblock_signals_LDADD =
