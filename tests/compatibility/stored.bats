#!/usr/bin/env bats
# What was stored with any release opens whole: traces, streams, and what a dead daemon left behind.

# shellcheck source=tests/compatibility/releases.bash
. "$BATS_TEST_DIRNAME/releases.bash"

# assert_recovers NAME FILE COUNT: nothing is missing of COUNT markers from each CPU.
assert_recovers() {
	eventually has_ended "$1"
	run -0 --separate-stderr flyrec stop --json "$1"
	assert_json ".reason == \"recovered\" and .events == 2 * $3 and .lost == 0 and .lost_exact"
	assert_finished "$2"
	assert_markers "$2" "$3"
}

# assert_holds FILE COUNT: today's reader finds COUNT markers from each CPU.
assert_holds() {
	run -0 flyrec verify "$1"
	run -0 flyrec info --json "$1"
	assert_json ".events == 2 * $2 and .lost == 0 and .fault_count == 0"
	assert_markers "$1" "$2"
}

assert_opens() {
	assert_holds "$@"
	assert_reports_as_trace_cmd "$1"
}

# Only flyrec says that nothing is known of any CPU after the last page.
assert_opens_without_end() {
	assert_holds "$@"
	run -0 flyrec report -t "$1"
	assert_output "$(trace-cmd report -t -i "$1" 2>&1 && printf 'CPU:%d [EVENTS DROPPED]\n' 0 1 2)"
}

# opens_traces [OPTIONS]: a finished file, and a copy of the partial one.
opens_traces() {
	released start_quiet s --sync-interval 100ms "$@"
	markers "$(instance s)" 100
	released await_checkpoint s
	cp --sparse=always s.dat.part copy.dat.part
	released flyrec stop -q s
	assert_opens s.dat 100
	flyrec recover -q copy.dat.part
	assert_opens_without_end copy.dat 100
	rm s.dat copy.dat
}

@test "the first release's finished and partial traces open whole" {
	RELEASED=$FIRST_RELEASE
	start_released
	opens_traces
}

@test "so do the latest's, in version 6, in version 7 and compressed" {
	start_released
	opens_traces
	opens_traces --file-version 7
	opens_traces --compression zstd
}

@test "its stored streams are received whole" {
	start_released
	for compression in none zstd; do
		released flyrec record -q --session s "${QUIET[@]}" --compression $compression --stream \
			markers "$(instance s)" 100 >stream
		flyrec receive -q --strict -o $compression.dat <stream
		assert_opens $compression.dat 100
	done
}

recovers_sessions() {
	start_released
	released start_quiet s
	released start_quiet f -m 256
	markers "$(instance s)" 200
	markers "$(instance f)" 150
	released await_checkpoint s
	kill_daemon
	markers "$(instance s)" 100 -f 200
	markers "$(instance f)" 50 -f 150

	start_daemon
	assert_recovers s s.dat 300
	assert_equal "$(report s.dat | grep -c '^ *markers-')" 600
	assert_recovers f f.dat 200
	assert_no_instances
}

@test "the first release's stream and flight window are recovered whole" {
	RELEASED=$FIRST_RELEASE
	recovers_sessions
}

@test "so are the latest's, compressed" {
	compress
	recovers_sessions
}

@test "after its crash, its wanted sessions go on with their files and the pages in shared memory" {
	start_released
	released start_quiet s --persist
	released start_quiet f --persist -m 256
	for name in s f; do markers "$(instance $name)" 100; done
	released flyrec dump -q f -o early.dat
	released await_checkpoint s
	kill_daemon
	for name in s f; do markers "$(instance $name)" 100 -f 100; done

	start_daemon
	for name in s f; do
		eventually field_is $name '[.state, .wanted] | join(" ")' 'recording true'
		flyrec stop -q --strict $name
		assert_markers "$(printf '%s ' "$name"-*.dat)" 200
	done
	assert_no_instances
}

@test "after its shutdown, a session that it was to persist starts with its options" {
	start_released
	released start_quiet s --persist -e sys_enter_kill -f 'pid == 5000001'
	markers "$(instance s)" 10
	stop_daemon

	start_daemon
	eventually field_is s '[.state, .wanted, .gap != null] | join(" ")' 'recording true true'
	assert_equal "$(<"$(instance s)/events/syscalls/sys_enter_kill/filter")" 'pid == 5000001'
	markers "$(instance s)" 10 -f 10
	flyrec stop -q s
	assert_markers "$(printf '%s ' s-*.dat)" 20
	assert_equal "$(flyrec list files --json s | jq -c '[.files[].sequence]')" '[1,2]'
}

continues_series() {
	# shellcheck disable=SC2016
	printf '%s\n' '#!/bin/sh' '[ -e /work/works ] && echo "$FLYREC_SEQUENCE $1" >>/work/ran' >hook
	chmod +x hook
	printf '%s\n' '[session s]' 'event = sys_enter_reboot' 'kallsyms = none' 'output = /work/s.dat' \
		'rotate-size = 100M' 'on-complete = /work/hook' 'on-complete-retries = 100' >flyrecd.conf
	start_released
	released flyrec start -q s
	for first in 0 50; do
		markers "$(instance s)" 50 -f $first
		released flyrec rotate -q s
	done
	markers "$(instance s)" 50 -f 100
	released await_checkpoint s
	released eventually field_is s '.hooks.failed > 0' true
	kill_daemon
	markers "$(instance s)" 50 -f 150

	touch works ran
	start_daemon
	eventually eval "[ \$(wc -l <ran) = 3 ]"
	files=(/work/s-*.dat)
	assert_equal "$(cat ran)" "1 ${files[0]}"$'\n'"2 ${files[1]}"$'\n'"3 ${files[2]}"
	assert_finished "${files[2]}"
	assert_markers "${files[*]}" 200
	assert_no_instances

	flyrec start -q s
	flyrec stop -q s
	assert_equal "$(flyrec list files --json s | jq -c '[.files[] | [.sequence, .events]]')" \
		'[[1,100],[2,100],[3,200],[4,0]]'
}

@test "the first release's series goes on, and the hooks that waited are run" {
	RELEASED=$FIRST_RELEASE
	continues_series
}

@test "so does the latest's" { continues_series; }

# replays FILESYSTEM CALL NUMBER... kills the released daemon at these calls of a stop. Each lies
# where the header is already the final one, and only the journal says where the pages are.
replays() {
	local number
	mount_scratch "$1"
	for number in "${@:3}"; do
		start_released flyrecd-faulty
		released start_quiet s -o mnt/s.dat --sync-interval 100ms
		markers "$(instance s)" 60
		released await_checkpoint s
		released fault kill "$2" "$number"
		run -1 released flyrec stop -q s
		kill_daemon
		released fault off
		tail -c 4096 mnt/s.dat.part | grep -aq '^flyrec journal$'
		refute [ "$(tally_markers mnt/s.dat.part)" = '120 0 0 60' ]

		start_daemon
		assert_recovers s mnt/s.dat 60
		assert_no_instances
		stop_daemon
		rm mnt/s.dat
	done
}

@test "the first release's journal is replayed, where gaps collapse" {
	RELEASED=$FIRST_RELEASE
	replays ext4 fallocate 3 4
}

@test "the first release's journal is replayed, where pages are copied" {
	RELEASED=$FIRST_RELEASE
	replays tmpfs copy_file_range 1 2
}

@test "the latest's journal is replayed, where gaps collapse" { replays ext4 fallocate 4; }
@test "the latest's journal is replayed, where pages are copied" { replays tmpfs copy_file_range 2; }
