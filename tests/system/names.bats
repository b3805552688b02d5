#!/usr/bin/env bats
# Task names, symbols and formats.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# The markers of `tasks` whose task has the name that it gave itself.
count_named() { report "$1" | awk '$6 == "named" && index($1, "task-" $7 "-") == 1' | wc -l; }

# bats test_tags=slow
@test "9,000 short-lived tasks all have their names, after a crash too" {
	start_daemon
	start_quiet s
	start_quiet crashed
	tasks "$(instance s)" 9000
	tasks "$(instance crashed)" 100
	run -0 flyrec stop --json s
	assert_json '.warnings == []'
	assert_equal "$(count_named s.dat)" 9000

	# These came after the header's own slots were used up.
	await_checkpoint crashed
	kill_daemon
	start_daemon
	eventually has_ended crashed
	assert_equal "$(count_named crashed.dat)" 100
}

@test "an odd name spoils no other" {
	flyrec record --session s "${QUIET[@]}" \
		tasks "$(instance s)" -- '' 'a b' $'new\nline' $'\xff' ' ' last
	run -0 report trace.dat
	assert_line --regexp '<unnamed>-[0-9]+ .*named 0$'
	assert_line --regexp ' a b-[0-9]+ .*named 1$'
	assert_line --regexp 'new\?line-[0-9]+ .*named 2$'
	assert_line --regexp ' \?-[0-9]+ .*named 3$'
	assert_line --regexp 'last-[0-9]+ .*named 5$'
}

@test "a task that was there before the start has its name" {
	mkfifo go
	cp /bin/dash old-timer
	./old-timer -c "read _ <go; echo hello >$(instance s)/trace_marker" 3>&- &
	flyrec record --session s "${QUIET[@]}" sh -c "echo >go; while kill -0 $! 2>/dev/null &&
		! grep -q Z /proc/$!/stat; do sleep 0.1; done"
	report trace.dat | grep -q 'old-timer-.*hello'
}

# bats test_tags=slow
@test "the formats and symbols of a module that comes and goes are kept, and the erasure is told" {
	start_daemon
	start_quiet s --kallsyms full --sync-interval 200ms
	markers "$(instance s)" 50
	modprobe sunrpc
	undo modprobe -r sunrpc
	echo 1 >"$(instance s)/events/sunrpc/svc_wake_up/enable"
	# Nothing shows that the daemon has looked, which it does every 5 s.
	sleep 9
	modprobe -r sunrpc
	markers "$(instance s)" 50 -f 50

	run -0 --separate-stderr flyrec stop --json
	assert_json '.lost_exact == false and (.warnings[0] | test("erased the ring"))'
	assert_finished s.dat
	assert_markers_at_least s.dat 50
	assert_json ".events == $marker_count"
	trace-cmd dump --kallsyms -i s.dat | grep -q 'rpc_create.\[sunrpc\]'
	trace-cmd dump --events -i s.dat | grep -q 'name: svc_wake_up'
}

@test "hidden addresses give a warning and a valid file, and the sysctl stays" {
	undo sysctl -q kernel.kptr_restrict="$(sysctl -n kernel.kptr_restrict)"
	sysctl -q kernel.kptr_restrict=2
	run -0 flyrec record -e sched_switch sysctl -n kernel.kptr_restrict
	assert_line 2
	assert_line --partial 'warning: the file has no symbols'
	assert_finished trace.dat
	report trace.dat | grep -q sched_switch
}

@test "the symbols that sessions share are read again when a BPF program has come" {
	start_daemon
	flyrec record -q "${QUIET[@]}" --kallsyms full true
	refute grep -q _latecomer trace.dat
	with-bpf flyrec record -q "${QUIET[@]}" --kallsyms full true
	grep -q 'bpf_prog_[0-9a-f]*_latecomer' trace.dat
}

@test "a partial file has today's symbols before its first event, though the start took cached ones" {
	start_daemon
	with-bpf flyrec record -q "${QUIET[@]}" --kallsyms full true
	grep -q 'bpf_prog_[0-9a-f]*_latecomer' trace.dat
	eventually refute grep -q _latecomer /proc/kallsyms

	start_quiet s --kallsyms full
	markers "$(instance s)" 1
	await_checkpoint s
	# The first line has the table's size, which includes the room that the cached one took.
	trace-cmd dump --kallsyms -i s.dat.part | sed 1d >symbols
	grep -q ' tracing_mark_write$' symbols
	refute grep -q _latecomer symbols
	flyrec stop -q
	assert_finished s.dat
	trace-cmd dump --kallsyms -i s.dat | sed 1d | diff - symbols
}
