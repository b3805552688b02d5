#!/usr/bin/env bats
# Sessions that are left running: they come back after faults, and keep what they have caught.

# shellcheck disable=SC2016,SC2034
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

configure() {
	printf '%s\n' '[session s]' 'autostart = yes' 'event = sys_enter_reboot' 'kallsyms = none' \
		"$@" >flyrecd.conf
}

is_recording() { field_is "$1" .state recording; }
awaits_retry() { field_is "$1" '.wanted and .retry_ms != null' true; }
names() { flyrec status --json | jq -r '[.sessions[].name] | sort | join(" ")'; }
listed() { flyrec list files --json "$1" | jq -r '[.files[].file] | join(" ")'; }
saved() { flyrec "$@" --json | jq -r .file; }
fill() { cat /dev/zero >"$1" 2>/dev/null || true; }

stop_and_start() {
	stop_daemon
	start_daemon
}

# The session's status, the log and the file that a command then saves all give the gap's cause.
assert_gap() {
	run -0 field "$1" .gap
	assert_json ".since_ms > 0 and .length_ms > 0 and (.cause | test(\"$2\"))"
	grep -Eq "$1: .*a gap of .*($2)" log
	markers "$(instance "$1")" 10 -t back
	file=$(saved "$3" "$1")
	assert_markers "$file" 10 2 back
	run -0 flyrec info "$file"
	assert_line --regexp "a gap of .*($2)"
}

@test "an autostart session comes back when its full disk is mended, and stays stopped" {
	mount_scratch tmpfs 8M
	configure 'output = /work/mnt/s.dat' 'min-free = 0'
	start_daemon
	eventually is_recording s
	fill mnt/ballast
	markers "$(instance s)" 6000 -s 980 -w 600 || true
	eventually awaits_retry s

	rm mnt/ballast
	eventually is_recording s
	assert_gap s 'No space left|is full' stop
	assert_no_instances
	flyrec reload
	run -0 flyrec status --json
	assert_json 'all(.sessions[]; .state == "complete" and (.wanted | not) and .retry_ms == null)'
}

@test "an autostart session waits for its directory, unless it is stopped" {
	configure 'output = /work/late/s.dat' '[session t]' 'autostart = yes' 'output = /work/late/t.dat'
	start_daemon
	eventually awaits_retry s
	eventually awaits_retry t
	run -1 flyrec stop t

	mkdir late
	eventually is_recording s
	flyrec reload
	run -0 flyrec status --json
	assert_json '[.sessions[] | select(.wanted or .state == "recording") | .name] == ["s"]'
	assert_gap s 'No such file' stop
}

@test "only a session with --persist comes back after a shutdown or a fault, until it is stopped" {
	mount_scratch tmpfs 8M
	start_daemon
	run -2 flyrec record "${QUIET[@]}" --persist true
	assert_output --partial persist
	start_quiet s --persist -o mnt/s.dat --min-free 0
	start_quiet plain
	stop_and_start
	eventually is_recording s
	[ ! -e "$(instance plain)" ]
	assert_gap s 'shut down' rotate

	start_quiet plain -o mnt/plain.dat --min-free 0
	fill mnt/ballast
	for name in plain s; do markers "$(instance $name)" 6000 -s 980 -w 600 || true; done
	eventually awaits_retry s
	eventually has_ended plain
	rm mnt/ballast
	eventually is_recording s
	assert_equal "$(field plain '.wanted or .retry_ms != null')" false
	assert_gap s 'No space left|is full' stop

	stop_and_start
	run -0 flyrec status --json
	assert_json 'all(.sessions[]; .state == "complete" and (.wanted | not))'
	assert_no_instances
}

@test "a bad filter, trigger field, hook or output is refused by the check and by a reload" {
	configure 'output = /work/s.dat'
	start_daemon
	eventually is_recording s
	markers "$(instance s)" 10
	instances=$(echo "$TRACEFS"/instances/*)

	for line in 'filter = absent == 1' 'trigger = sys_enter_kill if absent == 1' \
		'on-complete = /work/absent' 'output = /work/absent/s.dat'; do
		configure 'output = /work/s.dat' "$line" '[session new]' 'autostart = yes'
		run -2 flyrecd --config flyrecd.conf --check-config
		assert_output --partial absent
		run ! flyrec reload
		assert_output --partial absent
	done

	assert_equal "$(echo "$TRACEFS"/instances/*)" "$instances"
	assert_equal "$(names)" s
	markers "$(instance s)" 10 -f 10
	flyrec stop s
	assert_markers s.dat 20
}

@test "a session that takes most of max-buffer-memory goes on when a reload resizes it" {
	large() {
		configure 'output = /work/s.dat' "buffer-size = $1" 'queue-size = 2M' \
			'[daemon]' 'max-buffer-memory = 32M'
	}
	large 10M
	start_daemon
	eventually is_recording s
	markers "$(instance s)" 10

	large 12M
	flyrec reload
	eventually eval '(($(cat "$(instance s)/buffer_size_kb" 2>/dev/null || echo 0) >= 12288))'
	eventually is_recording s
	markers "$(instance s)" 10 -f 10
	large 20M
	run ! flyrec reload
	assert_output --partial max-buffer-memory

	flyrec stop s
	assert_markers 's.dat.old s.dat' 20
}

@test "a triggered file outlives restarts, and only --keep-time deletes it" {
	configure 'output = /work/s.dat' 'trigger = marker:incident' 'keep-files = 2'
	start_daemon
	eventually is_recording s
	echo incident >"$(instance s)/trace_marker"
	eventually field_is s .total.files 1
	incident=$(listed s)
	for round in 1 2 3; do
		markers "$(instance s)" 1
		stop_and_start
		eventually is_recording s
	done

	run -0 flyrec list files --json s
	assert_json "(.files | length) == 2 and .files[0].file == \"$incident\""
	report "$incident" | grep -q ': incident$'
	assert_equal "$(grep -c 'deleted /work/s.*dat (keep-files)$' log)" 2

	echo 'keep-time = 1s' >>flyrecd.conf
	flyrec reload
	eventually logged "deleted $incident (keep-time), which was triggered by"
	eventually eval '[ -z "$(compgen -G "s*.dat")" ]'
}

@test "files on a disk that was unmounted for a while stay listed and under retention" {
	mount_scratch ext4 16M
	start_daemon
	begin() { start_quiet s -o mnt/s.dat --keep-files 2 --mode flight --min-free 0 "$@"; }
	begin
	first=$(saved dump s)
	second=$(saved stop s)
	umount mnt
	assert_equal "$(listed s)" ''
	stop_and_start

	# A file of the same name on the bare mount point. Files' times are kept in seconds.
	sleep 1
	begin
	flyrec stop s
	rm mnt/*.dat

	mount /dev/mapper/scratch mnt
	assert_equal "$(listed s)" "$first $second"
	begin -o mnt/other.dat
	third=$(saved stop s)
	assert_equal "$(listed s)" "$second $third"
	assert_equal "$(compgen -G 'mnt/*.dat' | wc -l)" 2
}

@test "a deleted partial file or directory is noticed and made again" {
	mkdir stream flight
	start_daemon
	start_quiet once
	markers "$(instance once)" 10
	rm once.dat.part
	eventually logged 'once: something deleted the partial file'
	flyrec stop once
	assert_markers once.dat 10

	start_quiet s -o stream/s.dat --persist
	markers "$(instance s)" 10
	await_checkpoint s
	rm stream/s-*.dat.part
	eventually field_is s .total.files 1
	logged 's: something deleted the partial file'
	markers "$(instance s)" 10 -f 10
	await_checkpoint s
	assert_markers "$(listed s)" 10
	mv stream/*.dat first.dat

	rm -r stream
	eventually field_is s .total.files 2
	markers "$(instance s)" 10 -f 20
	flyrec stop s
	assert_markers "first.dat $(listed s)" 30

	start_quiet f -o flight/f.dat --mode flight
	markers "$(instance f)" 10
	rmdir flight
	assert_markers "$(saved dump f)" 10
	logged 'flight/f.dat was deleted, and is made again'
	rm -r flight
	mkdir flight
	markers "$(instance f)" 10 -t later
	assert_markers "$(saved dump f)" 10 2 later
}

@test "a full state directory stops no trace to another disk" {
	mount_scratch tmpfs 1M
	FLYREC_STATE_DIR=/work/mnt start_daemon
	start_quiet s
	start_quiet f --mode flight
	fill mnt/ballast
	for first in 0 10; do
		markers "$(instance s)" 10 -f $first
		series+="$(saved rotate s) "
		markers "$(instance f)" 10 -t "from$first"
		assert_markers "$(saved dump f)" 10 2 "from$first"
	done
	markers "$(instance s)" 10 -f 20
	series+=$(saved stop s)
	assert_markers "$series" 30
	stop_daemon
}

@test "an emptied state directory orphans no instance, and a crash leaves one entry a name" {
	configure 'output = /work/s.dat'
	start_daemon
	eventually is_recording s
	start_quiet f --mode flight
	start_quiet p --persist
	markers "$(instance f)" 10
	records=$(compgen -G 'state/*/*.json' | sort)
	rm -r state/*
	eventually eval '[ "$(compgen -G "state/*/*.json" | wc -l)" -ge "$(wc -l <<<"$records")" ]'

	kill_daemon
	start_daemon
	eventually is_recording s
	eventually is_recording p
	eventually has_ended f
	assert_equal "$(names)" 'f p s'
	assert_markers f.dat 10
	run flyrec stop --all
	assert_no_instances
}

@test "pause and resume mark the file, and nothing is recorded between them" {
	start_daemon
	start_quiet s -e sys_enter_kill -f 'pid > 5000000'
	kill -0 5000001 2>/dev/null || true
	flyrec pause
	flyrec pause s
	assert_equal "$(field s .state)" paused
	kill -0 5000002 2>/dev/null || true
	flyrec resume
	assert_equal "$(field s .state)" recording
	kill -0 5000003 2>/dev/null || true
	flyrec stop
	assert_equal "$(report s.dat | grep -Eo 'flyrec: (paused|resumed)|4c4b4[123]' | xargs)" \
		'4c4b41 flyrec: paused flyrec: resumed 4c4b43'
}

@test "dump --last saves the end of the window, and stop --discard saves nothing" {
	start_daemon
	start_quiet s
	start_quiet f --mode flight
	markers "$(instance s)" 10
	markers "$(instance f)" 100 -t early
	sleep 3
	began=$(field f .elapsed_ms)
	markers "$(instance f)" 100
	flyrec dump f --last "$(($(field f .elapsed_ms) - began + 2800))ms" -o last.dat
	assert_markers last.dat 100
	# The page in which the span begins is kept whole, and holds up to 18 of these.
	read -r early _ <<<"$(tally_markers last.dat early)"
	((early <= 2 * 18))

	markers "$(instance f)" 10 -t unwanted
	flyrec stop --all --discard
	assert_no_instances
	assert_equal "$(echo ./*.dat*)" ./last.dat
}

@test "--group lets that group list, read and dump, and nothing more" {
	install -d -o member -g member home
	start_daemon
	run ! as member flyrec start "${QUIET[@]}" -o home/m.dat --group member
	assert_output --regexp 'group.*root|root.*group'
	start_quiet s --mode flight --group member2
	markers "$(instance s)" 10

	run -0 --separate-stderr as member2 flyrec dump --json s
	assert_json '.file == "/work/s.dat"'
	assert_equal "$(stat -c '%U %G %a' s.dat)" 'root member2 640'
	as member2 cat s.dat >copy.dat
	assert_markers copy.dat 10
	run -0 as member2 flyrec list files --json
	assert_json '[.files[].file] == ["/work/s.dat"]'
	for command in stop pause; do
		run -1 as member2 flyrec $command s
		assert_output --partial "another user's"
	done

	run -1 as member flyrec dump s
	assert_output --partial "another user's"
	run -1 as member cat s.dat
	run -0 as member flyrec list files --json
	assert_json '.files == []'
	is_recording s
}

@test "a wanted session's totals and --strict cover its faults, crashes and shutdowns" {
	mount_scratch tmpfs 8M
	start_daemon
	start_quiet s --persist --strict -o mnt/s.dat --min-free 0
	fill mnt/ballast
	markers "$(instance s)" 6000 -s 980 -w 600 || true
	eventually awaits_retry s
	lost=$(field s .total.lost)
	((lost > 0))
	rm mnt/ballast
	eventually is_recording s
	assert_equal "$(field s .total.lost)" "$lost"

	# The first crash is followed by a resumption, and the second by a recovery.
	for forgotten in '' '/dev/shm/flyrec-*'; do
		markers "$(instance s)" 10
		flyrec rotate s
		markers "$(instance s)" 10
		await_checkpoint s
		kill_daemon
		# shellcheck disable=SC2086
		rm -rf $forgotten
		start_daemon
		eventually is_recording s
	done
	stop_and_start
	eventually is_recording s

	run -3 --separate-stderr flyrec stop --json s
	index=$(flyrec list files --json s | jq .files)
	assert_json "(.sessions[0]? // .) | .lost == 0 and (.total | .lost == $lost and .gaps == 3 and
		.files == ($index | length) and .events == ($index | map(.events) | add))"
}

@test "a gap alone fails --strict, and the next session of that name starts from nothing" {
	start_daemon
	start_quiet s --persist --strict
	stop_and_start
	eventually is_recording s
	run -3 flyrec stop s

	start_quiet s --persist --strict
	restart_daemon
	run -0 flyrec stop s
}

sleeper() {
	sleep 1000 3>&- &
	sleeper=$!
	undo "kill $sleeper 2>/dev/null; true"
}

# Ends a process, and gives its id to another.
reuse_pid() {
	local last
	kill "$1"
	wait "$1" || true
	last=$(</proc/sys/kernel/ns_last_pid)
	echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid
	sleeper
	echo "$last" >/proc/sys/kernel/ns_last_pid
	assert_equal "$sleeper" "$1"
}

traced() { xargs <"$(instance "$1")/set_event_pid"; }

@test "--persist -P never traces a later process with that id" {
	start_daemon
	sleeper
	first=$sleeper
	sleeper
	second=$sleeper
	start_quiet one --persist -P "$first"
	start_quiet both --persist
	flyrec set both -P "$first,$second"
	stop_daemon
	reuse_pid "$first"

	start_daemon
	eventually is_recording both
	assert_equal "$(traced both)" "$second"
	run -0 field both .warnings
	assert_output --partial "process $first has ended"
	run -0 field one .
	assert_json ".state == \"failed\" and (.wanted | not) and (.error | test(\"$first has ended\"))"

	# Another boot id stands in for a reboot, after which even the start times could be the same.
	stop_daemon
	cat /proc/sys/kernel/random/uuid >boot_id
	mount --bind boot_id /proc/sys/kernel/random/boot_id
	undo umount /proc/sys/kernel/random/boot_id
	start_daemon
	eventually has_ended both
	assert_equal "$(names)" both
	assert_no_instances
}

@test "a --persist session starts with the rights that its owner has then" {
	cp /etc/group group
	mount --bind group /etc/group
	undo umount /etc/group
	set_groups() { groups=$(sed "$1" group) && echo "$groups" >group; }
	set_groups 's/^member2:.*/&member/'
	install -d -g member2 -m 770 shared
	start_daemon
	as member flyrec start s "${QUIET[@]}" --persist -o shared/s.dat

	set_groups '/^member2:/s/member$//'
	stop_and_start
	eventually awaits_retry s
	run -0 field s .error
	assert_output --partial 'Permission denied'

	set_groups 's/^member2:.*/&member/; /^flyrec:/s/member,//'
	flyrec reload
	eventually field_is s '.error | test("no longer in the flyrec group")' true
	assert_no_instances

	set_groups 's/^flyrec:.*/&,member/'
	flyrec reload
	eventually is_recording s
}

@test "a session that starts anew is still paused, and keeps what set has changed after a fault" {
	mount_scratch tmpfs 8M
	configure 'output = /work/mnt/s.dat' 'min-free = 0'
	start_daemon
	eventually is_recording s
	flyrec pause s
	stop_and_start
	eventually field_is s '.state != "starting"' true
	assert_equal "$(field s .state) $(<"$(instance s)/tracing_on")" 'paused 0'
	flyrec resume s

	flyrec set s -e sys_enter_kill -f 'pid == 5000001'
	restart_daemon
	fill mnt/ballast
	markers "$(instance s)" 6000 -s 980 -w 600 || true
	eventually awaits_retry s
	rm mnt/ballast
	eventually is_recording s
	kill -0 5000001 2>/dev/null || true
	report "$(saved stop s)" | grep -q 4c4b41
}
