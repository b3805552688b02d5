#!/usr/bin/env bats
# `record --stream`, `receive` and `record --host`. tests/unit/test-stream.c has the receiver's logic.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/stream.bash
. "$BATS_TEST_DIRNAME/stream.bash"

STREAM=(flyrec record --stream --session s "${QUIET[@]}")
ON_BOARD=(flyrec record --host board --session s "${QUIET[@]}")

@test "a stream from a read-only root gives an unprivileged receiver every marker" {
	mkdir -m 777 inbox
	set -o pipefail
	# shellcheck disable=SC2016
	unshare -m sh -c 'mount -o remount,bind,ro / && test ! -w /work && test ! -w /tmp && exec "$@"' - \
		env -u FLYREC_STATE_DIR "${STREAM[@]}" --compression zstd markers "$(instance s)" 3000 -w 1000 |
		as outsider flyrec receive -o inbox/t.dat
	assert_markers inbox/t.dat 3000
	assert_finished inbox/t.dat
	assert_equal "$(report inbox/t.dat | grep -c '^ *markers-')" 6000
	assert_equal "$(find /run/flyrec /dev/shm -name '*.dat*')" ''
	rm -r /run/flyrec/state
}

@test "record --host delivers every marker, with COMMAND's arguments and status as they were" {
	start_sshd
	# shellcheck disable=SC2016
	local odd=('two  words' '$HOME' "it's" '' '*' $'new\nline' '--help' "\\" ';id')
	# shellcheck disable=SC2016
	run -7 --separate-stderr "${ON_BOARD[@]}" -o 'my trace.dat' --json -f 'magic1 != 0 && cmd > 1' \
		sh -c 'markers "$0" 3000 -w 1000; printf "[%s]" "$@" >/work/seen; exit 7' "$(instance s)" "${odd[@]}"
	assert_json '.events == 6000 and .lost == 0 and .lost_exact and .command_status == 7'
	assert_markers 'my trace.dat' 3000
	assert_finished 'my trace.dat'
	assert_equal "$(<seen)" "$(printf '[%s]' "${odd[@]}")"
	assert_no_instances
}

# bats test_tags=slow
@test "Ctrl-C ends record --host cleanly, and its COMMAND" {
	start_sshd
	setsid env --default-signal=INT "${ON_BOARD[@]}" -o t.dat sh -c 'touch /work/began; sleep 1001' 2>said 3>&- &
	local client=$! status=0
	eventually test -e began
	markers "$(instance s)" 200
	kill -INT -- -$client
	wait $client || status=$?

	assert_equal $status 130
	assert_regex "$(<said)" '^Saved /work/t.dat: .*, 400 events, 0 lost'
	assert_markers t.dat 200
	is_gone '^sleep 1001'
	assert_no_instances
}

# bats test_tags=slow
@test "a link that drops anywhere leaves a valid file with all up to its last checkpoint, and nothing behind" {
	local at checkpointed
	start_sshd
	mkdir bin
	# shellcheck disable=SC2016
	printf '#!/bin/bash\nset -o pipefail\n/usr/bin/ssh "$@" | tee /work/wire\n' >bin/ssh
	chmod +x bin/ssh

	for ((round = $(rounds 2 100); round > 0; round--)); do
		at=$((40000 + RANDOM * 12 + RANDOM % 12))
		echo "round $round: a cut after $at bytes"
		cut_link_after $at
		PATH=/work/bin:$PATH run -1 "${ON_BOARD[@]}" -o t.dat --sync-interval 100ms \
			sh -c "trap '' HUP; sleep 1002 & markers $(instance s) 100000 -p 10000; wait"
		assert_line "flyrec: the stream is cut at offset $(stat -c %s wire): the link to board has dropped"

		checkpointed=$(frames <wire | awk '$2 == "checkpoint" { events = $4 } END { print events + 0 }')
		read -r count duplicates disorder _ <<<"$(tally_markers t.dat)"
		assert_equal "$duplicates $disorder" '0 0'
		[ "$count" -ge "$checkpointed" ]
		# Each CPU's numbers begin at 0 and have no hole.
		report t.dat | awk '$6 == "mark" && $8 != next_of[$7]++ { exit 1 }'
		echo "$count markers, $checkpointed of them before the last checkpoint" >>/work/log
		assert_finished t.dat
		flyrec verify t.dat

		eventually is_gone '^(sleep 1002|markers|flyrec remote|flyrecd)'
		assert_no_instances
		rm t.dat
	done
}

# bats test_tags=slow
@test "a board that hears nothing from the client ends the recording by itself" {
	start_sshd
	"${ON_BOARD[@]}" -o t.dat sh -c 'touch /work/began; sleep 1003' 3>&- &
	local client=$! status=0
	eventually test -e began
	kill -STOP $client
	eventually is_gone '^(sleep 1003|flyrec remote)'
	assert_no_instances

	kill -CONT $client
	wait $client || status=$?
	assert_equal $status 1
	flyrec verify t.dat
}

# bats test_tags=slow
@test "record --host tells the far end's mistakes, a noisy login and a full file apart" {
	start_sshd
	echo old >t.dat
	run -2 "${ON_BOARD[@]}" -o t.dat -e sched_swich
	assert_output --partial 'did you mean sched:sched_switch'
	run -1 "${ON_BOARD[@]}" -o t.dat --host-flyrec 'echo Welcome to the board; flyrec' true
	assert_line --partial 'no flyrec stream begins at offset 0: it has "Welcome to t" there'
	assert_equal "$(<t.dat)" old

	run "${ON_BOARD[@]}" -o full.dat --max-size 400K markers "$(instance s)" 1000000 -w 1000
	assert_line --partial 'Saved /work/full.dat (max-size)'
	refute_output --partial 'has gone'
	[ "$(stat -c %s full.dat)" -le 409600 ]
	assert_markers_at_least full.dat 0
	assert_no_instances
}

@test "a HOST is never an option, and what does not go with a stream is refused" {
	run -2 flyrec record --host=-oProxyCommand=false true
	assert_output "flyrec: --host: '-oProxyCommand=false' is not [USER@]HOST"
	run -2 flyrec record --stream -o t.dat --keep-files 2 true
	assert_output --partial '--stream stores no file; give -o'
	run -2 flyrec receive -o t.dat --dir d </dev/null
	assert_output 'flyrec: give -o or --dir, not both'
	run -1 flyrec receive -o t.dat <<<'#!/bin/sh'
	assert_output 'flyrec: no flyrec stream begins at offset 0: it has "#!/bin/sh\x0a" there'
	[ ! -e t.dat ]
}

# bats test_tags=slow
@test "a member's stream goes through the service, in a new file after each rotation and change" {
	start_daemon
	as member "${STREAM[@]}" --tgids 2>said 3>&- > >(flyrec receive --dir in --compression zstd 2>got 3>&-) &
	local sender=$!
	eventually field_is s .state recording
	markers "$(instance s)" 100
	flyrec rotate s
	markers "$(instance s)" 100 -f 100
	flyrec set s -e syscalls:sys_enter_swapon
	markers "$(instance s)" 100 -f 200
	flyrec stop s
	wait $sender
	eventually grep -q '^In all, 3 files with 601 events, 0 lost' got
	assert_markers "$(echo in/*.dat)" 300
	run flyrec info --json in/trace-00000003-*.dat
	assert_json '.version == 7'
}

# bats test_tags=slow
@test "a flight session's dumps arrive as files" {
	set -o pipefail
	"${STREAM[@]}" -m 64 --trigger 'marker:boom' sh -c "markers $(instance s) 2000; flyrec mark boom;
		until flyrec status --json | grep -q '\"files\":1'; do sleep 0.1; done; markers $(instance s) 10 -t late" |
		flyrec receive -o t.dat
	run flyrec info --json t.dat
	assert_json '(.trigger | test("boom")) and .lost == 0'
	assert_equal "$(report t.dat | grep -c 'mark . 1999 ')" 2
	trace-cmd report --stat -i t.dat | grep -q 'wrapped: yes'
	assert_markers t-00000001-*.dat 10 2 late
}

# bats test_tags=slow
@test "a reader that goes away ends the session, and a killed receiver leaves a trace" {
	start_daemon
	mkfifo wire
	flyrec receive --dir in <wire 3>&- &
	local receiver=$! status=0
	"${STREAM[@]}" --sync-interval 100ms >wire 2>said 3>&- &
	local sender=$!
	eventually field_is s .state recording
	markers "$(instance s)" 500
	eventually eval "assert_markers in/*.part 500 2>/dev/null"
	kill -KILL $receiver
	wait $sender || status=$?
	assert_equal $status 1
	assert_regex "$(<said)" 'cannot write the stream to standard output: Broken pipe'
	assert_no_instances

	run -1 flyrec receive --dir in </dev/null
	assert_line --regexp 'completed /work/in/trace-00000001-.*, which an earlier receiver had left'
	assert_markers in/*.dat 500
	assert_finished in/*.dat
}


# bats test_tags=slow
@test "a stream ends with an error at a handover, and with all of its events" {
	start_daemon
	"${STREAM[@]}" 2>said 3>&- >wire &
	local sender=$! status=0
	eventually field_is s .state recording
	markers "$(instance s)" 100
	restart_daemon
	wait $sender || status=$?
	assert_equal $status 1
	assert_no_instances

	run -1 flyrec receive -o t.dat <wire
	assert_line --regexp '^flyrec: the sender says: .* cannot be handed over: its stream goes through'
	assert_markers t.dat 100
}

# bats test_tags=slow
@test "a received trace has its buffers, symbols and processes, and the names of tasks long gone" {
	local flags=(--session s -e sched_process_exit --kallsyms used --date --tgids -B other -e sched_process_exec -T)
	set -o pipefail
	flyrec record --stream "${flags[@]}" tasks "$(instance s)" 4500 | flyrec receive -o t.dat
	flyrec verify t.dat
	report t.dat >text
	grep -q '=> .*execve' text
	grep -q '^other: .*sched_process_exec' text
	[ "$(grep -c ' sched_process_exit: ' text)" -gt 4500 ]
	run ! grep -F '<...>' text
	[ "$(stat -c %s t.dat)" -lt 3000000 ]
	run flyrec info --json t.dat
	assert_json '.lost == 0 and .first_date != null'
	assert_equal "$(grep -c '^ *task-[0-9]*-[0-9]* .* named ' text)" 4500
	run trace-cmd dump --options -i t.dat
	assert_line --regexp '^ *32 [0-9]{5}[[:space:]]+\[Unknown option'
}


# bats test_tags=slow
@test "a daemon that dies cuts the stream, and the next one cleans up" {
	start_daemon
	"${STREAM[@]}" --sync-interval 100ms 2>said 3>&- >wire &
	local sender=$! status=0
	eventually field_is s .state recording
	markers "$(instance s)" 100
	await_checkpoint s
	kill_daemon
	wait $sender || status=$?
	assert_equal $status 1
	assert_regex "$(<said)" 'the daemon died; the receiver has what was sent'

	start_daemon
	assert_no_instances
	run -1 flyrec receive -o t.dat <wire
	assert_line "flyrec: the stream is cut at offset $(stat -c %s wire)"
	assert_markers t.dat 100
}

# Debian has no OpenSSH 9.6, so a wrapper stands in for that version's unblocking of SIGINT.
@test "Ctrl-C ends record --host cleanly with an ssh that unblocks SIGINT" {
	start_sshd
	mkdir bin
	printf '#!/bin/sh\nexec unblock-signals /usr/bin/ssh "$@"\n' >bin/ssh
	chmod +x bin/ssh
	PATH=/work/bin:$PATH setsid env --default-signal=INT flyrec record --host board --session s "${QUIET[@]}" \
		-o t.dat sh -c 'touch /work/began; sleep 1001' 2>said 3>&- &
	local client=$! status=0
	eventually test -e began
	markers "$(instance s)" 200
	kill -INT -- -$client
	wait $client || status=$?

	assert_equal $status 130
	assert_regex "$(<said)" '^Saved /work/t.dat: .*, 400 events, 0 lost'
	assert_markers t.dat 200
	assert_no_instances
}
