#!/usr/bin/env bats
# In a guest whose kernel was told that 512 CPUs are possible, of which 2 or 64 are online.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"

@test "512 CPUs with a soft limit of 1,024 descriptors" {
	assert_equal "$(cat /sys/devices/system/cpu/possible)" 0-511
	ulimit -Sn 1024
	start_daemon
	start_quiet s
	markers "$(instance s)" 100
	await_checkpoint s
	threads=$(echo "/proc/$daemon_pid"/task/* | wc -w)
	note "$(nproc) CPUs online: $threads threads, $(echo "/proc/$daemon_pid"/fd/* | wc -w) descriptors"
	assert_equal "$threads" 7
	run -0 flyrec stop --json
	assert_json "(.cpus | length) == 512 and .events == 100 * $(nproc) and .warnings == []"
	assert_finished s.dat
	assert_markers s.dat 100
}
