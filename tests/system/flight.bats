#!/usr/bin/env bats
# Flight mode: the window stays in memory until it is dumped.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# The lowest and the highest number among CPU 0's markers, and how many there are.
marker_range() {
	report "$1" | awk '$6 == "mark" && $7 == 0 { if (!n++) first = $8; last = $8 }
		END { print first, last, n }'
}

# bats test_tags=threads
@test "dumps that follow one another each hold the whole window, and stop saves it too" {
	start_daemon
	start_quiet s --mode flight
	markers "$(instance s)" 100
	assert_equal "$(echo s*.dat*)" 's*.dat*'

	run -0 --separate-stderr flyrec dump --json
	assert_json '.file == "/work/s.dat" and .reason == "dump" and .events == 200 and .lost == 0'
	assert_finished s.dat
	assert_markers s.dat 100

	markers "$(instance s)" 10 -f 100
	flyrec dump s -o named.dat
	assert_markers named.dat 110
	assert_equal "$(report named.dat | head -n 201)" "$(report s.dat)"

	kill -s RTMIN "$daemon_pid"
	eventually field_is s .total.files 3
	markers "$(instance s)" 10 -f 110
	run -0 flyrec stop
	assert_output --partial 'In all, 4 files'
	assert_markers s-00000001-guest-*.dat 110
	assert_markers s-00000002-guest-*.dat 120
	assert_equal "$(flyrec list files --json s | jq '.files | length')" 4
}

@test "events that age out are no losses, and a ring's worth is kept" {
	start_daemon
	start_quiet s -m 64
	markers "$(instance s)" 10
	flyrec dump -q
	sleep 1
	markers "$(instance s)" 1000 -f 10
	run -0 flyrec status --json s
	assert_json '.sessions[0] | .mode == "flight" and .window_ms < .elapsed_ms - 1000'
	assert_json '.sessions[0] | .window_bytes == 2 * .buffer_size + 2 * 4096'

	run -0 --separate-stderr flyrec dump --json -o wrapped.dat
	assert_json '.lost == 0 and .lost_exact'
	refute grep -q DROPPED <(report wrapped.dat)
	read -r first last count <<<"$(marker_range wrapped.dat)"
	assert_equal "$last $count" "1009 $((1010 - first))"
	((count > 64 * 1024 / 240 && count < 90 * 1024 / 220))

	markers "$(instance s)" 100 -f 1010
	flyrec dump -q -o next.dat
	read -r first last next_count <<<"$(marker_range next.dat)"
	assert_equal "$last $next_count" "1109 $((1110 - first))"
	((next_count >= count - 20 && next_count < 90 * 1024 / 220))
	run -0 flyrec status
	assert_line --regexp '^  window +[0-9.]+ m?s, in [0-9]+ KiB of memory$'
}

# bats test_tags=slow
@test "frequent dumps do not shorten the window" {
	start_daemon
	start_quiet s -m 16
	for number in {0..11}; do
		markers "$(instance s)" 1 -f "$number"
		kill -s RTMIN "$daemon_pid"
		eventually field_is s .total.files $((number + 1))
	done
	assert_markers "$(field s .file)" 12
}

@test "an armed session writes nothing, and wakes only for its check every five seconds" {
	writes() { grep -E '^(syscw|[a-z]*_bytes)' "/proc/$daemon_pid/io"; }
	wakes() { cat "/proc/$daemon_pid"/task/*/status | awk '/^voluntary_ctxt/ { sum += $2 } END { print sum }'; }
	is_asleep() { woken=$(wakes) && sleep 1 && [ "$woken" = "$(wakes)" ]; }
	start_daemon
	flyrec start s -m 64 --kallsyms none --trigger syscalls:sys_enter_reboot --trigger 'pressure:io 9s/10s'
	began=$SECONDS
	eventually is_asleep
	before=$(writes)
	markers "$(instance s)" 1000
	tasks "$(instance s)" 20
	sleep 2
	assert_equal "$(writes)" "$before"
	(($(wakes) - woken <= (SECONDS - began) / 5 + 2))

	flyrec dump -q -o s.dat
	report s.dat | grep -q '^ *task-19-.*named 19'
}

# bats test_tags=slow
@test "--kallsyms used prints the same text from a small file" {
	start_daemon
	flyrec start -q s --mode flight -p function -l 'vfs_*' -e kmalloc -e 'timer:*' -T -b 128 \
		--kallsyms used -o s.dat
	flyrec start -q t -e kmalloc -b 128 --kallsyms used -o t.dat
	ls -R /etc/systemd >/dev/null
	# Which of an address's names a reader takes depends on the table's very length.
	echo 'ffffffffffffffff t end_of_symbols' | cat /proc/kallsyms - >table
	flyrec stop -q --all
	for file in s.dat t.dat; do
		assert_finished $file
		resymbol $file table full.dat
		report $file >used.txt
		report full.dat | diff used.txt -
		grep -q 'call_site=[a-z_]*+0x' used.txt
		(($(stat -c %s full.dat) - $(stat -c %s $file) > 2 * 1024 * 1024))
	done
}

@test "a dump that does not fit keeps the newest events, and the session goes on" {
	mount_scratch tmpfs 1M
	start_daemon
	start_quiet s -m 1024 --min-free 0 -o mnt/s.dat
	markers "$(instance s)" 4000
	run -1 --separate-stderr flyrec dump --json
	assert_json '.state == "complete" and .reason == "disk-full" and .events + .lost == 8000'
	assert_finished mnt/s.dat
	assert_equal "$(marker_range mnt/s.dat | cut -d' ' -f2)" 3999

	run -1 flyrec dump
	assert_output --partial 'is full'
	assert_equal "$(ls mnt)" s.dat
	flyrec dump -q -o s.dat
	assert_markers s.dat 4000
	rm mnt/s.dat
}

@test "SIGKILL in mid-dump loses no completed file, and the next start goes on with the window" {
	printf '%s\n' '[session s]' 'autostart = yes' 'mode = flight' 'kallsyms = none' \
		'event = sys_enter_reboot' 'output = /work/s.dat' >flyrecd.conf
	DAEMON=flyrecd-faulty start_daemon
	eventually field_is s .state recording
	fault fail $CHANGES 0
	flyrec dump -q
	read -r steps _ <<<"$(fault off)"

	for step in $(some_of "$steps" 2); do
		rm -f s-*.dat
		markers "$(instance s)" 50
		completed=$(flyrec dump --json | jq -r .file)
		fault kill $CHANGES "$step"
		flyrec dump -q || true
		eventually eval "! kill -0 $daemon_pid"
		fault off
		kill_daemon
		markers "$(instance s)" 20 -t late

		DAEMON=flyrecd-faulty start_daemon
		eventually field_is s .state recording
		assert_equal "$(echo ./*.part*)" './*.part*'
		assert_markers "$completed" 50
		for file in s-*.dat; do flyrec verify "$file"; done
		assert_markers "$(flyrec dump --json | jq -r .file)" 20 2 late
		stop_daemon
		DAEMON=flyrecd-faulty start_daemon
		eventually field_is s .state recording
	done
}

@test "a caller dumps only their own session, and only where they may write" {
	mkdir -m 777 open
	start_daemon
	start_quiet roots --mode flight
	as member flyrec start -q own "${QUIET[@]}" -m 64 --keep-files 1
	run -1 as member flyrec dump roots -o open/x.dat
	assert_output --partial "another user's"
	run -1 as member flyrec dump -o x.dat
	assert_output --partial 'Permission denied'
	run -2 flyrec dump
	assert_output --partial 'name the session to dump: roots, own'
	run -2 flyrec rotate own
	assert_output --partial 'in flight mode'

	as member flyrec dump -q
	as member flyrec dump -q
	flyrec dump -q roots
	assert_equal "$(stat -c '%U %a' state/own-*.dat)" 'member 600'
	assert_equal "$(as member flyrec list files --json | jq -c '[.files[].sequence]')" '[2]'
}
