#!/usr/bin/env bats
# Bad input gets a message with its cause and the fix, and changes nothing.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

assert_nothing_changed() {
	assert_no_instances
	assert_equal "$(find /work -name '*.dat*' -o -name '*.json')" ""
}

@test "unknown events and clocks are all named, with suggestions" {
	start_daemon
	run -2 flyrec start -o s.dat -e sched:sched_swich -e irq -e shed -e 'zz*' -C sundial
	assert_line 'flyrec: cannot enable sched:sched_swich: no such event (did you mean sched:sched_switch?)'
	assert_line 'flyrec: cannot enable shed: no such event (did you mean sched?)'
	assert_line --partial 'cannot enable zz*: no such event'
	assert_line --partial "no such clock 'sundial'; this kernel has boot, counter"
	assert_nothing_changed
	run -0 flyrec status
	assert_line --index 0 --partial 'No sessions.'
}

@test "bad flags, values and events are named together" {
	run -2 flyrec record --durtion=3 -b lots --kallsyms some -k --dur=1 -e nothing touch ran
	assert_line 'flyrec: unknown flag --durtion (did you mean --duration?)'
	assert_line --partial "buffer-size: 'lots' is not a size"
	assert_line --partial "kallsyms: 'some' is"
	assert_line --partial "trace-cmd's -k is not offered"
	assert_line --partial 'unknown flag --dur;'
	assert_line --partial 'cannot enable nothing'
	[ ! -e ran ]
	assert_nothing_changed
}

@test "a command does not run if its recording cannot start" {
	run -2 --separate-stderr flyrec record --json -e nothing touch ran
	assert_json '.error | test("no such event")'
	[ ! -e ran ]
}

@test "an output that cannot be written is refused" {
	mkdir directory.dat
	ln -s /etc/passwd link.dat
	mount_scratch tmpfs 1M
	mount -o remount,ro mnt
	run -1 flyrec record -o missing/s.dat true
	assert_output --partial 'missing/: No such file or directory; choose another place'
	run -1 flyrec record "${QUIET[@]}" -o mnt/s.dat true
	assert_output --partial 'Read-only file system; choose a writable directory'
	run -1 flyrec record -o directory.dat true
	assert_output --partial 'is a directory'
	run -1 flyrec record -o link.dat true
	assert_output --partial 'is a symbolic link'
	run -1 flyrec record -o /dev/zero true
	assert_output --partial 'is not a regular file'
	run -2 flyrec record -o "$(printf '%0250d' 0)" true
	assert_output --partial 'is longer than'
	rm -r ./*.dat
	assert_nothing_changed
}

@test "a name, a file or an instance that is in use is refused, and left alone" {
	start_daemon
	start_quiet s
	run -1 start_quiet s
	assert_output --partial 'session s is running already'
	run -1 start_quiet other -o s.dat
	assert_output --partial 'is being written by a running session'
	echo precious >other.dat.part
	run -1 start_quiet other
	assert_output --partial 'flyrec recover'
	assert_equal "$(cat other.dat.part)" precious

	mkdir "$(instance foreign)"
	run -1 start_quiet foreign
	assert_output --partial 'instance flyrec-foreign exists already'
	rmdir "$(instance foreign)"
	flyrec stop s
	assert_finished s.dat
}

@test "without permission, the message says how to get it" {
	chmod 777 .
	run -1 as outsider env -u FLYREC_STATE_DIR flyrec record true
	assert_output 'flyrec: cannot open tracefs at /sys/kernel/tracing: Permission denied; run as root, or start the flyrecd service and join the flyrec group'
	assert_nothing_changed
}

@test "an unmounted tracefs is mounted unseen, or the message says how" {
	unmounted() { unshare -m sh -c 'umount /sys/kernel/tracing && exec "$@"' - "$@"; }
	run -0 unmounted flyrec record "${QUIET[@]}" sh -c 'flyrec mark there; ! grep tracefs /proc/mounts'
	report trace.dat | grep -q ': there$'

	run -1 unmounted setpriv --reuid outsider flyrec list events
	assert_output --partial 'mount -t tracefs nodev /sys/kernel/tracing'
	DAEMON_FLAG=--tracefs=/work start_daemon
	run -1 flyrec start
	assert_output --partial 'tracefs is not mounted at /work'
}

@test "commands that need the service say how to start it" {
	run -1 flyrec start
	assert_output --partial 'systemctl start flyrecd'
	run -2 flyrec strat
	assert_output --partial 'did you mean start?'
	run -2 flyrec mark
	assert_output --partial 'usage: flyrec mark'
	run -2 flyrecd --sokcet x
	assert_output --partial 'unknown flag --sokcet'
}

@test "a second daemon does not take the socket" {
	start_daemon
	run -1 flyrecd
	assert_output --partial 'another flyrecd is listening'
	run -1 flyrecd --socket /work/flyrecd.conf
	assert_output --partial 'is no socket'
	daemon_is_up
}
