#!/usr/bin/env bats
# Machine-wide settings that reach into a private instance, and what a session does to others.

# shellcheck disable=SC2016
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

GETSID=(-l __x64_sys_getsid --kallsyms none)
count() { report "$2" | grep -c -- "$1" || true; }

instances_offer() {
	mkdir $TRACEFS/instances/probe
	grep -qw "$1" $TRACEFS/instances/probe/available_tracers
	local status=$?
	rmdir $TRACEFS/instances/probe
	return $status
}

# This must be the first tracing since the boot.
@test "a first session with its own size leaves the top-level ring able to grow" {
	grep -q 'expanded' $TRACEFS/buffer_size_kb
	flyrec record -q "${QUIET[@]}" -b 64 true
	(($(top_level_size) >= 1400))
}

@test "kernel.ftrace_enabled=0 is named, at the start and during a recording" {
	undo sysctl -q kernel.ftrace_enabled=1 '2>/dev/null || true'
	if ! sysctl -q kernel.ftrace_enabled=0 2>/dev/null || [ "$(sysctl -n kernel.ftrace_enabled)" = 1 ]; then
		# The newest kernels cannot turn it off, so a file stands in for the sysctl.
		echo 0 >enabled
		mount --bind enabled /proc/sys/kernel/ftrace_enabled
		undo umount /proc/sys/kernel/ftrace_enabled
	fi

	start_daemon
	run -1 flyrec record -p function "${GETSID[@]}" true
	assert_output --partial 'kernel.ftrace_enabled is 0, so no function is traced'
	assert_equal "$(echo trace*)" 'trace*'
	flyrec record -q "${QUIET[@]}" true

	echo 1 >/proc/sys/kernel/ftrace_enabled
	start_quiet s -p function "${GETSID[@]}"
	echo 0 >/proc/sys/kernel/ftrace_enabled
	assert_equal "$(field s .state)" interrupted
	run -3 flyrec stop --strict
	assert_output --partial "something else set kernel.ftrace_enabled to '0'"
}

@test "each global setting that cuts a graph down is named" {
	undo "cd $TRACEFS; echo 0 | tee tracing_thresh max_graph_depth; echo | tee set_graph_{function,notrace}"
	echo 100 >$TRACEFS/tracing_thresh
	echo 2 >$TRACEFS/max_graph_depth
	echo vfs_read >$TRACEFS/set_graph_function
	echo vfs_write >$TRACEFS/set_graph_notrace
	run -0 flyrec record -p function_graph "${GETSID[@]}" true
	for setting in 'tracing_thresh is 100' 'max_graph_depth is 2' 'set_graph_function is vfs_read' \
		'set_graph_notrace is vfs_write'; do
		assert_output --partial "warning: $setting, so the graph"
	done
}

@test "-g is refused while it would cut down someone else's graph" {
	if instances_offer function_graph; then
		theirs=$TRACEFS/instances/theirs
		mkdir $theirs
		undo rmdir $theirs
	else
		theirs=$TRACEFS
		undo "echo nop >$TRACEFS/current_tracer; echo >$TRACEFS/set_ftrace_filter"
	fi
	echo __x64_sys_getsid >$theirs/set_ftrace_filter
	echo function_graph >$theirs/current_tracer

	run -1 flyrec record -p function_graph -g vfs_read "${GETSID[@]}" true
	assert_output --partial 'would change the graph that someone is recording'
}

# That can panic the kernel, but too seldom for a test to wait for it.
@test "set_graph_function is never written while one of the session's graph tracers runs" {
	local second=() tracers=current_tracer
	if instances_offer function_graph; then
		second=(-B second -p function_graph -l __x64_sys_getsid) tracers+=" $tracers"
	fi
	start_daemon
	flyrec start -q opens -o opens.dat --kallsyms none \
		--kprobe 'p:opens do_sys_openat2 path=+0($arg2):ustring flags=+0($arg3):u64' -f 'flags & 1'
	flyrec record -q -p function_graph -g __x64_sys_getsid "${GETSID[@]}" "${second[@]}" true
	flyrec stop -q opens
	assert_equal "$(report opens.dat | grep -oE 'current_tracer|set_graph_function' | xargs)" \
		"set_graph_function $tracers $tracers set_graph_function"
}

@test "--func-stack is one session's alone, and nobody else's option" {
	start_daemon
	flyrec start -q with -o with.dat -p function --func-stack "${GETSID[@]}"
	assert_equal "$(<$TRACEFS/options/func_stack_trace)" 0

	undo "echo 0 >$TRACEFS/options/func_stack_trace"
	echo 1 >$TRACEFS/options/func_stack_trace
	flyrec start -q without -o without.dat -p function "${GETSID[@]}"
	assert_equal "$(<$TRACEFS/options/func_stack_trace)" 1
	workload
	flyrec stop -q --all --strict
	assert_equal "$(count ' function: ' with.dat) $(count kernel_stack with.dat)" '12 12'
	assert_equal "$(count ' function: ' without.dat) $(count kernel_stack without.dat)" '12 0'
}

@test "sessions follow a top level that is on the global clock" {
	# The kernel does this at boot where the CPUs' clocks disagree, and leaves no other sign.
	undo "echo $(grep -o '\[.*\]' $TRACEFS/trace_clock | tr -d '[]') >$TRACEFS/trace_clock"
	echo global >$TRACEFS/trace_clock
	start_daemon
	flyrec record -q "${QUIET[@]}" -o plain.dat true
	flyrec record -q "${QUIET[@]}" -o chosen.dat -C local true
	assert_equal "$(flyrec info --json plain.dat | jq -r .clock) $(flyrec info --json chosen.dat | jq -r .clock)" \
		'global local'
}

@test "--markers with --cpus leaves applications' markers working on every CPU" {
	start_daemon
	start_quiet s --markers --cpus 0
	markers $TRACEFS 20
	flyrec stop -q --strict
	assert_equal "$(count ' mark [01] ' s.dat)" 40
	markers $TRACEFS 1
	: >$TRACEFS/trace
}

@test "a system call's event holds none of the caller's memory, unless root asks" {
	writes=(-q --kallsyms none -e sys_enter_write sh -c 'echo hunter2-secret >/dev/null')
	chmod 777 .
	start_daemon
	flyrec record "${writes[@]}"
	report trace.dat | grep -q sys_enter_write
	refute grep -qa hunter2-secret trace.dat

	run -1 as member flyrec record --syscall-data 32 true
	assert_output --partial 'only root may use --syscall-data'
	if [ -e $TRACEFS/syscall_user_buf_size ]; then
		flyrec record --syscall-data 32 "${writes[@]}"
		grep -qa hunter2-secret trace.dat
	else
		run -2 flyrec record --syscall-data 32 true
		assert_output --partial 'needs syscall_user_buf_size, which this kernel lacks'
	fi
}
