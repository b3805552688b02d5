#!/usr/bin/env bats
# An upgrade while sessions record: the latest release's daemon hands them over to today's.

# shellcheck disable=SC2119
# shellcheck source=tests/compatibility/releases.bash
. "$BATS_TEST_DIRNAME/releases.bash"
# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/../system/handover.bash"

assert_untroubled() {
	run -0 flyrec status --json
	assert_json "[.sessions[] | select(.state == \"recording\" and .warnings == [] and .gap == null)] | length == $1"
}

@test "a plain stream, a compressed one and a persistent one go on in their files, and lose nothing" {
	start_released
	released start_quiet plain
	released start_quiet packed --compression zstd
	released start_quiet wanted --persist
	keep_writing plain packed wanted
	released await_checkpoint wanted
	run -0 flyrec status
	assert_line "The running daemon is older than the installed $(flyrec --version | cut -d' ' -f2)."
	restart_daemon
	assert_untroubled 3
	run -0 flyrec status
	refute_output --partial 'The running daemon'

	# What today's daemon has made of the release's state must do for a change, and for the next.
	flyrec set -q wanted -e sys_enter_sync
	restart_daemon
	assert_untroubled 3
	stop_writing
	for name in plain packed; do
		run -0 --separate-stderr flyrec stop --strict --json $name
		assert_json ".total | .files == 1 and .events == 2 * $written and .lost_exact"
	done
	stop_daemon
	for file in plain.dat packed.dat wanted-*.dat; do
		assert_finished "$file"
		assert_markers "$file" "$written"
	done
	run -0 flyrec info --json packed.dat
	assert_json '.compression == "zstd"'

	start_daemon
	eventually field_is wanted '[.state, .wanted] | join(" ")' 'recording true'
	assert_equal "$(enabled wanted)" 'syscalls:sys_enter_reboot syscalls:sys_enter_sync '
}

@test "a window goes on with its trigger: one that is armed, and one that waits out its delay" {
	start_released
	released start_quiet armed -m 256 --trigger marker:boom
	released start_quiet delayed -m 32 "${KILL_OF[@]}" --trigger-delay 1h
	for name in armed delayed; do markers "$(instance $name)" 50; done
	released flyrec dump -q armed -o early.dat
	fire
	released eventually field_is delayed .triggers.fired 1
	hand_over
	markers "$(instance armed)" 50 -f 50
	markers "$(instance delayed)" 1000 -t flood
	start_daemon
	assert_untroubled 2

	flyrec mark --session armed boom
	eventually test -e armed.dat
	assert_markers armed.dat 100
	flyrec stop -q --all
	assert_markers delayed.dat 50
	run -0 flyrec info --json delayed.dat
	assert_json '.trigger | startswith("syscalls:sys_enter_kill")'
	assert_no_instances
}

@test "a triggered dump that the release's disk refused is written by today's daemon" {
	mount_scratch tmpfs 4M
	start_released
	released start_quiet s -m 256 --trigger marker:boom -o mnt/s.dat
	markers "$(instance s)" 100
	run -1 cp /dev/zero mnt/filler
	released flyrec mark boom
	eventually logged 'is kept in memory'
	hand_over
	rm mnt/filler
	start_daemon

	eventually eval "compgen -G 'mnt/s*.dat'"
	assert_markers mnt/s*.dat 100
}
