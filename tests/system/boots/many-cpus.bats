#!/usr/bin/env bats
# In a guest whose kernel was told that 512 CPUs are possible.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"

@test "512 CPUs with a soft limit of 1,024 descriptors" {
	assert_equal "$(cat /sys/devices/system/cpu/possible)" 0-511
	ulimit -Sn 1024
	start_daemon
	start_quiet s
	[ "$(find "/proc/$daemon_pid/task" -mindepth 1 -maxdepth 1 | wc -l)" -le 7 ]
	markers "$(instance s)" 100
	run -0 flyrec stop --json
	assert_json '(.cpus | length) == 512 and .events == 200 and .warnings == []'
	assert_finished s.dat
	assert_markers s.dat 100
}
