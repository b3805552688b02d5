#!/usr/bin/env bats
# What kernels do differently, so that it is tried on each.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/preset.bash
. "$BATS_TEST_DIRNAME/preset.bash"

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
		"flyrec mark own; markers $TRACEFS 200"
	report trace.dat >text
	assert_equal "$(grep -c ' mark [01] ' text) $(grep -c ': own$' text)" '400 1'

	undo "echo >$TRACEFS/set_event; echo >$TRACEFS/trace"
	echo sched_process_exec >$TRACEFS/set_event
	if [ ! -e $TRACEFS/options/copy_trace_marker ]; then
		run -1 flyrec record --markers true
		assert_output --partial '--markers needs the top-level buffer, but events are enabled there'
		return
	fi

	# With copy_trace_marker, a member gets copies, and the top level's own user loses nothing.
	chmod 777 .
	start_daemon
	as member flyrec start -q s --markers "${QUIET[@]}" -o s.dat
	markers $TRACEFS 10 -t shared
	kill_daemon
	start_daemon
	eventually has_ended s
	assert_markers s.dat 10 2 shared
	markers $TRACEFS 10 -t shared
	assert_equal "$(grep -c ' shared [01] ' $TRACEFS/trace)" 40
}

@test "a marker trigger fires, or the error names what the kernel lacks" {
	start_daemon
	if [ ! -e $TRACEFS/events/ftrace/print/hist ]; then
		run -2 start_quiet s --trigger marker:boom
		assert_output --partial 'needs a kernel with CONFIG_HIST_TRIGGERS'
		return
	fi

	start_quiet s --trigger marker:boom --trigger-interval 0
	flyrec mark boom
	eventually field_is s .total.files 1
	: >"$(instance s)/events/ftrace/print/trigger"
	assert_equal "$(field s .state)" recording
	flyrec mark boom
	eventually field_is s .total.files 2
}

@test "a real workload goes through the daemon by splice, and every marker is there" {
	DAEMON=flyrecd-faulty start_daemon
	flyrec start -q s -o s.dat -e sched -e irq --kallsyms none -b 2048
	fault fail splice-out 0
	ls -lR /usr/lib/systemd /etc >/dev/null
	markers "$(instance s)" 2000 -w 2000
	workload
	run -0 --separate-stderr flyrec stop --json --strict
	read -r splices _ <<<"$(fault off)"
	((splices > 0))
	assert_json '.warnings == []'
	assert_finished s.dat
	assert_markers s.dat 2000
	report s.dat | grep -q 'workload-.*sched_process_exit'
}


@test "copying keeps every event in well-filled pages, and pages that are spliced can be compressed" {
	start_daemon
	start_quiet copied --transfer copy -b 256
	start_quiet polled --transfer copy -b 256 --poll
	start_quiet spliced --transfer splice -b 256 --compression zstd
	for name in copied polled spliced; do
		markers "$(instance $name)" 1500 -s 500 -w 300
		await_checkpoint $name
		assert_markers $name.dat.part 1500
		markers "$(instance $name)" 100 -f 1500 -s 500
		run -0 --separate-stderr flyrec stop --json --strict $name
		assert_json '.events == 3200 and .warnings == [] and .bytes < 3200 * 4096 / 7 * 1.2'
		assert_finished $name.dat
		assert_markers $name.dat 1600
	done
}

@test "this kernel has all of --preset stalls, and takes its stacks in the instance" {
	assert_preset_records
}
