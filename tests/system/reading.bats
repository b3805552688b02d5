#!/usr/bin/env bats
# report, cut and export on what a real kernel records, and with sessions as their sources.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# The file, a cut of all of it, and its forms in version 7, both flyrec's and trace-cmd's.
assert_reports_in_every_form() {
	assert_reports_as_trace_cmd "$1"
	trace-cmd report -i "$1" >expected
	flyrec cut -q "$1" -o cut.dat
	flyrec convert -q cut.dat --compression zstd -o packed.dat
	trace-cmd convert -i cut.dat -o theirs-7.dat --file-version 7 --compression "${2:-zstd}" &>/dev/null
	for form in cut.dat packed.dat theirs-7.dat; do
		flyrec report $form | diff expected -
	done
	trace-cmd report -i packed.dat | diff expected -
}

marks() { flyrec report "$@" | awk '$6 == "mark" && $7 == 0 { print $8 }' | xargs; }

@test "report prints what trace-cmd prints: events, stacks, buffers, and function_graph" {
	flyrec record --kallsyms used -o events.dat -e sched -T -B b -e irq -e timer -e kmem -B longer -e raw_syscalls -F workload
	assert_reports_in_every_form events.dat
	grep -q 'kernel_stack' expected
	flyrec record --kallsyms used -o graph.dat -p function_graph -g vfs_read -F head -c 1 /proc/version
	assert_reports_in_every_form graph.dat none
	grep -q '();$' expected
}

# bats test_tags=slow
@test "report prints what trace-cmd prints: functions, clocks, dates, probes, and its own files" {
	for flags in '-p function -l vfs_* --func-stack' '-e sched --date' '-e sched -C x86-tsc' \
		'-e sched -C counter' '-e sched --ts-offset 5000000' '-e syscalls' '--kprobe p:k=vfs_read'; do
		read -ra words <<<"$flags"
		flyrec record --kallsyms used -o a.dat "${words[@]/p:k=/p:k }" -F workload
		assert_reports_in_every_form a.dat
	done

	
	trace-cmd record -q -o theirs.dat -B a -e sched -B b -e irq workload >/dev/null
	assert_reports_as_trace_cmd theirs.dat
}

@test "a time of day finds its events in a session's series and its open file" {
	start_daemon
	start_quiet s --rotate-size 1G
	markers "$(instance s)" 2
	flyrec rotate -q s
	from=$(date +%T.%N)
	markers "$(instance s)" 2 -f 2
	flyrec rotate -q s
	markers "$(instance s)" 2 -f 4
	to=$(date --iso-8601=ns)
	markers "$(instance s)" 2 -f 6

	assert_equal "$(marks s)" '0 1 2 3 4 5 6 7'
	flyrec cut s --from "$from" --to "$to" -o cut.dat
	assert_equal "$(marks cut.dat)" '2 3 4 5'
	assert_reports_as_trace_cmd s-*.dat.part
	run -0 flyrec list files --json
	assert_json '.files | length == 2 and .[0].first_date < .[0].last_date and .[0].last_date < .[1].first_date'

	# Neither a damaged file nor the daemon's end hides the rest.
	flyrec stop -q s
	stop_daemon
	files=(s-*.dat)
	touch -r "${files[1]}" before
	dd if=/dev/zero of="${files[1]}" bs=16 count=1 conv=notrunc status=none
	touch -r before "${files[1]}"
	run -0 flyrec report s
	assert_output --partial "${files[1]}"
	assert_output --partial 'CPU:0 [2 EVENTS DROPPED]'
	assert_equal "$(marks s 2>/dev/null)" '0 1 4 5 6 7'
	run -1 flyrec report none
	assert_output --partial 'none is neither a file nor a session'
}

@test "a step of the clock inside a file is kept" {
	start_daemon
	start_quiet s
	markers "$(instance s)" 1
	date -s '+1 hour' >/dev/null
	undo "date -s '-1 hour' >/dev/null"
	from=$(date +%T.%N)
	markers "$(instance s)" 1 -f 1
	flyrec stop -q s
	assert_equal "$(marks s.dat --from "$from")" 1
	assert_equal "$(marks s.dat --to "$(date -d '-30 min' +%T)")" 0
}

@test "a dump has a marker at its trigger, info names the event, and the window is a source" {
	start_daemon
	flyrec start -q s --mode flight -e syscalls:sys_enter_kill --kallsyms none -o s.dat \
		--trigger 'syscalls:sys_enter_kill if pid == 4999999'
	markers "$(instance s)" 2
	kill -0 4999999 2>/dev/null || true
	eventually field_is s .total.files 1
	markers "$(instance s)" 2 -f 2

	run -0 flyrec info --json s.dat
	assert_json '.trigger_event.event == "syscalls:sys_enter_kill" and .trigger_event.pid > 0 and .fault_count == 0'
	assert_json '.trigger_event.date <= .trigger_date and .trigger_date <= .last_date'
	time=$(jq .trigger_time <<<"$output")
	assert_equal "$(trace-cmd report -t -i s.dat | grep -c " ${time:0:-9}.${time: -9}: .*flyrec: trigger: syscalls:")" 1

	assert_equal "$(marks s)" '0 1 2 3'
	flyrec report s --around trigger --span 10s | grep sys_enter_kill
	assert_equal "$(flyrec list files | wc -l) $(echo /var/tmp/flyrec-*)" '1 /var/tmp/flyrec-*'
}

@test "list fields names each field with its type, and completes its event" {
	run -0 flyrec list fields sched_switch
	assert_line --index 0 sched:sched_switch
	assert_line --regexp '^  prev_comm +char\[(16|TASK_COMM_LEN)\]$'
	assert_line --regexp '^  next_pid +pid_t$'
	run -0 flyrec list fields --json sched_process_exec
	assert_json '.items[1] == "sched:sched_process_exec filename char[]"'
	run -2 flyrec list fields sched_swich
	assert_output --partial 'did you mean sched:sched_switch?'
	run -0 flyrec complete list fields sched_swi
	assert_line sched_switch
}
