#!/usr/bin/env bats
# A reload with a mistake changes nothing, whoever finds the mistake.

# shellcheck disable=SC2016
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

# section NAME LINE...
section() {
	printf '%s\n' "[session $1]" 'autostart = yes' 'kallsyms = none' "output = /work/$1.dat" \
		'event = sys_enter_reboot' "${@:2}"
}

start_sessions() {
	start_daemon
	for name; do eventually field_is "$name" .state recording; done
}

in_kernel() { ls -di "$TRACEFS"/instances/* && cat "$TRACEFS/dynamic_events"; }
states() { flyrec status --json | jq -r '[.sessions[] | .name + " " + .state] | sort | join(", ")'; }

# refused WORDS LINE... adds the lines to the section of s.
refused() {
	section s "${@:2}" >flyrecd.conf
	run -2 flyrecd --config flyrecd.conf --check-config
	assert_output --partial "$1"
	run -2 flyrec reload
	assert_output --partial "$1"
}

@test "what the kernel refuses fails --check-config and a reload, and the session records on" {
	make_cgroups
	section s >flyrecd.conf
	start_sessions s
	markers "$(instance s)" 10
	before=$(in_kernel)

	refused absent 'kprobe = absent'
	refused absent 'uprobe = /bin/true:absent'
	refused absent 'kprobe = ksys_sync' 'filter = absent == 1'
	refused CPU 'cpus = 77'
	refused CPU 'recorder-cpus = 77'
	refused absent 'option = absent'
	refused absent 'tracer = function' 'function = absent'
	refused absent 'cgroup = absent'
	refused absent 'unit = absent'
	refused 4194000 'pid = 4194000'
	refused absent 'trigger = pressure:io 200ms/2s in absent'
	refused absent 'adopt = absent'
	refused 'synthetic event' 'synthetic = took absent ns'
	refused absent 'event-trigger = absent'

	assert_equal "$(in_kernel)" "$before"
	markers "$(instance s)" 10 -f 10
	flyrec stop s
	assert_markers s.dat 20
}

@test "a session that is handed over records on if the next daemon's section has a mistake" {
	section s >flyrecd.conf
	start_sessions s
	markers "$(instance s)" 10
	section s 'kprobe = absent' >flyrecd.conf
	restart_daemon
	eventually logged 'probe absent'
	run -0 field s .
	assert_json '.state == "recording" and (.warnings[0] | test("goes on as it was"))'
	markers "$(instance s)" 10 -f 10
	flyrec stop s
	assert_markers s.dat 20
}

@test "a session that does not start yet may name a cgroup that does not exist yet" {
	make_cgroups
	start_daemon
	section later 'autostart = no' 'cgroup = later' 'trigger = pressure:io 200ms/2s in later' \
		>flyrecd.conf
	flyrecd --config flyrecd.conf --check-config
	flyrec reload
}

@test "a dry run shares no synthetic event with the session that it is to replace" {
	timed() {
		section s "synthetic = took u64 $1" 'event = sys_enter_kill' \
			'event-trigger = hist:keys=common_pid:began=common_timestamp if pid == 5000001' \
			'event = sys_exit_kill' \
			"event-trigger = hist:keys=common_pid:ns=common_timestamp-\$$2:onmatch(syscalls.sys_enter_kill).took(\$ns)" \
			'event = took' "filter = $1 > 0" 'trigger = took' 'trigger-delay = 1h' >flyrecd.conf
	}
	timed ns began
	start_sessions s
	before=$(in_kernel)

	timed time absent
	run -2 flyrec reload
	assert_output --partial absent
	refute_output --partial flyrec_
	assert_equal "$(in_kernel)" "$before"

	timed time began
	flyrec reload
	kill -0 5000001 2>/dev/null || true
	eventually field_is s .triggers.fired 1
	grep -q 'u64 time' "$TRACEFS/synthetic_events"
}

@test "a change that is refused takes back the other changes, and restarts nothing" {
	{
		section a
		section b
		section c
	} >flyrecd.conf
	start_sessions a b c
	before=$(in_kernel)

	{
		section a 'event = sys_enter_kill'
		section b 'clock = mono'
		section c 'pid = 4194000'
	} >flyrecd.conf
	run -2 flyrec reload
	assert_output --partial '[session c] there is no process 4194000'
	assert_equal "$(in_kernel)" "$before"
	assert_equal "$(<"$(instance a)/set_event")" syscalls:sys_enter_reboot
}

@test "a start that fails after its dry run brings the earlier configuration and its sessions back" {
	{
		section changed
		section gone
		section restarted
	} >flyrecd.conf
	start_sessions changed gone restarted
	echo 'theirs u64 ns' >>"$TRACEFS/synthetic_events"
	undo "echo '!theirs' >>$TRACEFS/synthetic_events"

	{
		section changed 'event = sys_enter_kill'
		section new
		section restarted 'synthetic = theirs u64 ns'
	} >flyrecd.conf
	run -2 flyrec reload
	assert_output --partial '[session restarted] there is a synthetic event theirs already'
	eventually eval '[ "$(states)" = "changed recording, gone recording, restarted recording" ]'
	assert_equal "$(<"$(instance changed)/set_event")" syscalls:sys_enter_reboot
	run -0 flyrec status --json
	assert_json 'all(.sessions[]; .wanted)'
}

@test "the next daemon removes what a killed check has left" {
	section s 'kprobe = ksys_sync' 'synthetic = took u64 ns' >check.conf
	is_killed_midway() {
		flyrecd --config check.conf --check-config 3>&- &
		until [ -e "$(instance +check)" ] || ! kill -0 $!; do :; done
		kill -KILL $! || true
		wait $! || true
		[ -e "$(instance +check)" ]
	}
	eventually is_killed_midway
	grep -q ksys_sync "$TRACEFS/dynamic_events"

	start_daemon
	assert_no_instances
	assert_equal "$(<"$TRACEFS/dynamic_events")" ''
}
