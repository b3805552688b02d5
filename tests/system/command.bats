#!/usr/bin/env bats
# `flyrec record` and its COMMAND.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

record_in_background() {
	flyrec record --session s -o s.dat "${QUIET[@]}" "$@" >out 2>err 3>&- &
	client=$!
}

@test "record exits with its command's status" {
	run -7 flyrec record "${QUIET[@]}" sh -c 'exit 7'
	run -139 --separate-stderr flyrec record --json "${QUIET[@]}" -- sh -c 'echo noise; kill -SEGV $$'
	assert_json '.command_status == 139 and .state == "complete"'
	# shellcheck disable=SC2154
	assert_equal "$stderr" noise
}

@test "a command that cannot run records nothing" {
	echo earlier >trace.dat
	run -127 flyrec record no-such-program
	assert_output 'flyrec: cannot run no-such-program: No such file or directory'
	run -126 flyrec record /etc/passwd
	assert_equal "$(echo trace*)" trace.dat
}

@test "the command can mark its own private session" {
	flyrec record "${QUIET[@]}" flyrec mark from inside
	report trace.dat | grep -q ': from inside$'
}

@test "the end of a recording does not kill the command" {
	run -5 flyrec record "${QUIET[@]}" --duration 100ms \
		sh -c 'until [ -e trace.dat ]; do sleep 0.1; done; exit 5'
	assert_output --partial '(duration)'
}

@test "SIGTERM goes on to the command, and the file is completed" {
	record_in_background sh -c 'flyrec mark before; touch running; exec sleep 1000'
	eventually test -e running
	kill -TERM $client
	wait $client || status=$?
	assert_equal "$status" 143
	assert_finished s.dat
	report s.dat | grep -q ': before$'
}

@test "Ctrl-C ends a recording that has no command" {
	record_in_background
	eventually grep -q 'Ctrl-C stops' err
	kill -INT $client
	wait $client
	assert_finished s.dat
}

@test "a client that is killed ends its session with a complete file" {
	for service in no yes; do
		[ $service = no ] || start_daemon
		record_in_background
		eventually grep -q 'Ctrl-C stops' err
		markers "$(instance s)" 50
		kill -KILL $client
		eventually test ! -e "$(instance s)"
		assert_finished s.dat
		assert_markers s.dat 50
		rm s.dat err
		[ $service = yes ] || eventually eval '! pgrep -r R,S,D flyrecd'
	done
}

@test "a terminal gets a live line, and then a summary" {
	run -0 script -qec "flyrec record --kallsyms none --duration 1500ms" /dev/null
	assert_output --regexp $'\e\\[K0:0[01]  [0-9.]+ KiB  [0-9.]+ K?i?B/s  0 lost\r'
	assert_output --regexp 'Saved /work/trace.dat \(duration\): .* events in .*, 0 lost'
	run -0 flyrec record "${QUIET[@]}" --duration 600ms
	refute_output --partial $'\e'
}

@test "-o - writes a valid file to a pipe" {
	mkdir tmp
	TMPDIR=/work/tmp flyrec record -o - --session s "${QUIET[@]}" \
		sh -c "echo noise; markers $(instance s) 500" 2>err | cat >piped.dat
	assert_finished piped.dat
	assert_markers piped.dat 500
	grep -q noise err
	assert_equal "$(ls tmp)" ""
}

@test "-o - keeps the trace if the pipe breaks, and refuses a terminal" {
	mkdir tmp
	TMPDIR=/work/tmp flyrec record -o - "${QUIET[@]}" --session s markers "$(instance s)" 1000 \
		2>err | true
	grep -q 'Broken pipe; it is saved as /work/tmp/flyrec-.*/trace.dat' err
	assert_markers tmp/*/trace.dat 1000
	run -2 script -qec 'flyrec record -o - true' /dev/null
	assert_output --partial 'not for a terminal'
}
