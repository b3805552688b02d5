#!/usr/bin/env bats
# One session's stuck disk or link, as the other sessions see it.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# Its rings hold 300 markers each, so only a drained stream takes a thousand.
start_healthy() { start_quiet healthy -b 64 --sync-interval 100ms && sent=0; }

assert_drained() {
	timeout 60 markers "$(instance healthy)" 1000 -f "$sent" -w 150
	sent=$((sent + 1000))
}

finish_healthy() {
	flyrec stop -q --strict healthy
	assert_markers healthy.dat $sent
}

freeze() {
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
}

begin_handover() {
	kill -s RTMIN+2 "$daemon_pid"
	eventually logged 'leaving the sessions'
	run -0 timeout 15 flyrec status --json healthy
	assert_json '.sessions[0].state == "recording"'
}

end_handover() {
	wait "$daemon_pid"
	start_daemon
}

@test "a handover that waits for a stalled collector goes on draining the others, and answers" {
	printf '%s\n' '#!/bin/sh' '[ ! -e /work/mended ] || exec cat >/dev/null' \
		'echo $$ >/work/collector' 'exec sleep 1000' >collect
	chmod +x collect
	start_daemon
	flyrec start -q stalled "${QUIET[@]}" --send-to /work/collect --sync-interval 100ms
	start_healthy
	eventually field_is stalled '.checkpoint_age_ms > 300' true

	begin_handover
	assert_drained
	eventually logged 'stalled: the handover waits for this session'
	touch mended
	kill "$(<collector)" || true
	end_handover
	assert_drained
	finish_healthy
}

@test "a disk that freezes unnoticed before a handover costs the others nothing, however long" {
	printf '[daemon]\nstop-timeout = 4s\n' >flyrecd.conf
	mount_scratch ext4
	start_daemon
	start_quiet frozen -o mnt/frozen.dat --sync-interval 1h
	start_quiet window -m 1M --trigger marker:boom
	start_healthy
	markers "$(instance frozen)" 100
	freeze

	begin_handover
	began=$(field healthy .elapsed_ms)
	assert_drained
	echo boom >"$(instance window)/trace_marker"
	eventually field_is window .total.files 1
	eventually field_is healthy ".elapsed_ms > $began + 4500" true
	assert_drained

	fsfreeze -u mnt
	end_handover
	finish_healthy
	flyrec stop -q --strict frozen
	assert_markers mnt/frozen.dat 100
}

@test "nor does a frozen disk that has the state directory, or only the log" {
	mount_scratch ext4
	export FLYREC_STATE_DIR=/work/mnt/state
	start_daemon
	flyrec start -q frozen "${QUIET[@]}" --sync-interval 1h
	start_healthy
	freeze
	begin_handover
	assert_drained
	fsfreeze -u mnt
	wait "$daemon_pid"

	ln -sf mnt/log log
	start_daemon
	flyrec stop -q frozen
	eventually logged 'frozen: completed'
	freeze
	kill -s RTMIN+2 "$daemon_pid"
	assert_drained
	timeout 15 flyrec status healthy
	assert_drained
	fsfreeze -u mnt
	end_handover
	finish_healthy
}

@test "SIGTERM ends a handover that waits, and a daemon that cannot exit gives up its socket" {
	printf '[daemon]\nstop-timeout = 4s\n' >flyrecd.conf
	mount_scratch ext4
	start_daemon
	start_quiet frozen -o mnt/frozen.dat
	start_healthy
	freeze
	markers "$(instance frozen)" 100

	begin_handover
	assert_drained
	kill -TERM "$daemon_pid"
	eventually logged 'giving up'
	assert_markers healthy.dat $sent
	eventually test ! -e "$FLYREC_SOCKET"

	fsfreeze -u mnt
	wait "$daemon_pid" || true
	start_daemon
	eventually has_ended frozen
	assert_finished mnt/frozen.dat
	assert_equal "$(field frozen '.events + .lost')" 200
}

@test "a session that cannot resume on its frozen disk holds up no other, nor its change" {
	mount_scratch ext4
	start_daemon
	start_quiet frozen -o mnt/frozen.dat
	start_healthy
	markers "$(instance frozen)" 100
	hand_over
	freeze
	start_daemon

	eventually field_is healthy .state recording
	assert_drained
	flyrec set -q healthy -e sys_enter_sync
	assert_drained
	finish_healthy

	fsfreeze -u mnt
	eventually field_is frozen .state recording
	flyrec stop -q --strict frozen
	assert_markers mnt/frozen.dat 100
}

@test "a recovery on a frozen disk holds up no session whose file has the same name elsewhere" {
	mount_scratch ext4
	start_daemon
	start_quiet frozen -o mnt/healthy.dat
	kill_daemon
	markers "$(instance frozen)" 100
	freeze
	start_daemon

	start_healthy
	assert_drained
	finish_healthy
	fsfreeze -u mnt
	eventually has_ended frozen
	assert_markers mnt/healthy.dat 100
}
