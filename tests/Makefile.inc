EXTRA_DIST += tests/run tests/lint tests/packages tests/guest tests/system

# Programs that the system tests run in the guest.
check_PROGRAMS = tests/tools/markers tests/tools/tasks tests/tools/fault tests/tools/flyrecd-faulty
check_PROGRAMS += tests/tools/connections tests/tools/hide-files.so
LDADD = $(LIBDAEMON)
tests_tools_connections_SOURCES = tests/tools/connections.c daemon/cli/link.c daemon/cli/private-daemon.c
tests_tools_hide_files_so_SOURCES = tests/tools/hide-files.c
tests_tools_hide_files_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_tools_hide_files_so_LDFLAGS = -shared
tests_tools_hide_files_so_LDADD = -ldl
tests_tools_markers_LDADD = lib/libflyrec.a
tests_tools_tasks_LDADD = lib/libflyrec.a
tests_tools_fault_LDADD = lib/libflyrec.a
tests_tools_fault_SOURCES = tests/tools/fault.c tests/tools/fault.h tests/tools/fault-plan.c

faulty_calls = malloc calloc realloc reallocarray strdup strndup open openat read pread write \
	pwrite lseek fstat fstatat fstatvfs fsync fdatasync ftruncate fallocate flock mkdirat \
	unlinkat renameat pipe2 eventfd copy_file_range splice pthread_create
tests_tools_flyrecd_faulty_SOURCES = daemon/main.c tests/tools/fault-hooks.c tests/tools/fault-plan.c
tests_tools_flyrecd_faulty_LDFLAGS = $(faulty_calls:%=-Wl,--wrap=%)

.PHONY: test-programs
test-programs: all
	$(MAKE) $(check_PROGRAMS)
