#!/usr/bin/env bats
# The real-time kernel, booted with CPU 1 isolated and trace_event=initcall:*.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"

# shellcheck source=tests/system/preset.bash
. "$BATS_TEST_DIRNAME/../preset.bash"

# The first test ends the tracing that began at the boot, which the others need idle.
@test "tracing that began on the kernel's command line is adopted whole" {
	grep -v '^#' $TRACEFS/trace | grep -c ': initcall_' >before
	run -2 flyrec record --adopt top -C mono true
	assert_output --partial 'would erase'
	run -1 flyrec record --top true
	assert_output --partial 'events are enabled there'

	run -0 --separate-stderr flyrec record --json --adopt top -e sched_process_exec true
	assert_json '.lost == 0'
	[ "$(<before)" -gt 500 ]
	report trace.dat >text
	assert_equal "$(grep -c ' initcall_[a-z]*: ' text)" "$(<before)"
	grep -m1 initcall_start text | grep -q 'func=[a-z_]*init'
	grep -q 'sched_process_exec: .*true' text
	machine_state | diff /run/state-before -

	echo >$TRACEFS/set_event
	machine_state >/run/state-before
}

@test "the wakeup tracer gives a latency file that trace-cmd prints" {
	run -0 flyrec record -p wakeup -d --kallsyms none sleep 0.3
	assert_output --partial 'a latency trace'
	run -0 trace-cmd report
	assert_line --partial '# tracer: wakeup'
	assert_line --regexp '^# latency: [0-9]+ us'
	assert_line --regexp '==> '
	run -0 flyrec info --json trace.dat
	assert_json '.form == "latency"'
	run -0 flyrec verify trace.dat
	assert_output 'trace.dat: valid, a latency trace'
	assert_reports_as_trace_cmd trace.dat
	flyrec convert trace.dat --compression zstd -o packed.dat
	diff <(flyrec report packed.dat) <(flyrec report trace.dat)
	run -1 flyrec cut trace.dat -o cut.dat
	assert_output --partial "a latency tracer's text"

	flyrec record -q -p wakeup -d --kallsyms none --compression zstd sleep 0.3
	trace-cmd report | grep -q '^# latency: [0-9]* us'
	trace-cmd-13 report | grep -q '^# latency: [0-9]* us'
	flyrec verify trace.dat
}

@test "a latency trace can be streamed" {
	set -o pipefail
	flyrec record --stream -p wakeup -d --kallsyms none sleep 0.3 | flyrec receive
	report trace.dat | grep -q '^# latency: [0-9]* us'
}

@test "a latency session that is killed is recovered" {
	start_daemon
	flyrec start s -p wakeup -d --kallsyms none -o s.dat
	sleep 0.1
	kill_daemon
	start_daemon
	eventually has_ended s
	report s.dat | grep -q '^# latency: [0-9]* us'
}

@test "timerlat, osnoise and hwlat stream like any other tracer" {
	undo "echo $(<$TRACEFS/osnoise/timerlat_period_us) >$TRACEFS/osnoise/timerlat_period_us"
	echo 50000 >$TRACEFS/osnoise/timerlat_period_us
	run -0 --separate-stderr flyrec record --json -p timerlat --kallsyms none sleep 1
	assert_json '.events > 0'
	trace-cmd report -R | grep -q 'timerlat: .*timer_latency='
	assert_reports_events_as_trace_cmd trace.dat

	start_daemon
	for tracer in osnoise hwlat; do
		flyrec start s -p $tracer --kallsyms none -o s.dat
		eventually field_is s '.events > 0' true
		flyrec stop
		trace-cmd report -R -i s.dat | grep -q " $tracer: "
	done
}

@test "with --poll the recorder neither runs on an isolated CPU nor interrupts it" {
	wakeups() { awk '$1 == "IWI:" { print $3 }' /proc/interrupts; }
	flood() {
		flyrec start -q s -e sched_switch --no-filter --kallsyms none -o s.dat -b 64 "$@"
		before=$(wakeups)
		taskset -c 1 markers "$(instance s)" 2000 -w 150
		caused=$(($(wakeups) - before))
		allowed=$(grep -l '^Name:.flyrec-[dws]' "/proc/$daemon_pid"/task/*/status |
			xargs grep -h Cpus_allowed_list | sort -u | cut -f2)
		flyrec stop -q
	}
	start_daemon
	taskset -apc 0-1 "$daemon_pid"
	flood
	[ $caused -gt 10 ]
	assert_equal "$allowed" 0-1

	flood --poll
	assert_equal "$caused $allowed" '0 0'
	assert_markers s.dat 2000 1
	run -1 grep '\[001\].*flyrec-[dw]' <(report s.dat)
}

@test "latency:irq times a threaded handler, within its filter and through a restart" {
	local disk
	disk=$(basename "$(readlink -f /dev/scratch-disk)")
	start_daemon
	start_quiet s --trigger "latency:irq 900ms if name ~ \"${disk%n1}q*\"" --trigger-interval 0
	start_quiet other --trigger 'latency:irq 900ms if name == "rtc0"'
	restart_daemon
	operations irq 20 1
	eventually field_is s .total.files 1

	run -0 flyrec stop --json --discard other
	assert_json '.triggers.fired == 0 and .warnings == []'
	run -0 flyrec stop --json --discard s
	assert_json '.triggers.fired + .triggers.suppressed == 1 and .warnings == []'
	assert_regex "$(flyrec info --json s.dat | jq -r .trigger)" \
		': irq/[0-9]+-nvme.* \(pid [0-9]+\) spent [0-9.]+ ms in its threaded handler$'
	report s.dat | grep -q 'irq/.* flyrec_irq_thread_exit: '
	assert_no_instances
}

@test "the real-time kernel has all of --preset stalls" {
	assert_preset_records
}
