#!/usr/bin/env bats
# info, report, cut and export on what a real kernel records, and with sessions as their sources.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

SCHEDULER=(-e sched:sched_switch -e sched:sched_waking --kallsyms none)

# The file, a cut of all of it, and its forms in version 7, both flyrec's and trace-cmd's.
assert_reports_in_every_form() {
	trace-cmd report -i "$1" >expected
	flyrec cut -q "$1" -o cut.dat
	flyrec convert -q cut.dat --compression zstd -o packed.dat
	trace-cmd convert -i cut.dat -o theirs-7.dat --file-version 7 --compression "${2:-zstd}" &>/dev/null
	trace-cmd report -i packed.dat | diff expected -
	expected_report "$1" >with-names
	for form in "$1" cut.dat packed.dat; do flyrec report -t "$form" 2>&1 | diff with-names -; done
	assert_reports_events_as_trace_cmd theirs-7.dat
}

marks() { flyrec report "$@" | awk '$6 == "mark" && $7 == 0 { print $8 }' | xargs; }

@test "report prints what trace-cmd prints: events, stacks, buffers, and function_graph" {
	flyrec record --kallsyms used -o events.dat -e sched -T -B b -e irq -e timer -e kmem -B longer -e raw_syscalls -F workload
	assert_reports_in_every_form events.dat
	grep -q 'kernel_stack' expected
	grep -qE '^ +flyrec-[0-9]+ .* sched_prepare_exec:' with-names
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
	flyrec report theirs.dat | diff <(trace-cmd report -i theirs.dat) -
}

# trace-cmd has no lines for most holes, and knows a task by its last name only.
reports_holes_and_names() {
	start_daemon
	start_quiet s -b 8 "$@"
	start_quiet window -m 8
	marker=$(instance s)/trace_marker
	# A rename is timed by a clock of its own, and only estimated in ticks.
	sh -c "sleep 0.2; echo one >$marker; sleep 0.2; printf renamed >/proc/self/comm; sleep 0.2; echo two >$marker"
	flyrec pause -q s
	flyrec resume -q s
	await_checkpoint s
	kill -STOP "$daemon_pid"
	undo "kill -CONT $daemon_pid 2>/dev/null || true"
	for name in s window; do taskset -c 0 markers "$(instance $name)" 2000 -s 32; done
	kill -CONT "$daemon_pid"
	flyrec stop -q --all
	for file in s.dat window.dat; do assert_reports_events_as_trace_cmd $file; done

	run -0 expected_report s.dat
	assert_line --regexp ' sh-[0-9]+ .* one$'
	assert_line --regexp ' renamed-[0-9]+ .* two$'
	assert_line --regexp 'CPU:all .NOT RECORDED from [0-9.]+ to [0-9.]+: tracing was paused'
	assert_line --regexp 'CPU:0 .[0-9]+ EVENTS DROPPED'
	run -0 expected_report window.dat
	assert_line --partial "some CPUs' events were overwritten"
}

@test "report adds a file's holes and its tasks' earlier names" { reports_holes_and_names; }
# bats test_tags=slow
@test "report adds them with dates and a second buffer" { reports_holes_and_names --date -B other -e sys_enter_sync; }
# bats test_tags=slow
@test "report adds them with a clock that counts ticks" { reports_holes_and_names -C x86-tsc; }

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

@test "nothing seems missing after a rotated file that is not finished yet" {
	start_daemon
	start_quiet s --rotate-size 1G
	markers "$(instance s)" 2
	await_checkpoint s
	cp s-*.dat.part unfinished.part
	flyrec rotate -q s
	markers "$(instance s)" 2 -f 2
	flyrec stop -q s

	files=(s-*.dat)
	assert_equal "$(marks unfinished.part "${files[1]}")" '0 1 2 3'
	run -0 flyrec report unfinished.part "${files[1]}"
	refute_output --partial DROPPED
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
	assert_equal "$(flyrec list files | grep -c '^/') $(echo /var/tmp/flyrec-*)" '1 /var/tmp/flyrec-*'
}

# times_of FILE PATTERN prints the nanoseconds of the events that match, as trace-cmd has them.
times_of() { trace-cmd report -N -t -i "$1" | awk -v pattern="$2" '$0 ~ pattern { print $3 }' | tr -d .: | sed 's/^0*//'; }
seconds() { echo "${1:0:-9}.${1: -9}"; }
mark_in() { echo "$2" >"$(instance "$1")/trace_marker"; }

waiting_tasks() { flyrec info --json "$1" | jq -c '[.wakeup_delays[], .uninterruptible_sleeps[] | .pid] | unique'; }

# The traced task wakes a bystander on another CPU, whose run is then not in the trace. Later the two
# share a CPU, and the switch between them looks like the end of that first wait.
@test "a trace of a cgroup, of some CPUs or cut to a task lists only the waits that it has seen whole" {
	start_daemon
	make_cgroups app
	mkfifo to-traced to-bystander answers
	taskset -c 1 sh -c 'while read -r _; do echo >answers; done' <>to-bystander 3>&- &
	undo "kill $!"
	disown
	spawn_in app 'while read -r _; do echo >to-bystander; done <>to-traced'
	flyrec start -q all "${SCHEDULER[@]}" -b 8M -o all.dat
	flyrec start -q cgroup "${SCHEDULER[@]}" --cgroup /app -o cgroup.dat
	flyrec start -q cpus "${SCHEDULER[@]}" --cpus 0 -o cpus.dat
	for cpu in 0 1 1 1 1 1; do
		taskset -pc $cpu "$task" >/dev/null
		echo >to-traced
		read -r _ <answers
		[ $cpu = 1 ] || sleep 1
	done
	flyrec stop -q --all
	flyrec cut -q all.dat -P "$task" -o cut.dat
	assert_equal "$(for file in cgroup cut cpus; do waiting_tasks $file.dat; done | xargs)" "[$task] [$task] []"

	# The cut has the whole trace's times, so each delay can be looked up there.
	run -0 flyrec info --json cut.dat
	assert_json '.wakeup_delays | length == 5'
	times_of all.dat "sched_waking: .* pid=$task " >wakeups
	times_of all.dat "sched_switch: .* next_pid=$task " >runs
	while read -r from to; do
		grep -x "$from" wakeups
		assert_equal "$(awk -v from="$from" '$1 > from { print; exit }' runs)" "$to"
	done < <(jq -r '.wakeup_delays[] | "\(.time) \(.time + .duration_ns)"' <<<"$output")
}

is_in_state() { grep -q "^State:.$2" "/proc/$1/status"; }

# Starts a task that sleeps in state D until the thaw, and then waits for a line. Sets $task.
hang_task() {
	mount_scratch ext4 32M
	mkfifo line
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	sh -c ': >mnt/file; read -r _ <line' 3>&- &
	task=$!
	disown
	undo "kill $task 2>/dev/null; true"
	eventually grep -q percpu_rwsem "/proc/$task/stack"
	eventually is_in_state "$task" D
	sleep 1
}

thaw_task() {
	fsfreeze -u mnt
	eventually is_in_state "$task" S
}

# Sets $output to the longest sleep that info lists for $task, and $began to its start by trace-cmd.
find_sleep() {
	flyrec info --json s.dat >info.json
	run -0 jq -e "first(.uninterruptible_sleeps[] | select(.pid == $task))" info.json
	began=$(times_of s.dat "prev_pid=$task .*prev_state=D " | awk -v last="$1" '$1 < last' | tail -n 1)
}

@test "a task that still hangs when the trace ends is listed, as at least that long" {
	start_daemon
	flyrec start -q s "${SCHEDULER[@]}" -o s.dat
	hang_task
	mark_in s still-hung
	flyrec stop -q s
	marked=$(times_of s.dat still-hung)
	find_sleep "$marked"
	assert_json ".at_least and .time == $began and .time + .duration_ns >= $marked"
	flyrec info s.dat | grep "$task" | grep 'at least'
}

@test "a pause is a hole, and cuts short the sleep that it interrupts" {
	start_daemon
	flyrec start -q s "${SCHEDULER[@]}" -o s.dat
	hang_task
	mark_in s before-the-pause
	flyrec pause -q s
	thaw_task
	flyrec resume -q s
	echo >line
	flyrec stop -q s
	marked=$(times_of s.dat before-the-pause)
	resumed=$(times_of s.dat 'flyrec: resumed')
	find_sleep "$marked"
	assert_json ".at_least and .time == $began and (.time + .duration_ns | . >= $marked and . < $resumed)"

	run -0 jq -c '[.lost, (.coverage.holes[] | .cause, .cpu)]' info.json
	assert_output '[0,"paused",null]'
	assert_equal "$(flyrec report s.dat -P "$task" | grep -cE '^CPU:all \[NOT RECORDED from [0-9.]+ to [0-9.]+: ')" 1
}

@test "a marker that only claims a pause makes no hole, and hides no sleep" {
	start_daemon
	flyrec start -q s "${SCHEDULER[@]}" -o s.dat
	hang_task
	mark_in s 'flyrec: paused'
	thaw_task
	flyrec stop -q s
	find_sleep "$(times_of s.dat 'flyrec: paused')"
	woken=$(times_of s.dat "sched_waking: .* pid=$task " | awk -v began="$began" '$1 > began { print; exit }')
	assert_json ".at_least == false and .time == $began and .time + .duration_ns == $woken"
	assert_equal "$(jq -c .coverage.holes info.json)" '[]'
}

# The daemon finds it all in the rings at once, so each CPU's pages fill several files.
burst() {
	undo "kill -CONT $daemon_pid"
	kill -STOP "$daemon_pid"
	markers "$(instance s)" 8000 -s 100
	kill -CONT "$daemon_pid"
}

assert_whole_burst() {
	flyrec report "$@" >text
	assert_equal "$(grep -c ' mark [01] ' text) $(grep -cE 'DROPPED|NOT RECORDED' text)" '16000 0'
	flyrec cut -q "$@" -o cut.dat
	run -0 flyrec info --json cut.dat
	assert_json '.events == 16000 and .lost == 0 and .lost_exact and .coverage.holes == []'
}

@test "a burst that fills several files of the daemon's series loses nothing" {
	start_daemon
	start_quiet s -b 8M --rotate-size 256k
	burst
	eventually field_is s '.total.events == 16000 and .total.files > 4' true
	flyrec stop -q s
	assert_whole_burst s
}

@test "a burst that fills several files of a receiver's series loses nothing" {
	start_daemon
	flyrec record -q --stream --session s -b 8M "${QUIET[@]}" 3>&- |
		FLYREC_STATE_DIR=/work/receiver flyrec receive -q --dir in --rotate-size 256k 3>&- &
	receiver=$!
	eventually field_is s .state recording
	burst
	flyrec stop -q s
	wait $receiver
	files=(in/*.dat)
	[ ${#files[@]} -gt 4 ]
	assert_whole_burst "${files[@]}"
}

@test "a range that begins or ends in a missing file has a hole" {
	start_daemon
	start_quiet s --rotate-time 1h
	for first in 0 3 6; do
		taskset -c 0 markers "$(instance s)" 3 -f $first
		[ $first = 6 ] || flyrec rotate -q s
	done
	flyrec stop -q s
	files=(s-*.dat)
	early=$(times_of "${files[0]}" 'mark 0 1 ')
	middle=$(times_of "${files[1]}" 'mark 0 4 ')
	late=$(times_of "${files[2]}" 'mark 0 7 ')
	rm "${files[1]}"

	for range in "$early $middle 1 2" "$middle $late 6 7" "$early $late 1 2 6 7"; do
		read -r from to numbers <<<"$range"
		selection=(--from "$(seconds "$from")" --to "$(seconds "$to")")
		flyrec cut -q s "${selection[@]}" -o cut.dat
		assert_equal "$(marks cut.dat)" "$numbers"
		assert_equal "$(flyrec report s "${selection[@]}" | grep -cE '^CPU:0 \[([0-9]+ )?EVENTS DROPPED\]$')" 1
		run -0 flyrec info --json cut.dat
		assert_json '.lost > 0 or .lost_exact == false'
		assert_json ".coverage.holes | length == 1 and (.[0] | .cause == \"missing\" and .cpu == 0 and
			(.from // 0) <= $middle and (.to // infinite) >= $middle)"
	done
}

@test "the latest incident is found although its dump has been touched" {
	start_daemon
	flyrec start -q s --mode flight -e syscalls:sys_enter_kill --kallsyms none --keep-files 5 \
		--trigger 'syscalls:sys_enter_kill if pid > 4999990' --trigger-interval 0
	for incident in 1 2; do
		kill -0 499999$incident 2>/dev/null || true
		eventually field_is s .total.files $incident
	done
	touch -d '+1 min' state/s-00000002-*.dat
	run -0 flyrec report s --around trigger --span 20ms --json -e sys_enter_kill
	assert_output --partial 4999992
	refute_output --partial 4999991
}

@test "--last takes the latest boot, even if that has its clock behind" {
	start_daemon
	flyrec start -q s --persist --mode flight "${QUIET[@]}"
	mark_in s old-boot
	stop_daemon
	cat /proc/sys/kernel/random/uuid >boot_id
	mount --bind boot_id /proc/sys/kernel/random/boot_id
	undo umount /proc/sys/kernel/random/boot_id
	date -s '-1 hour' >/dev/null
	undo "date -s '+1 hour' >/dev/null"
	start_daemon
	eventually field_is s .state recording
	mark_in s new-boot

	assert_equal "$(flyrec report s --last 10s | grep -o '...-boot')" new-boot
	flyrec stop -q s
	assert_equal "$(flyrec report s --last 10s | grep -o '...-boot')" new-boot
}

# run_as_pid PID NAME [LATER NAME]: a task writes each of its names as a marker, while it has it.
run_as_pid() {
	cat >"$2" <<-END
		#!/bin/sh
		[ \$\$ = $1 ] || exit 1
		echo "I am $2" >$(instance s)/trace_marker
		[ -n "${3-}" ] || exit 0
		printf %s "${3-}" >/proc/self/comm
		echo "I am ${3-}" >$(instance s)/trace_marker
	END
	chmod +x "$2"
	eventually eval "echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid && ./$2"
}

@test "an event has the name that its task had then, though the pid is reused or the task renamed" {
	start_daemon
	start_quiet s --rotate-time 1h
	run_as_pid 30000 first
	flyrec rotate -q s
	run_as_pid 30000 second
	run_as_pid 30000 third renamed
	flyrec stop -q s
	flyrec cut -q s -o cut.dat

	expected='first-30000 first second-30000 second third-30000 third renamed-30000 renamed'
	for source in s cut.dat; do
		assert_equal "$(flyrec report $source | awk '/I am/ { print $1, $NF }' | xargs)" "$expected"
		assert_equal "$(flyrec report --json $source | jq -r '"\(.task)-\(.pid) \(.fields.buf[5:])"' | xargs)" "$expected"
	done
}

@test "a dump by hand during a trigger's delay does not hide the trigger's marker" {
	start_daemon
	flyrec start -q s --mode flight -e syscalls:sys_enter_kill --kallsyms none \
		--trigger 'syscalls:sys_enter_kill if pid == 4999999' --trigger-delay 1h
	markers "$(instance s)" 1
	kill -0 4999999 2>/dev/null || true
	eventually field_is s .triggers.fired 1
	markers "$(instance s)" 1 -f 1
	flyrec dump -q s
	markers "$(instance s)" 1 -f 2
	flyrec stop -q s

	assert_equal "$(for file in state/s-*.dat; do report "$file" | grep -c 'flyrec: trigger: ' || true; done | xargs)" '0 1'
	assert_equal "$(marks s)" '0 1 2'
	assert_equal "$(flyrec report s | grep -c 'flyrec: trigger: ')" 1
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
