#!/usr/bin/env bats
# Two parties want different things of one session or file, and the result says what came of it.

# shellcheck disable=SC2016,SC2030,SC2031
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "a record to standard output is not rotated or dumped from outside, and sends all" {
	start_daemon
	flyrec record -q --session s "${QUIET[@]}" -o - >sent.dat sh -c \
		"flyrec mark one; flyrec rotate s 2>refusal; kill -s RTMIN+1 $daemon_pid; flyrec mark two"
	grep -q 'records to standard output' refusal
	assert_equal "$(report sent.dat | grep -c ': \(one\|two\)$')" 2

	flyrec record -q --session s "${QUIET[@]}" -m 64 -o - >sent.dat sh -c \
		'flyrec mark one; flyrec dump s 2>refusal; flyrec dump -q s -o aside.dat; flyrec mark two'
	grep -q 'records to standard output' refusal
	assert_equal "$(report sent.dat | grep -c ': \(one\|two\)$')" 2
	report aside.dat | grep -q ': one$'
}

@test "a record that the daemon's shutdown cuts short fails, and keeps its file" {
	start_daemon
	run -1 flyrec record "${QUIET[@]}" sh -c \
		"flyrec mark early; kill $daemon_pid; until [ -e trace.dat ]; do sleep 0.1; done"
	assert_output --partial 'the daemon shut down, so the recording was cut short'
	report trace.dat | grep -q ': early$'
	wait "$daemon_pid"
	daemon_pid=''
}

@test "two sessions cannot share one -o, by whatever path and in whichever daemon" {
	mkdir out
	ln -s out link
	start_daemon
	for mode in '-m 64' '--rotate-size 1M'; do
		# shellcheck disable=SC2086
		start_quiet first $mode -o out/x.dat
		# shellcheck disable=SC2086
		run -1 start_quiet second $mode -o link/x.dat
		assert_output --partial '/work/out/x.dat is being written by a running session'
		FLYREC_SOCKET=/run/none run -1 flyrec record "${QUIET[@]}" -m 64 -o out/x.dat true
		assert_output --partial 'is being written by a running session'
		flyrec stop -q first
	done
	start_quiet second -m 64 -o out/x.dat
}

@test "a session that is stopped while it waits for its turn touches nothing" {
	mount_scratch ext4 64M
	echo mine >mine.dat
	start_daemon
	start_quiet s -o mnt/s.dat
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	flyrec stop -q s 3>&- &
	first=$!
	eventually field_is s .state finishing
	start_quiet s -o mine.dat 2>refusal 3>&- &
	queued=$!
	eventually field_is s .state starting
	flyrec stop -q s 2>/dev/null 3>&- &
	eventually field_is s '.reason != null' true

	fsfreeze -u mnt
	wait $first
	wait $queued || true
	wait $! || true
	assert_no_instances
	assert_equal "$(echo mine*) $(<mine.dat)" 'mine.dat mine'
	grep -q 'stopped before it began' refusal
}

@test "a member's marker fires no trigger of another user's session" {
	start_daemon
	start_quiet armed --trigger marker:boom
	start_quiet open
	run -0 as member flyrec mark --json boom
	assert_json '.sessions == ["open"]'
	run -1 as member flyrec mark --session armed boom
	assert_output --partial "another user's, and has a marker trigger"
	run -0 --separate-stderr flyrec stop --json armed
	assert_json '.events == 0 and .triggers.fired == 0'
}

@test "a marker reaches a session whose CPUs the daemon is not on, and has its symbol" {
	start_daemon
	taskset -ap 1 "$daemon_pid"
	start_quiet s --cpus 1
	flyrec mark over there
	flyrec stop -q
	report s.dat | grep -q '\[001\].* tracing_mark_write: over there$'
	assert_equal "$(trace-cmd dump --kallsyms -i s.dat | grep -c '^ffff')" 2
}

@test "every warning is logged, however many there are" {
	flags=()
	for number in {1..12}; do flags+=(-B "b$number" -b 8 -e 'sys_enter_get*id' -f "pid == $number"); done
	start_daemon
	start_quiet s "${flags[@]}"
	eventually logged "'pid == 12'"
	assert_equal "$(grep -c 'are not filtered' log)" 12
	assert_equal "$(field s '.warnings[-1]')" "there are more warnings in the daemon's log"
}

@test "a dump says from when it has every CPU's events" {
	start_daemon
	start_quiet s -m 64
	taskset -c 0 markers "$(instance s)" 5 -t old
	taskset -c 1 markers "$(instance s)" 1000
	flyrec stop -q
	first=$(trace-cmd report -N -t -i s.dat | awk '$2 == "[001]" && !seen++ { gsub(/[.:]/, "", $3); print $3 }')
	run -0 flyrec info --json s.dat
	assert_json ".complete_from == $first and .first_time < .complete_from"
}

@test "recover refuses a name that is too long, in so many words" {
	name=$(printf 'x%.0s' {1..242})
	run -1 flyrec recover "$name"
	assert_output "flyrec: the file name ${name:0:40}... is longer than 241 bytes"
}

@test "real memory pressure fires a pressure trigger" {
	mkdir cgroups
	mount -t cgroup2 none cgroups
	undo 'umount /work/cgroups'
	echo +memory >cgroups/cgroup.subtree_control
	mkdir cgroups/tight
	undo 'rmdir /work/cgroups/tight'
	echo 4M >cgroups/tight/memory.high
	start_daemon
	start_quiet s --trigger 'pressure:memory 50ms/2s'
	assert_equal "$(field s .triggers.fired)" 0

	# Over memory.high, the kernel makes a task reclaim and wait.
	sh -c 'echo $$ >cgroups/tight/cgroup.procs; exec dd if=/dev/zero of=/dev/null bs=64M' 3>&- &
	hog=$!
	eventually field_is s .total.files 1
	kill -KILL $hog
	wait $hog || true
	assert_equal "$(flyrec info --json s.dat | jq -r .trigger)" 'pressure:memory 50ms/2s'
}
