#!/usr/bin/env bats
# The recorder is traced like any other task, and does not feed on itself.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "interrupts that land on the recorder are recorded, and fire triggers" {
	start_daemon
	start_quiet busy --compression zstd --recorder-cpus 0
	flyrec start -q s -e block_rq_complete -f 'nr_sector == 3' --kallsyms none -o s.dat
	start_quiet t -m 256 --trigger 'block_rq_complete if nr_sector == 3' --trigger-interval 1h
	(until [ -e enough ]; do taskset -c 1 markers "$(instance busy)" 2000 -s 1000; done) 3>&- &
	undo 'touch /work/enough'
	taskset -c 0 dd if=/dev/scratch-disk of=/dev/null bs=1536 count=1000 iflag=direct status=none
	touch enough
	wait $!

	eventually field_is t '.triggers.fired + .triggers.suppressed' 1000
	flyrec stop -q s --strict
	assert_equal "$(report s.dat | grep -c block_rq_complete)" 1000
	report s.dat | grep -q '^ *flyrec.*block_rq_complete'
}

@test "hooks and send-to programs are traced" {
	printf '%s\n' '#!/bin/sh' '/bin/uname >/dev/null' 'exec cat >/dev/null' >send
	printf '%s\n' '#!/bin/sh' '/bin/date >/work/hooked' >hook
	chmod +x send hook
	printf '%s\n' '[session hooked]' 'event = sys_enter_reboot' 'kallsyms = none' \
		'on-complete = /work/hook' >flyrecd.conf
	start_daemon
	flyrec start -q s -e sched_process_exec --kallsyms none -o s.dat
	flyrec start -q sent "${QUIET[@]}" --send-to /work/send
	flyrec start -q hooked
	flyrec stop -q hooked
	flyrec stop -q sent
	eventually test -s hooked
	flyrec stop -q s
	assert_equal "$(report s.dat | grep -o 'filename=/bin/\(uname\|date\)' | sort | xargs)" \
		'filename=/bin/date filename=/bin/uname'
}

@test "a trigger does not fire on what the recorder does about it" {
	start_daemon
	start_quiet t -m 256 --trigger 'sys_enter_fdatasync' --trigger-interval 0
	sync --data /work/log
	eventually field_is t .total.files 1
	flyrec dump -q t
	assert_equal "$(field t '.triggers.fired + .triggers.suppressed')" 1
}

# settles OPTION...: what a burst sets off dies out. Feeding would keep the drain from ever catching up.
settles() {
	mount_scratch ext4 2G
	start_daemon
	flyrec start -q s --kallsyms none -o mnt/s.dat -b 16M --sync-interval 1h --max-size 1G "$@"
	markers "$(instance s)" 2500 -s 3000
	eventually stands_still
	flyrec stop -q s
	run -0 flyrec info --json mnt/s.dat
	assert_json '.bytes < 200e6'
}

# With no checkpoint due, the drain takes pages only from a ring that is filling.
stands_still() {
	local before
	before=$(grep -h '^read events' "$(instance s)"/per_cpu/*/stats)
	sleep 1
	[ "$(grep -h '^read events' "$(instance s)"/per_cpu/*/stats)" = "$before" ]
}

@test "with all events, an idle machine stays idle" {
	settles -e all
	assert_json '(.coverage.scope | all(.kind != "not-tasks")) and (.busiest_tasks | any(.name | startswith("flyrec-")))'
}

@test "with all events compressed, an idle machine stays idle" { settles -e all --compression zstd; }

@test "with all events and their stacks, the recorder is left out, and the file says so" {
	settles -e all -T
	assert_json '[.coverage.scope[] | select(.kind == "not-tasks").filter] == ["events"]'
}

@test "with the function tracer, the recorder is left out of that only, and the file says so" {
	settles -p function -e sys_enter_splice
	assert_json '[.coverage.scope[] | select(.kind == "not-tasks").filter] == ["functions"]'
	drain=$(flyrec export mnt/s.dat -e sys_enter_splice --format json | jq -s '.[0].pid')
	flyrec cut -q mnt/s.dat -P "$drain" -o drain.dat
	assert_equal "$(report drain.dat | awk '/^ *flyrec-drain-/ { print $4 }' | sort -u)" sys_enter_splice:
}
