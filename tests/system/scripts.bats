#!/usr/bin/env bats
# What scripts that were written for trace-cmd do. tests/check-trace-cmd has the flags.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/handover.bash"

# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

clear_top_level() { : >$TRACEFS/trace; }

@test "extract after start and stop says where the events are" {
	clear_top_level
	start_daemon
	flyrec start -q "${QUIET[@]}"
	start_quiet window --mode flight
	flyrec mark hello
	file=$(flyrec stop --json default | jq -r .file)
	run -0 flyrec extract -q -k --kallsyms none -o x.dat
	assert_line --partial 'the buffer was empty'
	assert_line "  session default has saved its events in $file"
	assert_line --partial 'flyrec dump window'

	echo hello >$TRACEFS/trace_marker
	run -0 flyrec extract -q --kallsyms none -o x.dat
	assert_output ''
	run -2 flyrec extract -B one -B two
	assert_output --partial 'one buffer at a time'
}

# bats test_tags=slow
@test "a plain record names --markers and --top if the top level was written to or turned off" {
	undo ": >$TRACEFS/trace; echo 1 >$TRACEFS/tracing_on"
	start_daemon
	run -0 flyrec record -q "${QUIET[@]}" sh -c "echo hello >$TRACEFS/trace_marker"
	assert_output --regexp 'warning: .*--markers .*--top'
	run -0 flyrec record -q "${QUIET[@]}" true
	assert_output ''
	run -0 flyrec record -q "${QUIET[@]}" --top sh -c "echo hello >$TRACEFS/trace_marker"
	assert_output ''
	run -0 flyrec record -q "${QUIET[@]}" sh -c "echo 0 >$TRACEFS/tracing_on"
	assert_output --partial "cyclictest's break"
}

# bats test_tags=slow
@test "under sudo, a file in the user's own directory is theirs, and no other" {
	install -d -o member home
	start_daemon
	SUDO_UID=$(id -u member) SUDO_GID=$(id -g member)
	export SUDO_UID SUDO_GID
	flyrec record -q "${QUIET[@]}" -o home/recorded.dat true
	flyrec record -q "${QUIET[@]}" -o elsewhere.dat true
	flyrec start -q s "${QUIET[@]}" --mode flight -o home/stopped.dat
	flyrec dump -q -o home/dumped.dat
	flyrec stop -q
	assert_equal "$(stat -c %U:%a home/{recorded,dumped,stopped}.dat elsewhere.dat | xargs)" \
		'member:600 member:600 member:600 root:600'
	as member trace-cmd report -i home/recorded.dat
}

# bats test_tags=slow
@test "a function pattern that matches nothing warns, unless every function would be traced" {
	start_daemon
	run -0 flyrec record -q --kallsyms none -F -p function -l nosuch -l __x64_sys_kill -n '^nor.this$' \
		sh -c 'kill -0 1'
	assert_line --partial "warning: no function matches 'nosuch'"
	assert_line --partial "warning: no function matches '^nor.this$'"
	assert_equal "$(count_events trace.dat ' function: ')" 1

	run -2 flyrec record -p function -l nosuch -n schedule true
	run -2 flyrec record -p function -l nosuch -l schedule:traceoff true
	run -2 flyrec record -p function -n nosuch true
	assert_output --partial "no function matches 'nosuch'"
}

@test "--cmdlines-size and -o /dev/null are taken, -F has one execve, and an ended pid only warns" {
	start_daemon
	mkdir tmp
	TMPDIR=/work/tmp run -7 flyrec record "${QUIET[@]}" --cmdlines-size 4096 -o /dev/null sh -c 'exit 7'
	assert_output --regexp '^Saved /dev/null: [^V]*$'
	assert_equal "$(ls tmp)$(stat -c %F /dev/null)" 'character special file'

	PATH=/nosuch:/work:$PATH run -0 flyrec record -q --kallsyms none -e sys_enter_execve -F echo hello
	assert_output hello
	assert_equal "$(count_events trace.dat sys_enter_execve)" 1

	run -0 flyrec record -q --kallsyms none -e sys_enter_kill -P "4000000,$$" true
	assert_output --partial 'warning: there is no process 4000000; the others are traced'
}

# Prints the ranges that a file has for a pid, in the form of /proc/PID/maps.
saved_ranges() {
	trace-cmd dump --options -i "$1" | awk -v pid="$(printf %x "$2")" '
		left && left-- { print $1 "-" $2, $3 }
		after_title && $1 == pid { left = ("0x" $2) + 0 }
		{ after_title = /Option PROCMAPS/ }'
}

named_ranges() { awk 'NF > 5 { print $1, $6 }' "$1"; }

# bats test_tags=threads
@test "a process's map that meets a change is kept" {
	start_daemon
	start_quiet s
	keep_changing s
	for pid in {1..20}; do
		run -0 call "$(jq -cn --arg map "$(printf '%x 1 prog\n1000 2000 /prog%d' "$pid" "$pid")" \
			'{method: "io.flyrec.AddProcessMap", parameters: {name: "s", map: ($map + "\n")}}')"
		assert_output --partial '"added":true'
	done
	stop_changing
	flyrec stop -q
	for pid in {1..20}; do saved_ranges s.dat "$pid" | grep -q "/prog$pid"; done
}

# bats test_tags=threads,slow
@test "--proc-map saves a short command's last mappings, and those of -P across a restart" {
	run -0 --separate-stderr flyrec record -q "${QUIET[@]}" --proc-map cat /proc/self/stat /proc/self/maps
	assert_equal "$(saved_ranges trace.dat "${lines[0]%% *}" | grep -c 'libc\.so')" "$(grep -c 'libc\.so' <<<"$output")"
	flyrec record -q "${QUIET[@]}" --proc-map --stream cat /proc/self/stat 2>stat | flyrec receive -q -o sent.dat
	saved_ranges sent.dat "$(cut -d' ' -f1 stat)" | grep -q 'libc\.so'
	run -143 flyrec record -q "${QUIET[@]}" --proc-map sh -c '(sleep 0.2; kill -CONT $$) & kill -STOP $$; kill $$'

	start_server myserver
	start_daemon
	flyrec record -q "${QUIET[@]}" --session s -m 1M --proc-map -P "$server" 3>&- &
	client=$!
	eventually field_is s .state recording
	restart_daemon
	eventually eval "flyrec dump -q s -o dump.dat && saved_ranges dump.dat $server | grep -q myserver"
	run -0 call '{"method": "io.flyrec.AddProcessMap", "parameters": {"name": "s", "map": "1 2 /short\n"}}'
	assert_output --partial 'a map is the line'
	kill -TERM $client
	wait $client
	assert_equal "$(saved_ranges trace.dat "$server")" "$(named_ranges "/proc/$server/maps")"
	flyrec verify trace.dat

	run -0 as member flyrec record -q "${QUIET[@]}" --proc-map -P "$server" -o /dev/null --duration 1s
	assert_output --partial "lack the mappings of pid $server: Permission denied"
	run -2 flyrec record --proc-map --duration 1s
	assert_output --partial 'needs -P or a COMMAND'
}
