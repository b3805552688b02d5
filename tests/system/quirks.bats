#!/usr/bin/env bats
# Kernels that no guest has. Each test says what stands in for one.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# To this daemon, a path with the given end reads as /work/fake does, and ignores writes.
start_daemon_with_fake() {
	LD_PRELOAD=/opt/tools/hide-files.so ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 \
		FAKE_FILE=$1 FAKE_CONTENTS=/work/fake start_daemon
}

# Stands in for Linux 6.14 to 6.19: this kernel's task_rename is described without that field.
start_daemon_without_rename_pid() {
	sed '/ pid;/d; s/^print fmt.*/print fmt: "renamed"/' $TRACEFS/events/task/task_rename/format >fake
	start_daemon_with_fake task_rename/format
}

has_markers() {
	awk -v wanted="$1" '/^(entries|read events):/ { count += $NF } END { exit count < wanted }' \
		"$(instance s)"/per_cpu/*/stats
}

name_of_marker() {
	report "$1" | awk -v number="$2" '/ named / && $NF == number { sub(/-[0-9]+$/, "", $1); print $1 }'
}

@test "where task_rename has no pid, naming a thread does not rename the caller" {
	start_daemon_without_rename_pid
	start_quiet s
	tasks "$(instance s)" --by-caller worker 3>&- &
	undo kill $!
	eventually has_markers 2
	flyrec rotate -q s
	tasks "$(instance s)" -- short-lived
	flyrec stop -q s

	assert_equal "$(name_of_marker s.dat 0) $(name_of_marker s.dat 1)" 'worker tasks'
	assert_equal "$(name_of_marker s-*.dat 0)" short-lived
}

@test "where task_rename has no pid, the partial file names a task after its exec" {
	start_daemon_without_rename_pid
	start_quiet s
	tasks "$(instance s)" --by-caller worker 3>&- &
	undo kill $!
	eventually has_markers 2
	await_checkpoint s
	assert_equal "$(name_of_marker s.dat.part 1)" tasks
}

@test "task names follow the kernel to the global clock" {
	# Stand-in for an unstable clock: the change that the kernel then makes at boot.
	undo "echo $(grep -oP '\[\K[^]]+' $TRACEFS/trace_clock) >$TRACEFS/trace_clock"
	echo global >$TRACEFS/trace_clock
	start_daemon
	start_quiet s
	grep -F '[global]' "$(instance s+names)/trace_clock"
	tasks "$(instance s)" -- short-lived
	flyrec stop -q s
	assert_equal "$(name_of_marker s.dat 0)" short-lived
}

@test "where buffer_percent cannot be 0, one event still fires a trigger" {
	# Stand-in for Linux 6.1.0 to 6.1.11: the file reads 1, and the real one keeps its watermark.
	echo 1 >fake
	start_daemon_with_fake buffer_percent
	start_quiet s -m 64K -e sys_enter_kill --trigger 'sys_enter_kill if pid == 5000001'
	kill -0 5000001 2>/dev/null || true
	eventually test -e s.dat
	report s.dat | grep -q sys_enter_kill
}

@test "without openat2, a member's path gets an error that names it and the oldest kernel" {
	# Stand-in for Linux 5.5: a seccomp filter.
	printf '#!/bin/sh\nexec without-openat2 flyrecd "$@"\n' >old-flyrecd
	chmod +x old-flyrecd
	DAEMON=/work/old-flyrecd start_daemon
	install -d -o member out
	printf '%s\0' '{"method": "io.flyrec.Start", "parameters": {"name": "s", "options": [
		{"key": "event", "value": "sched"}, {"key": "output", "value": "/work/out/s.dat"}]}}' >request
	run -0 as member socat -t 60 - "UNIX-CONNECT:$FLYREC_SOCKET" <request
	assert_output --regexp 'needs openat2.*supports Linux 5\.10 and later'
}
