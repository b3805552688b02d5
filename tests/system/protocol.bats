#!/usr/bin/env bats
# The Varlink socket, and the limits that keep one client from harming the others.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

STATUS='{"method": "io.flyrec.Status"}'

@test "the daemon describes itself as a Varlink service" {
	start_daemon
	run -0 call '{"method": "org.varlink.service.GetInfo"}'
	assert_json '.parameters.interfaces == ["io.flyrec", "org.varlink.service"]'
	run -0 call '{"method": "org.varlink.service.GetInterfaceDescription",
		"parameters": {"interface": "io.flyrec"}}'
	description=$(jq -r .parameters.description <<<"$output")

	start_quiet s
	for key in $(field s 'keys[]'); do
		grep -q "^  $key: " <<<"$description" || fail "$key is not described"
	done
}

@test "a plain Varlink client can start, mark and stop, with the calls in one write" {
	start_daemon
	run -0 call '{"method": "io.flyrec.Start", "parameters": {"name": "s", "options": [
			{"key": "output", "value": "/work/s.dat"}, {"key": "kallsyms", "value": "none"}]}}' \
		'{"method": "io.flyrec.Mark", "oneway": true, "parameters": {"text": "by hand"}}' \
		'{"method": "io.flyrec.Stop"}'
	assert_equal "${#lines[@]}" 2
	output=${lines[1]} assert_json '.parameters.sessions[0].state == "complete"'
	report s.dat | grep -q ': by hand$'
}

@test "a malformed call is refused, and the connection goes on" {
	start_daemon
	run -0 call 'nonsense' '{"method": "io.flyrec.Fly"}' \
		'{"method": "io.flyrec.Stop", "parameters": {"name": 7}}' \
		"$(printf '[%.0s' {1..5000})" \
		'{"method": "io.flyrec.Start", "parameters": {"options": [{"key": "output", "value": "a/b"}]}}' \
		"$STATUS"
	assert_equal "$(jq -r .error <<<"$output" | xargs)" "io.flyrec.BadRequest \
org.varlink.service.MethodNotFound org.varlink.service.InvalidParameter io.flyrec.LimitReached \
io.flyrec.BadRequest null"
}

@test "an unknown interface is told from an unknown method" {
	start_daemon
	run -0 call '{"method": "org.example.Fly"}' '{"method": "io.Status"}' \
		'{"method": "io.flyrec.more.Status"}' '{"method": "org.varlink.service.Fly"}'
	assert_equal "$(jq -r '(.error | ltrimstr("org.varlink.service.")), .parameters[]' <<<"$output" | xargs)" \
		"InterfaceNotFound org.example InterfaceNotFound io InterfaceNotFound io.flyrec.more \
MethodNotFound org.varlink.service.Fly"
}

@test "an endless request is refused at its limit" {
	start_daemon
	flood() { yes | talk 2>/dev/null; }
	run flood
	daemon_is_up
	oversize() { head -c $((1024 * 1024 + 1)) /dev/zero | tr '\0' ' ' | talk; }
	run -0 oversize
	assert_json '.parameters.message == "the request is larger than 1 MiB"'
}

@test "silent, slow and vanishing clients delay nobody" {
	start_daemon
	mkfifo never
	exec 7<>never
	socat -u - "UNIX-CONNECT:$FLYREC_SOCKET" <never 3>&- 7>&- &
	{ printf '{"method": ' && cat never; } 3>&- 7>&- | socat -u - "UNIX-CONNECT:$FLYREC_SOCKET" 3>&- 7>&- &
	# This one asks for more than a socket holds, and never reads.
	{ printf '{"method": "io.flyrec.List", "parameters": {"kind": "events"}}\0%.0s' {1..9} &&
		cat never; } 3>&- 7>&- | socat -u - "UNIX-CONNECT:$FLYREC_SOCKET" 3>&- 7>&- &
	printf '{"method": "io.flyrec.List", "parameters": {"kind": "events"}}\0' |
		socat -u - "UNIX-CONNECT:$FLYREC_SOCKET"

	start_quiet s
	flyrec stop
	assert_finished s.dat
	stop_daemon
	exec 7>&-
}

@test "one user's connections are limited, and root's do not count against them" {
	start_daemon
	as member connections "$FLYREC_SOCKET" 64 >held 3>&- &
	eventually test -s held
	undo kill "$(cat held)"
	run -1 as member flyrec status
	assert_output --partial 'limit of connections'
	as member2 flyrec status
	flyrec status
}

@test "a descriptor that is not a directory's is refused" {
	start_daemon
	run -0 connections "$FLYREC_SOCKET" --send /etc/passwd
	assert_output --partial 'O_PATH or O_DIRECTORY'
	daemon_is_up
}

@test "sessions and buffer memory are limited" {
	printf '[daemon]\nmax-sessions = 2\nmax-buffer-memory = 100M\n' >flyrecd.conf
	start_daemon
	run -1 start_quiet huge -b 50M
	assert_output --partial 'max-buffer-memory'
	start_quiet one
	start_quiet two
	run -1 start_quiet three
	assert_output --partial 'limit of 2 sessions'
	flyrec stop one
	start_quiet three
}

# bats test_tags=threads
@test "the daemon sleeps while a record's stop waits for the disk" {
	reads() { awk '$1 == "syscr:" { print $2 }' "/proc/$daemon_pid/task/$daemon_pid/io"; }
	mount_scratch ext4
	start_daemon
	flyrec record -q --session s "${QUIET[@]}" -o mnt/s.dat 3>&- &
	client=$!
	eventually field_is s .state recording
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	kill -TERM $client
	eventually field_is s .state finishing

	before=$(reads)
	sleep 1
	(($(reads) - before < 20))
	fsfreeze -u mnt
	wait $client
	assert_finished mnt/s.dat
}

@test "a frozen file system holds up neither status nor other sessions, and stop gives up" {
	printf '[daemon]\nstop-timeout = 8s\n' >flyrecd.conf
	mount_scratch ext4
	start_daemon
	start_quiet frozen -o mnt/frozen.dat -b 64 --queue-size 2M --sync-interval 100ms
	markers "$(instance frozen)" 100
	await_checkpoint frozen
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	markers "$(instance frozen)" 4000 -f 100 -s 900
	eventually field_is frozen '.lost > 0 and .checkpoint_age_ms > 500' true

	start_quiet other
	markers "$(instance other)" 100
	flyrec stop other
	assert_markers other.dat 100

	run -1 flyrec stop frozen
	assert_output --partial 'has not answered for 8 s; the trace is in /work/mnt/frozen.dat.part'
	assert_equal "$(field frozen .state)" finishing
	assert_markers mnt/frozen.dat.part 100

	fsfreeze -u mnt
	eventually logged 'frozen: completed'
	assert_finished mnt/frozen.dat
	assert_markers_at_least mnt/frozen.dat 100
	logged "$marker_count events, $((8200 - marker_count)) lost"
}
