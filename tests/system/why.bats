#!/usr/bin/env bats
# why and tasks on what sessions leave: windows, series, streams and cuts. tests/stalls has the causes.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/slow-disk.bash
. "$BATS_TEST_DIRNAME/slow-disk.bash"

WAKEUP='latency:wakeup 900ms if comm == "operations"'

# assert_behind_hog PID ARGUMENTS...: `operations wakeup` keeps its task off the CPU for 1.2 s.
assert_behind_hog() {
	run -0 --separate-stderr flyrec why --json "${@:2}"
	assert_json ".stalls[0] | .pid == $1 and .cause == \"preempted\" and .culprit.task == \"hog\" and
		.duration_ns > 1.1e9 and (.open | not) and ([.parts[].duration_ns] | add) == .duration_ns"
}

@test "a session's triggers are explained, and each stall is one incident in overlapping dumps" {
	start_daemon
	flyrec start -q s --preset stalls -m 16M -o s.dat --trigger "$WAKEUP" --trigger marker:slow \
		--trigger-interval 0 --keep-files 9
	first=$(operations wakeup 100 1)
	eventually field_is s .total.files 1
	restart_daemon
	second=$(operations wakeup 100 1)
	flyrec mark slow
	eventually field_is s .total.files 3

	files=(s.dat s-0*.dat)
	assert_behind_hog "$first" "${files[0]}"
	assert_behind_hog "$second" "${files[1]}"
	assert_behind_hog "$first" s --task "$first"
	run -0 --separate-stderr flyrec why s --incidents --json
	assert_json '[.incidents[] | select(.culprit == "hog" and .task == "operations") | .count] == [2]'
}

@test "a stall across rotations, a change and a restart is one stall, also in a cut" {
	start_daemon
	flyrec start -q s --preset stalls -b 4096 -o s.dat --rotate-time 1s --compression zstd
	flyrec set -q s -e sched_wakeup
	restart_daemon
	pid=$(operations wakeup 100 1)
	assert_behind_hog "$pid" s --task "$pid"
	date=$(jq -r '.stalls[0].date' <<<"$output")
	flyrec stop -q s

	assert_behind_hog "$pid" s-0*.dat --task operations --at "${date%??????Z}Z"
	flyrec cut -q s --around "$date" --span 6s -o cut.dat
	assert_behind_hog "$pid" cut.dat --task "$pid"
	run -0 flyrec tasks --json cut.dat -P "$pid"
	assert_json '.tasks[0].runnable_ns > 1.1e9'
}

@test "a disk that came after the start has its name in a dump, a stream and a cut" {
	start_daemon
	flyrec start -q s --preset stalls -m 16M -o s.dat
	make_slow_disk
	flyrec start -q sent --preset stalls -b 4096 --send-to '/usr/bin/flyrec receive -q -o /work/sent.dat'
	write_slowly 7777
	flyrec dump -q s -o dump.dat
	flyrec stop -q sent
	flyrec cut -q dump.dat --last 1h -o cut.dat
	for file in dump.dat cut.dat sent.dat; do
		run -0 flyrec why --json $file --task dd
		assert_json '.stalls[0] | .cause == "disk" and .culprit.task == "dd" and
			(.summary | contains("in write, waiting for loop0"))'
	done
}

@test "a pause is unknown time, and a session of one task blames nobody whom it cannot see" {
	start_daemon
	sleep 1000 3>&- &
	undo "kill -KILL $!"
	sleeper=$!
	flyrec start -q s --preset stalls -o s.dat
	kill -STOP $sleeper
	flyrec pause -q s
	sleep 1
	flyrec resume -q s
	kill -CONT $sleeper
	flyrec stop -q s
	run -0 flyrec tasks --json s.dat -P $sleeper
	assert_json '.tasks[0].unknown_ns > 1e9 and any(.advice[]; contains("hole"))'

	mkfifo pipe
	cat pipe >/dev/null 3>&- &
	reader=$!
	exec 7>pipe
	flyrec start -q one --preset stalls -P $reader -o one.dat
	echo >&7
	sleep 1
	exec 7>&-
	wait $reader
	flyrec stop -q one
	run -0 flyrec why --json one.dat --task $reader
	assert_json '.stalls[0] | .cause == "unknown" and .culprit == null and any(.advice[]; contains("all tasks"))'
}
