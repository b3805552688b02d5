#!/usr/bin/env bats
# --user-stacks: the mappings that files keep, and the names that readers give to frames.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/user-stacks.bash
. "$BATS_TEST_DIRNAME/user-stacks.bash"

# assert_unnamed WARNING SOURCE...
assert_unnamed() {
	run -0 --separate-stderr off_cpu "${@:2}"
	assert_line --regexp '(;stuck[^;]*\+0x[0-9a-f]+){2};[^;]*;\[asleep\] [0-9]{9,}$'
	refute_output --regexp 'main|handle_request|wrong_function'
	# shellcheck disable=SC2154
	[[ $stderr == *"$1"* ]] || fail "no '$1' in: $stderr"
}

# within_lock SOURCE... prints the flags for a range in the middle of the wait for the lock.
within_lock() {
	local start
	start=$(flyrec export "$@" --format json -e user_stack -P "$stuck" |
		jq 'select(any(.user_stack[]?; .function == "take_lock")) | .time + 200000000')
	echo "--from=${start:0:-9}.${start: -9} --span=200ms"
}

build_id() { grep -aoP "^map .* \K[0-9a-f]{40}(?= $2\$)" "$1" | head -n 1; }

@test "why, report and the exports say where a program waited, after it has ended" {
	start_daemon
	flyrec start -q s "${STACKS[@]}" -o s.dat
	start_stuck /opt/tools/stuck
	for order in hello{1..9} lock; do tell_stuck "$order"; done
	end_stuck
	flyrec stop -q s
	run -0 --separate-stderr trace-cmd report -i s.dat
	assert_equal "$stderr" ''
	assert_line --regexp "^user-stacks: +stuck-$stuck .* user_stack:"
	request="handle_request (stuck.c:$(line_of request))"

	read -ra range < <(within_lock s.dat)
	run -0 --separate-stderr flyrec why --json s.dat --task "$stuck" "${range[@]}"
	assert_equal "$stderr" ''
	output=$(jq '[.stalls[].parts[] | select(.cause == "sleep")][0]' <<<"$output")
	assert_json '.evidence | contains(", at journal::flush()")'
	assert_json "[.victim_user_stack[1:3][] | .text] == [\"take_lock (stuck)\", \"$request\"]"
	assert_json ".user_stack[1:4] | map([.function, .inferred, .inlined]) == [[\"journal::flush()\",
		true, false], [\"write_entry\", false, true], [\"run_logger\", false, false]] and
		.[1].line == $(line_of logger) and .[1].program == \"/opt/tools/stuck\""
	run -0 flyrec why s.dat --task "$stuck" "${range[@]}"
	assert_output --partial "stuck-$stuck waited in"
	assert_output --partial "< $request"

	flyrec report s.dat -P "$stuck" | grep -qxF "=> $request"
	flyrec export s.dat --format json -P "$stuck" | grep -qF "\"$request\""
	flyrec export s.dat --compression none -o - | grep -qaF "< $request"
	run -0 flyrec export s.dat --format folded
	assert_line --regexp '^stuck;.*;main;handle_request;take_lock;[^;]* 1$'
	assert_line --regexp '^flyrec-[a-z]*;.*fdatasync;.*;do_syscall_64;.*;schedule;'
	assert_lock_named s.dat

	run -0 off_cpu s.dat -P "$stuck" "${range[@]}"
	assert_output --regexp '^stuck;[^ ]*;take_lock;[^;]*;\[asleep\] 20000[0-9]{4}$'
}

@test "a program that has been replaced gets its names only from files of its own build" {
	start_daemon
	cp /opt/tools/stuck-stripped stuck
	start_stuck ./stuck
	cp /opt/tools/stuck-rebuilt new
	mv new stuck
	flyrec start -q s "${STACKS[@]}" -o s.dat
	tell_stuck lock
	flyrec stop -q s
	end_stuck
	assert_unnamed '/work/stuck lack their names: the build that ran' s.dat

	id=$(build_id s.dat /work/stuck)
	mkdir -p "by-id/.build-id/${id:0:2}" "cache/$id" root/work wrong
	cp /opt/tools/stuck.debug "by-id/.build-id/${id:0:2}/${id:2}.debug"
	cp /opt/tools/stuck.debug "cache/$id/debuginfo"
	cp /opt/tools/stuck-stripped "cache/$id/executable"
	cp /opt/tools/stuck root/work/stuck
	cp stuck wrong/stuck
	mkfifo wrong/stuck.debug
	assert_unnamed 'give --symbols DIR' s.dat --symbols wrong
	assert_lock_named s.dat --symbols wrong --symbols cache
	assert_lock_named s.dat --symbols root
	flyrec report s.dat --symbols by-id | grep -qxF "=> handle_request (stuck.c:$(line_of request))"

	cp /opt/tools/stuck-no-id stuck
	flyrec start -q s "${STACKS[@]}" -o no-id.dat
	start_stuck ./stuck
	tell_stuck lock
	flyrec stop -q s
	end_stuck
	assert_lock_named no-id.dat
	cat /opt/tools/stuck-no-id >stuck
	assert_unnamed 'link it with --build-id' no-id.dat
}

@test "a library that takes another's addresses, and a JIT's code, have their own names" {
	start_daemon
	start_stuck /opt/tools/stuck
	flyrec start -q s "${STACKS[@]}" -m 4M
	for name in first other; do
		tell_stuck plugin /opt/tools/stuck-$name.so
		flyrec dump -q s -o $name.dat
	done
	tell_stuck jit
	map=/tmp/perf-$stuck.map
	undo rm "$map"
	flyrec dump -q s -o s.dat
	assert_equal "$(grep -a '^map .*/stuck-.*\.so$' s.dat | cut -d ' ' -f 4 | uniq -c | awk '{ print $1 }')" 2

	run -0 flyrec export s.dat --format folded -P "$stuck"
	assert_line --regexp ";run_plugin;.*in_first_plugin;.*$IN_SLEEP 1\$"
	assert_line --regexp ";run_plugin;.*in_other_plugin;.*$IN_SLEEP 1\$"
	assert_line --partial ';run_jit;JS:compiled handler;call_back;'

	chown member "$map"
	run -0 flyrec export s.dat --format folded -P "$stuck"
	assert_line --partial ';run_jit;[unknown];call_back;'
	chown root "$map"
	echo "$(cut -d ' ' -f 1,2 "$map") JS:later handler" >>"$map"
	run -0 flyrec export s.dat --format folded -P "$stuck"
	assert_line --partial ';run_jit;[unknown];call_back;'
}

@test "a container's programs and JIT are found in its root, also after it was started again" {
	start_daemon
	mkdir app
	cp /opt/tools/stuck-rebuilt app/stuck
	container=(unshare --mount --pid --fork --kill-child sh -c 'mount -t tmpfs none /tmp &&
		mount -t tmpfs none app && cp /opt/tools/stuck app && exec app/stuck')
	flyrec start -q s "${STACKS[@]}" -o s.dat
	start_stuck "${container[@]}"
	tell_stuck lock
	tell_stuck jit
	flyrec stop -q s
	assert_lock_named s.dat
	assert_line --partial ';JS:compiled handler;'

	end_stuck
	eventually eval '! pgrep -x stuck -r S'
	assert_unnamed 'is not here' s.dat
	start_stuck "${container[@]}"
	assert_lock_named s.dat
}

@test "rotated, compressed, sent and cut files have the mappings, across a change and a restart" {
	cp /bin/sleep bystander
	./bystander 1000 3>&- &
	undo "kill $!"
	start_daemon
	start_stuck /opt/tools/stuck
	flyrec start -q s "${STACKS[@]}" -o s.dat --rotate-time 1h --compression zstd -P 1
	flyrec start -q sent "${STACKS[@]}" --send-to '/usr/bin/flyrec receive -q --dir /work/sent'
	flyrec set -q s -P "$stuck" -c
	restart_daemon
	flyrec rotate -q s
	tell_stuck lock
	flyrec rotate -q s
	end_stuck
	flyrec stop -q --all
	run ! logged 'may lack'

	assert_lock_named s-0*.dat
	assert_lock_named sent/*.dat
	flyrec cut -q s-0*.dat --last 1h -o cut.dat
	flyrec convert -q cut.dat --file-version 7 -o seven.dat
	assert_lock_named seven.dat

	# The wait began before this cut.
	read -ra range < <(within_lock cut.dat)
	flyrec cut -q sent/*.dat "${range[@]}" -o inside.dat
	off_cpu inside.dat | grep -q ';handle_request;take_lock;'
	flyrec cut -q sent/*.dat --last 1h -P "$stuck" -o own.dat
	grep -qa '/opt/tools/stuck$' own.dat
	grep -qa '^map .*/bystander$' sent/*.dat
	run -1 grep -qa '^map .*/bystander$' own.dat
}

@test "the mappings of a program that has ended outlast a handover and a crash" {
	start_daemon
	flyrec start -q window "${STACKS[@]}" -m 4M -o window.dat
	flyrec start -q stream "${STACKS[@]}" -o stream.dat
	flyrec start -q long "${STACKS[@]}" --history 1h -o long.dat
	start_stuck /opt/tools/stuck
	tell_stuck lock
	end_stuck
	restart_daemon
	flyrec dump -q window -o first.dat
	assert_lock_named first.dat
	assert_lock_named long

	cp /opt/tools/stuck stuck2
	start_stuck ./stuck2
	tell_stuck lock
	end_stuck
	for tasks in /dev/shm/flyrec-*/tasks; do eventually grep -qa /work/stuck2 "$tasks"; done
	await_checkpoint stream
	kill_daemon
	start_daemon
	eventually has_ended window
	eventually has_ended stream
	assert_lock_named window.dat -P stuck2
	assert_lock_named stream.dat -P stuck2
	eventually has_ended long
	assert_lock_named long.dat -P stuck2
	assert_no_instances
}

@test "a stalled disk costs no mappings, and a program's stalled disk holds no session up" {
	start_daemon
	mount_scratch ext4
	flyrec start -q s "${STACKS[@]}" -o mnt/s.dat
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	fsfreeze -f mnt
	start_stuck /opt/tools/stuck
	tell_stuck lock
	end_stuck
	fsfreeze -u mnt
	flyrec stop -q s
	assert_lock_named mnt/s.dat
	unmount_scratch

	mount_scratch fuse
	cp /opt/tools/stuck mnt/stuck
	start_stuck mnt/stuck
	server=$(pgrep -x bindfs)
	undo "kill -CONT $server"
	kill -STOP "$server"
	flyrec start -q held "${STACKS[@]}" -m 1M -o held.dat
	eventually eval 'flyrec dump -q held -o dump.dat; logged "is holding up"'
	flyrec set -q held -e sched_wakeup
	flyrec stop -q held
	assert_no_instances
	kill -CONT "$server"
	eventually eval "! grep -qx flyrec-maps /proc/$daemon_pid/task/*/comm"
	end_stuck
}

@test "mistakes with user stacks are named" {
	start_daemon
	run ! as member flyrec start s --user-stacks
	assert_output --partial 'user-stacks'
	assert_output --partial 'root'
	run -2 flyrec start s -B user-stacks
	assert_output --partial 'the buffer of --user-stacks'
	run -2 flyrec start s --user-stacks -Bb{1..15}
	assert_output --partial "one of a session's 16 buffers"

	flyrec record -q --user-stacks "${QUIET[@]}" -o s.dat sleep 0.5
	flyrec export s.dat --format folded | grep -qE "^sleep;.*$IN_SLEEP 1\$"
	run -1 flyrec export s.dat --weight off-cpu
	assert_output --partial 'no sched_switch'
	run -2 flyrec export s.dat --weight on-cpu
	assert_output --partial 'choose off-cpu'
	run -2 flyrec export s.dat --weight off-cpu --format json
	assert_output --partial 'is for --format folded'
	run -2 flyrec export s.dat --weight off-cpu -e sched_switch
	assert_output --partial 'needs all events'
	run -2 flyrec report s.dat --symbols nowhere
	assert_output --partial '--symbols nowhere: No such file'
}
