#!/usr/bin/env bats
# Only retention deletes what the service has recorded, and only when its limits say so.

# shellcheck disable=SC2016
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# Prints the number in each file's "run" marker.
runs_in() { report "$*" | sed -n 's/.*: run //p' | xargs; }
mark_run() { echo "run $2" >"$(instance "$1")/trace_marker"; }
listed() { flyrec list files --json "$1" | jq -r '[.files[].file] | join(" ")'; }

step_clock() {
	date -s "@$(($(date +%s) + $1))" >/dev/null
	undo "date -s @\$((\$(date +%s) - ($1))) >/dev/null"
}

@test "an autostart session with an output keeps the trace of every run" {
	printf '%s\n' '[session s]' 'autostart = yes' 'event = sys_enter_reboot' 'kallsyms = none' \
		'output = /work/s.dat' >flyrecd.conf
	for run in 1 2 3 4; do
		start_daemon
		eventually field_is s .state recording
		mark_run s $run
		stop_daemon
	done
	assert_equal "$(runs_in s.dat.old.1 s.dat.old.2 s.dat.old s.dat)" '1 2 3 4'
}

@test "start -o, a signal's dump, dump -o and receive -o destroy no earlier file, and record keeps one" {
	start_daemon
	for name in s d r own; do
		echo first >$name.dat.old
		echo second >$name.dat
	done

	start_quiet s -m 64
	flyrec dump -q s -o d.dat
	kill -s RTMIN "$daemon_pid"
	eventually field_is s .total.files 2
	flyrec record --stream "${QUIET[@]}" true | flyrec receive -q -o r.dat
	for name in s d r; do
		assert_equal "$(cat $name.dat.old.1 $name.dat.old | xargs)" 'first second'
		assert_finished $name.dat
	done

	flyrec record -q "${QUIET[@]}" -o own.dat true
	assert_equal "$(echo own.*) $(<own.dat.old)" 'own.dat own.dat.old second'
}

@test "retention goes on counting a file that has given up its name" {
	start_daemon
	for run in 1 2 3 4; do
		start_quiet s --keep-files 3
		mark_run s $run
		flyrec stop -q s
		assert_no_instances
	done
	assert_equal "$(runs_in "$(listed s)")" '2 3 4'
	assert_equal "$(echo s.dat*)" 's.dat s.dat.old s.dat.old.2'
	logged 'deleted /work/s.dat.old.1 (keep-files)'
}

@test "a session whose numbered files would have another's names is refused" {
	start_daemon
	start_quiet x --rotate-time 1h
	run -1 flyrec start y "${QUIET[@]}" -o x --rotate-time 1h
	assert_output --partial 'shares the names of its numbered files'
	flyrec start -q y "${QUIET[@]}" -o x.trace --rotate-time 1h
}

@test "--keep-time spares a fresh file when the clock steps forwards, from 1970 too" {
	local now
	now=$(date +%s)
	start_daemon
	step_clock $((1000 - now))
	start_quiet s -m 64 --keep-time 168h
	flyrec dump -q s
	step_clock $((now - 1000))
	flyrec dump -q s
	step_clock $((30 * 86400))
	flyrec dump -q s
	assert_equal "$(listed s | wc -w)" 3
}

@test "--keep-time deletes an old file when the clock steps backwards" {
	start_daemon
	start_quiet s -m 64 --keep-time 1h
	flyrec dump -q s
	step_clock -86400
	flyrec set -q s --keep-time 1s
	eventually eval 'field_is s .state recording && logged "deleted /work/s.dat (keep-time)"'
}

# Another boot's id in the index stands in for the reboot. tests/unit/test-file-age.c has the cases.
@test "--keep-time spares a fresh file from before a reboot, whose clock was never set" {
	local now
	now=$(date +%s)
	start_daemon
	step_clock $((1000 - now))
	start_quiet s -m 64 --keep-time 168h
	flyrec stop -q s
	stop_daemon
	sed -i "s/$(</proc/sys/kernel/random/boot_id)/earlier/" state/files/*.json

	step_clock $((now - 1000))
	start_daemon
	flyrec start -q s "${QUIET[@]}" -m 64 --keep-time 168h
	flyrec stop -q s
	assert_finished s.dat
}

@test "a handover reads a member's file ahead only with the member's rights" {
	local spy=$TRACEFS/instances/spy
	local advice=$spy/events/syscalls/sys_enter_fadvise64
	mkdir -m 777 shared
	start_daemon
	as member flyrec start -q s "${QUIET[@]}" -o shared/s.dat
	await_checkpoint s
	mkdir $spy
	undo "rmdir $spy"
	echo 'advice == 3' >$advice/filter
	echo 1 >$advice/enable

	restart_daemon
	grep -q sys_fadvise64 $spy/trace
	eventually field_is s .state recording
	await_checkpoint s

	: >$spy/trace
	chown root shared/s.dat.part
	hand_over
	run -1 grep sys_fadvise64 $spy/trace
	chown member shared/s.dat.part
	start_daemon
	eventually field_is s .state recording
}
