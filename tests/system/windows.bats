#!/usr/bin/env bats
# What a dump says of itself, and what becomes of one that has to wait or to fit.

# shellcheck disable=SC2016
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

mount_shm() {
	mount -t tmpfs -o "size=$1" none /dev/shm
	undo 'umount -l /dev/shm'
}

fill() { cat /dev/zero >"$1/filler" 2>/dev/null || true; }
say() { echo "$2" >"$(instance "$1")/trace_marker"; }
warns() { field "$1" '.warnings[]' | grep -q -- "$2"; }
triggered() { flyrec list files --json "$1" | jq -r '.files[] | select(.trigger) | .file'; }
has_incident() { [ -n "$(triggered "$1")" ]; }

# Both times are in nanoseconds. A stream's is found to the microsecond.
assert_dated_at() {
	local event trigger
	event=$(trace-cmd report -t -i "$1" | awk -v text="$2" '$NF == text && !/flyrec: / { print $3; exit }')
	trigger=$(grep -aom1 'Trigger time: [0-9]*' "$1" | tr -dc 0-9)
	event=${event//[.:]/}
	((trigger > event - 1000 && trigger < event + 1000)) ||
		fail "the trigger of $1 is at $trigger, and '$2' at $event"
}

@test "a marker or a traceoff from between two daemons is dated when it happened" {
	start_daemon
	start_quiet flight -m 64 --trigger marker:boom --trigger-interval 0
	start_quiet stream --trigger marker:boom --trigger-action stop
	start_quiet off -m 64 --trigger traceoff
	say flight boom-early
	eventually field_is flight .total.files 1
	assert_dated_at flight.dat boom-early

	hand_over
	for name in flight stream; do
		for text in before boom-first boom-second after; do say $name $text; done
	done
	say off last
	echo 0 >"$(instance off)/tracing_on"
	start_daemon

	eventually field_is flight .total.files 2
	assert_dated_at "$(field flight .file)" boom-first
	eventually has_ended stream
	assert_dated_at stream.dat boom-first
	eventually field_is off .total.files 1
	assert_dated_at off.dat last
}

@test "reading a window makes no file of its session" {
	start_daemon
	start_quiet s -m 64
	say s hello
	run -0 flyrec report s
	assert_output --partial hello
	run -0 field s .
	assert_json '.total.files == 0 and .total.bytes == 0 and (.file // "") == ""'
	run -1 logged completed
	assert_equal "$(find state -path '*/files/*')" ''
}

@test "dump --last counts back from the request, however long the session takes to get to it" {
	mkdir freezer
	mount -t cgroup -o freezer none freezer
	mkdir freezer/held
	undo 'echo THAWED >/work/freezer/held/freezer.state; xargs -rn1 </work/freezer/held/tasks >/work/freezer/tasks;' \
		'rmdir /work/freezer/held; umount /work/freezer'
	start_daemon
	start_quiet s -m 64
	grep -lx flyrec-session /proc/"$(pidof flyrecd)"/task/*/comm | cut -d/ -f5 >freezer/held/tasks
	echo FROZEN >freezer/held/freezer.state
	began=$SECONDS
	markers "$(instance s)" 50
	flyrec dump -q s -o last.dat --last "$((SECONDS - began + 4))s" 3>&- &
	sleep $((SECONDS - began + 6))
	echo THAWED >freezer/held/freezer.state
	wait $!
	assert_markers last.dat 50
}

@test "dump --last has just that time of every CPU, and says 'overwritten' only if it was" {
	local began
	start_daemon
	start_quiet s -m 64
	markers "$(instance s)" 50 -t old
	flyrec dump -q s
	markers "$(instance s)" 50 -t between
	sleep 3
	began=$(field s .elapsed_ms)
	markers "$(instance s)" 50 -t new
	flyrec dump -q s -o last.dat --last "$(($(field s .elapsed_ms) - began + 2800))ms"
	assert_markers last.dat 50 2 new
	assert_equal "$(report last.dat | grep -c tracing_mark_write)" 100
	run -0 flyrec info last.dat
	refute_output --partial overwritten

	# What lies between the two files is still missing.
	assert_equal "$(flyrec report s.dat last.dat | grep -c 'EVENTS DROPPED')" 2

	markers "$(instance s)" 1000
	flyrec dump -q s -o wrapped.dat --last 1h
	run -0 flyrec info wrapped.dat
	assert_output --partial overwritten
}

@test "a dump that meets receive --max-size keeps the newest events of every CPU, and counts the rest" {
	flyrec record --stream --session s "${QUIET[@]}" -m 1M markers "$(instance s)" 2000 -r >stream
	for flags in '--max-size 256k' '--max-size 256k --compression zstd' '--max-size 2M'; do
		# shellcheck disable=SC2086
		run -0 --separate-stderr flyrec receive --json $flags -o r.dat <stream
		assert_json '.events + .lost == 4000 and .lost_exact and .error == null'
		assert_json ".events == $(report r.dat | grep -c tracing_mark_write)"
		assert_equal "$(report r.dat | grep -c ' mark [01] 1999 ')" 2
		assert_finished r.dat
		if [[ $flags == *2M ]]; then
			assert_json '.lost == 0 and .reason == "stopped"'
		else
			assert_json '.bytes <= 262144 and .bytes > 200000 and .reason == "max-size"'
		fi
	done
}

@test "an incident that meets the receiver's --max-size is sent once" {
	start_daemon
	flyrec start -q s "${QUIET[@]}" -m 1M --trigger marker:boom \
		--send-to "$(command -v flyrec) receive -q --dir /work/in --max-size 256k"
	markers "$(instance s)" 2000
	say s boom
	eventually eval 'field_is s .total.files 1 || warns s "kept in memory"'
	assert_equal "$(field s .total.files) $(find in -type f | wc -l)" '1 1'
	report in/*.dat | grep -q ': boom$'
	run -0 flyrec info in/*.dat
	assert_line --partial 'Trigger   marker:boom'
}

start_on_full_disk() {
	mount_scratch tmpfs 4M
	flyrec start -q s "${QUIET[@]}" -o mnt/s.dat --min-free 0 --trigger marker:boom "$@"
	fill mnt
}

# Afterwards only the pages that the trigger has secured hold "before".
catch_incident() {
	markers "$(instance s)" 1000 -t before
	say s boom
	eventually logged 'kept in memory until the disk takes it'
	markers "$(instance s)" 1500 -t flood
}

assert_incident_outlives_daemon() {
	kill_daemon
	rm mnt/filler
	start_daemon
	eventually has_incident s
	assert_markers "$(triggered s)" 1000 2 before
}

@test "a user who fills /dev/shm takes no room from a waiting dump" {
	mount_shm 8M
	start_daemon
	start_on_full_disk -m 256
	run -1 as member dd if=/dev/zero of=/dev/shm/filler bs=64k
	catch_incident
	assert_incident_outlives_daemon
}

@test "a waiting dump that is deleted from /dev/shm is stored again" {
	start_daemon
	start_on_full_disk -m 256
	catch_incident
	rm -r /dev/shm/flyrec-*
	eventually eval 'daemon_is_up && grep -qs boom /dev/shm/flyrec-*/dump-*'
	assert_incident_outlives_daemon
}

@test "a window and a dump that /dev/shm has no room for are reported, and stored once it has" {
	mount_shm 8M
	start_daemon
	run -0 flyrec start large "${QUIET[@]}" -m 6M
	assert_output --regexp '/dev/shm.*(No space left|full|no room)'
	warns large /dev/shm
	flyrec stop -q --discard large
	assert_no_instances

	fill /dev/shm
	start_on_full_disk -m 256
	catch_incident
	warns s 'a triggered dump cannot be stored in /dev/shm.*No space left on device'
	rm /dev/shm/filler
	eventually eval 'daemon_is_up && grep -qs boom /dev/shm/flyrec-*/dump-*'
	flyrec status s
	assert_incident_outlives_daemon
}

# Each try takes a sequence number, and a status makes the tries that are due.
has_tried() { daemon_is_up && (($(sed -n 's/^last: 0*//p' state/sessions/s.sequence) >= $1)); }

# bats test_tags=slow
@test "a refused dump is tried again when it is due, before one with a longer delay" {
	start_daemon
	start_on_full_disk -m 64 --trigger marker:later --trigger-interval 0 --keep-files 9
	say s boom
	eventually logged 'kept in memory'
	eventually has_tried 5
	say s later
	eventually eval '(($(grep -c "kept in memory" log) == 2))'
	rm mnt/filler
	eventually eval 'daemon_is_up && has_incident s'
	run -0 flyrec info "$(triggered s | head -n 1)"
	assert_line --partial 'Trigger   marker:later'
}
