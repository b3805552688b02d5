#!/usr/bin/env bats
# Another program meddles with a session's buffers, or the machine changes under it.

# shellcheck disable=SC2016
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

reads() { [ "$(<"$1")" = "$2" ]; }
fire() { kill -0 5000001 2>/dev/null || true; }

# bats test_tags=threads
@test "trace-cmd clears and stops every instance: it is told, and the sessions set themselves up again" {
	start_daemon
	start_quiet stream
	start_quiet flight -m 64 --trigger 'sys_enter_kill if pid == 5000001'
	flyrec mark before
	undo "echo 1 >$TRACEFS/tracing_on"
	trace-cmd clear -a
	trace-cmd stop -a

	# No status is asked for, so this is the daemon's own doing.
	for name in stream flight flight+alarm flight+names; do
		eventually reads "$(instance $name)/tracing_on" 1
		eventually logged "in flyrec-$name, something else turned tracing off"
	done
	logged 'erased the ring through trace'
	flyrec mark after
	fire
	eventually field_is flight .total.files 1
	# The mark, the call and the trigger's marker.
	assert_equal "$(flyrec info --json flight.dat | jq -c '[.events, .lost_exact]')" '[3,false]'

	run -3 --separate-stderr flyrec stop --all --json --strict
	assert_json 'all(.sessions[]; .lost_exact == false and (.warnings | any(test("turned tracing off"))))'
	run -0 report stream.dat
	assert_line --regexp ' after$'
}

@test "a reset's events, filters, scope and clock come back, and status never waits for that" {
	start_daemon
	start_quiet s --sync-interval 1h -C mono --cpus 0 -P $$ -e sys_enter_kill -f 'pid == 5000001' \
		-e sys_enter_getsid -R stacktrace:5
	cd "$(instance s)" || return
	settings() { cat set_event{,_pid} trace_clock tracing_cpumask events/syscalls/sys_enter_{kill/filter,getsid/trigger}; }
	settings >/work/before

	# Newer kernels tell inotify nothing of these three.
	echo 0 >events/syscalls/sys_enter_reboot/enable
	echo 0 >events/syscalls/sys_enter_kill/filter
	echo '!stacktrace' >>events/syscalls/sys_enter_getsid/trigger
	assert_equal "$(field s .lost_exact)" false
	settings | diff /work/before -

	echo >set_event_pid
	echo local >trace_clock
	echo 3 >tracing_cpumask
	echo >set_event
	assert_equal "$(field s .state)" recording
	settings | diff /work/before -

	echo 'pid == 1' >events/syscalls/sys_enter_getsid/filter
	run -0 flyrec stop s
	assert_output --partial 'changed the filter of syscalls:sys_enter_getsid'
}

@test "a borrowed buffer that someone stops stays stopped, and is not called recording" {
	start_daemon
	start_quiet s --top -m 64
	echo mine >$TRACEFS/trace_marker
	echo 0 >$TRACEFS/tracing_on
	assert_equal "$(field s .state) $(<$TRACEFS/tracing_on)" 'interrupted 0'
	echo 1 >$TRACEFS/tracing_on
	assert_equal "$(field s .state)" recording
	run -3 flyrec stop --strict
	assert_output --partial 'in the top-level buffer, something else turned tracing off'

	start_quiet own -e sys_enter_kill -R 'traceoff if pid == 5000001'
	fire
	assert_equal "$(field own '[.state, .lost_exact] | join(" ")')" 'interrupted true'
}

@test "events that someone else reads are missed, and are not counted as recorded" {
	start_daemon
	start_quiet stream --sync-interval 1h
	start_quiet flight -m 64
	for name in stream flight; do
		taskset -c 0 markers "$(instance $name)" 5 -t stolen
		head -n 5 "$(instance $name)/trace_pipe" >/dev/null
		markers "$(instance $name)" 10
	done

	run -3 --separate-stderr flyrec stop --all --json --strict
	assert_json '[.sessions[] | .events, .lost_exact] == [20, false, 20, false] and .sessions[0].lost == 5'
}

@test "an erasure makes one file inexact, and the next is not read back" {
	start_daemon
	start_quiet s
	start_quiet f -m 16
	flyrec mark first
	await_checkpoint s
	: >"$(instance s)/trace"
	: >"$(instance f)/trace"
	assert_equal "$(flyrec rotate --json 2>/dev/null | jq .lost_exact)" false
	assert_equal "$(flyrec dump --json 2>/dev/null | jq .lost_exact)" false

	bytes_read() { awk '/^rchar/ { print $2 }' "/proc/$daemon_pid/io"; }
	markers "$(instance s)" 2000 -s 990 -w 500
	await_checkpoint s
	before=$(bytes_read)
	assert_equal "$(flyrec rotate --json 2>/dev/null | jq -c '[.events, .lost_exact]')" '[4000,true]'
	(($(bytes_read) - before < 2000000))

	# The window no longer reaches back to the erasure.
	markers "$(instance f)" 300
	assert_equal "$(flyrec dump --json 2>/dev/null | jq .lost_exact)" true
	run -3 --separate-stderr flyrec stop --json --strict s
	assert_json '.lost_exact and .total.lost_exact == false'
}

@test "a window that was erased is still inexact after a crash" {
	start_daemon
	start_quiet s -m 64
	: >"$(instance s)/trace"
	flyrec mark after
	eventually eval 'cat state/sessions/s-*.json | tail -n 1 | jq -e .inexact >/dev/null'
	kill_daemon
	start_daemon
	eventually has_ended s
	assert_equal "$(field s '[.events, .lost_exact] | join(" ")')" '1 false'
}

@test "a recorded module is unloaded in flight mode: inexact, and its events come back with it" {
	modprobe fuse
	modprobe sunrpc
	undo modprobe -r sunrpc
	start_daemon
	start_quiet s -m 256 --trigger 'sunrpc:rpc_clnt_new_err if error != 1' -e sunrpc:rpc_clnt_free
	markers "$(instance s)" 20 -t erased
	rmmod sunrpc
	markers "$(instance s)" 30
	run -0 --separate-stderr flyrec dump --json
	assert_json '.events == 60 and .lost_exact == false and (.warnings | any(test("erased the ring")))'

	modprobe sunrpc
	eventually grep -q rpc_clnt_new_err "$(instance s+alarm)/set_event"
	eventually grep -q rpc_clnt_free "$(instance s)/set_event"
	assert_regex "$(<"$(instance s+alarm)/events/sunrpc/rpc_clnt_new_err/filter")" '^\(\(error != 1\) && .*COMM'
	flyrec dump -q -o again.dat
	trace-cmd dump --events -i again.dat | grep -A1 'name: rpc_clnt_free' |
		grep -qx "ID: $(<$TRACEFS/events/sunrpc/rpc_clnt_free/id)"
}

# bats test_tags=slow
@test "each file has its own symbols when a module gets the addresses of one that has gone" {
	symbols() { trace-cmd dump --kallsyms -i "$1" | grep -F "[$2]" | sort; }
	modprobe sunrpc
	undo 'modprobe -r sunrpc overlay'
	start_daemon
	start_quiet s --kallsyms full
	rmmod sunrpc
	flyrec rotate -q
	modprobe overlay
	flyrec rotate -q
	flyrec stop -q

	[ -n "$(symbols s.dat sunrpc)" ]
	assert_equal "$(symbols s-00000002-*.dat sunrpc)" ''
	assert_equal "$(symbols s-00000002-*.dat overlay)" "$(grep -F '[overlay]' /proc/kallsyms | sort)"
}

@test "--date is measured for each file" {
	start_daemon
	start_quiet stream --date
	start_quiet flight --date -m 64
	undo 'date -s "-1000000 seconds" >/dev/null'
	date -s '+1000000 seconds' >/dev/null
	run -0 flyrec rotate
	assert_output --partial 'the time of day moved by'

	before=$(date +%s)
	flyrec mark now
	after=$(date +%s)
	flyrec stop -q --all
	for file in stream-*.dat flight.dat; do
		shown=$(report "$file" | awk '/: now$/ { print int($3) }')
		((before - 1 <= shown && shown <= after + 1))
	done
}
