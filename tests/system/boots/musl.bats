#!/usr/bin/env bats
# A static build against musl, as small boards use. Its threads have small stacks, and it leaves
# out some of the scheduler's calls.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"

@test "the daemon is static, and moves every marker by splice" {
	start_daemon
	refute grep '\.so' "/proc/$daemon_pid/maps"
	refute grep -aq GLIBC_ /usr/sbin/flyrecd
	flyrec start -q s -e sys_exit_splice -f 'ret > 0' --no-filter --kallsyms used -o s.dat
	markers "$(instance s)" 2000 -w 600
	await_checkpoint s
	run -0 flyrec stop --json s
	assert_json '.lost == 0 and .lost_exact'
	assert_finished s.dat
	assert_markers s.dat 2000
	report s.dat | grep -q '^ *flyrec-drain-.*sys_exit_splice'
	assert_no_instances
}

@test "a live task keeps its name over rotations and dumps" {
	mkfifo go
	cp /bin/dash old-timer
	./old-timer -c "while read -r file text; do echo \$text >\$file; done" <>go 3>&- &
	undo kill $!
	start_daemon
	start_quiet s
	start_quiet f -m 64
	for round in 1 2 3 4; do
		printf "%s/trace_marker round $round\n" "$(instance s)" "$(instance f)" >go
		eventually grep -q "round $round" "$(instance f)/trace"
		for file in $(flyrec rotate --json s | jq -r .file) $(flyrec dump --json f | jq -r .file); do
			run -0 report "$file"
			assert_line --regexp "^ *old-timer-.*round $round"
		done
	done
	assert_equal "$(compgen -G '*.dat' | wc -l)" 8
}

@test "-r gives the thread that empties the rings its priority" {
	start_daemon
	start_quiet s -r 7
	run -0 ps -Lo comm=,cls=,rtprio= -p "$daemon_pid"
	assert_line --regexp '^flyrec-drain +FF +7$'
	assert_line --regexp '^flyrecd +TS +-$'
}

@test "a private daemon records, and a killed one's file is recovered" {
	flyrec record -q --session s "${QUIET[@]}" -o private.dat markers "$(instance s)" 100
	assert_markers private.dat 100

	start_daemon
	start_quiet s
	markers "$(instance s)" 100
	await_checkpoint s
	kill_daemon
	markers "$(instance s)" 50 -f 100
	start_daemon
	eventually has_ended s
	assert_finished s.dat
	assert_markers s.dat 150
}

@test "the preset keeps a compressed history" {
	start_daemon
	run -0 --separate-stderr flyrec start --json s --preset stalls --kallsyms none
	assert_json '.mode == "flight" and .history.time_ms == 60000'
	markers "$(instance s)" 3000
	flyrec dump -q s -o s.dat
	assert_markers s.dat 3000
}
