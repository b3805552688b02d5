#!/usr/bin/env bats
# `send-to`: a service's sessions, sent to a program that may be away.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/stream.bash
. "$BATS_TEST_DIRNAME/stream.bash"

# The program fails while /work/away exists, and else becomes the receiver.
configure() {
	cat >collect <<-END
		#!/bin/sh
		[ ! -e /work/away ] || exit 3
		echo \$\$ >/work/receiver.pid
		FLYREC_STATE_DIR=/work/client exec flyrec receive -q --dir /work/in
	END
	chmod +x collect
	printf '%s\n' '[session s]' 'autostart = yes' 'event = syscalls:sys_enter_reboot' 'kallsyms = none' \
		'sync-interval = 100ms' 'send-to = /work/collect' "$@" >flyrecd.conf
}

start_sending() {
	configure "$@"
	start_daemon
	eventually field_is s .state recording
}

lost_in() { flyrec info --json "$1" | jq .lost; }

# bats test_tags=slow
@test "pages wait for a program that is away, the rest is counted as lost, and a new file says so" {
	start_sending 'queue-size = 4M' 'buffer-size = 256K'
	markers "$(instance s)" 500 -w 300
	eventually eval "assert_markers in/*.part 500 2>/dev/null"
	touch away
	kill -TERM "$(<receiver.pid)"
	eventually logged '/work/collect exited with status 3; events wait for it in the queue'

	# The ring holds 1,200 of these on each CPU, so only the queue can keep the first 2,500.
	markers "$(instance s)" 2500 -t away -w 600
	markers "$(instance s)" 17500 -t away -f 2500
	rm away
	await_checkpoint s
	markers "$(instance s)" 100 -t back
	run -0 --separate-stderr flyrec stop s --json
	assert_json '.total | .files == 2 and .lost > 0 and (.lost_exact | not)'
	assert_json '.advice | test("the receiver was away")'

	local files=(in/*.dat) kept missing
	assert_markers "${files[0]}" 500
	assert_markers "${files[1]}" 100 2 back
	read -r kept _ _ missing <<<"$(tally_markers "${files[1]}" away)"
	[ "$missing" -ge 2500 ]
	assert_equal $((kept + $(lost_in "${files[1]}"))) 40000
	assert_regex "$(flyrec info "${files[1]}")" 'the stream was down for'
	assert_equal "$(find state -name '*.dat*')" ''
}

# bats test_tags=slow
@test "a stream goes on in a new file after a handover and after a crash" {
	start_sending
	markers "$(instance s)" 100
	hand_over
	markers "$(instance s)" 100 -f 100
	start_daemon
	eventually field_is s .state recording
	await_checkpoint s
	assert_equal "$(field s .total.lost_exact)" true
	kill_daemon
	markers "$(instance s)" 100 -f 200
	start_daemon
	eventually field_is s .state recording
	flyrec stop s

	assert_equal "$(count_files 'in/*.dat')" 3
	assert_markers "$(echo in/*.dat)" 300
	assert_regex "$(flyrec info in/trace-00000002-*)" 'the stream is cut at offset'
	assert_regex "$(flyrec info in/trace-00000003-*)" 'flyrecd died'
}

@test "what the rings hold at a crash is sent though the link has dropped once, or else rescued" {
	start_sending
	flyrec start -q unwanted "${QUIET[@]}" --send-to '/usr/bin/dd of=/dev/null status=none'
	await_checkpoint s
	kill -TERM "$(<receiver.pid)"
	eventually field_is s .total.files 1
	await_checkpoint s
	kill_daemon
	for name in s unwanted; do markers "$(instance $name)" 100; done
	start_daemon

	eventually has_ended unwanted
	assert_markers state/unwanted-rescued-*.dat 100
	eventually field_is s .state recording
	run -3 flyrec stop s --strict
	assert_markers "$(echo in/*.dat)" 100
}

# bats test_tags=slow
@test "a stop while the program is away fails, and counts what was not sent" {
	touch away
	start_sending
	markers "$(instance s)" 100
	restart_daemon
	eventually field_is s .state recording
	markers "$(instance s)" 50
	run -1 --separate-stderr flyrec stop s --json
	assert_json '.state == "failed" and (.error | test("exited with status 3")) and .total.lost == 300'
	assert_no_instances
}

# bats test_tags=slow
@test "a triggered dump waits in memory for the program, and is stored if the daemon must end" {
	touch away
	start_sending 'trigger = marker:boom' 'trigger-interval = 0'
	markers "$(instance s)" 100
	run -1 flyrec dump s
	assert_output --partial '/work/collect exited with status 3'
	flyrec mark boom
	eventually logged 'a triggered dump is kept in memory until the receiver takes it whole'
	rm away
	eventually has_files 'in/*.dat' 1
	assert_markers in/*.dat 100
	assert_regex "$(flyrec info in/*.dat)" boom

	flyrec dump s -o here.dat
	assert_markers here.dat 100
	touch away
	stop_daemon || true
	assert_markers state/s-rescued-*.dat 100
}

# bats test_tags=slow
@test "the fleet recipe: a forced command decides where a board's files go" {
	start_sshd_with_key_options 'restrict,command="flyrec receive -q --dir /work/fleet/board-7 --compression zstd --rotate-size 256K --keep-files 3"'
	start_sending 'send-to = /usr/bin/ssh -T board touch /work/escaped' 'compression = zstd'
	for first in 0 1 2 3; do
		head -c 300000 /dev/urandom | base64 -w 999 |
			dd bs=1000 iflag=fullblock of="$(instance s)/trace_marker" status=none
		markers "$(instance s)" 10 -f $((first * 10))
	done
	flyrec stop s

	[ ! -e escaped ]
	assert_equal "$(count_files 'fleet/board-7/*')" 3
	assert_equal "$(find fleet -type f -size +282k)" ''
	assert_equal "$(report "$(echo fleet/board-7/*)" | grep -c 'mark . 39 ')" 2
}

# bats test_tags=slow
@test "a stop gives up on a program that reads nothing, and ends it" {
	start_sending 'send-to = /usr/bin/sleep 1004'
	markers "$(instance s)" 100
	run -1 --separate-stderr flyrec stop s --json
	assert_json '(.error | test("sleep has read nothing for 20")) and .total.lost == 200'
	is_gone '^/usr/bin/sleep 1004'
}

@test "send-to is root's, and its mistakes are found before a start" {
	configure 'output = /work/s.dat' 'on-complete = /bin/true' 'send-to = /work/absent'
	run -2 flyrecd --config flyrecd.conf --check-config
	assert_output --partial '--send-to stores no file; give -o'
	assert_output --partial '--send-to stores no file for on-complete'
	assert_output --partial 'send-to: cannot run /work/absent'
	run -2 flyrec start --send-to '/usr/bin/ssh host | cat'
	assert_output --partial 'no shell reads this line'

	: >flyrecd.conf
	start_daemon
	run -1 as member flyrec start --send-to /bin/cat
	assert_output 'flyrec: only root may use --send-to'
}

@test "the file after a handover is exact again, though the one before followed a crash" {
	start_sending
	await_checkpoint s
	kill_daemon
	start_daemon
	eventually field_is s .state recording
	markers "$(instance s)" 10
	restart_daemon
	eventually field_is s .state recording
	markers "$(instance s)" 10 -t later
	flyrec stop s

	run -0 flyrec info --json in/trace-00000003-*
	assert_json '.events == 20 and .lost_exact and .coverage.holes == []'
	assert_equal "$(grep -acx continued in/*.dat | cut -d: -f2 | xargs)" '0 1 0'
}

# The header lists no page before a checkpoint, so only the blocks show them.
has_received_pages() { [ "$(du -k in/trace-00000002-*.part | cut -f1)" -gt "$((header_kib + 100))" ]; }

@test "a stream that breaks off before its next checkpoint has the scope of its pages" {
	start_sending 'sync-interval = 1h' 'buffer-size = 64K'
	flyrec set -q s -e syscalls:sys_enter_swapoff
	eventually compgen -G 'in/trace-00000002-*.part'
	header_kib=$(du -k in/trace-00000002-*.part | cut -f1)
	markers "$(instance s)" 8000 -t later -w 100
	eventually has_received_pages
	kill_daemon
	eventually eval "! kill -0 $(<receiver.pid) 2>/dev/null"
	start_daemon
	eventually field_is s .state recording

	run -0 flyrec info --json in/trace-00000002-*.dat
	assert_json '.events > 0 and any(.coverage.scope[]; .value == "syscalls:sys_enter_swapoff")'
}

end_receiver() {
	kill -TERM "$(<receiver.pid)"
	eventually has_files 'in/*.dat' "$1"
}

@test "a break that a rotation finds leaves the next file whole, and is logged once" {
	start_sending 'sync-interval = 1h'
	eventually compgen -G 'in/*.part'
	end_receiver 1
	flyrec rotate -q s
	markers "$(instance s)" 10
	restart_daemon
	eventually field_is s .state recording
	flyrec stop -q s

	run -0 flyrec info --json in/trace-00000003-*
	assert_json '.events == 20 and .lost_exact and .coverage.holes == []'
	assert_equal "$(grep -c 'events wait for it' /work/log)" 1
}

@test "a stream's files are read in their order after an erasure and a crash" {
	start_sending
	markers "$(instance s)" 300
	flyrec rotate -q s
	eventually eval ": >'$(instance s)/trace'"
	eventually field_is s .lost_exact false
	markers "$(instance s)" 10 -f 300
	await_checkpoint s
	kill_daemon
	start_daemon
	eventually field_is s .state recording
	for first in 310 320 330; do
		markers "$(instance s)" 10 -f $first
		flyrec rotate -q s
	done
	flyrec stop -q s

	flyrec cut -q in/*.dat -o whole.dat
	assert_markers whole.dat 340
	run -0 flyrec info --json whole.dat
	assert_json '[.coverage.holes[].cause] | unique == ["erased", "link"]'

	rm in/trace-00000004-*
	flyrec cut -q in/*.dat -o lacking.dat
	run -0 flyrec info --json lacking.dat
	assert_json '[.coverage.holes[] | select(.cause == "missing") | .cpu] | sort == [0, 1]'
}

# bats test_tags=slow
@test "an erasure that only the counters show has its hole in a file that breaks off" {
	undo "sysctl -q fs.inotify.max_user_instances=$(sysctl -n fs.inotify.max_user_instances)"
	sysctl -q fs.inotify.max_user_instances=0
	start_sending
	markers "$(instance s)" 300
	await_checkpoint s
	eventually eval ": >'$(instance s)/trace'"
	eventually field_is s .lost_exact false
	markers "$(instance s)" 10 -f 300
	eventually eval "assert_markers in/*.part 310 2>/dev/null"
	end_receiver 1

	run -0 flyrec info --json in/trace-00000001-*
	assert_json '[.coverage.holes[].cause] | unique == ["erased", "link"]'
}
