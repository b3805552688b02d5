# Sources and test programs that are still to be sorted into their lists.
lib_libcore_la_SOURCES += lib/kernel/attribution.c lib/kernel/attribution.h
lib_libcore_la_SOURCES += lib/kernel/latency-histograms.c

check_PROGRAMS += tests/tools/unblock-signals
tests_tools_unblock_signals_LDADD =

lib_libcore_la_SOURCES += lib/kernel/elf-file.c lib/kernel/elf-file.h \
	lib/kernel/function-name.c lib/kernel/function-name.h \
	lib/kernel/uprobes.c lib/kernel/uprobes.h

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

if HAVE_CMOCKA
TESTS += tests/unit/test-function-name
tests_unit_test_function_name_LDADD = $(LDADD) $(CMOCKA_LIBS)
endif
