#!/usr/bin/env bats
# Sessions that pass to another recorder: at SIGRTMIN+2, after a crash, and for `set`.

# shellcheck disable=SC2016
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/handover.bash"

go_through_restarts() {
	start_daemon
	start_quiet one -B other -e syscalls:sys_enter_reboot
	start_quiet series --rotate-time 1500ms
	start_quiet window -m 4M
	keep_writing one series window
	for _ in $(seq "$1"); do
		flyrec dump -q window -o early.dat
		restart_daemon
		run -0 flyrec status --json
		assert_json '[.sessions[] | .state == "recording" and .warnings == [] and .gap == null] == [true, true, true]'
	done
	await_checkpoint one
	assert_markers_at_least one.dat.part 32
	stop_writing

	run -0 --separate-stderr flyrec stop --all --strict --json
	assert_json "[.sessions[] | select(.mode == \"stream\").total | .events == 2 * $written and .lost_exact] == [true, true]"
	assert_finished one.dat
	assert_markers one.dat "$written"
	assert_markers "$(printf '%s ' series-*.dat)" "$written"
	assert_markers window.dat "$written"
	assert_no_instances
	assert_equal "$(ls /dev/shm)" ''
}

# bats test_tags=threads
@test "a stream, a series and a window go through restarts, and lose nothing" { go_through_restarts 4; }

# bats test_tags=slow
@test "so do compressed ones, and they stay compressed" {
	compress
	go_through_restarts 2
	for file in *.dat; do assert_equal "$file $(head -c 22 "$file" | tail -c 4)" "$file zstd"; done
}

@test "what a ring cannot hold between two daemons is counted" {
	start_daemon
	start_quiet s -b 16
	hand_over
	markers "$(instance s)" 1000
	start_daemon
	run -3 --separate-stderr flyrec stop --json --strict
	assert_json '.lost > 0 and .events + .lost == 2000 and .lost_exact'
}

@test "a half-fired trigger, an armed session, a paused one, a duration and a probe go on" {
	start_daemon
	start_quiet half -m 32 "${KILL_OF[@]}" --trigger-delay 1h
	start_quiet armed --trigger 'sys_enter_kill if pid == 5000002' --trigger-action start
	start_quiet paused --kprobe 'p:sync ksys_sync' --duration 1h
	markers "$(instance half)" 50 -t before
	fire
	eventually field_is half .triggers.fired 1
	flyrec pause -q paused
	elapsed=$(field paused .elapsed_ms)
	hand_over
	markers "$(instance half)" 1000 -t flood
	start_daemon

	assert_equal "$(field armed .state) $(field paused .state) $(field paused ".elapsed_ms > $elapsed")" 'waiting paused true'
	fire 5000002
	eventually field_is armed .state recording
	markers "$(instance armed)" 10
	sync
	flyrec resume -q paused
	sync
	flyrec stop -q --all
	assert_markers armed.dat 10
	assert_markers half.dat 50 2 before
	run -0 flyrec info half.dat
	assert_line --partial 'Trigger   syscalls:sys_enter_kill'
	assert_equal "$(count_events paused.dat ' sync: ')" 1
	assert_no_instances
}

@test "record, watch and status --watch connect again, and a record in between takes nothing" {
	start_daemon
	flyrec record --session r "${QUIET[@]}" -o r.dat --json >result 3>&- &
	recorder=$!
	flyrec watch --json >watched 2>watching 3>&- &
	undo "kill $!"
	flyrec status --watch >shown 3>&- &
	undo "kill $!"
	eventually field_is r .state recording
	eventually test -s watching
	markers "$(instance r)" 10
	hand_over
	flyrec record -q "${QUIET[@]}" -o private.dat true
	markers "$(instance r)" 10 -f 10
	start_daemon

	eventually eval '[ "$(grep -c Watching watching)" = 2 ]'
	start_quiet later
	eventually grep -q later shown
	eventually grep -q later watched
	kill -TERM $recorder
	wait $recorder
	assert_equal "$(jq -c '[.state, .events, .error]' result)" '["complete",40,null]'
	assert_markers r.dat 20
}

@test "a record whose client has gone is completed, and a waiting hook runs under the next daemon" {
	printf '%s\n' '#!/bin/sh' '[ -e /work/works ] && echo "$1" >>/work/ran' >hook
	chmod +x hook
	printf '%s\n' '[session s]' 'event = sys_enter_reboot' 'kallsyms = none' 'output = /work/s.dat' \
		'on-complete = /work/hook' 'on-complete-retries = 100' 'autostart = yes' >flyrecd.conf
	start_daemon
	eventually field_is s .state recording
	flyrec rotate -q s
	eventually field_is s '.hooks.failed > 0' true
	flyrec record -q --session r "${QUIET[@]}" -o r.dat 3>&- &
	eventually field_is r .state recording
	markers "$(instance r)" 10
	hand_over
	kill -KILL $!
	wait $! || true
	touch works
	start_daemon
	eventually test -s ran
	eventually test -e r.dat
	assert_markers r.dat 10
	assert_equal "$(field s '[.wanted, .total.files, .gap] | tojson')" '[true,1,null]'
}

@test "interference between two daemons is told, and never called exact" {
	start_daemon
	for name in off disabled removed read; do start_quiet $name --persist; done
	hand_over
	echo 0 >"$(instance off)/tracing_on"
	: >"$(instance disabled)/set_event"
	rmdir "$(instance removed)"
	markers "$(instance read)" 10
	timeout 1 cat "$(instance read)/trace_pipe" >/dev/null || true
	start_daemon

	for name in disabled removed; do
		eventually field_is $name '.state == "recording" and (.gap.cause | contains("could not go on"))' true
	done
	assert_equal "$(enabled disabled)" 'syscalls:sys_enter_reboot '
	eventually field_is off '[.state, .lost_exact] | join(" ")' 'recording false'
	assert_equal "$(field read .lost_exact)" false
}

@test "after SIGKILL a wanted session goes on with what the rings kept, and another is completed" {
	start_daemon
	start_quiet wanted --persist
	start_quiet window --persist -m 1M
	start_quiet plain
	for name in wanted window plain; do markers "$(instance $name)" 100; done
	flyrec dump -q window -o early.dat
	await_checkpoint wanted
	await_checkpoint plain
	kill_daemon
	for name in wanted window plain; do markers "$(instance $name)" 100 -f 100; done
	start_daemon

	eventually has_ended plain
	assert_markers plain.dat 200
	run -0 flyrec status --json wanted
	assert_json '.sessions | length == 1 and .[0].state == "recording" and (.[0].gap.cause | startswith("flyrecd died"))'
	logged 'wanted: a gap of '
	flyrec stop -q --strict wanted
	flyrec stop -q --strict window
	assert_markers "$(printf '%s ' wanted-*.dat)" 200
	assert_markers "$(printf '%s ' window-*.dat)" 200
	run -0 flyrec info wanted-*.dat
	assert_output --partial 'flyrecd died'
}

@test "after SIGKILL a stream goes on in its file though its ring was erased, or is adopted" {
	mkdir $TRACEFS/instances/theirs
	undo "rmdir $TRACEFS/instances/theirs"
	start_daemon
	start_quiet erased --persist
	flyrec start -q adopted --adopt theirs --kallsyms none -o adopted.dat --persist
	write() { for ring in "$(instance erased)" $TRACEFS/instances/theirs; do markers "$ring" 100 -f "$1"; done; }
	write 0
	await_checkpoint erased
	: >"$(instance erased)/trace"
	eventually field_is erased .lost_exact false
	await_checkpoint erased
	await_checkpoint adopted
	kill_daemon
	write 100
	start_daemon
	write 200

	run -3 --separate-stderr flyrec stop --all --strict --json
	assert_json '[.sessions[] | [.events, .lost, .lost_exact]] == [[600, 0, false], [600, 0, false]]'
	assert_markers erased-*.dat 300
	assert_markers adopted-*.dat 300
	stop_daemon
}

@test "a file that is completed just before SIGKILL is in the totals, once" {
	start_daemon
	start_quiet stream --persist --sync-interval 1h
	start_quiet window --persist -m 1M
	for name in stream window; do markers "$(instance $name)" 10; done
	flyrec rotate -q stream
	flyrec dump -q window
	kill_daemon
	start_daemon
	run -0 --separate-stderr flyrec stop --all --strict --json
	assert_json '[.sessions[] | [.name, .total.files, .total.events]] | sort == [["stream", 2, 20], ["window", 2, 40]]'
}

@test "the advice does not blame the ring for events that died in the queue" {
	mount_scratch ext4
	start_daemon
	start_quiet s --persist -o mnt/s.dat -b 64
	await_checkpoint s
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	markers "$(instance s)" 1000 -w 150
	kill -KILL "$daemon_pid"
	fsfreeze -u mnt
	kill_daemon
	start_daemon
	restart_daemon
	run -3 --separate-stderr flyrec stop --strict --json
	assert_json '.lost > 0 and .advice == "\(.lost) events were waiting for the disk when flyrecd died"'
}

# bats test_tags=threads
@test "set changes events, filters and tasks in the same file, and marks it" {
	start_daemon
	start_quiet s
	keep_writing s
	flyrec set -q -e sys_enter_kill -f 'pid == 5000001'
	fire 5000001
	fire 5000002
	flyrec set -q s -e sys_enter_sync -v -e sys_enter_kill -e sys_enter_reboot
	assert_equal "$(enabled s)" 'syscalls:sys_enter_sync '
	fire
	sync
	flyrec set -q -P 1
	assert_equal "$(<"$(instance s)/set_event_pid")" 1
	sync
	flyrec set -q -P none
	restart_daemon
	sync
	stop_writing

	flyrec stop -q --strict
	assert_markers s.dat "$written"
	assert_equal "$(count_events s.dat 'sys_enter_kill:') $(count_events s.dat 'sys_enter_sync:')" '1 2'
	assert_equal "$(count_events s.dat 'flyrec: set ')" 4
	flyrec verify s.dat
}

@test "a reload or a restart changes a session in place if set could, and restarts it if not" {
	configure() { printf '%s\n' '[session s]' 'kallsyms = none' 'autostart = yes' 'window = 1M' "$@" >flyrecd.conf; }
	configure 'event = sys_enter_reboot'
	start_daemon
	eventually field_is s .state recording
	markers "$(instance s)" 10
	configure 'event = sys_enter_sync'
	flyrec reload
	eventually logged 's: changed by the configuration'
	configure 'event = sys_enter_kill'
	restart_daemon
	eventually eval '[ "$(enabled s)" = "syscalls:sys_enter_kill " ]'
	flyrec dump -q -o kept.dat
	assert_markers kept.dat 10

	configure 'event = sys_enter_kill' 'clock = global'
	restart_daemon
	eventually field_is s '.state + ": " + .gap.cause' 'recording: its configuration changed'
}

@test "a dump that meets a change waits for it" {
	start_daemon
	start_quiet s -m 1M
	markers "$(instance s)" 10
	keep_changing s
	for round in {1..12}; do flyrec dump -q -o "$round.dat"; done
	stop_changing
	flyrec stop -q
	for round in {1..12}; do assert_markers "$round.dat" 10; done
}

@test "a marker that meets a change reaches each session once" {
	start_daemon
	start_quiet s
	start_quiet other
	keep_changing s
	for round in {1..40}; do flyrec mark "round $round"; done
	stop_changing
	flyrec stop -q --all
	for file in s.dat other.dat; do
		assert_equal "$(report "$file" | sed -n 's/.* round //p')" "$(seq 40)"
	done
}

@test "a signal that meets a change still dumps or rotates" {
	start_daemon
	start_quiet window -m 1M
	start_quiet stream
	for pair in window:RTMIN stream:RTMIN+1; do
		keep_changing "${pair%:*}"
		for round in {1..12}; do
			markers "$(instance "${pair%:*}")" 1
			sleep "0.0$((round % 7))"
			kill -s "${pair#*:}" "$daemon_pid"
			eventually field_is "${pair%:*}" .total.files "$round"
		done
		stop_changing
	done
}

@test "without room in /dev/shm a window is still dumped, and a handover saves it" {
	mount -t tmpfs -o size=64k none /dev/shm
	undo 'umount -l /dev/shm'
	start_daemon
	start_quiet s -m 1M
	markers "$(instance s)" 100
	flyrec dump -q -o early.dat
	assert_markers early.dat 100
	run -1 flyrec set -e sys_enter_sync
	assert_output --partial 'No space left on device'
	hand_over
	logged '/dev/shm'
	assert_markers s.dat 100
	assert_no_instances
}

@test "a change that the kernel refuses halfway is undone" {
	start_daemon
	start_quiet s --kprobe 'p:flushes ksys_sync'
	markers "$(instance s)" 10
	before=$(enabled s)
	run -2 flyrec set -e sys_enter_reboot -f 'cmd == 1' -e sys_enter_kill -e flushes -f 'nosuch == 1'
	assert_output --partial 'the kernel rejects the filter'
	assert_equal "$(enabled s)" "$before"
	assert_equal "$(<"$(instance s)/events/syscalls/sys_enter_reboot/filter")" none

	restart_daemon
	markers "$(instance s)" 10 -f 10
	sync
	flyrec stop -q --strict
	assert_markers s.dat 20
	assert_equal "$(count_events s.dat ' flushes: ')" 1
}
