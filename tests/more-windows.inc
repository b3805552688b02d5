# Sources and test programs that are still to be sorted into their lists.
lib_libcore_la_SOURCES += lib/capture/dating.c lib/capture/dating.h \
	lib/file/earlier.c lib/file/earlier.h \
	lib/state/file-age.c lib/state/file-age.h \
	lib/stream/held-dump.c lib/stream/held-dump.h
if HAVE_CMOCKA
TESTS += tests/unit/test-file-age
tests_unit_test_file_age_LDADD = $(LDADD) $(CMOCKA_LIBS)
endif
