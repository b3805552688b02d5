#!/usr/bin/env bats
# A daemon that is killed costs at most what came after its last checkpoint.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# A new daemon completes s.dat with at least the first COUNT markers, and cleans up.
assert_recovers() {
	start_daemon
	eventually has_ended s
	run -0 --separate-stderr flyrec stop --json s
	assert_finished "$1"
	assert_markers_at_least "$1" "$2"
	assert_json ".reason == \"recovered\" and .events == $marker_count and .lost_exact"
	assert_no_instances
}

kill_after_a_checkpoint() {
	start_daemon
	start_quiet s
	markers "$(instance s)" 200
	await_checkpoint s
	assert_markers s.dat.part 200
	kill_daemon
	assert_markers s.dat.part 200
	assert_equal "$(report s.dat.part | grep -c '^ *markers-')" 400

	markers "$(instance s)" 100 -f 200
	assert_recovers s.dat 300
	assert_json '.lost == 0 and .warnings == []'
	assert_equal "$(report s.dat | grep -c '^ *markers-')" 600
}

# bats test_tags=threads
@test "the partial file opens as it is, and the next start adds what the ring holds" { kill_after_a_checkpoint; }
# bats test_tags=threads
@test "so does a compressed one" {
	compress
	kill_after_a_checkpoint
}

@test "rare events share a page, and are counted right after a kill at any step of a checkpoint" {
	for step in $(some_of 7 2); do
		DAEMON=flyrecd-faulty start_daemon
		start_quiet s --sync-interval 100ms
		for number in 0 1 2; do
			markers "$(instance s)" 1 -f $number
			await_checkpoint s
		done
		assert_markers s.dat.part 3
		flyrec verify s.dat.part

		kill -STOP "$daemon_pid"
		markers "$(instance s)" 1 -f 3
		fault kill pwrite,fdatasync "$step"
		kill -CONT "$daemon_pid"
		wait "$daemon_pid" || true
		echo "killed at step $step: $(fault off)"
		assert_recovers s.dat 3
		assert_json '.events + .lost == 8'
		trace-cmd dump --flyrecord -i s.dat | awk '/of cpu/ { n += $2 } END { exit n < 8192 || n > 16384 }'
		stop_daemon
	done
}

@test "a checkpoint with nothing new writes nothing" {
	# A new task's name would be news, so these use only builtins.
	read_written() {
		local key
		while read -r key written; do
			[ "$key" != write_bytes: ] || break
		done <"/proc/$daemon_pid/io"
	}
	is_quiet_for_a_second() {
		read_written
		before=$written
		read -rt 1 <>silence || true
		read_written
		((written == before))
	}
	mkfifo silence
	start_daemon
	start_quiet s --sync-interval 50ms
	markers "$(instance s)" 1
	eventually eval 'is_quiet_for_a_second || is_quiet_for_a_second'
	markers "$(instance s)" 1 -f 1
	await_checkpoint s
	read_written
	((written > before))
}

@test "what the ring could not hold meanwhile is reported as a gap" {
	start_daemon
	start_quiet s -b 32
	markers "$(instance s)" 20
	await_checkpoint s
	kill_daemon
	markers "$(instance s)" 1000 -f 20
	assert_recovers s.dat 20
	assert_json ".lost == 2040 - $marker_count and .lost > 0"
	logged "a gap of $((2040 - marker_count)) events"
}

# Such a file is no trace until it is recovered, and trace-cmd can take hours over its holes.
is_finishing() { tail -c 4096 "$1" | grep -aq '^flyrec journal$'; }

kill_at_random() {
	start_daemon
	for round in $(seq "$(rounds 3 100)"); do
		start_quiet s -b 256 --sync-interval "$((10 + RANDOM % 300))ms"
		markers "$(instance s)" 1000000 -p $((RANDOM % 20000 + 2000)) 3>&- &
		writer=$!
		sleep "0.$((RANDOM % 9))$((RANDOM % 10))"
		if ((RANDOM % 3 == 0)); then
			flyrec stop -q s 2>/dev/null 3>&- &
			sleep "0.$((RANDOM % 2))$((RANDOM % 10))"
		fi
		kill_daemon
		kill $writer 2>/dev/null || true
		wait

		echo "round $round of seed $SEED"
		if [ -z "$(compgen -G 'state/sessions/*.json')" ]; then
			assert_finished s.dat
			start_daemon
		else
			: >checkpointed
			if [ -e s.dat.part ] && ! is_finishing s.dat.part; then
				report s.dat.part >text
				awk '$6 == "mark" { print $7, $8 }' text | sort >checkpointed
			fi
			assert_recovers s.dat 0
			report s.dat | awk '$6 == "mark" { print $7, $8 }' | sort >recovered
			assert_equal "$(comm -23 checkpointed recovered)" ""
		fi
		rm s.dat
	done
}

@test "SIGKILL at random moments" { kill_at_random; }
# bats test_tags=slow
@test "SIGKILL at random moments, while copying" {
	copy_pages
	kill_at_random
}
# bats test_tags=slow
@test "SIGKILL at random moments, while compressing" {
	compress
	kill_at_random
}

# Kills the daemon at each call that changes something during a stop, or at every few of them.
kill_at_each_step() {
	local stride=$2 step kills=0
	mount_scratch "$1"
	for ((step = 1 + RANDOM % stride; ; step += stride)); do
		DAEMON=flyrecd-faulty start_daemon
		rm -f mnt/s.dat.old
		echo earlier >mnt/s.dat
		start_quiet s -o mnt/s.dat --sync-interval 100ms
		markers "$(instance s)" 40
		await_checkpoint s
		markers "$(instance s)" 20 -f 40
		fault kill $CHANGES $step
		# The last steps come after the answer, and the very last removes the session file.
		{ flyrec stop -q s && stop_daemon; } || kill_daemon
		echo "killed at step $step: $(fault off)"
		[ -n "$(compgen -G 'state/sessions/*.json')" ] || break
		kills=$((kills + 1))

		assert_recovers mnt/s.dat 40
		assert_json '.events + .lost == 120'
		assert_equal "$(cd mnt && echo * && cat s.dat.old)" $'s.dat s.dat.old\nearlier'
		stop_daemon
	done
	assert_markers mnt/s.dat 60
	note "$kills kills on $1"
	[ $((kills * stride)) -ge 12 ]
}

@test "SIGKILL at each step of finishing, where gaps collapse" { kill_at_each_step ext4 "$(rounds 8 1)"; }
# bats test_tags=slow
@test "SIGKILL at each step of finishing, where pages are copied" { kill_at_each_step tmpfs "$(rounds 11 1)"; }
# bats test_tags=slow
@test "SIGKILL at each step of finishing, with spool files" { kill_at_each_step vfat "$(rounds 11 1)"; }

# bats test_tags=slow
@test "SIGKILL at each step of finishing a compressed file" {
	types=(ext4 tmpfs vfat)
	compress
	for number in $(some_of ${#types[@]} 1); do
		kill_at_each_step "${types[number - 1]}" "$(rounds 8 1)"
		unmount_scratch
	done
}

# bats test_tags=slow
@test "SIGKILL at each step of starting leaves nothing behind" {
	stride=$(rounds 5 1)
	for ((step = 1 + RANDOM % stride; ; step += stride)); do
		DAEMON=flyrecd-faulty start_daemon
		fault kill $CHANGES,mkdirat,flock $step
		# The last steps come after the start has been answered.
		if start_quiet s; then
			fault off
			kill_daemon
			assert_recovers s.dat 0
			break
		fi
		echo "killed at step $step: $(fault off)"
		kill_daemon
		start_daemon
		stop_daemon
		assert_no_instances
		assert_equal "$(find . -name '*.part' -o -path './state/sessions/*.json')" ""
		[ ! -e s.dat ] || assert_finished s.dat
	done
	[ "$step" -gt 10 ]
}

@test "a stranger's partial file is not taken for that of a session that never started" {
	DAEMON=flyrecd-faulty start_daemon
	fault kill mkdirat 1
	run -1 start_quiet s
	kill_daemon
	echo precious >s.dat.part
	start_daemon
	eventually logged 'died before the session began'
	assert_equal "$(cat s.dat.part)" precious
}

# bats test_tags=slow
@test "a gap that a power cut left half closed is mended" {
	for type in ext4 xfs; do
		mount_scratch $type
		for state in torn-{pages,gap,journal,size}; do
			unfinished mnt/s.dat "$state"
			flyrec recover -q mnt/s.dat
			assert_finished mnt/s.dat
			assert_equal "$(report mnt/s.dat | grep -c '\[001\].* tick: ')" 40
		done
		unmount_scratch
	done
}

@test "a file whose journal is damaged is not called complete" {
	mount_scratch ext4
	unfinished mnt/s.dat patched
	size=$(stat -c %s mnt/s.dat.part)
	echo damage | dd of=mnt/s.dat.part bs=1 seek=$((size - 4096 + 40)) conv=notrunc status=none
	run -1 flyrec recover mnt/s.dat
	assert_output --partial 'its journal is damaged'
	assert_equal "$(stat -c %s mnt/s.dat.part)" "$size"
}

# bats test_tags=slow
@test "SIGKILL during a recovery is recovered too" {
	start_daemon
	start_quiet s
	markers "$(instance s)" 100
	await_checkpoint s
	kill_daemon
	for step in 3 6 9; do
		fault kill $CHANGES $step
		run -137 flyrecd-faulty --config flyrecd.conf
	done
	fault off
	assert_recovers s.dat 100
}

@test "a private daemon that dies is recovered by the next, which leaves live sessions alone" {
	flyrec record --session live -o live.dat "${QUIET[@]}" 2>live.err 3>&- &
	live=$!
	flyrec record --session s -o s.dat "${QUIET[@]}" 2>err 3>&- &
	doomed=$!
	eventually grep -q Ctrl-C err
	eventually grep -q Ctrl-C live.err
	kill -KILL "$(pgrep -P $doomed flyrecd)"
	wait $doomed || status=$?
	assert_equal "$status" 1
	grep -q 'the daemon died; the trace is in /work/s.dat.part' err
	markers "$(instance s)" 50
	mkdir "$(instance foreign)"

	run -0 flyrec record -o s.dat "${QUIET[@]}" true
	assert_output --partial 's: completed /work/s.dat (recovered)'
	assert_markers s.dat.old 50
	rmdir "$(instance foreign)"
	markers "$(instance live)" 10
	kill -INT $live
	wait $live
	assert_markers live.dat 10
}

@test "an instance or a file that has taken a dead session's name is not touched" {
	start_daemon
	start_quiet s
	start_quiet t
	kill_daemon
	rmdir "$(instance s)"
	mkdir "$(instance s)"
	cp --sparse=always s.dat.part t.dat.part
	start_daemon
	eventually has_ended s
	eventually has_ended t
	assert_equal "$(field s '.state, .lost_exact' | xargs)" 'complete false'
	field t .error | grep -q "another recording's file"
	[ -e t.dat.part ]
	assert_equal "$(cat "$(instance s)/tracing_on")" 1
	rmdir "$(instance s)"
}

# bats test_tags=slow
@test "an autostart session goes on in its file after a crash" {
	printf '[session s]\nautostart=yes\nkallsyms=none\nevent=sys_enter_reboot\noutput=/work/s.dat\n' \
		>flyrecd.conf
	start_daemon
	eventually field_is s .state recording
	markers "$(instance s)" 30
	await_checkpoint s
	kill_daemon
	start_daemon
	eventually field_is s .state recording
	markers "$(instance s)" 30 -f 30
	flyrec stop -q --strict
	assert_markers s.dat 60
}

@test "a record of a later version, or a damaged one, is left alone" {
	install -d -m 700 state/sessions
	echo '{"version": 2}' >state/sessions/later.json
	echo '{"version": 1, "na' >state/sessions/damaged.json
	start_daemon
	eventually logged 'later.json in /work/state alone: a later flyrec wrote it'
	eventually logged 'damaged.json in /work/state alone: it is damaged'
	assert_equal "$(cd state/sessions && echo *)" 'damaged.json later.json'
}

@test "flyrec recover completes a copy elsewhere, as any user" {
	mount_scratch tmpfs
	start_daemon
	start_quiet s
	markers "$(instance s)" 300
	await_checkpoint s
	run -1 flyrec recover s.dat.part
	assert_output --partial 'being written by a running session'
	cp --sparse=always s.dat.part mnt/copy.dat.part
	chown outsider mnt/copy.dat.part

	run -0 --separate-stderr as outsider flyrec recover --json mnt/copy.dat.part
	assert_json '.file == "/work/mnt/copy.dat" and .events == 600 and .lost_exact == false'
	assert_finished mnt/copy.dat
	assert_markers mnt/copy.dat 300
	before=$(cksum mnt/copy.dat)
	flyrec recover mnt/copy.dat
	assert_equal "$(cksum mnt/copy.dat)" "$before"
}

@test "flyrec recover mends a truncated file of trace-cmd's, and refuses what is no trace" {
	flyrec record --session s "${QUIET[@]}" -o own.dat markers "$(instance s)" 200
	trace-cmd convert --file-version 6 -i own.dat -o cut.dat >/dev/null
	truncate -s -10000 cut.dat
	run ! report cut.dat
	run -0 flyrec recover cut.dat
	assert_output --partial 'cut short'
	assert_markers_at_least cut.dat 140

	run -1 flyrec recover /etc/passwd
	assert_output 'flyrec: cannot recover /etc/passwd: not a trace.dat file'
}
