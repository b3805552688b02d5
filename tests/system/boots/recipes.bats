#!/usr/bin/env bats
# The example configurations catch what they promise, as installed and under the hardened unit.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"
# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/../handover.bash"
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/../containers.bash"
# shellcheck source=tests/system/slow-disk.bash
. "$BATS_TEST_DIRNAME/../slow-disk.bash"
# shellcheck source=tests/system/boots/service.bash
. "$BATS_TEST_DIRNAME/service.bash"

# Reading the kernel's symbols takes an emulated machine seconds, so those are left out.
install_example() {
	sed '/^kallsyms/d; $a kallsyms = none' "/usr/share/doc/flyrec/examples/$1.conf" >"/etc/flyrec/conf.d/$1.conf"
	start_service flyrecd
}

has_fired() { field_is "$1" '.total.files > 0' true; }

# Waits for a session's first file, and sets $file and $trigger.
await_file() {
	eventually has_fired "$1"
	file=$(flyrec list files --json "$1" | jq -r '.files | min_by(.sequence) | .file')
	trigger=$(flyrec info --json "$file" | jq -r .trigger)
}

main_pid() { systemctl show --value -p MainPID "$1"; }
has_called_kill() { flyrec dump -q s -o dump.dat && [ "$(count_events dump.dat "-$1 .*pid: 0x004c4b41")" -gt 0 ]; }

@test "--unit waits for its unit, follows it through a restart, and records no other" {
	define_unit ours '/bin/sh -c "while sleep 0.1; do kill -0 5000001 2>&-; done"'
	define_unit theirs '/bin/sh -c "while sleep 0.1; do kill -0 5000002 2>&-; done"'
	start_service flyrecd theirs
	run -2 flyrec start s --unit nosuch
	assert_output --partial 'there is no unit nosuch.service'
	run -0 flyrec start s -m 1M -e sys_enter_kill --kallsyms none --unit ours
	assert_output --partial 'ours.service is not running'

	systemctl start ours
	first=$(main_pid ours)
	eventually has_called_kill "$first"
	systemctl restart ours flyrecd
	[ "$(main_pid ours)" != "$first" ]
	eventually has_called_kill "$(main_pid ours)"
	has_called_kill "$first"
	assert_equal "$(count_events dump.dat 'pid: 0x004c4b42')" 0
}

@test "late-wakeup.conf saves a late wakeup of cyclictest" {
	install_example late-wakeup
	cyclictest --quiet --affinity=1 --priority=1 --interval=20000 >/dev/null 3>&- &
	undo "kill $!"
	taskset 2 chrt 2 timeout 1 sh -c 'while :; do :; done' || true
	await_file late-wakeup
	assert_regex "$trigger" ': cyclictest \(pid [0-9]+\) waited [0-9.]+ ms to run$'
	pid=$(grep -oP 'pid \K[0-9]+' <<<"$trigger")
	[ "$(count_events "$file" "sched_switch: .* next_pid=$pid ")" -gt 0 ]
}

@test "deadline-miss.conf ends its file at cyclictest's break" {
	undo ": >$TRACEFS/trace"
	install_example deadline-miss
	cyclictest --quiet --priority=90 --breaktrace=1 --tracemark >/dev/null || true
	await_file deadline-miss
	[ "$(count_events "$file" 'hit latency threshold')" = 1 ]
}

@test "slow-disk.conf saves a request that a frozen disk has held" {
	make_slow_disk
	install_example slow-disk
	write_slowly 7777
	await_file slow-disk
	assert_regex "$trigger" 'ms for sector 7777 of device 7:0$'
	assert_equal "$(count_events "$file" 'block_rq_\(issue\|complete\): .* 7777 ')" 2
}

@test "stalled-container.conf saves a service that waits for its CPU, with what ran in its place" {
	define_unit web '/usr/bin/taskset 2 /bin/sh -c "while :; do :; done"'
	systemctl start web
	install_example stalled-container
	cp /bin/dash neighbour
	taskset 2 ./neighbour -c 'while :; do :; done' 3>&- &
	undo "kill $!"
	await_file stalled-container
	assert_regex "$trigger" '^pressure:cpu .*web.service: stalled for [0-9]+ ms$'
	[ "$(count_events "$file" "prev_pid=$(main_pid web) .* next_comm=neighbour ")" -gt 0 ]
	run -0 flyrec info --json "$file"
	assert_json '.preemptions | length > 0'
}

@test "process-dies.conf saves who killed a server, and passes over its workers' ends" {
	start_server myserver
	install_example process-dies
	tell_server USR1 served
	cp /usr/bin/kill killer
	./killer -KILL "$server"
	await_file process-dies
	assert_equal "$trigger" "exit:myserver: myserver (pid $server) was killed by SIGKILL"
	assert_equal "$(count_events "$file" "killer-.* signal_generate: .*sig=9 .* pid=$server ")" 1
	assert_equal "$(field process-dies '.triggers.fired + .triggers.suppressed')" 1
}
