#!/usr/bin/env bats
# An upgrade after a crash: today's daemon completes what the released one left behind.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../system/helpers.bash"

RELEASED=/opt/released

# The release's own client talks to its daemon.
released() { PATH=$RELEASED:$PATH "$@"; }
start_released() { DAEMON=$RELEASED/${1:-daemon/flyrecd} released start_daemon; }

# assert_recovers NAME FILE COUNT: nothing is missing of COUNT markers from each CPU.
assert_recovers() {
	eventually has_ended "$1"
	run -0 --separate-stderr flyrec stop --json "$1"
	assert_json ".reason == \"recovered\" and .events == 2 * $3 and .lost == 0 and .lost_exact"
	assert_finished "$2"
	assert_markers "$2" "$3"
}

@test "a stream and a flight window are recovered whole" {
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

@test "a series goes on, and the hooks that waited are run" {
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

@test "a released journal is replayed, where gaps collapse" { replays ext4 fallocate 3 4; }
@test "a released journal is replayed, where pages are copied" { replays tmpfs copy_file_range 1 2; }
