#!/usr/bin/env bats
# --cgroup, a cgroup's stalls, and processes that end.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/handover.bash"

# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

KILLS=(-e syscalls:sys_enter_kill --kallsyms none)

# A shell that runs each line written to the pipe NAME. A mark is kill() of a pid that cannot exist.
start_worker() {
	mkfifo "$2"
	spawn_in "$1" "mark() { for ((i = 0; i < \$2; i++)); do kill -0 \$1; done; }
		while read -r line <$2; do eval \"\$line\"; touch $2.done; done"
}

order() {
	rm -f "$1.done"
	echo "$2" >"$1"
	eventually test -e "$1.done"
}

marks() { count_events "$1" "pid: 0x$(printf %08x "$2"),"; }
is_listed() { grep -qx "$2" "$(instance s)/set_event_$1"; }
is_unlisted() { ! is_listed "$@"; }

# bats test_tags=threads
@test "--cgroup records all of its tasks, their children and joiners, and nothing of a busy neighbour" {
	make_cgroups ours ours/below theirs
	spawn_in theirs 'while :; do kill -0 5000009; done'
	spawn_in ours 'while :; do kill -0 5000008; done'
	start_worker ours first
	start_worker theirs late
	late=$task
	start_daemon
	flyrec start -q s "${KILLS[@]}" -b 8M --cgroup $CGROUPS/ours/ -o s.dat

	order first 'mark 5000001 200; (mark 5000002 200; (mark 5000002 100))'
	order first 'unshare --pid --fork sh -c "kill -0 5000007" & echo $! >unshare.pid; wait'
	order late 'mark 5000003 50'
	join_cgroup ours/below "$late"
	eventually is_listed pid "$late"
	order late 'mark 5000004 200; (mark 5000004 100)'
	join_cgroup theirs "$late"
	eventually is_listed notrace_pid "$late"
	order late 'mark 5000005 50; (mark 5000005 50)'
	restart_daemon
	join_cgroup ours "$late"
	eventually is_unlisted notrace_pid "$late"
	order late 'mark 5000006 200'

	run -0 flyrec stop --json s
	assert_json '.lost == 0 and .lost_exact and .warnings == []'
	assert_equal "$(for mark in 1 2 3 4 5 6 9; do marks s.dat 500000$mark; done | xargs)" '200 300 0 300 0 200 0'
	[ "$(marks s.dat 5000008)" -gt 0 ]
	report s.dat | grep -q -- "-$late .*pid: 0x004c4b44"
	[ "$(report s.dat | grep -oP 'sh-\K[0-9]+(?= .*pid: 0x004c4b47)')" -gt "$(<unshare.pid)" ]
}

is_idle() { [ "$(cut -d' ' -f3 /proc/"$daemon_pid"/task/*/stat | sort -u)" = S ]; }

# On one CPU and above the command, the daemon runs as soon as it is told: so no time is measured.
@test "--cgroup catches the exec of a command that has just joined, in a new cgroup too" {
	make_cgroups ours
	start_daemon
	flyrec start -q s -e sched_process_exec --kallsyms none -m 1M --cgroup ours -o s.dat
	taskset -apc 0 "$daemon_pid" >/dev/null
	chrt -apf 1 "$daemon_pid"
	for cgroup in ours ours ours ours/a ours/b; do
		[ $cgroup = ours ] || make_cgroups $cgroup
		sleep 0.2
		eventually is_idle
		taskset -c 0 sh -c "echo 0 >$CGROUPS/$cgroup/cgroup.procs; exec /bin/true"
	done
	flyrec stop -q s
	assert_equal "$(count_events s.dat 'sched_process_exec: .*/bin/true')" 5
}

# bats test_tags=slow
@test "an empty cgroup records nothing, may be made anew, limits triggers and functions, and follows set" {
	make_cgroups ours theirs
	start_worker theirs other
	other=$task
	start_daemon
	flyrec start -q s "${KILLS[@]}" -p function -l __x64_sys_kill --cgroup ours -o s.dat "${KILL_OF[@]}" \
		--mode stream --trigger-action rotate
	order other 'mark 5000001 20'
	rmdir $CGROUPS/ours
	mkdir $CGROUPS/ours
	start_worker ours first
	eventually grep -qx "$task" "$(instance s)/set_ftrace_pid"
	order first 'mark 5000002 30'

	run -2 flyrec set s --cgroup nosuch
	assert_output --partial 'there is no cgroup /nosuch'
	flyrec set -q s --cgroup theirs
	order first 'mark 5000003 20'
	order other 'mark 5000004 40'
	run -0 flyrec stop --json s
	assert_json '.triggers.fired == 0'
	assert_equal "$(for mark in 1 2 3 4; do marks s.dat 500000$mark; done | xargs)" '0 30 0 40'
	assert_equal "$(count_events s.dat "-$task .* function: ") $(count_events s.dat "-$other .* function: ")" '30 40'
}

# bats test_tags=slow
@test "a pressure trigger on a cgroup fires for its stalls, and not for a neighbour's" {
	make_cgroups calm stalled
	start_daemon
	start_quiet calm --trigger 'pressure:cpu 200ms/2s in calm'
	start_quiet stalled --trigger "pressure:cpu 200ms/2s in $CGROUPS/stalled"
	for _ in 1 2; do spawn_in stalled 'exec taskset 2 sh -c "while :; do :; done"'; done
	eventually has_files stalled 1
	assert_equal "$(field calm .triggers.fired)" 0
	run -0 flyrec info stalled.dat
	assert_line --regexp '^Trigger .* in /sys/fs/cgroup/stalled: stalled for [0-9]+ ms'
	run -2 flyrec start s --trigger 'pressure:io 200ms/2s in nosuch'
	assert_output --partial 'there is no cgroup /nosuch'
}

fired_for() { logged "exit:myserver: myserver (pid $server) $1"; }

# bats test_tags=threads
@test "exit: fires once when a server with threads is killed, and not when a worker ends" {
	start_server myserver
	start_daemon
	start_quiet s --trigger exit:myserver --trigger-interval 0
	tell_server USR1 served
	sleep 0.5
	assert_equal "$(field s .triggers.fired)" 0

	kill -KILL "$server"
	eventually has_files s 1
	run -0 flyrec info s.dat
	assert_line --regexp "^Trigger +exit:myserver: myserver \(pid $server\) was killed by SIGKILL"
	assert_equal "$(count_events s.dat sched_process_exit)" 105
	run -0 flyrec stop --json --discard s
	assert_json '.triggers.fired == 1 and .triggers.suppressed == 0 and .warnings == []'
}

# bats test_tags=slow
@test "exit: knows later processes, a first thread that leaves early, and an end between two daemons" {
	start_daemon
	start_quiet s --trigger exit:myserver --trigger exit:a-name-of-more-than-15 --trigger-interval 0
	start_server myserver
	kill -HUP "$server"
	eventually fired_for 'exited with status 3'

	start_server myserver
	tell_server USR2 leaving
	sleep 0.5
	assert_equal "$(field s .triggers.fired)" 1
	kill -TERM "$server"
	eventually fired_for ended

	start_server myserver
	hand_over
	kill -SEGV "$server"
	eventually test ! -e "/proc/$server"
	start_daemon
	eventually fired_for 'was killed by SIGSEGV'

	start_server a-name-of-more-than-15
	kill -TERM "$server"
	eventually logged "a-name-of-more- (pid $server) was killed by SIGTERM"
	flyrec set -q s --trigger none
	assert_equal "$(enabled s)$(enabled s+exits)" 'syscalls:sys_enter_reboot '
	assert_equal "$(field s '.triggers.fired + .triggers.suppressed')" 4

	kill_daemon
	start_daemon
	assert_no_instances
}

# bats test_tags=slow
@test "a member may follow a cgroup and wait for an exit, and a name with quotes stays a name" {
	make_cgroups ours
	name='a" || "b'
	start_server "$name"
	start_daemon
	install -d -o member home
	as member flyrec start -q s "${QUIET[@]}" --cgroup ours --trigger "exit:$name" -o home/s.dat
	kill -TERM "$server"
	eventually has_files s 1
	assert_equal "$(flyrec info --json home/s.dat | jq -r .trigger)" "exit:$name: $name (pid $server) was killed by SIGTERM"
}
