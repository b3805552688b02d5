#!/usr/bin/env bats
# Choosing events, tasks and buffers. The parity test holds the flags against trace-cmd's.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

count() { report "${2:-trace.dat}" | grep -c -- "$1" || true; }

@test "a rejected filter, trigger, probe, function or option shows why, and leaves nothing" {
	start_daemon
	run -2 flyrec start -e sched_switch -f 'prev_pid > 0 && colour == 1' \
		-e sched_waking -R 'hist:keys=colour'
	assert_line --partial 'rejects the filter for sched:sched_switch'
	assert_line --partial 'parse_error: Field not found'
	assert_line --partial "rejects the trigger 'hist:keys=colour'"
	run -2 flyrec start --kprobe 'p:good vfs_read' --kprobe 'p:bad vfs_read a=%nope'
	assert_line --partial 'Invalid register name'
	run -2 flyrec start -p function -l no_such_function -n '^nor.this$'
	assert_line --partial "no function matches 'no_such_function'"
	assert_line --partial "no function matches '^nor.this$'"
	run -2 flyrec start -O nocolour
	assert_output --partial "no such option 'nocolour'"
	run -2 flyrec start -P 4000000
	assert_output --partial 'there is no process 4000000'
}

@test "-F and -c follow the command from its first instruction, and -P takes every thread" {
	start_daemon
	flyrec record --kallsyms none -F -e sched_process_exec -e sys_enter_getsid workload
	assert_equal "$(count 'sched_process_exec: .*workload') $(count getsid)" '1 4'
	flyrec record --kallsyms none -F -c -e sys_enter_getsid workload
	assert_equal "$(count getsid)" 12

	start_quiet other
	start_quiet s -P "$daemon_pid"
	for thread in $(ps -Lo tid=,comm= -p "$daemon_pid" | awk '/flyrecd|flyrec-log/ { print $1 }'); do
		grep -qx "$thread" "$(instance s)/set_event_pid"
	done
	[ "$(wc -l <"$(instance s)/set_event_pid")" -ge 5 ]
}

@test "the recorder stays out of the function tracer, unless --no-filter is given" {
	start_daemon
	work=(--kallsyms used -p function -l __x64_sys_ppoll --sync-interval 50ms)
	flyrec record "${work[@]}" sleep 0.3
	assert_equal "$(count '^ *flyrec\(d\|-[a-z]*\)-[0-9]')" 0
	flyrec record --no-filter "${work[@]}" sleep 0.3
	[ "$(count '^ *flyrec-drain-')" -gt 0 ]
}

@test "probes are the session's own, and go with it even after a crash" {
	echo 'p:theirs/probe vfs_statx' >>$TRACEFS/kprobe_events
	undo "echo '-:theirs/probe' >>$TRACEFS/kprobe_events"
	entry=$(($(od -An -j24 -N8 -tu8 /opt/tools/workload)))
	start_daemon
	flyrec start s --kallsyms none -o s.dat --kprobe 'p:sid __x64_sys_getsid' \
		--kprobe "r __x64_sys_sched_get_priority_max got=\$retval:s32" -f 'got == 99' \
		--uprobe "p:begins /opt/tools/workload:$(printf %#x $entry)"
	start_quiet other -e 'sid*' -e '*begins*' -e 'flyrec*' -i -e 'probe*'
	assert_equal "$(sort "$(instance other)/set_event" | xargs)" 'syscalls:sys_enter_reboot theirs:probe'
	flyrec stop other

	workload
	await_checkpoint s
	kill_daemon
	start_daemon
	eventually has_ended s
	assert_equal "$(count ' sid: ' s.dat) $(count 'got=99' s.dat) $(count got= s.dat)" '12 6 6'
	assert_equal "$(count ' begins: ' s.dat)" 1
	assert_equal "$(cat $TRACEFS/[ku]probe_events)" 'p:theirs/probe vfs_statx'
}

@test "-B puts several buffers in one file, which outlasts a crash" {
	mkdir $TRACEFS/instances/one
	start_daemon
	start_quiet s -B one -e sys_enter_getsid -b 64 -B two -e sys_exit_getsid --cpus 1
	workload
	markers "$(instance s)" 20
	await_checkpoint s
	assert_equal "$(count '^one: .*sys_enter_getsid' s.dat.part)" 12
	kill_daemon
	workload
	start_daemon
	eventually has_ended s
	assert_equal "$(count '^one: .*sys_enter_getsid' s.dat) $(count '^two: .*\[001\]' s.dat)" '24 12'
	assert_markers s.dat 20
	assert_equal "$(field s .events) $(flyrec info --json s.dat | jq .events)" '76 76'
	assert_equal "$(cat $TRACEFS/instances/one/{set_event,tracing_on})" 1
	rmdir $TRACEFS/instances/one
}

@test "--top restores every setting, after a crash too, and refuses a buffer that is in use" {
	start_daemon
	top=(--top --kallsyms none -e sys_enter_getsid -f 'pid == 5000001' -R stacktrace:1 -C mono -b 64
		-M 1 -O noirq-info -p function -l __x64_sys_getsid)
	flyrec start s -o s.dat "${top[@]}"
	taskset -c 0 sh -c "echo application >$TRACEFS/trace_marker"
	run -1 flyrec start t --top
	assert_output --partial 'another flyrec session holds'
	workload
	flyrec stop s
	machine_state | diff /run/state-before -
	assert_equal "$(count ': application' s.dat) $(count sys_enter_getsid s.dat)" '1 2'

	flyrec start s -o s.dat "${top[@]}"
	kill_daemon
	start_daemon
	eventually has_ended s
	assert_equal "$(grep -hv '^#' $TRACEFS/events/syscalls/sys_enter_getsid/{filter,trigger})" none

	undo "echo >$TRACEFS/trace; echo 1 >$TRACEFS/tracing_on"
	echo kept >$TRACEFS/trace_marker
	echo 0 >$TRACEFS/tracing_on
	run -1 flyrec start t --top
	assert_output --partial 'holds a stopped trace'
	grep -q kept $TRACEFS/trace
}

@test "extract saves and consumes someone else's buffer, and leaves its settings" {
	theirs=$TRACEFS/instances/theirs
	mkdir $theirs
	undo rmdir $theirs
	echo syscalls:sys_enter_getsid >$theirs/set_event
	markers $theirs 10 -t read
	timeout 1 cat $theirs/trace_pipe >/dev/null || true
	workload
	markers $theirs 100
	echo 0 >$theirs/tracing_on

	run -0 --separate-stderr flyrec extract --json -B theirs -o s.dat --kallsyms none
	assert_json '.events == 212 and .lost == 0'
	assert_markers s.dat 100
	assert_equal "$(count 'workload-.*getsid' s.dat)" 12
	assert_equal "$(cat $theirs/{set_event,tracing_on} | xargs)" 'syscalls:sys_enter_getsid 0'
	run -1 grep -v '^#' $theirs/trace
	run -1 flyrec extract -B nobodys
	assert_output --partial 'No such file or directory'
}

@test "--date, --ts-offset and --tgids reach the file" {
	before=$(date +%s)
	flyrec record "${QUIET[@]}" -e sys_enter_getsid --date --ts-offset 1000000000000 --tgids workload
	first=$(report trace.dat | awk '/getsid/ { print int($3); exit }')
	[ "$first" -ge $((before + 1000)) ]
	[ "$first" -le $(($(date +%s) + 1000)) ]
	assert_equal "$(flyrec info --json trace.dat | jq '.first_time / 1e9 | floor')" "$first"

	read -r process thread child < <(report trace.dat | grep -o 'workload-[0-9]*' | uniq | cut -d- -f2 | xargs)
	for line in "$thread $process" "$child $child"; do grep -aqx "$line" trace.dat; done
}

@test "-r and --recorder-cpus apply to the session's own threads" {
	start_daemon
	start_quiet s -r 7 --recorder-cpus 1
	run -0 ps -Lo comm=,rtprio= -p "$daemon_pid"
	assert_line --regexp '^flyrec-drain +7$'
	assert_line --regexp '^flyrec-session +-$'
	assert_line --regexp '^flyrecd +-$'
	drain=$(grep -l flyrec-drain "/proc/$daemon_pid"/task/*/comm)
	grep -qx 'Cpus_allowed_list:.1' "${drain%comm}status"
}

@test "probes, triggers, priorities and all that is global are refused to a member" {
	printf '[session configured]\nkprobe = vfs_read\n' >flyrecd.conf
	chmod 777 .
	start_daemon
	for flags in '--kprobe vfs_read' '-e sched -R traceoff' '-r 1' --top configured; do
		# shellcheck disable=SC2086
		run -1 as member flyrec start $flags
		assert_output --partial 'only root may use'
	done
	run -1 as member flyrec extract
	assert_output --partial 'only root may use'
	run -1 as member flyrec record --user member2 true
	assert_output --partial 'only root may use --user'
}
