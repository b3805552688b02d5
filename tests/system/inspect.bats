#!/usr/bin/env bats
# info and verify, with trace-cmd as the judge.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

assert_counts_as_trace_cmd_does() {
	trace-cmd report -N -R -t -i "$1" | grep -E '\[[0-9]{3}\] +[0-9.]+: ' >text
	run -0 flyrec info --json "$1"
	assert_json ".events == $(wc -l <text) and .events > 0 and .fault_count == 0"
	assert_json "[.cpus[] | select(.cpu == 1) | .events] | add == $(grep -c '\[001\]' text)"
	assert_json "[.cpus[].activity[]] | add == $(wc -l <text)"
	name=$(jq -r '.busiest_events[0].name | sub(".*:"; "")' <<<"$output")
	assert_json ".busiest_events[0].events == $(grep -c ": $name: " text)"
	assert_json ".last_time == $(tail -n 1 text | grep -oE '[0-9]+\.[0-9]{9}' | head -n 1 | tr -d . | sed 's/^0*//')"
	flyrec verify "$1"
}

# bats test_tags=slow
@test "info counts what trace-cmd prints, in flyrec's files and in trace-cmd's" {
	flyrec record --kallsyms none -o ours.dat -e sched -B b -e irq -e timer workload
	assert_counts_as_trace_cmd_does ours.dat
	assert_json ".host == \"guest\" and .kernel == \"$(uname -r)\" and .clock == \"local\""

	trace-cmd record -q -o theirs.dat --file-version 6 -B a -e sched -B b -e irq workload >/dev/null
	assert_counts_as_trace_cmd_does theirs.dat

	trace-cmd convert --file-version 7 -i ours.dat -o seven.dat >/dev/null
	assert_counts_as_trace_cmd_does seven.dat
	assert_json '.version == 7 and .compression == "zstd"'
}

@test "trace-cmd reads what the writer makes for other machines" {
	for shape in 'big 4 4096 2 1' 'big 8 65536 3 2' 'little 4 16384 2 1'; do
		# shellcheck disable=SC2086
		sample $shape >sample.dat
		assert_counts_as_trace_cmd_does sample.dat
		grep -q 'sample-42 .* tick: *number=4' text
	done
}

@test "info marks where events were lost, and verify names a fault" {
	start_daemon
	start_quiet s -b 8
	markers "$(instance s)" 10
	await_checkpoint s
	kill -STOP "$daemon_pid"
	taskset -c 1 markers "$(instance s)" 500 -f 10
	kill -CONT "$daemon_pid"
	run -3 --separate-stderr flyrec stop --strict --json
	lost=$(jq .lost <<<"$output")
	chmod 644 s.dat
	run -0 as outsider flyrec info s.dat
	assert_line --regexp "^ +0 +10 +0  \|[^!]{60}\|$"
	assert_line --regexp "^ +1 +[0-9]+ +$lost  \|.*!.*\|$"
	assert_line --regexp ' 100.0 %  ftrace:print$'

	page=$(trace-cmd dump --flyrecord -i s.dat | awk '/cpu 1/ { print $1 }')
	printf '\377\377' | dd of=s.dat bs=1 seek=$((page + 8)) conv=notrunc status=none
	run -1 flyrec verify s.dat
	assert_output "s.dat: the page says that it holds more than a page at offset $((page + 8))"
}

@test "verify and info name the bytes that follow a trace, and recover leaves them" {
	flyrec record -q "${QUIET[@]}" -e sched:sched_process_exit -o ours.dat true
	trace-cmd record -q -o theirs.dat --file-version 6 -B a -e sched:sched_process_exit \
		-B idle -e syscalls:sys_enter_reboot true >/dev/null
	trace-cmd record -q -o empty.dat --file-version 6 -B idle -e syscalls:sys_enter_reboot true >/dev/null
	for first in ours.dat theirs.dat empty.dat; do
		flyrec verify $first
		cat $first ours.dat >joined.dat
		run -1 flyrec verify joined.dat
		assert_output "joined.dat: $(stat -c %s ours.dat) trailing bytes, which begin another trace, \
follow the end of the trace at offset $(stat -c %s $first)"
		run -0 flyrec info joined.dat
		assert_line --partial "warning: $(stat -c %s ours.dat) trailing bytes"
		flyrec recover joined.dat
		cat $first ours.dat | cmp - joined.dat
	done

	echo more | cat ours.dat - >longer.dat
	run -1 flyrec verify longer.dat
	assert_output --partial ': 5 trailing bytes follow'

	head -c -100 ours.dat >cut.dat
	flyrec recover cut.dat
	flyrec verify cut.dat
	start_daemon
	start_quiet s
	flyrec verify s.dat.part
}

# sample stands in for the writers of these options, which need a real TSC or a virtual machine.
@test "info and the library give trace-cmd's times for other writers' time options" {
	local cpu0=4w,2000000000,1000000000,1100000000,2000000000,-7000,900,5000,1,3,3,3,3
	local cpu1=2w,1200000000,1300000000,-600000000,-600000777,1,1 cpu2=1w,5,40000,1
	for options in '1=0x10 1=2000000 7=-300 7=5000000000' 14:1431655765w,31w,12345 \
		"12:99,1w,3w,$cpu0,$cpu1,$cpu2" "12:99,0w,2w,$cpu0,$cpu1,1,1,1,1,0,0 14:3w,1w,0 7=11"; do
		for shape in 'little 8 4096 4 1' 'big 4 4096 3 2'; do
			# shellcheck disable=SC2086
			sample $shape $options >sample.dat
			trace-cmd report -N -t -i sample.dat |
				sed -nE 's/.*\[0*([0-9]+)\] +([0-9]+)\.([0-9]{9}):.*/\1 \2\3/p' | sed 's/ 0*/ /' >expected
			event-times sample.dat >got
			diff <(sort -k 2n -k 1n expected) <(sort -k 2n -k 1n got)
			sort -c -s -k 2n got
			run -0 flyrec info --json sample.dat
			assert_json ".events == $(wc -l <expected)"
			assert_json ".first_time == $(head -n 1 expected | cut -d ' ' -f 2)"
			assert_json ".last_time == $(tail -n 1 expected | cut -d ' ' -f 2)"
		done
	done
}

@test "info says from when another writer's wrapped CPU is covered" {
	local buffer=$TRACEFS/instances/theirs
	mkdir $buffer
	echo 8 >$buffer/buffer_size_kb
	markers $buffer 1
	sleep 0.5
	taskset -c 1 markers $buffer 2000 -f 1
	trace-cmd extract -B theirs --compression none -o seven.dat >/dev/null
	trace-cmd convert --file-version 6 --compression none -i seven.dat -o theirs.dat >/dev/null
	from=$(trace-cmd report -N -t -i theirs.dat | sed -nE 's/.*\[001\] +([0-9]+)\.([0-9]{9}):.*/\1\2/p' | head -n 1)

	run -0 flyrec info --json theirs.dat
	assert_json ".complete_from == $from and .first_time < $from"
	assert_json '[.cpus[] | select(.wrapped) | .cpu] == [1]'
	run -0 flyrec info theirs.dat
	assert_line --regexp "^All CPUs .* from ${from::-9}\.${from: -9:6}; "
	assert_line --regexp '^ +0 +1 +0  \|[^~]{60}\|$'
	assert_line --regexp '^ +1 +[0-9]+ +[0-9]+  \|~+[^~ ]'

	flyrec record -q "${QUIET[@]}" -o empty.dat true
	run -0 flyrec info --json empty.dat
	assert_json 'has("complete_from") and .complete_from == null'
}
