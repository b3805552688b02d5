#!/usr/bin/env bats
# Losses, CPUs, and kernels and neighbours of every kind.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "with a tiny buffer and a stalled recorder, recorded and lost add up to written" {
	start_daemon
	start_quiet s -b 8 --strict
	markers "$(instance s)" 10
	await_checkpoint s
	kill -STOP "$daemon_pid"
	markers "$(instance s)" 990 -f 10
	kill -CONT "$daemon_pid"
	await_checkpoint s
	assert_equal "$(field s '.events + .lost')" 2000

	run -3 --separate-stderr flyrec stop --json
	assert_markers_at_least s.dat 10
	assert_json ".events == $marker_count and .lost > 1500 and .lost_exact"
	assert_json '[.cpus[:2][] | .events + .lost] == [1000, 1000]'
	lost=$(jq '.cpus[1].lost' <<<"$output")
	# shellcheck disable=SC2154
	[[ $stderr == *"try --buffer-size 1M"* ]]
	eventually logged "s: CPU 1: $((1000 - lost)) events, $lost lost"
	trace-cmd report --stat -i s.dat | grep -q "^events lost: $lost$"
}

@test "without --strict, lost events are a warning" {
	run -0 flyrec record --session s "${QUIET[@]}" -b 8 sh -c \
		"pkill -STOP -P \$PPID flyrecd; markers $(instance s) 500; pkill -CONT -P \$PPID flyrecd"
	assert_output --partial 'events were lost'
}

@test "a CPU that goes offline, or comes later, keeps its number and its events" {
	cpu1=/sys/devices/system/cpu/cpu1/online cpu2=/sys/devices/system/cpu/cpu2/online
	undo "echo 1 >$cpu1; echo 0 >$cpu2"
	start_daemon
	start_quiet s -b 32
	markers "$(instance s)" 50
	echo 0 >$cpu1
	echo 1 >$cpu2
	taskset -c 2 markers "$(instance s)" 1000 -t late -w 100
	run -0 flyrec stop --json
	assert_json '[.cpus[].events][:3] == [50, 50, 1000] and .events == 1100 and .lost == 0'
	assert_markers s.dat 50 2
	assert_markers s.dat 1000 1 late
}

@test "CPUs that are possible but absent do not make the recorder spin" {
	start_daemon
	start_quiet s -e 'sys_enter_*poll' --no-filter --duration 2s
	eventually has_ended s
	# Each of the two threads has a few timers a second.
	waits=$(report s.dat | grep -c 'flyrec-[a-z]*-.*sys_enter_p*poll')
	[ "$waits" -gt 0 ]
	[ "$waits" -lt 50 ]
}

@test "someone else's tracing goes on as it was, and their options do not leak in" {
	undo "cd $TRACEFS; echo >set_event; echo >trace; echo 0 >options/stacktrace"
	undo "echo 1 | tee $TRACEFS/options/{overwrite,markers}"
	echo sched:sched_process_exec >$TRACEFS/set_event
	echo theirs >$TRACEFS/trace_marker
	for option in stacktrace nooverwrite nomarkers; do echo $option >$TRACEFS/trace_options; done
	machine_state >during

	flyrec record --kallsyms none -e sched_process_exec flyrec mark mine
	machine_state | diff during -
	grep -q theirs $TRACEFS/trace
	run -0 report trace.dat
	assert_output --partial ': mine'
	refute_output --partial 'stack'
}

@test "a kernel that lacks optional files records what it can" {
	# No guest kernel lacks them, so opening them is made to fail.
	LD_PRELOAD=/opt/tools/hide-files.so ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 \
		HIDE_FILES='printk_formats saved_cmdlines buffer_percent kallsyms task_newtask/format' \
		start_daemon
	start_quiet s --kallsyms full
	markers "$(instance s)" 100
	run -0 flyrec stop
	assert_output --partial 'the file has no symbols'
	assert_output --partial 'short-lived tasks may lack their names'
	assert_finished s.dat
	assert_markers s.dat 100
}
