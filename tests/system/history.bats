#!/usr/bin/env bats
# --history: a window that is drained all the time, and compressed.

# shellcheck disable=SC2016
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# The ring holds about 300 markers, so most of a test's are in bundles.
start_history() { start_quiet "$1" -b 64 --history 1h --history-size 2M "${@:2}"; }

# pour SESSION COUNT [OPTION]... writes no faster than the history takes the markers.
pour() { markers "$(instance "$1")" "$2" -w 150 "${@:3}"; }

say() { echo "$2" >"$(instance "$1")/trace_marker"; }
warns() { field "$1" '.warnings[]' | grep -q -- "$2"; }
triggered() { flyrec list files --json "$1" | jq -r '.files[] | select(.trigger) | .file'; }
has_incident() { [ -n "$(triggered "$1")" ]; }
count_of() { report "$1" | grep -c " $2 [01] " || true; }

count_names() { cat /dev/shm/flyrec-*/names | grep -c ' task-' || true; }

assert_whole() {
	assert_markers "$1" "$2"
	run -0 flyrec info --json "$1"
	assert_json '.lost == 0 and .lost_exact and (.coverage.holes | length) == 0'
}

# bats test_tags=threads
@test "a history holds many times its size, touches no disk, and dumps as version 6 unless told" {
	start_daemon
	start_history s --history-size 1M
	start_history z --compression zstd
	pour s 8000
	pour z 2000
	assert_equal "$(find . -name '*.dat*')" ''
	run -0 field s .
	assert_json '.mode == "flight" and .warnings == [] and .history.time_ms == 3600000 and
		.history.size == 1048576 and .history.bytes > 0 and .history.bytes <= 1048576'
	run -0 flyrec status s
	assert_line --regexp '^  history +.* of 1 ?h.*, in .* of 1(\.0)? MiB$'

	flyrec dump -q s
	assert_whole s.dat 8000
	assert_finished s.dat
	(($(stat -c %s s.dat) > 3 * 1048576))
	trace-cmd dump --summary -i s.dat | grep -Eq '^\s*6\s+\[Version\]'

	pour s 1000 -f 8000
	assert_whole "$(flyrec stop --json s | jq -r .file)" 9000
	flyrec stop -q z
	assert_whole z.dat 2000
	trace-cmd dump --summary -i z.dat | grep -q zstd
}

@test "a size that cuts the history short is warned of, and the newest events are kept" {
	start_daemon
	start_history s --history-size 1M
	pour s 6000 -r
	eventually warns s 'reaches back only .* try --history-size'
	eventually logged 'reaches back only'
	run -0 field s .
	assert_json '.history.bytes <= 1048576 and .window_ms < .elapsed_ms'

	run -0 flyrec dump --json s
	assert_json '.lost == 0 and .lost_exact and .events > 4000 and .events < 12000'
	report s.dat | awk '$6 == "mark" { if ($7 in last && $8 != last[$7] + 1) exit 1; last[$7] = $8 }
		END { exit last[1] != 5999 }'
	run -0 flyrec info s.dat
	assert_output --partial overwritten

	flyrec set s --history 1s
	sleep 1.1
	eventually eval '! warns s "reaches back only"'
}

@test "old events go when newer ones come, but not while the session is paused" {
	start_daemon
	start_history s --history 5s
	pour s 1000 -t old
	flyrec pause s
	sleep 7
	flyrec dump -q s -o paused.dat
	[ "$(count_of paused.dat old)" -gt 0 ]

	flyrec resume s
	pour s 1000 -t between
	sleep 6
	pour s 50 -t new
	eventually eval 'flyrec dump -q s -o later.dat && [ "$(count_of later.dat old)" = 0 ]'
	assert_markers later.dat 50 2 new
	run -0 field s .
	assert_json '.window_ms >= 5000 and .window_ms < .elapsed_ms and .warnings == []'
}

@test "dump --last cuts inside a bundle, and report and cut read a running history" {
	local began
	start_daemon
	start_history s
	pour s 300 -t old
	sleep 3
	began=$(field s .elapsed_ms)
	pour s 2000
	flyrec dump -q s -o last.dat --last "$(($(field s .elapsed_ms) - began + 2800))ms"
	assert_whole last.dat 2000
	assert_equal "$(count_of last.dat old)" 0

	assert_equal "$(flyrec report s | grep -c tracing_mark_write)" 4600
	flyrec cut -q s -o cut.dat
	assert_markers cut.dat 300 2 old
	assert_equal "$(field s .total.files)" 1
}

# bats test_tags=threads
@test "a history goes on through set, a handover and a crash" {
	start_daemon
	flyrec start -q s "${QUIET[@]}" -b 64 --history 1h --history-size 2M --persist
	pour s 1500
	flyrec set s -e syscalls:sys_enter_mincore --history 2h
	pour s 1500 -f 1500
	restart_daemon
	pour s 1500 -f 3000
	kill_daemon
	start_daemon
	eventually field_is s .state recording
	pour s 1500 -f 4500
	assert_equal "$(field s .history.time_ms)" 7200000
	flyrec dump -q s -o s.dat
	assert_whole s.dat 6000
	flyrec stop -q --discard s
}

@test "a handover leaves a history's rings empty, so that they have all their room for the gap" {
	start_daemon
	start_history s
	# Too few to wake a reader.
	markers "$(instance s)" 40
	hand_over
	assert_equal "$(grep -h '^entries' "$(instance s)"/per_cpu/cpu[01]/stats | xargs)" 'entries: 0 entries: 0'
	markers "$(instance s)" 260 -f 40
	start_daemon
	flyrec stop -q s
	assert_whole s.dat 300
}

@test "what the rings lose while no daemon runs is counted exactly, and the history before it is kept" {
	local size written=0
	start_daemon
	start_history s
	# Markers of some lengths leave no room in a page for the kernel's count.
	for size in 200 46 47 50 114; do
		pour s 500 -f $written -s $size
		hand_over
		markers "$(instance s)" 2000 -f $((written + 500)) -s $size
		start_daemon
		((written += 2500))
		flyrec dump -q s -o s.dat
	done
	run -0 flyrec info --json s.dat
	assert_json ".lost > 0 and .lost_exact and .lost + $(count_of s.dat mark) == 2 * $written"
	assert_json '[.coverage.holes[].events] | length == 10 and all(. > 0)'
	assert_markers_at_least s.dat 500
	flyrec verify s.dat
}

@test "after a crash, the next daemon saves the history with the names of tasks that are long gone" {
	cp "$(command -v markers)" short-lived
	start_daemon
	start_history s
	./short-lived "$(instance s)" 10 -t early
	pour s 2000
	# More renames than the kernel's ring of names holds.
	taskset -c 0 bash -c 'for ((i = 0; i < 6000; i++)); do echo -n "n$i" >/proc/self/comm; done'
	taskset -c 1 bash -c 'for ((i = 0; i < 6000; i++)); do echo -n "n$i" >/proc/self/comm; done'
	eventually eval 'grep -qs short-lived /dev/shm/flyrec-*/names'
	kill_daemon
	markers "$(instance s)" 1000 -f 2000
	start_daemon
	eventually test -e s.dat
	assert_markers_at_least s.dat 2000
	assert_equal "$(report s.dat | grep -c '^ *short-lived-.* early ')" 20
	run -0 flyrec info --json s.dat
	assert_json ".lost_exact and .lost + $(count_of s.dat mark) == 6000"
}

@test "a history forgets the tasks that have aged out of it, and no others" {
	cp "$(command -v markers)" short-lived
	start_daemon
	start_history s
	start_quiet elsewhere -m 64
	# A ring's last page stays, however old.
	taskset -c 1 ./short-lived "$(instance s)" 1 -t early
	tasks "$(instance elsewhere)" 4500
	eventually eval '(($(count_names) >= 4500))'
	sleep 3.5
	flyrec set s --history 1s
	eventually eval '(($(count_names) == 0))'
	flyrec dump -q s
	report s.dat | grep -q '^ *short-lived-.* early '
}

@test "a history that waiting dumps leave no memory counts its losses, and goes on afterwards" {
	printf '%s\n' '[daemon]' 'max-buffer-memory = 3M' >flyrecd.conf
	mount_scratch ext4 64M
	start_daemon
	start_history s -o mnt/s.dat --history-size 1M --trigger marker:boom_1 --trigger-interval 0
	pour s 3000 -r -t before
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	say s boom_1
	eventually field_is s .triggers.fired 1
	pour s 4000 -r
	say s boom_1
	eventually field_is s .triggers.fired 2
	markers "$(instance s)" 4000 -r -f 4000 -p 2000
	run -0 flyrec status --json
	assert_json '.memory.bytes <= .memory.limit'

	fsfreeze -u mnt
	eventually field_is s .total.files 2
	assert_equal "$(report mnt/s.dat | grep -c ' before [01] 2999 ')" 2
	pour s 1000 -t after
	run -0 --separate-stderr flyrec dump --json s -o after.dat
	assert_json '.lost > 0'
	assert_markers after.dat 1000 2 after
}

@test "a triggered dump that the disk refuses outlives the history's ageing and the daemon" {
	mount_scratch tmpfs 8M
	start_daemon
	start_history s -o mnt/s.dat --min-free 0 --trigger marker:boom_1 --history-size 1M
	cat /dev/zero >mnt/filler 2>/dev/null || true
	pour s 2000 -t before
	say s boom_1
	eventually logged 'kept in memory until the disk takes it'
	pour s 6000 -t flood -r
	eventually warns s 'reaches back only'
	kill_daemon
	rm mnt/filler
	start_daemon
	eventually has_incident s
	assert_markers "$(triggered s)" 2000 2 before
	report "$(triggered s)" | grep -q 'flyrec: .*boom_1'
}

# bats test_tags=threads
@test "with a frozen disk, a history and its neighbour lose nothing, and a delay keeps the lead-up" {
	mount_scratch ext4 64M
	start_daemon
	start_history s -o mnt/s.dat --trigger marker:boom_1 --trigger-delay 3s
	start_history other
	pour s 2000
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	say s boom_1
	pour s 2000 -f 2000
	sleep 3.5
	pour s 2000 -f 4000
	pour other 2000
	flyrec stop -q other
	assert_whole other.dat 2000

	fsfreeze -u mnt
	eventually has_incident s
	assert_markers_at_least "$(triggered s)" 2000
	assert_whole "$(flyrec stop --json s | jq -r .file)" 6000
}

@test "a history is sent as a window is, is polled with --poll, and waits for a start trigger" {
	start_daemon
	flyrec start -q sent "${QUIET[@]}" -b 64 --history 1h --history-size 2M --poll \
		--send-to "$(command -v flyrec) receive -q -o /work/sent.dat"
	pour sent 2000
	flyrec stop -q sent
	assert_whole sent.dat 2000

	flyrec record --stream --session r "${QUIET[@]}" -b 64 --history 1h --history-size 2M \
		markers "$(instance r)" 2000 -w 150 | flyrec receive -q -o r.dat
	assert_whole r.dat 2000

	start_history late --trigger marker:go --trigger-action start
	markers "$(instance late)" 200 -t unwanted
	say late go
	eventually field_is late .state recording
	pour late 2000
	flyrec stop -q late
	assert_markers late.dat 2000
	assert_equal "$(count_of late.dat unwanted)" 0
}

@test "a damaged bundle shortens the dump, which says so" {
	local at
	start_daemon
	start_history s
	pour s 3000
	hand_over
	at=$(LC_ALL=C grep -obaP '\x28\xb5\x2f\xfd' /dev/shm/flyrec-*/pages-4096 | head -n 1)
	printf damaged | dd of="$(echo /dev/shm/flyrec-*/pages-4096)" bs=1 seek=$((${at%%:*} + 100)) \
		conv=notrunc status=none
	start_daemon
	run -0 flyrec dump s
	assert_output --partial "the history's older part is missing"
	flyrec verify s.dat
	assert_equal "$(report s.dat | grep -c ' mark [01] 2999 ')" 2
	run -0 flyrec info s.dat
	assert_output --partial overwritten
}

@test "the command that status suggests keeps a minute for why, through changes and restarts" {
	local suggestion
	start_daemon
	read -ra suggestion < <(flyrec status | tail -n 1)
	run -0 "${suggestion[@]}"
	assert_output --regexp 'Session stalls keeps the last (60 ?s|1 ?min).* within 64'
	flyrec why stalls
	flyrec set stalls --preset none -e sched_switch
	restart_daemon
	stop_daemon
	start_daemon
	eventually field_is stalls .state recording
	assert_equal "$(field stalls .history.time_ms)" 60000
	flyrec stop -q --discard stalls

	for flags in '-m 1M' '-o s.dat' '--mode stream' '--mode flight' '--rotate-time 1h'; do
		# shellcheck disable=SC2086
		run -0 flyrec start --json s --preset stalls --kallsyms none $flags
		assert_json '.history == null'
		flyrec stop -q --discard s
	done
	run -0 --separate-stderr flyrec record --json --preset stalls --kallsyms none true
	assert_json '.mode == "stream"'
}

@test "a reload changes a history's time in place" {
	section() { printf '%s\n' '[session s]' 'autostart = yes' 'preset = stalls' 'kallsyms = none' "$@" >flyrecd.conf; }
	section
	start_daemon
	eventually field_is s .state recording
	field_is s .history.time_ms 60000
	say s before-reload
	section 'history = 1h'
	flyrec reload
	eventually field_is s .history.time_ms 3600000
	flyrec report s | grep -q before-reload
	assert_equal "$(field s .total.files)" 0
}

@test "a history that cannot be kept is refused, with the reason" {
	printf '%s\n' '[daemon]' 'max-buffer-memory = 32M' >flyrecd.conf
	start_daemon
	run -2 flyrec start s --history 1min --mode stream
	assert_output --partial 'does not go with --mode stream'
	run -2 flyrec start s --history-size 8M
	assert_output --partial 'history-size needs --history'
	run -2 flyrec start s --history 1min --rotate-time 1h
	assert_output --partial 'dumped, not rotated'
	run -2 flyrec start s --history 1min --history-size 2M -C counter
	assert_output --partial 'needs a clock that counts nanoseconds'
	run ! flyrec start s --history 1min
	assert_output --partial 'choose a smaller --history-size'
	assert_no_instances

	start_quiet s -m 64
	run -2 flyrec set s --history 1min
	assert_output --partial 'needs a new session'
}
