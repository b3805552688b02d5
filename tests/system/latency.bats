#!/usr/bin/env bats
# Latency triggers. An emulated machine stalls by itself, so a slow operation takes over a second.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/handover.bash"

# shellcheck source=tests/system/slow-disk.bash
. "$BATS_TEST_DIRNAME/slow-disk.bash"

WAKEUP='latency:wakeup 900ms if comm == "operations"'
SYSCALL='latency:syscall 900ms if comm == "operations"'

firings() { field "$1" '.triggers.fired + .triggers.suppressed'; }

# Stopping looks at the triggers once more, so the count is final.
assert_firings() {
	run -0 flyrec stop --json --discard "$1"
	assert_json ".triggers.fired + .triggers.suppressed == $2 and .warnings == []"
}

# assert_slow_one FILE DETAILS OPENING CLOSING: the trigger's time and duration lead to both events.
assert_slow_one() {
	local text closed took
	run -0 flyrec info --json "$1"
	text=$(jq -r .trigger <<<"$output")
	assert_regex "$text" "^latency:.*: $2\$"
	took=$(grep -oP '[0-9.]+(?= ms)' <<<"$text")
	closed=$(trace-cmd dump --options -i "$1" | grep -oP 'Trigger time: \K[0-9]+' | sed -E 's/.{9}$/.&/')
	report "$1" | awk -v closed="$closed" -v took="$took" -v opening="$3" -v closing="$4" '
		function near(time) { return now - time < 0.05 && time - now < 0.05 }
		{ match($0, / [0-9]+\.[0-9]+: /); now = substr($0, RSTART, RLENGTH - 2) + 0 }
		$0 ~ opening && near(closed - took / 1000) { opened = 1 }
		$0 ~ closing && near(closed) { ended = 1 }
		END { exit !(opened && ended && took > 900) }' || fail "$1 lacks an end of '$text' at $closed"
}

# bats test_tags=threads
@test "one slow wakeup among a thousand fires once, and the dump holds both ends" {
	start_daemon
	start_quiet s --trigger "$WAKEUP" --trigger-interval 0
	operations wakeup 1000 0
	assert_equal "$(firings s)" 0
	pid=$(operations wakeup 1000 1)
	eventually has_files s 1
	assert_firings s 1
	assert_slow_one s.dat "operations \(pid $pid\) waited [0-9.]+ ms to run" \
		"sched_wakeup: .* pid=$pid " "sched_switch: .* next_pid=$pid "
	run -0 flyrec info s.dat
	assert_line --regexp "^Trigger +$WAKEUP: operations \(pid $pid\) waited"
}

# bats test_tags=slow
@test "one slow system call among a thousand fires once, and the dump holds both ends" {
	start_daemon
	start_quiet s -m 8M --trigger "$SYSCALL" --trigger-interval 0
	operations syscall 1000 0
	assert_equal "$(firings s)" 0
	pid=$(operations syscall 1000 1)
	eventually has_files s 1
	assert_firings s 1
	assert_slow_one s.dat "operations \(pid $pid\) spent [0-9.]+ ms in clock_nanosleep \(system call 230\)" \
		"-$pid .* sys_enter: +NR 230 " "-$pid .* sys_exit: +NR 230 "
}

# bats test_tags=slow
@test "one slow interrupt handler among a thousand fires once, and the dump holds both ends" {
	start_daemon
	disk=$(basename "$(readlink -f /dev/scratch-disk)")
	start_quiet s --trigger "latency:irq 900ms if name ~ \"${disk%n1}q*\"" --trigger-interval 0
	operations irq 1000 0
	assert_equal "$(firings s)" 0
	operations irq 1000 1
	eventually has_files s 1
	assert_firings s 1
	assert_slow_one s.dat '.* was interrupted for [0-9.]+ ms by irq [0-9]+' \
		'irq_handler_entry: .* name=nvme' irq_handler_exit:
}

# bats test_tags=slow
@test "one slow block request among a thousand fires once, and the dump holds both ends" {
	make_slow_disk
	start_daemon
	start_quiet s --trigger 'latency:block 900ms if dev == 0x700000' --trigger-interval 0
	write_blocks 0 1000
	assert_equal "$(firings s)" 0
	write_slowly 7777
	write_blocks 0 500
	eventually has_files s 1
	assert_firings s 1
	assert_slow_one s.dat '.* \(pid [0-9]+\) waited [0-9.]+ ms for sector 7777 of device 7:0' \
		'block_rq_issue: .* 7777 ' 'block_rq_complete: .* 7777 '
}

SCSI=/sys/bus/pseudo/drivers/scsi_debug

# Sets $disk, and $device to its number as a filter takes it.
make_scsi_disk() {
	modprobe sd_mod
	modprobe scsi_debug dev_size_mb=8 delay=0
	undo 'for try in {1..100}; do modprobe -r scsi_debug 2>/dev/null && break; sleep 0.1; done'
	eventually compgen -G "$SCSI/adapter0/host*/target*/*/block/*/dev" >/dev/null
	disk=$(ls $SCSI/adapter0/host*/target*/*/block)
	eventually test -b "/dev/$disk"
	device=$(($(stat -c '%Hr << 20 | %Lr' "/dev/$disk")))
}

read_sector() { dd if="/dev/$disk" of=/dev/null bs=512 iflag=direct status=none skip="$1" count=1; }
is_reading() { ! grep -q '^ *0 ' "/sys/block/$disk/inflight"; }
has_requeued() { grep -q 'block_rq_requeue: .* 888 ' "$(instance s)/trace"; }

# bats test_tags=slow
@test "a block request is timed from its first issue, across one requeue or many" {
	make_scsi_disk
	echo 2 >"/sys/block/$disk/device/timeout"
	start_daemon
	start_quiet s --trigger "latency:block 900ms if dev == $device" --trigger-interval 0

	# The disk drops the command, and serves the retry.
	echo 4 >$SCSI/opts
	echo -1 >$SCSI/every_nth
	read_sector 777 3>&- &
	eventually is_reading
	echo 0 >$SCSI/every_nth
	wait $!
	eventually has_files s 1
	assert_slow_one s.dat '.* \(pid [0-9]+\) waited [0-9.]+ ms for sector 777 of device 8:0' \
		'block_rq_issue: .* 777 ' 'block_rq_complete: .* 777 '
	report s.dat | grep -q 'block_rq_requeue: .* 777 '

	# Its host is busy, so the request is issued again every few milliseconds.
	echo 0x8000 >$SCSI/opts
	echo 1 >$SCSI/every_nth
	read_sector 888 3>&- &
	eventually has_requeued
	sleep 1.2
	echo 0 >$SCSI/every_nth
	wait $!
	read_sector 777
	read_sector 888
	assert_firings s 2
}

# bats test_tags=slow
@test "a slow flush fires a trigger on block requests" {
	make_scsi_disk
	start_daemon
	start_quiet s --trigger "latency:block 900ms if dev == $device" --trigger-interval 0
	dd if=/dev/zero of="/dev/$disk" bs=512 count=1 oflag=direct status=none
	# For a flush, the unit is a twentieth of a second.
	echo 24 >$SCSI/delay
	sync "/dev/$disk"
	echo 0 >$SCSI/delay
	assert_firings s 1
	assert_regex "$(<log)" 'waited [0-9.]+ ms for a flush of device 8:0'
}

@test "a task that gets the pid of one that has ended does not finish that one's exit()" {
	start_daemon
	start_quiet s --trigger "$SYSCALL" --trigger-interval 0
	pid=$(operations syscall 2 0)
	sleep 1
	has_pid() { echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid && sh -c "[ \$\$ = $pid ]"; }
	eventually has_pid
	assert_firings s 0
}

read_blocks() { dd if=/dev/loop0 of=/dev/null bs=512 iflag=direct status=none skip="$1" count="$2"; }

# bats test_tags=slow
@test "a trigger outlives a table that is full, and warns of that and of one that fills too fast" {
	make_slow_disk
	start_daemon
	start_quiet s --trigger 'latency:block 900ms if dev == 0x700000' --trigger-interval 0 \
		--trigger 'latency:block 30min if dev == 0x700000'
	kill -STOP "$daemon_pid"
	undo "kill -CONT $daemon_pid"
	read_blocks 0 16500
	kill -CONT "$daemon_pid"
	eventually logged "900ms if dev == 0x700000' was full for a moment, and some operations were not timed"
	eventually logged "30min if dev == 0x700000' was full"

	write_slowly 40000
	eventually has_files s 1
	read_blocks 20000 9000
	eventually logged "30min if dev == 0x700000' fills so fast that an operation can outlast it"
	assert_equal "$(firings s)" 1
}

# bats test_tags=slow
@test "a trigger on requests hears those that end on the recorder, and one on calls not its calls" {
	start_daemon
	start_quiet s -m 1M
	flyrec set -q s --trigger 'latency:block 1min' --trigger 'latency:syscall 50ms if comm == "flyrecd"'
	assert_equal "$(cat "$(instance s)"{,+alarm}/set_event_notrace_pid)" ''
	sleep 1
	assert_equal "$(firings s) $(firings s)" '0 0'
}

timer_count() { grep -c '^hist' "$(instance s)+timers/events/raw_syscalls/sys_enter/trigger" || true; }

# bats test_tags=slow
@test "timers go on without a daemon, follow set, come back after a reset, and go with a crash" {
	start_daemon
	start_quiet s -m 4M --trigger "$SYSCALL" --trigger-interval 0
	hand_over
	pid=$(operations syscall 10 1)
	start_daemon
	eventually has_files s 1
	assert_regex "$(flyrec info s.dat)" "operations \(pid $pid\) spent"

	run -2 flyrec set s --trigger 'latency:wakeup 1s if nosuch == 1'
	assert_output --partial 'Field not found'
	flyrec set -q s --trigger "$WAKEUP"
	assert_equal "$(timer_count) $(enabled s)" '0 sched:sched_switch sched:sched_wakeup syscalls:sys_enter_reboot '
	operations wakeup 10 1
	eventually has_files s 2

	events=$(instance s)+timers/events/sched
	for file in "$events"/sched_{switch,wakeup}/trigger; do
		grep '^hist' "$file" | sed 's/ \[active\]$//' | while read -r line; do echo "!$line" >>"$file"; done
	done
	eventually logged 'the session has set it up again'
	operations wakeup 10 1
	eventually has_files s 3
	assert_equal "$(firings s)" 3

	kill_daemon
	start_daemon
	assert_no_instances
	assert_equal "$(<$TRACEFS/dynamic_events)" ''
}

# bats test_tags=slow
@test "only traced tasks' wakeups count, two sessions keep apart, and members are refused" {
	start_daemon
	start_quiet all --trigger "$WAKEUP"
	start_quiet same --trigger "$WAKEUP"
	start_quiet other --trigger "$WAKEUP" -P 1
	start_quiet ours --trigger "$WAKEUP" -P $BASHPID -c
	operations wakeup 10 1
	assert_firings same 1
	assert_firings other 0
	assert_firings ours 1
	assert_firings all 1

	run -2 flyrec start s --trigger 'latency:syscall 1s if id == 1) || (id == 2'
	assert_output --partial 'parse_error'
	run -2 flyrec start s --trigger 'latency:syscall 1s if (id == 1'
	assert_output --partial 'parse_error'
	run -2 flyrec start s --trigger 'latency:wakeup 1s if comm == "open'
	assert_output --partial 'parse_error'
	run -1 as member flyrec start s --trigger 'latency:irq 1s'
	assert_output --partial "only root may use --trigger 'latency:irq 1s'"
}

@test "a system call goes by its name in a filter, in the trigger and in an export" {
	start_daemon
	start_quiet s -m 512 --trigger 'latency:syscall 900ms if id == clock_nanosleep && comm == "operations"'
	start_quiet other --trigger 'latency:syscall 900ms if id == fsync && comm == "operations"'
	start_quiet event --trigger 'raw_syscalls:sys_enter if id == 230 && comm == "operations"'
	restart_daemon
	run -2 flyrec set s --trigger 'latency:syscall 1s if id == fsynk'
	assert_output --partial "unknown system call 'fsynk' (did you mean fsync?)"
	pid=$(operations syscall 10 1)
	eventually has_files s 1
	eventually has_files event 1
	assert_firings other 0
	run -0 flyrec info s.dat
	assert_output --partial ' ms in clock_nanosleep (system call 230)'
	run -0 flyrec info --json event.dat
	assert_json '.trigger_event.text | startswith("clock_nanosleep: NR 230")'
	run -0 --separate-stderr flyrec export s.dat --format json -P "$pid" -e sys_exit -f 'id == 230'
	assert_json 'select(.fields) | .fields.syscall == "clock_nanosleep"'
	assert_reports_events_as_trace_cmd s.dat
}

IN_KERNEL='latency:function hrtimer_nanosleep 900ms if comm == "operations"'
IN_PROGRAM='latency:function /opt/tools/operations:pause_for 900ms'

@test "one slow call of a kernel's or a program's function fires once, and why explains it" {
	start_daemon
	start_quiet kernel -m 4M --trigger "$IN_KERNEL" --trigger-interval 0
	flyrec start -q program -m 16M --preset stalls -o program.dat --trigger "$IN_PROGRAM" --trigger-interval 0
	start_quiet other --trigger "$IN_PROGRAM" -P 1
	pid=$(operations syscall 200 1)
	for name in kernel program; do
		eventually has_files $name 1
		assert_firings $name 1
		assert_slow_one $name.dat "operations \(pid $pid\) spent [0-9.]+ ms in one call" \
			"-$pid .* flyrec_.*_entry: " "-$pid .* flyrec_.*_exit: "
	done
	assert_firings other 0
	run -0 --separate-stderr flyrec why --json program.dat
	assert_json ".stalls[0] | .pid == $pid and .cause == \"sleep\" and .duration_ns >= 1.2e9"
}

@test "a function's timer goes on without a daemon and with a stalled disk, follows set, and names a mistake" {
	mount_scratch ext4 64M
	start_daemon
	flyrec start -q s "${QUIET[@]}" -o mnt/s.dat --trigger "$IN_PROGRAM" --trigger-interval 0
	hand_over
	operations syscall 10 1
	start_daemon
	eventually has_files s 1

	run -2 flyrec set s --trigger 'latency:function no_such_function 1s'
	assert_output --partial no_such_function
	run -2 flyrec set s --trigger 'latency:function /opt/tools/operations:absent 1s'
	assert_output --partial absent
	run -2 flyrec set s --trigger 'latency:function /opt/tools/named-go:main.main 1s'
	assert_output --partial Go
	run -2 flyrec set s --trigger "$IN_PROGRAM if nosuch == 1"
	assert_output --partial 'Field not found'

	flyrec set -q s --trigger "$IN_KERNEL" --trigger "${IN_PROGRAM/900ms/1min}"
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	operations syscall 10 1
	eventually field_is s .triggers.fired 2
	fsfreeze -u mnt
	eventually has_files s 2
	assert_equal "$(firings s)" 2
	assert_regex "$(flyrec list files --json s | jq -r '.files[-1].trigger')" "^$IN_KERNEL: "

	kill_daemon
	start_daemon
	assert_no_instances
	assert_equal "$(<$TRACEFS/dynamic_events)" ''
}
