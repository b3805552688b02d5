#!/usr/bin/env bats
# A limit counts all that it limits, and a time-out tells slow from stuck.

# shellcheck disable=SC2016
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

largest() { stat -c %s "$@" | sort -n | tail -n 1; }
count_names() { trace-cmd dump --cmd-lines -i "$1" | grep -c '^[0-9]'; }

# bats test_tags=threads
@test "no file passes --rotate-size by more than a tenth, however much waits in the rings" {
	start_daemon
	start_quiet s --rotate-size 1M -b 4096
	kill -STOP "$daemon_pid"
	markers "$(instance s)" 3000 -s 990
	kill -CONT "$daemon_pid"
	run -0 --separate-stderr flyrec stop --json --strict
	assert_json '.total.events == 6000 and .total.files >= 6 and .total.files <= 8'
	(($(largest s-*.dat) <= 1024 * 1024 * 11 / 10))
	assert_markers "$(echo s-*.dat)" 3000
}

# bats test_tags=slow
@test "symbols that would be most of a rotated file are cut down to those that it uses" {
	start_daemon
	flyrec start -q s -e sys_enter_reboot -o s.dat --rotate-size 1M
	markers "$(instance s)" 800 -s 990 -w 500
	flyrec stop -q
	(($(largest s-*.dat) <= 1024 * 1024 * 11 / 10))
	assert_equal "$(report "$(echo s-*.dat)" | grep -c 'tracing_mark_write: mark')" 1600
}

@test "a small numbered file has only the symbols that it uses, unless all were asked for" {
	symbol_count() { trace-cmd dump --kallsyms -i "$1" | wc -l; }
	start_daemon
	flyrec start -q stream -e kmalloc -P $$ -o stream.dat --rotate-time 1h
	flyrec start -q window -e kmalloc -P $$ -o window.dat -m 64
	flyrec start -q chosen -e kmalloc -P $$ -o chosen.dat --rotate-time 1h --kallsyms full
	flyrec dump -q window
	flyrec stop -q --all

	for file in stream-*.dat window-*.dat; do
		(($(symbol_count "$file") < 1000))
		report "$file" | grep -q 'call_site=[a-z_]*+0x'
	done
	(($(symbol_count window.dat) > 10000))
	(($(symbol_count chosen-*.dat) > 10000))
}

# bats test_tags=slow
@test "the names of untraced tasks are forgotten, and fill no limit" {
	mkdir $TRACEFS/instances/other
	undo rmdir $TRACEFS/instances/other
	start_daemon
	start_quiet limited --max-size 100k
	start_quiet rotating --rotate-size 100k
	start_quiet plain
	for name in limited rotating plain; do tasks "$(instance $name)" -- traced; done
	tasks $TRACEFS/instances/other 9000

	eventually eval '(($(count_names plain.dat.part) < 4500))'
	flyrec mark last
	run -0 --separate-stderr flyrec stop --all --json
	assert_json 'all(.sessions[]; .reason == "stopped" and .total.events == 2 and .warnings == [])'
	(($(largest limited.dat) <= 100 * 1024 && $(largest rotating-*.dat) <= 110 * 1024))
	for file in limited.dat rotating-*.dat plain.dat; do
		report "$file" | grep -q '^ *traced-.*named 0'
	done
}

@test "dumps that wait for a stuck disk stay within max-buffer-memory, and status shows the use" {
	mount_scratch ext4 128M
	printf '[daemon]\nmax-buffer-memory = 16M\n' >flyrecd.conf
	start_daemon
	start_quiet s -m 2M -o mnt/s.dat --trigger 'sys_enter_kill if pid == 5000001' --trigger-interval 0
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	for round in 1 2 3; do
		markers "$(instance s)" 2000 -s 990 -t "round$round"
		kill -0 5000001 2>/dev/null || true
		eventually field_is s '.triggers.fired + .triggers.suppressed' $round
	done

	run -0 flyrec status --json
	assert_json '.memory.limit == 16 * 1048576 and .memory.bytes <= .memory.limit'
	assert_json '.sessions[0] | .triggers == { fired: 2, suppressed: 1 } and .window_bytes > 11 * 1048576'
	run -1 flyrec dump
	assert_output --partial 'would pass max-buffer-memory'

	fsfreeze -u mnt
	eventually field_is s .total.files 2
	assert_markers mnt/s.dat 2000 2 round1
	assert_markers mnt/s-*.dat 2000 2 round2
	flyrec dump -q -o late.dat
	assert_markers late.dat 2000 2 round3
}

# bats test_tags=slow
@test "--kallsyms used works where all the symbols would not fit" {
	mount_scratch tmpfs 4M
	start_daemon
	for flags in '-o small.dat --max-size 1M' '-o mnt/small.dat'; do
		# shellcheck disable=SC2086
		run -0 flyrec record -q --kallsyms used -e kmalloc -F $flags workload
		assert_output ''
	done
	for file in small.dat mnt/small.dat; do
		assert_finished $file
		report $file | grep -q 'call_site=[a-z_]*+0x'
	done
}

@test "a start and a finish that are slow, and healthy, outlast stop-timeout" {
	printf '[daemon]\nstop-timeout = 1s\n' >flyrecd.conf
	start_daemon
	flyrec start -q s -o s.dat -e all -P $$ --kallsyms used
	flyrec stop -q
	assert_finished s.dat
}

@test "the index forgets files whose directories are gone" {
	start_daemon
	mkdir gone
	flyrec record -q "${QUIET[@]}" -o gone/once.dat true
	start_quiet s -o gone/s.dat --rotate-time 1h
	flyrec stop -q
	stop_daemon

	# As if the session had gone on for long.
	entry=$(<"$(compgen -G 'state/files/s+*')")
	for number in {1..300}; do echo "${entry/s-0/s-$number}" >"state/files/s+$number.json"; done
	rm -r gone
	start_daemon
	flyrec list files
	assert_equal "$(compgen -G 'state/files/+*')" ''
	flyrec record -q "${QUIET[@]}" true
	eventually eval '(($(compgen -G "state/files/*" | wc -l) <= 129))'
	assert_equal "$(flyrec list files --json | jq -r '.files[].file')" /work/trace.dat
}

@test "a ring that is readable at its first event still gives whole pages" {
	# Early Linux 5.10 ignores buffer_percent when polled. With 0, every kernel does likewise.
	theirs=$TRACEFS/instances/theirs
	mkdir $theirs
	undo rmdir $theirs
	echo 0 >$theirs/buffer_percent
	start_daemon
	flyrec start -q s -o s.dat --adopt theirs --kallsyms none --sync-interval 1h
	markers $theirs 640 -s 20 -p 30000
	run -0 --separate-stderr flyrec stop --json
	assert_json '.events == 1280 and ([.cpus[].bytes] | add) <= 16 * 4096'
}
