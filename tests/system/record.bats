#!/usr/bin/env bats
# A recording from its start to the file.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "no event at all gives a valid, empty file" {
	run -0 flyrec record --json "${QUIET[@]}" -- true
	assert_json '.events == 0 and .lost == 0 and .command_status == 0'
	assert_finished trace.dat
	run -0 report trace.dat
	refute_output --partial '['
}

@test "record needs no service, and gives task and symbol names" {
	run -0 flyrec record -e sched -e irq -e timer:hrtimer_start -- sleep 1
	assert_line --partial 'trace-cmd report -i /work/trace.dat'
	assert_finished trace.dat
	trace-cmd report >text
	grep -q '^ *sleep-[0-9]* .* sched_switch: ' text
	grep -q 'softirq_entry' text
	grep -q 'function=hrtimer_wakeup' text
	run -1 grep -F -e '<...>' -e 'UNKNOWN' -e 'FAILED TO PARSE' text
	assert_equal "$(stat -c %a trace.dat)" 600
	run -1 pgrep flyrecd
}

@test "the counts are those that trace-cmd prints, and the file says where it came from" {
	run -0 flyrec record --json --kallsyms none -C mono -- sleep 0.3
	report trace.dat >text
	for cpu in 0 1; do
		assert_json ".cpus[$cpu].events == $(grep -c "\[00$cpu\] " text)"
	done
	grep -q sched_switch text
	grep -q softirq_entry text

	events=$(jq '.cpus[1].events' <<<"$output")
	run -0 trace-cmd dump --options --clock
	assert_output --partial "[mono]"
	assert_output --partial "Linux $(uname -nr) x86_64"
	assert_output --partial "$(flyrec --version)"
	assert_output --partial "events in file: $events"
	assert_output --partial "TRACEID"
	refute_output --partial "partial"
}

@test "events are chosen by name, system, glob and list" {
	start_daemon
	start_quiet s -e sched_switch -e 'irq:softirq_e*, timer/hrtimer_start' -e signal
	run -0 sort "$(instance s)/set_event"
	assert_output "$(printf '%s\n' irq:softirq_{entry,exit} sched:sched_switch \
		signal:signal_{deliver,generate} syscalls:sys_enter_reboot timer:hrtimer_start)"
}

# bats test_tags=slow
@test "every event of -e all has its format" {
	run -0 --separate-stderr flyrec record --json -e all --kallsyms none -b 64 --duration 100ms
	events=$(jq .events <<<"$output")
	trace-cmd report -N -R >text
	assert_equal "$(grep -c '^.\{16,\}-[0-9]* *\[00[01]\] ' text)" "$events"
	run -1 grep -c 'UNKNOWN EVENT\|no event found' text
}

# bats test_tags=threads
@test "two sessions run at once without affecting each other" {
	start_daemon
	start_quiet one -b 64 -C mono
	start_quiet two -e sched_process_exec
	markers "$(instance one)" 100 -t one
	markers "$(instance two)" 50 -t two
	flyrec mark --session two just two
	flyrec mark both
	flyrec stop one
	markers "$(instance two)" 50 -t two -f 50
	flyrec stop two

	assert_markers one.dat 100 2 one
	assert_markers two.dat 100 2 two
	assert_equal "$(report one.dat | grep -c ' two\|sched_process_exec\|: both')" 1
	assert_equal "$(report two.dat | grep -c ' one \|: both\|: just two')" 2
	assert_no_instances
}

@test "an earlier file is kept as FILE.old, and a relative name is the caller's" {
	start_daemon
	mkdir here
	cd here
	echo earlier >s.dat
	start_quiet s
	assert_equal "$(cat s.dat)" earlier
	flyrec stop
	assert_equal "$(cat s.dat.old)" earlier
	assert_finished s.dat
}

@test "an unnamed file goes to the state directory, with a number that survives a restart" {
	for number in 1 2; do
		start_daemon
		flyrec start "${QUIET[@]}"
		run -0 flyrec stop --json
		assert_json ".file | test(\"^/work/state/default-0000000$number-.+-[0-9]{8}T[0-9]{6}Z.dat$\")"
		assert_finished "$(jq -r .file <<<"$output")"
		stop_daemon
	done
}

@test "--duration ends a session, and stop then gives its result" {
	start_daemon
	start_quiet s --duration 300ms
	eventually has_ended s
	assert_no_instances
	run -0 flyrec stop --json
	assert_json '.reason == "duration" and .elapsed_ms >= 300'
	run -0 flyrec status --json
	assert_json ". == {sessions: [], memory: {bytes: 0, limit: .memory.limit}, version: \"$(flyrec --version | cut -d' ' -f2)\"}"
}

@test "stop needs a name when several sessions fit, or --all" {
	start_daemon
	start_quiet one
	start_quiet two
	run -2 flyrec stop
	assert_output --partial 'one, two'
	run -0 flyrec stop --all --json
	assert_json '[.sessions[] | .name, .state] == ["one", "complete", "two", "complete"]'
	run -1 flyrec stop
	assert_output --partial 'no session'
}

@test "status shows a session's size, rate, fill and checkpoint" {
	start_daemon
	start_quiet s -b 100
	markers "$(instance s)" 100
	await_checkpoint s
	run -0 flyrec --json status
	assert_json '.sessions[0] | .state == "recording" and .events == 200 and .file == "/work/s.dat"'
	assert_json ".sessions[0].buffer_size == $(cat "$(instance s)/buffer_size_kb") * 1024"
	run -0 flyrec status s
	assert_line --regexp '^  size .* 200 events, 0 lost$'
	assert_line --regexp '^  checkpoint .* ago$'
	assert_line --regexp '^  CPU 1 .* 100 events'
}

@test "list shows what the kernel offers, with or without a service" {
	run -0 flyrec list events 'sched_sw*'
	assert_line sched:sched_switch
	refute_line sched:sched_wakeup
	start_daemon
	run -0 flyrec list clocks
	assert_line local
	run -0 flyrec list tracers
	assert_line function
	run -0 flyrec list options 'over*'
	assert_output overwrite
	run -0 flyrec list --json functions vfs_read
	assert_json '.items == ["vfs_read"]'
	run -2 flyrec list animals
	assert_output --partial 'choose events, fields, tracers'
}

# bats test_tags=slow
@test "starts and stops on an idle machine leave no descriptor, thread or memory behind" {
	cycle() { for _ in $(seq "$1"); do start_quiet s -b 8; flyrec stop -q s; done; }
	held() { find "/proc/$daemon_pid"/{fd,task} -mindepth 1 -maxdepth 1 | wc -l; }
	holds_at_most() { (($(held) <= $1)); }
	# Memory that is not freed shows in the sanitizer's report when the daemon exits.
	start_daemon
	cycle 1
	before=$(held)
	cycle "$(rounds 8 1000)"
	eventually holds_at_most "$before"
	run -0 flyrec status --json
	assert_json '.sessions == []'
}
