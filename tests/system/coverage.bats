#!/usr/bin/env bats
# What a file says it has seen and has not, and that the open file knows as much as the finished one.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

EXEC=sched:sched_process_exec

coverage() { flyrec info --json "$1" | jq -c ".coverage | $2"; }

# The time of the marker with this text, in nanoseconds, as trace-cmd has it.
time_of() {
	trace-cmd report -N -t -i "$1" | sed -nE "s/.* 0*([0-9]*)\.([0-9]{9}): .* $2\$/\1\2/p"
}

mark_on() { taskset -c "$1" sh -c "echo $3 >$(instance "$2")/trace_marker"; }

assert_read_quietly() {
	run -0 --separate-stderr trace-cmd report --stat -i "$1"
	assert_equal "${stderr-}" ''
	refute_output --partial 'flyrec coverage'
	flyrec verify "$1" >/dev/null
}

# pauses_and_changes FILE OPTION...: a pause, a change, a handover and a crash, and then its coverage.
pauses_and_changes() {
	start_daemon
	start_quiet s --persist --cpus 0 "${@:2}"
	mark_on 0 s before
	flyrec pause -q s
	restart_daemon
	flyrec resume -q s
	mark_on 0 s after
	flyrec set -q s -e $EXEC -f 'pid == 1'
	mark_on 0 s changed
	await_stored
	kill_daemon
	start_daemon
	eventually field_is s .state recording
	flyrec stop -q s
	file=$(compgen -G "$1")

	assert_equal "$(coverage "$file" '[.holes[] | [.cause, .cpu]]')" '[["paused",null]]'
	assert_equal "$(coverage "$file" ".holes[0] | .from > $(time_of "$file" before) and .to < $(time_of "$file" after)")" true
	assert_equal "$(coverage "$file" '[.scope[] | [.kind, .value, .filter]]')" \
		'[["cpus","0",null],["event","syscalls:sys_enter_reboot",null],["event","sched:sched_process_exec","pid == 1"]]'
	assert_equal "$(coverage "$file" ".scope[2] | .from > $(time_of "$file" after) and .from < $(time_of "$file" changed) and .to != null")" true
	assert_read_quietly "$file"
}

await_stored() { field_is s .mode flight || await_checkpoint s; }

@test "a stream states its scope and its pause, through a handover, a change, a crash and convert" {
	pauses_and_changes 's-*.dat'
	run -0 flyrec info "$file"
	assert_line --regexp '^Scope +only CPUs 0$'
	assert_line --regexp '^Hole +all CPUs, [0-9.]+ to [0-9.]+: tracing was paused$'

	flyrec convert -q "$file" --compression zstd -o packed.dat
	assert_equal "$(coverage packed.dat .)" "$(coverage "$file" .)"
	assert_read_quietly packed.dat
}

@test "so does a window" { pauses_and_changes 's-*.dat' -m 256; }

@test "so do the files that a receiver writes, of a stream and of a dump" {
	start_daemon
	for mode in stream flight; do
		flyrec start -q s "${QUIET[@]}" --mode $mode --cpus 0 \
			--send-to "/usr/bin/flyrec receive -q -o /work/$mode.dat"
		flyrec pause -q s
		flyrec resume -q s
		mark_on 0 s after
		flyrec stop -q s
		eventually test -e $mode.dat
		assert_equal "$(coverage $mode.dat '[[.holes[].cause], [.scope[].kind], any(.tasks[]; .name == "sh" and .cgroup == "/")]')" \
			'[["paused"],["cpus","event"],true]'
		assert_read_quietly $mode.dat
	done
}

@test "a cut has the holes and the scope of its range" {
	start_daemon
	start_quiet s
	mark_on 0 s early
	flyrec pause -q s
	flyrec resume -q s
	mark_on 0 s late
	flyrec stop -q s
	late=$(time_of s.dat late)

	flyrec cut -q s.dat --cpus 0 -o whole.dat
	assert_equal "$(coverage whole.dat '[[.holes[].cause], [.scope[] | select(.kind == "cpus").value]]')" \
		"[[\"paused\"],[\"0\",$(coverage s.dat '.scope[0].value')]]"
	flyrec cut -q s.dat --from "${late:0:-9}.${late: -9}" -o late.dat
	assert_equal "$(coverage late.dat '[.holes, ([.scope[].from] | unique)]')" "[[],[$late]]"
}

# steps_of_the_clock OPTION...
steps_of_the_clock() {
	start_daemon
	start_quiet s "$@"
	for step in $(seq 12); do
		date -s '+1 hour' >/dev/null
		undo "date -s '-1 hour' >/dev/null"
		flyrec status s >/dev/null
		mark_on 0 s "true-$(date +%s)"
		[ "$step" != 10 ] || restart_daemon
	done
	flyrec stop -q s
	assert_equal "$(flyrec export s.dat --format json | jq -s '
		map(select(.fields.buf // "" | startswith("true-")) | (.date[:19] + "Z" | fromdate) - (.fields.buf[5:15] | tonumber)) |
		map(select(. >= 0 and . < 600)) | length')" 12
}

@test "a stream keeps every step of the clock" { steps_of_the_clock; }
@test "a window keeps every step of the clock, through a handover" { steps_of_the_clock -m 256; }

@test "a window keeps a pause for as long as any CPU reaches back to it" {
	start_daemon
	start_quiet s -m 8
	flyrec pause -q s
	flyrec resume -q s
	taskset -c 0 markers "$(instance s)" 500
	flyrec dump -q s -o first.dat
	flyrec dump -q s -o one-wrapped.dat
	assert_equal "$(coverage one-wrapped.dat '[.holes[].cause]')" '["overwritten","paused"]'

	markers "$(instance s)" 500
	flyrec dump -q s -o both-wrapped.dat
	assert_equal "$(coverage both-wrapped.dat '[.holes[].cause]')" '["overwritten","overwritten"]'
}

@test "a rotated file has only its own holes, and the whole scope" {
	start_daemon
	start_quiet s --rotate-time 1h
	flyrec pause -q s
	flyrec resume -q s
	await_checkpoint s
	flyrec rotate -q s
	flyrec stop -q s
	files=(s-*.dat)
	assert_equal "$(coverage "${files[0]}" '[.holes[].cause]')" '["paused"]'
	assert_equal "$(coverage "${files[1]}" '[.holes, [.scope[].kind]]')" '[[],["cpus","event"]]'
}

# died_in_queue OPTION...
died_in_queue() {
	mount_scratch ext4
	start_daemon
	start_quiet s --persist -o mnt/s.dat "$@"
	mark_on 0 s first
	await_checkpoint s
	fsfreeze --freeze mnt
	undo 'fsfreeze --unfreeze /work/mnt 2>/dev/null || true'
	taskset -c 0 markers "$(instance s)" 500
	eventually grep -qx 'entries: 0' "$(instance s)/per_cpu/cpu0/stats"
	kill -KILL "$daemon_pid"
	fsfreeze --unfreeze mnt
	kill_daemon
	taskset -c 0 markers "$(instance s)" 300 -f 500
	start_daemon
	eventually field_is s .state recording
	flyrec stop --json s >result.json
	lost=$(jq .lost result.json)
	file=$(compgen -G 'mnt/s-*.dat')

	[ "$lost" -gt 0 ]
	assert_equal "$(report "$file" | grep -c ': mark ')" $((800 - lost))
	assert_equal "$(report "$file" | grep DROPPED)" "CPU:0 [$lost EVENTS DROPPED]"
	assert_equal "$(coverage "$file" '[.holes[] | [.cause, .cpu, .events]]')" "[[\"crash\",0,$lost]]"
	flyrec cut -q "$file" -o cut.dat
	assert_equal "$(flyrec info --json cut.dat | jq -c '[.lost, (.coverage.holes[] | select(.cause == "crash").events)]')" "[$lost,$lost]"
}

@test "events that die in the queue leave a hole at their place" { died_in_queue; }
@test "events that die in the queue leave a hole in a compressed file" { died_in_queue --compression zstd; }

@test "an overrun, a window's start, a full disk and interference are holes" {
	mount_scratch tmpfs 2M
	start_daemon
	start_quiet over -b 8
	start_quiet window -m 8
	start_quiet full -o mnt/full.dat --min-free 0
	start_quiet off
	kill -STOP "$daemon_pid"
	undo "kill -CONT $daemon_pid 2>/dev/null || true"
	for name in over window; do taskset -c 0 markers "$(instance $name)" 2000; done
	echo 0 >"$(instance off)/tracing_on"
	kill -CONT "$daemon_pid"
	taskset -c 0 markers "$(instance full)" 1000 -s 1000
	eventually has_ended full || taskset -c 0 markers "$(instance full)" 1000 -s 1000 || true
	eventually control_reads off tracing_on 1
	for name in over window off; do flyrec stop -q $name; done

	assert_equal "$(coverage over.dat '[.holes[] | [.cause, .cpu]]')" '[["overrun",0]]'
	assert_equal "$(coverage window.dat '[.holes[] | [.cause, .cpu, .from]]')" '[["overwritten",0,null]]'
	assert_equal "$(coverage off.dat '[.holes[] | [.cause, .cpu, .to != null]]')" '[["erased",null,true]]'
	run -0 flyrec info --json mnt/full.dat
	assert_json '.lost > 0 and ([.coverage.holes[] | [.cause, .from, .events]] == [["unwritten", .last_time, .lost]])'
}

control_reads() { [ "$(cat "$(instance "$1")/$2")" = "$3" ]; }

# tasks_over_time BEFORE AFTER OPTION...: the two commands run around a task's move.
tasks_over_time() {
	mkdir cg
	mount -t cgroup2 none cg
	undo 'rmdir /work/cg/box; umount /work/cg'
	mkdir cg/box
	cp /bin/sh guilty
	cp /bin/sh innocent
	start_daemon
	start_quiet s "${@:3}"
	marker=$(instance s)/trace_marker
	$1
	echo 5000 >/proc/sys/kernel/ns_last_pid
	./guilty -c "echo \$\$ >pid; echo one >$marker; echo \$\$ >cg/box/cgroup.procs; echo two >$marker"
	$2
	eventually reuses_pid
	flyrec stop -q s

	for expected in 'one guilty /' 'two guilty /box' 'three innocent /'; do
		assert_equal "$(coverage s.dat "[.tasks[] | select(.pid == $(<pid) and .from <= $(time_of s.dat "${expected%% *}"))][-1] |
			[.name, .cgroup, .process]")" "$(jq -nc --arg it "$expected" "\$it | split(\" \")[1:] + [$(<pid)]")"
	done
}

reuses_pid() {
	echo $(($(<pid) - 1)) >/proc/sys/kernel/ns_last_pid
	./innocent -c "[ \$\$ = $(<pid) ] && echo three >$marker"
}

@test "a stream knows each task's name, process and cgroup over time" { tasks_over_time : restart_daemon; }
@test "so does a window, with another clock" { tasks_over_time : restart_daemon -m 256 -C mono; }

start_daemon_late() { sleep 5 && start_daemon; }

@test "and so it does for what happened long before a daemon came" {
	tasks_over_time hand_over start_daemon_late -m 256 -C mono
}

@test "the open file has the formats that set adds, for every reader" {
	start_daemon
	for compression in none zstd; do
		start_quiet s --compression $compression
		flyrec set -q s -e $EXEC
		/bin/true
		await_checkpoint s
		report s.dat.part | grep -q 'sched_process_exec: *filename=/bin/true'
		flyrec cut -q s --last 1h -o cut.dat
		flyrec verify cut.dat >/dev/null
		flyrec stop -q s
		assert_finished s.dat
	done
}

@test "the open file has the names of any number of tasks" {
	start_daemon
	flyrec start -q s -e sched:sched_process_exit --kallsyms none -o s.dat
	tasks "$(instance s)" 9000
	await_checkpoint s
	assert_equal "$(report s.dat.part | awk '/<\.\.\.>/ { nameless++ } END { print (NR > 9000), nameless + 0 }')" '1 0'
	flyrec stop -q s
	assert_finished s.dat
}

@test "a kill while the header is written anew costs nothing" {
	mount_scratch ext4
	for number in 1 2 3 4; do
		DAEMON=flyrecd-faulty start_daemon
		start_quiet s -o mnt/s.dat --sync-interval 100ms
		markers "$(instance s)" 50
		await_checkpoint s
		# The journal's length, its removal, and the same for the next change.
		fault kill ftruncate "$number"
		flyrec pause -q s || true
		flyrec resume -q s || true
		flyrec set -q s -e sys_enter_sync || true
		eventually eval "! kill -0 $daemon_pid 2>/dev/null || ! flyrec set -q s -v -e sys_enter_sync || ! flyrec set -q s -e sys_enter_sync"
		kill_daemon
		fault off
		start_daemon
		eventually has_ended s
		assert_finished mnt/s.dat
		assert_markers mnt/s.dat 50
		stop_daemon
	done
}

@test "pages that pass a checkpoint have no padding" {
	start_daemon
	for transfer in splice copy; do
		start_quiet s --transfer $transfer --sync-interval 50ms
		for first in 0 25 50 75; do
			markers "$(instance s)" 25 -f $first -s 300
			await_checkpoint s
		done
		flyrec stop -q s
		assert_markers s.dat 100
		assert_equal "$(trace-cmd report -N --debug -i s.dat | grep -c PADDING)" 0
	done
}

@test "only a rotated file says that it is continued, and a recovery's total has the files before it" {
	start_daemon
	start_quiet s
	markers "$(instance s)" 100
	flyrec rotate -q s
	markers "$(instance s)" 10 -f 100
	await_checkpoint s
	kill_daemon
	start_daemon
	eventually has_ended s

	run -0 --separate-stderr flyrec stop --json s
	assert_json '.events == 20 and (.total | .files == 2 and .events == 220 and .lost_exact)'
	assert_equal "$(grep -acx continued s.dat) $(grep -acx continued s-*.dat || true)" '1 0'
}

erase_ring() {
	eventually eval ": >'$(instance s)/trace'"
	eventually logged 'erased the ring'
}

@test "a crash after a ring was erased leaves a hole where it was, and not one anywhere" {
	start_daemon
	start_quiet s --persist
	erase_ring
	flyrec rotate -q s
	markers "$(instance s)" 10
	await_checkpoint s
	kill_daemon
	start_daemon
	eventually field_is s .state recording
	markers "$(instance s)" 10 -f 10
	flyrec stop -q s

	assert_equal "$(coverage s-00000002-*.dat '[.holes[] | [.cause, .from != null]] | unique')" '[["crash",true]]'
}

@test "a recovered window that no longer reaches back to an erasure is exact" {
	start_daemon
	start_quiet s -m 256K
	erase_ring
	sleep 2
	markers "$(instance s)" 5000
	flyrec dump -q s -o first.dat
	markers "$(instance s)" 5000 -f 5000
	kill_daemon
	start_daemon
	eventually has_ended s

	run -0 flyrec info --json "$(field s .file)"
	assert_json '.lost_exact and ([.coverage.holes[].cause] | unique) == ["overwritten"]'
}
