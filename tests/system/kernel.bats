#!/usr/bin/env bats
# What kernels do differently, so that it is tried on each.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# bats test_tags=threads
@test "markers on every CPU, 100 times the ring in all, each appear exactly once" {
	start_daemon
	start_quiet s -b 32
	ring=$(field s .buffer_size)
	count=$((100 * ring / 500))
	markers "$(instance s)" $count -s 500 -w $((ring / 2 / 520 - 8))
	run -0 flyrec stop --json s
	assert_json ".events == $count * $(nproc) and .lost == 0 and .lost_exact"
	assert_json ".bytes > 100 * $ring * $(nproc) and .bytes == $(stat -c %s s.dat)"
	assert_markers s.dat $count
	assert_finished s.dat
}

@test "a single marker is in the file" {
	start_daemon
	start_quiet s
	flyrec mark the only one
	run -0 flyrec stop --json
	assert_json '.events == 1 and .state == "complete" and .reason == "stopped"'
	assert_equal "$(report s.dat | grep -c 'tracing_mark_write\|print:')" 1
	report s.dat | grep -q ': the only one$'
}

@test "sub-buffers of 8, 16 and 64 KiB" {
	if [ ! -e $TRACEFS/buffer_subbuf_size_kb ]; then
		run -2 flyrec record --subbuf-size 8 true
		assert_output --partial 'cannot change the size of sub-buffers'
		return
	fi

	start_daemon
	for kib in 8 16 64; do
		start_quiet s --subbuf-size $kib -b 512
		markers "$(instance s)" 1500 -s 500 -w 500
		flyrec stop
		assert_finished s.dat
		assert_markers s.dat 1500
		trace-cmd dump --summary -i s.dat | grep -q "$((kib * 1024)).*Page size"
	done
}

@test "function_graph records in an instance, or at an idle top level and says so" {
	mkdir $TRACEFS/instances/probe
	in_instances=$(grep -c function_graph $TRACEFS/instances/probe/available_tracers) || true
	rmdir $TRACEFS/instances/probe

	run -0 flyrec record -p function_graph -g __x64_sys_getsid -l __x64_sys_getsid \
		-l find_task_by_vpid -O nosleep-time workload
	assert_equal "$(grep -c 'needs the top-level buffer, so the session uses that' <<<"$output")" \
		$((1 - in_instances))
	trace-cmd report >text
	assert_equal "$(grep -c '|  __x64_sys_getsid() {' text) $(grep -c '|    find_task_by_vpid' text)" '12 12'
}

@test "an application's top-level markers reach the file with --markers" {
	flyrec record --markers "${QUIET[@]}" sh -c \
		"flyrec mark own; markers $TRACEFS 200; ! grep expanded $TRACEFS/buffer_size_kb"
	report trace.dat >text
	assert_equal "$(grep -c ' mark [01] ' text) $(grep -c ': own$' text)" '400 1'

	undo "echo >$TRACEFS/set_event; echo >$TRACEFS/trace"
	echo sched_process_exec >$TRACEFS/set_event
	run -1 flyrec record --markers true
	assert_output --partial '--markers needs the top-level buffer, but events are enabled there'
}
