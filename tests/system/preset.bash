# shellcheck shell=bash
# For the tests of --preset stalls.

is_in_state() { grep -q "^State:.$2" "/proc/$1/status"; }

# Stops a sleeping process, lets it continue and ends it. Sets $stopped to its pid.
# shellcheck disable=SC2120
stop_and_continue() {
	stopped=${1-}
	if [ -z "$stopped" ]; then
		sleep 1000 3>&- &
		stopped=$!
	fi
	eventually grep -qx sleep "/proc/$stopped/comm"
	eventually is_in_state "$stopped" S
	kill -STOP "$stopped"
	eventually is_in_state "$stopped" T
	kill -CONT "$stopped"
	kill -TERM "$stopped"
	wait "$stopped" || true
}

# Prints the pid of each stack in a file that has a function of this name.
tasks_with_stack() {
	flyrec report "$1" 2>/dev/null | awk -v name="$2" '
		/kernel_stack:/ { match($0, /-[0-9]+ +\[/); pid = substr($0, RSTART + 1) + 0 }
		/=> / && index($0, name) { print pid }' | sort -u
}

tasks_with_stop_stack() { tasks_with_stack "$1" do_signal_stop; }

assert_stop_has_stack() { assert_equal "$(tasks_with_stop_stack "$1")" "$stopped"; }

# The kernel has all of the preset, and a recording has what its filters and its trigger select.
assert_preset_records() {
	start_daemon
	run -0 flyrec list presets --json
	assert_json '.presets[0] | .name == "stalls" and (.events | length > 20 and all(.lacks == null))'
	flyrec start -q s --preset stalls -o s.dat
	stop_and_continue
	dd if=/dev/zero of=synced bs=4k count=1 conv=fsync status=none
	flyrec mark as usual
	run -0 flyrec stop --json s
	assert_json '.warnings == [] and .lost == 0'

	assert_stop_has_stack s.dat
	assert_equal "$(tasks_with_stack s.dat do_nanosleep)" ''
	report s.dat >text
	assert_equal "$(grep -o "signal_generate: .* pid=$stopped " text | grep -o 'sig=[0-9]*' | xargs)" 'sig=19 sig=18'
	grep -q 'hrtimer_start: .*function=hrtimer_wakeup' text
	assert_equal "$(grep -c 'hrtimer_start: .*function=tick_' text)" 0
	grep -q block_rq_complete: text
	grep -q ': as usual$' text
	run -0 flyrec info --json s.dat
	assert_json '(.wakeup_delays | length > 0) and (.uninterruptible_sleeps | length > 0)'
}
