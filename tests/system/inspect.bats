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
	run -1 flyrec info seven.dat
	assert_output --partial "version 7 file; \`trace-cmd convert --file-version 6\`"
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
