#!/usr/bin/env bats
# The events that a session defines, and what a kernel without them says.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/handover.bash"

# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

# refused WORDS OPTION... expects a usage error that has WORDS, and nothing left in the kernel.
refused() {
	run -2 flyrec start s --kallsyms none "${@:2}"
	assert_output --partial -- "$1"
	assert_no_instances
	assert_equal "$(<$TRACEFS/dynamic_events)" ''
}

# The probes last through a restart, and a crash's recovery saves their events and removes them.
fire_and_crash() {
	restart_daemon
	fire 5000001
	kill_daemon
	start_daemon
	assert_no_instances
	assert_equal "$(<$TRACEFS/dynamic_events)" ''
}

@test "a uprobe finds a symbol in a position-independent program and in a shared library" {
	libc=$(grep -om1 '/.*/libc\.so\.6' /proc/self/maps)
	start_server myserver
	assert_equal "$(od -An -j16 -N1 -tu1 myserver | xargs)" 3
	start_daemon
	flyrec start -q s --kallsyms none -o s.dat -P "$server" -c --uprobe /work/myserver:handle_request \
		--uprobe 'r:back /work/myserver:handle_request' --uprobe "$libc:getppid"
	tell_server USR1 served
	flyrec stop -q s
	assert_equal "$(for event in myserver_handle_request back libc_so_6_getppid; do count_events s.dat " $event: "; done | xargs)" '100 100 100'

	refused '/work/myserver defines no function nosuch' --uprobe /work/myserver:nosuch
	refused 'only chooses among several implementations' --uprobe "$libc:strlen"
	refused '/etc/passwd is not an ELF program' --uprobe /etc/passwd:main
}

@test "--fprobe records a function's argument, or names the kernel that it needs" {
	start_daemon
	if ! grep -q ' f\[:' $TRACEFS/README; then
		refused 'they need Linux 6.5, with CONFIG_FPROBE_EVENTS' --fprobe kill_something_info
		return
	fi
	refused 'trace_fprobe: error: Invalid' --fprobe '__x64_sys_kill a=%%'
	# shellcheck disable=SC2016
	flyrec start -q s --kallsyms none -o s.dat --fprobe 'f:left __x64_sys_kill%return result=$retval:s32' -f 'result == -3'
	fire_and_crash
	assert_equal "$(count_events s.dat 'left: .* result=-3')" 1
}

@test "--eprobe takes a field from an event, or names the kernel that it needs" {
	start_daemon
	# shellcheck disable=SC2016
	probe='e:victim syscalls:sys_enter_kill target=$pid:u32'
	if ! grep -q ' e\[:' $TRACEFS/README; then
		refused 'they need Linux 5.15' --eprobe "$probe"
		return
	fi
	refused 'error: ' --eprobe "${probe/pid/nosuch}"
	flyrec start -q s --kallsyms none -o s.dat --eprobe "$probe" -f 'target == 5000001'
	fire_and_crash
	assert_equal "$(count_events s.dat 'victim: .* target=5000001')" 1
}

@test "--synthetic defines an event for -R and for a trigger; it and latency name what a kernel lacks" {
	start_daemon
	if [ ! -e $TRACEFS/synthetic_events ]; then
		refused CONFIG_SYNTH_EVENTS --synthetic 'took u64 ns'
		refused CONFIG_HIST_TRIGGERS --trigger 'latency:wakeup 2ms'
		return
	fi
	refused 'Invalid type' --synthetic 'took nosuch ns'
	refused 'Field not found' --trigger 'latency:wakeup 2ms if nosuch == 1'

	echo 'theirs u64 ns' >>$TRACEFS/synthetic_events
	run -2 flyrec start s --synthetic 'theirs u64 ns'
	assert_output --partial 'there is a synthetic event theirs already'
	echo '!theirs' >>$TRACEFS/synthetic_events

	# shellcheck disable=SC2016
	flyrec start -q s --kallsyms none -o s.dat --synthetic 'took u64 ns' --trigger took --trigger-delay 1h \
		-e sys_enter_kill -R 'hist:keys=common_pid:began=common_timestamp if pid == 5000001' \
		-e sys_exit_kill -R 'hist:keys=common_pid:ns=common_timestamp-$began:onmatch(syscalls.sys_enter_kill).trace(took,$ns)'
	restart_daemon
	fire 5000001
	eventually field_is s .triggers.fired 1
	flyrec stop -q s
	assert_equal "$(count_events s.dat ' took: ')" 1
	assert_no_instances
}

@test "--graph-threshold keeps only slow calls, and members may define nothing" {
	start_daemon
	flyrec start -q s --kallsyms none -o s.dat -p function_graph -l hrtimer_nanosleep --graph-threshold 900ms
	assert_equal "$(<$TRACEFS/tracing_thresh)" 900000
	restart_daemon
	operations syscall 100 1
	kill_daemon
	start_daemon
	assert_no_instances
	assert_equal "$(<$TRACEFS/tracing_thresh)" 0
	assert_equal "$(count_events s.dat 'operations.* funcgraph_')" 1

	for option in '--fprobe=vfs_read' '--eprobe=sched.sched_switch' '--synthetic=took u64 ns'; do
		run ! as member flyrec start s "$option"
		assert_output --partial "only root may use ${option%%=*}"
	done
}
