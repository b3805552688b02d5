#!/usr/bin/env bats
# Sessions whose /dev/shm is missing, emptied or full.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

mount_shm() {
	mount -t tmpfs -o "size=$1" none /dev/shm
	undo 'umount -l /dev/shm'
}

fill_shm() { run -1 as member dd if=/dev/zero of=/dev/shm/filler bs=64k; }
warnings() { field "$1" '.warnings | join("\n")'; }

start_both() {
	start_daemon
	start_quiet stream --persist
	start_quiet window --persist -m 64
	count=0
}

mark_both() {
	for name in stream window; do markers "$(instance $name)" 50 -f $count; done
	count=$((count + 50))
}

# A dump reads the rings, so from then on those pages are only in the daemon's memory.
read_window() { flyrec dump -q window -o early.dat; }

finish_both() {
	assert_equal "$(warnings stream)$(warnings window)" ''
	flyrec stop -q --all --strict
	assert_markers stream-*.dat $count
	assert_markers window-*.dat $count
}

@test "a user who fills /dev/shm prevents no change, no handover and no resumption after a crash" {
	mount_shm 4M
	start_both
	fill_shm
	mark_both
	read_window
	for name in stream window; do flyrec set -q $name -e sys_enter_sync; done
	restart_daemon
	mark_both
	read_window
	await_checkpoint stream
	kill_daemon
	start_daemon
	mark_both
	finish_both
}

@test "what is deleted from /dev/shm under a session is stored again" {
	start_both
	mark_both
	read_window
	rm -r /dev/shm/flyrec-*
	restart_daemon
	mark_both
	rm /dev/shm/flyrec-*/*
	flyrec status >/dev/null
	eventually eval "[ \$(find /dev/shm -name plan | wc -l) = 2 ]"
	flyrec set -q window -e sys_enter_sync
	await_checkpoint stream
	kill_daemon
	start_daemon
	mark_both
	finish_both
}

@test "without a usable /dev/shm, the start, status and set say why, until it is mended" {
	mkdir /run/shm-aside
	mount --bind /dev/shm /run/shm-aside
	umount -l /dev/shm
	rmdir /dev/shm
	undo 'mkdir -p /dev/shm; mount --bind /run/shm-aside /dev/shm; umount /run/shm-aside; rmdir /run/shm-aside'
	start_daemon

	run -0 flyrec start s "${QUIET[@]}" -o s.dat
	assert_output --partial 'would not outlast a restart or a crash of flyrecd: /dev/shm does not exist'
	run -1 flyrec set -e sys_enter_sync
	assert_output --partial '/dev/shm does not exist'

	mkdir /dev/shm
	mount_shm 8k
	eventually field_is s '.warnings | length == 1 and (.[0] | test("No space left"))' true
	mount -o remount,ro /dev/shm
	eventually field_is s '.warnings | length == 1 and (.[0] | test("Read-only"))' true
	mount -o remount,rw,size=1M /dev/shm
	eventually field_is s '.warnings | length' 0

	markers "$(instance s)" 50
	restart_daemon
	flyrec stop -q --strict
	assert_markers s.dat 50
}

@test "a directory that cannot be removed at a session's end is removed by the next daemon" {
	mount_shm 1M
	start_daemon
	start_quiet s
	markers "$(instance s)" 50
	eventually mount -o remount,ro /dev/shm
	flyrec stop -q s
	stop_daemon
	mount -o remount,rw /dev/shm

	start_daemon
	assert_no_instances
	assert_equal "$(ls /dev/shm)" ''
	logged 'cannot remove /dev/shm/flyrec-'
	assert_markers s.dat 50
}

# An open trace_pipe keeps the instance, and so the clean-up, waiting.
@test "a daemon that is killed between a session's result and its clean-up leaves nothing for good" {
	start_daemon
	start_quiet s
	markers "$(instance s)" 50
	exec {pipe}<"$(instance s)/trace_pipe"
	flyrec stop -q s
	kill_daemon
	exec {pipe}<&-

	start_daemon
	assert_no_instances
	assert_equal "$(ls /dev/shm)" ''
	assert_markers s.dat 50
}
