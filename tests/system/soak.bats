#!/usr/bin/env bats
# Two wanted sessions, a stream and a window, go through faults in a seeded order, each just after
# a trigger. Whether their files hold every event is for tests/combinations to judge.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

FAULTS=(kill restart full_disk deleted_directory reset memory_pressure)
GROUP=/sys/fs/cgroup/soak

configure() {
	printf '%s\n' '[session s]' 'autostart = yes' 'kallsyms = none' 'output = /work/mnt/out/s.dat' \
		'rotate-size = 1G' 'event = sys_enter_reboot' \
		'[session f]' 'autostart = yes' 'kallsyms = none' 'output = /work/mnt/out/f.dat' 'window = 64' \
		'event = sys_enter_reboot' 'trigger = marker:boom' 'trigger-interval = 0' >flyrecd.conf
}

are_recording() {
	[ "$(flyrec status --json | jq -c '[.sessions[].state]')" = '["recording","recording"]' ]
}

collect() { find mnt/out -name '*.dat' -exec mv -t round {} +; }
has_incident() { collect && report "$(printf '%s ' round/f-*.dat)" 2>/dev/null | grep -q ": boom $round$"; }
count_descriptors() { find "/proc/$daemon_pid/fd" -mindepth 1 -not -lname 'socket:*' -not -lname 'pipe:*' | wc -l; }

fault_kill() { kill_daemon && start_daemon; }
fault_restart() { restart_daemon; }

fault_full_disk() {
	cat /dev/zero >mnt/filler 2>/dev/null || true
	flyrec rotate -q s 2>/dev/null || true
	rm mnt/filler
}

# Whoever deletes finished files, or erases a window that has yet to be read, means to.
fault_deleted_directory() {
	eventually has_incident
	rm -r mnt/out
}

fault_reset() {
	eventually has_incident
	echo 0 | tee "$(instance s)/tracing_on" "$(instance f)/tracing_on" >/dev/null
	: >"$(instance s)/set_event"
	: >"$(instance s)/trace"
	eventually grep -q sys_enter_reboot "$(instance s)/set_event"
}

fault_memory_pressure() {
	echo "$daemon_pid" >$GROUP/cgroup.procs
	eventually has_incident
	echo "$daemon_pid" >/sys/fs/cgroup/cgroup.procs
}

@test "through any order of faults, the sessions go on, save each incident and leak nothing" {
	mount -t cgroup2 none /sys/fs/cgroup
	undo 'umount /sys/fs/cgroup'
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $GROUP
	undo "rmdir $GROUP"
	echo 16M >$GROUP/memory.high
	mount_scratch tmpfs 8M
	mkdir mnt/out
	configure
	start_daemon
	eventually are_recording
	descriptors=$(count_descriptors)

	for ((round = 0; round < $(rounds 9 200); round++)); do
		fault=${FAULTS[round < ${#FAULTS[@]} ? round : RANDOM % ${#FAULTS[@]}]}
		rm -rf round
		mkdir round
		markers "$(instance s)" 50
		echo "boom $round" >"$(instance f)/trace_marker"
		"fault_$fault"

		eventually are_recording
		eventually flyrec rotate -q s
		eventually has_incident
	done

	are_recording
	eventually eval "((\$(count_descriptors) <= $descriptors))"
	(($(du -sk /dev/shm | cut -f1) <= 2048))
}
