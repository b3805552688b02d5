#!/usr/bin/env bats
# Each kind of trigger, and each action.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

KILL_OF=(--trigger 'syscalls:sys_enter_kill if pid == 5000001')
fire() { kill -0 "${1:-5000001}" 2>/dev/null || true; }
has_files() { field_is "$1" .total.files "$2"; }

# bats test_tags=threads
@test "a filtered event dumps once, after its delay, with the events around it" {
	start_daemon
	start_quiet s "${KILL_OF[@]}" --trigger 'sys_enter_kill if pid == 5000003' --trigger-delay 2s
	flyrec watch --json >watched 2>watching 3>&- &
	undo "kill $!"
	eventually test -s watching
	markers "$(instance s)" 20 -t before
	fire 5000002
	assert_equal "$(field s .triggers.fired)" 0

	fire
	markers "$(instance s)" 20 -t after
	eventually grep -q completed watched
	assert_markers s.dat 20 2 before
	assert_markers s.dat 20 2 after
	assert_equal "$(report s.dat | grep -c ' sys_enter_kill: ')" 1
	assert_equal "$(field s '[.total.files, .triggers.fired, .triggers.suppressed] | join(" ")')" '1 1 0'
	run -0 flyrec info s.dat
	assert_line --partial 'Trigger   syscalls:sys_enter_kill if pid == 5000001'
	run -0 jq -s . watched
	assert_json 'map(.kind) == ["triggered", "completed"] and .[1].file == "/work/s.dat"'
	note "the file was complete $(jq '.[1].time_ms - .[0].time_ms - 2000' <<<"$output") ms after the delay"
}

@test "a storm makes only the dumps that the interval allows" {
	start_daemon
	start_quiet s "${KILL_OF[@]}" --trigger-interval 1h
	bash -c 'for ((i = 0; i < 10000; i++)); do kill -0 5000001; done' 2>/dev/null || true
	eventually field_is s .triggers.suppressed 9999
	eventually has_files s 1
	assert_equal "$(field s .triggers.fired)" 1

	start_quiet often "${KILL_OF[@]}" --trigger-interval 100ms
	for count in 1 2; do
		fire
		eventually has_files often $count
	done
}

@test "with the disk frozen and a flood going on, the dump holds what came before the trigger" {
	mount_scratch ext4 64M
	DAEMON_FLAG=--state-dir=/work/mnt/state start_daemon
	start_quiet s -m 64 "${KILL_OF[@]}" --trigger-delay 4s -o mnt/s.dat
	markers "$(instance s)" 100 -t before
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	fire
	eventually field_is s .triggers.fired 1
	markers "$(instance s)" 100000000 -t flood 3>&- &
	undo "kill $! 2>/dev/null; true"
	sleep 5
	assert_equal "$(field s .total.files)" 0

	fsfreeze -u mnt
	eventually has_files s 1
	kill $!
	assert_markers mnt/s.dat 100 2 before
	report mnt/s.dat | grep -q ' flood '
	run -0 flyrec info --json mnt/s.dat
	assert_json '.lost > 0'
}

@test "real CPU pressure fires a pressure trigger" {
	start_daemon
	start_quiet s --trigger 'pressure:cpu 200ms/1s'
	for _ in 1 2 3 4; do
		timeout 60 sh -c 'while [ ! -e s.dat ]; do :; done' 3>&- &
	done
	eventually has_files s 1
	assert_equal "$(flyrec info --json s.dat | jq -r .trigger)" 'pressure:cpu 200ms/1s'
}

@test "cyclictest's break ends the file at its marker, and the session arms itself again" {
	mount -t debugfs none /sys/kernel/debug
	undo 'umount -l /sys/kernel/debug'
	start_daemon
	start_quiet s --top --trigger traceoff --trigger-interval 0 --trigger-delay 1h
	for count in 1 2; do
		markers $TRACEFS 10 -t "round$count"
		cyclictest -q --breaktrace=1 --tracemark >/dev/null || true
		eventually has_files s $count
		report "$(field s .file)" | grep -v 'flyrec: trigger' | tail -n 1 | grep 'hit latency threshold'
		assert_markers "$(field s .file)" 10 2 "round$count"
		assert_equal "$(<$TRACEFS/tracing_on)" 1
	done
}

@test "a marker's text is matched as text, and can stop or rotate a session" {
	start_daemon
	start_quiet s --trigger 'marker:5 * "x" [it'\''s]' --trigger marker:other --trigger-action stop
	start_quiet r --trigger marker:next --trigger-action rotate
	flyrec mark '5 times "x" i'
	flyrec mark 'the next one'
	eventually has_files r 1
	assert_equal "$(flyrec info --json r.dat | jq -r .trigger)" marker:next
	assert_equal "$(field s .state)" recording

	flyrec mark 'at 5 * "x" [it'\''s] over'
	eventually has_ended s
	run -0 flyrec stop --json s
	assert_json '.reason == "trigger" and .events == 3 and (.trigger | startswith("marker:5 *"))'
	assert_finished s.dat
}

@test "a session can wait for its trigger, also on a CPU that comes later" {
	undo 'echo 0 >/sys/devices/system/cpu/cpu2/online'
	start_daemon
	start_quiet s "${KILL_OF[@]}" --trigger-action start
	start_quiet m --trigger marker:go --trigger-action start
	start_quiet never --trigger marker:never --trigger-action start
	markers "$(instance m)" 10 -t early
	markers "$(instance never)" 10 -t early
	assert_equal "$(field s .state) $(field m .state)" 'waiting waiting'

	flyrec mark --session m go
	echo 1 >/sys/devices/system/cpu/cpu2/online
	taskset -c 2 sh -c 'kill -0 5000001' 2>/dev/null || true
	for name in s m; do
		eventually field_is $name .state recording
		taskset -c 0,1 markers "$(instance $name)" 10
	done
	run -0 flyrec stop --all --json
	assert_json '[.sessions[].events] == [20, 20, 0]'
}

@test "the first dump of a record goes to -o, even if the command's last act fires it" {
	run -0 --separate-stderr flyrec record --json "${QUIET[@]}" "${KILL_OF[@]}" -o r.dat -- \
		sh -c 'kill -0 5000001; until [ -e r.dat ]; do sleep 0.1; done; flyrec mark late'
	# The call, and the trigger's marker.
	assert_json '.file == "/work/r.dat" and .events == 2 and .total.files == 2'
	report r-00000001-*.dat | grep -q late

	run -1 flyrec record "${QUIET[@]}" "${KILL_OF[@]}" --trigger-delay 1h -- sh -c 'kill -0 5000001'
	assert_line --partial 'Triggered by syscalls:sys_enter_kill'
}

@test "a wrong trigger is explained, and nothing is left" {
	start_daemon
	run -2 flyrec start --trigger 'sched_swich'
	assert_output --partial 'did you mean sched:sched_switch?'
	run -2 flyrec start --trigger 'sched_switch if nonsense == 1'
	assert_output --partial 'Field not found'
	run -2 flyrec start --trigger 'sched:* if prev_pid == 1'
	assert_output --partial 'lack the fields'
	assert_no_instances
}
