EXTRA_DIST += tests/run tests/jobs tests/lint tests/packages tests/cross-build tests/check-manual \
	tests/check-includes tests/check-install tests/guest tests/reading tests/viewing tests/system tests/fuzz/seeds \
	tests/alerts.yml tests/check-trace-cmd tests/combinations

LDADD = tests/support/libsample.a $(LIBREADING) $(LIBDAEMON)
check_LIBRARIES = tests/support/libsample.a
tests_support_libsample_a_SOURCES = tests/support/sample.c tests/support/sample.h \
	tests/support/sample-stream.c tests/support/sample-stream.h \
	tests/support/counting-sink.c tests/support/counting-sink.h
EXTRA_DIST += tests/unit/unit.h tests/fuzz/fuzz.h tests/fuzz/make-reader-seeds

# Programs that the system tests run in the guest.
check_PROGRAMS = tests/tools/connections tests/tools/fault tests/tools/flyrecd-faulty \
	tests/tools/hide-files.so tests/tools/markers tests/tools/resymbol tests/tools/sample \
	tests/tools/tasks tests/tools/unfinished tests/tools/with-bpf tests/tools/workload
check_PROGRAMS += tests/tools/crafted tests/tools/scripted
check_PROGRAMS += tests/tools/frames
check_PROGRAMS += tests/tools/event-times tests/tools/unblock-signals tests/tools/without-openat2
check_PROGRAMS += tests/tools/numbered-calls tests/tools/operations tests/tools/ping-pong tests/tools/server
tests_tools_numbered_calls_LDADD =
tests_tools_ping_pong_LDADD =
tests_tools_operations_LDADD =
tests_tools_server_LDADD =
check_PROGRAMS += tests/tools/asker
tests_tools_asker_SOURCES = tests/tools/asker.c lib/api/trigger.c
tests_tools_asker_CFLAGS = $(AM_CFLAGS)
tests_tools_asker_LDADD = lib/libcore.la
tests_tools_event_times_LDADD = -ldl
tests_tools_unblock_signals_LDADD =
tests_tools_without_openat2_LDADD =

# The guest emulates its CPU, so those that run often load no library that they do not need.
tests_tools_markers_LDADD = lib/libcore.la
tests_tools_tasks_LDADD = lib/libcore.la
tests_tools_workload_LDADD =
tests_tools_fault_LDADD = lib/libcore.la
tests_tools_fault_SOURCES = tests/tools/fault.c tests/tools/fault.h tests/tools/fault-plan.c

tests_tools_connections_SOURCES = tests/tools/connections.c daemon/cli/link.c
tests_tools_unfinished_LDFLAGS = -Wl,--wrap=replay_journal

tests_tools_hide_files_so_SOURCES = tests/tools/hide-files.c
tests_tools_hide_files_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_tools_hide_files_so_LDFLAGS = -XCClinker -shared
tests_tools_hide_files_so_LDADD = -ldl

# Programs for uprobes. Only the system tests need them, and the compilers that they take.
probed_programs = $(addprefix tests/tools/,named-go named-go-stripped named-cxx named-cxx.debug \
	named-cxx-stripped named-cxx-no-id named-cxx-no-id.debug thumb)
EXTRA_DIST += tests/tools/named-go.go tests/tools/named-cxx.cc tests/tools/thumb.s
CLEANFILES += $(probed_programs) tests/tools/thumb.o
test-programs: $(probed_programs)

$(probed_programs): | tests/tools/$(am__dirstamp)

tests/tools/named-go: tests/tools/named-go.go
	$(AM_V_GEN)go build -o $@ $<
tests/tools/named-go-stripped: tests/tools/named-go
	$(AM_V_GEN)objcopy --strip-all $< $@

tests/tools/named-cxx: tests/tools/named-cxx.cc
	$(AM_V_GEN)g++ -no-pie -Wl,--build-id -o $@ $<
tests/tools/named-cxx.debug: tests/tools/named-cxx
	$(AM_V_GEN)objcopy --only-keep-debug $< $@
tests/tools/named-cxx-stripped: tests/tools/named-cxx tests/tools/named-cxx.debug
	$(AM_V_GEN)objcopy --strip-all --add-gnu-debuglink=$<.debug $< $@
tests/tools/named-cxx-no-id.debug: tests/tools/named-cxx
	$(AM_V_GEN)objcopy --only-keep-debug -R .note.gnu.build-id $< $@
tests/tools/named-cxx-no-id: tests/tools/named-cxx tests/tools/named-cxx-no-id.debug
	$(AM_V_GEN)objcopy --strip-all -R .note.gnu.build-id --add-gnu-debuglink=$@.debug $< $@

tests/tools/thumb: tests/tools/thumb.s
	$(AM_V_GEN)arm-linux-gnueabihf-as -o $@.o $< && arm-linux-gnueabihf-ld -o $@ $@.o

# Programs for user stacks: with frame pointers, and with every call where the source has it.
stuck_programs = $(addprefix tests/tools/,stuck stuck.debug stuck-stripped stuck-rebuilt \
	stuck-no-id stuck-first.so stuck-other.so)
stuck_compile = $(AM_V_GEN)gcc -g -pthread -Wl,--build-id -o $@ $< -ldl
EXTRA_DIST += tests/tools/stuck.c
CLEANFILES += $(stuck_programs)
test-programs: $(stuck_programs)

$(stuck_programs): | tests/tools/$(am__dirstamp)

tests/tools/stuck: tests/tools/stuck.c
	$(stuck_compile)
tests/tools/stuck.debug: tests/tools/stuck
	$(AM_V_GEN)objcopy --only-keep-debug $< $@
tests/tools/stuck-stripped: tests/tools/stuck
	$(AM_V_GEN)objcopy --strip-all $< $@
tests/tools/stuck-rebuilt: tests/tools/stuck.c
	$(stuck_compile) -Dhandle_request=wrong_function
tests/tools/stuck-no-id: tests/tools/stuck.c
	$(stuck_compile) -no-pie -Wl,--build-id=none
tests/tools/stuck-first.so tests/tools/stuck-other.so: tests/tools/stuck-%.so: tests/tools/stuck.c
	$(stuck_compile) -shared -fPIC -DPLUGIN=in_$*_plugin

faulty_calls = malloc calloc realloc reallocarray strdup open openat read pread write \
	pwrite lseek fstat fstatat fstatvfs fsync fdatasync ftruncate fallocate flock mkdirat \
	unlinkat renameat pipe2 eventfd copy_file_range splice pthread_create
tests_tools_flyrecd_faulty_SOURCES = daemon/main.c tests/tools/fault-hooks.c tests/tools/fault-plan.c
tests_tools_flyrecd_faulty_LDFLAGS = $(faulty_calls:%=-Wl,--wrap=%)

# Programs that plant stalls in the guest.
EXTRA_DIST += tests/stalls/cases tests/stalls/healthy.bash tests/stalls/judge tests/stalls/judge.jq \
	tests/stalls/machine.bash tests/stalls/peer tests/stalls/programs.bash tests/stalls/record \
	tests/stalls/run-cases tests/stalls/later-cases tests/stalls/later-programs.bash
check_PROGRAMS += tests/stalls/client tests/stalls/noise tests/stalls/plant
stalls_common = tests/stalls/common.c tests/stalls/common.h
tests_stalls_client_SOURCES = tests/stalls/client.c $(stalls_common)
tests_stalls_client_LDADD =
tests_stalls_noise_SOURCES = tests/stalls/noise.c $(stalls_common)
tests_stalls_noise_LDADD =
tests_stalls_plant_SOURCES = tests/stalls/plant.c $(stalls_common) \
	tests/stalls/link.c tests/stalls/link.h tests/stalls/scene.c tests/stalls/scene.h \
	tests/stalls/trouble.c tests/stalls/trouble.h tests/stalls/trouble-cpu.c \
	tests/stalls/trouble-disk.c tests/stalls/trouble-memory.c tests/stalls/trouble-wait.c
tests_stalls_plant_LDADD =

if HAVE_CMOCKA
TESTS = \
	tests/unit/test-change \
	tests/unit/test-config \
	tests/unit/test-coverage \
	tests/unit/test-cursor \
	tests/unit/test-file-age \
	tests/unit/test-format \
	tests/unit/test-function-name \
	tests/unit/test-lifecycle \
	tests/unit/test-mappings \
	tests/unit/test-options \
	tests/unit/test-packer \
	tests/unit/test-page-store \
	tests/unit/test-process-maps \
	tests/unit/test-pump \
	tests/unit/test-replay \
	tests/unit/test-resume-dir \
	tests/unit/test-retention \
	tests/unit/test-ring \
	tests/unit/test-session-file \
	tests/unit/test-stream \
	tests/unit/test-survey \
	tests/unit/test-symbol-history \
	tests/unit/test-text \
	tests/unit/test-trigger-policy \
	tests/unit/test-trigger-spec
check_PROGRAMS += $(TESTS)
# Not in LDADD: the guest has no cmocka, and a sanitized tool loads every library that it is given.
$(TESTS): private LIBS += $(CMOCKA_LIBS)
tests_unit_test_cursor_LDFLAGS = -Wl,--wrap=pread
tests_unit_test_replay_LDFLAGS = -Wl,--wrap=fallocate,--wrap=fallocate64
endif

fuzz_targets = tests/fuzz/fuzz-config tests/fuzz/fuzz-reader tests/fuzz/fuzz-recovery \
	tests/fuzz/fuzz-request tests/fuzz/fuzz-stream
EXTRA_PROGRAMS = $(fuzz_targets)
CLEANFILES += $(fuzz_targets)
tests_fuzz_fuzz_config_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_fuzz_reader_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_fuzz_recovery_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_fuzz_request_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_fuzz_stream_LDFLAGS = -fsanitize=fuzzer

.PHONY: test-programs daemon-programs guest-tools cross-programs fuzzers
test-programs: all
	$(MAKE) $(check_PROGRAMS)

daemon-programs: $(BUILT_SOURCES)
	$(MAKE) daemon/flyrecd tests/unit/test-cursor

guest-tools: all
	$(MAKE) $(addprefix tests/tools/,asker fault markers server stuck)

cross-programs: all
	$(MAKE) $(addprefix tests/tools/,fault markers tasks unfinished workload)

# These need clang.
fuzzers: $(BUILT_SOURCES)
	$(MAKE) $(fuzz_targets)

EXTRA_DIST += tests/bench/run tests/bench/recorders.sh tests/bench/perfetto-record \
	tests/bench/history.sh tests/bench/reading tests/bench/wakeups \
	tests/bench/summary.awk tests/bench/targets.awk
bench_programs = tests/bench/floor tests/bench/load tests/bench/measure tests/bench/read-events \
	tests/bench/round-trips tests/bench/standstill
bench_shared = tests/bench/load-shared.c tests/bench/load.h
check_PROGRAMS += $(bench_programs)
tests_bench_measure_SOURCES = tests/bench/measure.c $(bench_shared)
tests_bench_round_trips_SOURCES = tests/bench/round-trips.c $(bench_shared)
tests_bench_round_trips_LDADD = lib/libcore.la
tests_bench_load_SOURCES = tests/bench/load.c $(bench_shared)
tests_bench_load_LDADD = lib/libcore.la
tests_bench_read_events_LDADD = lib/libflyrec.la
tests_bench_read_events_LDFLAGS = -no-install
tests_bench_standstill_LDADD = lib/libcore.la

.PHONY: bench
bench: all $(bench_programs) tests/tools/ping-pong
	$(srcdir)/tests/bench/run . $(SCENARIOS)
