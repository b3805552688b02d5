#!/usr/bin/env bats
# The daemon's signals and configuration.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

quiet_section() {
	printf '%s\n' "[session $1]" 'event = syscalls:sys_enter_reboot' 'kallsyms = none' \
		"output = /work/$1.dat" "${@:2}"
}

reload() {
	local before
	before=$(grep -c 'configuration$' log) || true
	kill -HUP "$daemon_pid"
	eventually eval "[ \$(grep -c 'configuration$' log) -gt $before ]"
}

@test "SIGUSR1 starts the default session and SIGUSR2 stops it" {
	start_daemon
	kill -USR1 "$daemon_pid"
	eventually field_is default .state recording
	file=$(field default .file)
	kill -USR2 "$daemon_pid"
	eventually logged "default: completed $file"
	assert_finished "$file"
	report "$file" | grep -q sched_switch
}

@test "signals act on the sessions that ask for them, and never on a record" {
	{
		quiet_section a 'signals = yes'
		quiet_section b 'autostart = yes'
		quiet_section c 'signals = yes'
	} >flyrecd.conf
	start_daemon
	flyrec record --session c -o c.dat 2>err 3>&- &
	client=$!
	eventually field_is c .state recording
	kill -USR1 "$daemon_pid"
	eventually field_is a .state recording
	kill -s RTMIN "$daemon_pid"
	kill -USR2 "$daemon_pid"
	eventually logged 'a: completed'
	assert_equal "$(field b .state) $(field c .state)" 'recording recording'
	kill -INT $client
	wait $client
}

# bats test_tags=slow
@test "when start and stop are both pending, the one that changes the state goes first" {
	both() { kill -STOP "$1" && kill -USR1 "$1" && kill -USR2 "$1" && kill -CONT "$1"; }
	quiet_section s 'signals = yes' >flyrecd.conf
	start_daemon
	both "$daemon_pid"
	eventually logged 's: completed'
	eventually test ! -e "$(instance s)"

	flyrec start s
	flyrec mark first
	both "$daemon_pid"
	eventually eval 'report s.dat | grep -q ": first$"'
	eventually field_is s .state recording
}

@test "SIGTERM and SIGINT complete every file and exit 0" {
	for signal in TERM INT; do
		start_daemon
		start_quiet one
		start_quiet two
		markers "$(instance one)" 100
		markers "$(instance two)" 30
		kill -s $signal "$daemon_pid"
		wait "$daemon_pid"
		daemon_pid=''
		assert_finished one.dat
		assert_markers one.dat 100
		assert_markers two.dat 30
		assert_no_instances
		[ ! -e "$FLYREC_SOCKET" ]
		rm ./*.dat
	done
}

@test "a configured session needs no options, and conf.d goes on in name order" {
	quiet_section s 'buffer-size = 64' 'clock = global' >flyrecd.conf
	mkdir conf.d
	printf '[session s]\nclock = mono\nevent = sched_switch\n' >conf.d/20-late.conf
	printf '[session s]\nclock = boot\n' >conf.d/10-early.conf
	echo rubbish >conf.d/30-ignored.conf.dpkg-old
	start_daemon
	flyrec start s
	grep -qF '[mono]' "$(instance s)/trace_clock"
	assert_equal "$(wc -l <"$(instance s)/set_event")" 2
	assert_equal "$(field s .file)" /work/s.dat
}

# bats test_tags=threads
@test "SIGHUP restarts what changed, stops what went, and leaves the rest running" {
	for name in same changed gone; do quiet_section $name 'autostart = yes'; done >flyrecd.conf
	start_daemon
	for name in same changed gone; do eventually field_is $name .state recording; done
	flyrec mark before

	for name in same new changed; do quiet_section $name 'autostart = yes'; done >flyrecd.conf
	echo 'clock = mono' >>flyrecd.conf
	reload
	eventually logged 'gone: completed'
	eventually logged 'changed: completed'
	for name in new changed; do eventually field_is $name .state recording; done
	grep -qF '[mono]' "$(instance changed)/trace_clock"
	[ ! -e same.dat ]
	flyrec stop same
	for name in same changed gone; do report $name.dat | grep -q ': before$'; done
}

@test "a bad configuration changes nothing at SIGHUP, and fails --check-config" {
	quiet_section s 'autostart = yes' >flyrecd.conf
	run -0 flyrecd --config flyrecd.conf --check-config
	start_daemon
	eventually field_is s .state recording

	printf '[session other]\nautostart = yes\nevent = shed\nbufer-size = 1\n' >flyrecd.conf
	reload
	logged "flyrecd.conf:3: cannot enable shed"
	logged "keeping the earlier configuration"
	run -0 flyrec status --json
	assert_json '[.sessions[] | .name, .state] == ["s", "recording"]'

	run -2 flyrecd --config flyrecd.conf --check-config
	assert_line --partial "flyrecd.conf:3: cannot enable shed: no such event"
	assert_line --partial "flyrecd.conf:4: unknown option 'bufer-size' (did you mean buffer-size?)"
	run -2 flyrecd --config flyrecd.conf --socket /work/other
	run -2 flyrecd --config missing.conf
	assert_output --partial 'cannot read missing.conf'
}

@test "a log that nobody reads does not stop the daemon" {
	mkfifo fifo
	exec 7<>fifo
	dd if=/dev/zero of=fifo oflag=nonblock bs=4k status=none 2>/dev/null || true
	flyrecd --config flyrecd.conf >fifo 2>&1 3>&- 7>&- &
	daemon_pid=$!
	eventually daemon_is_up
	start_quiet s
	flyrec stop
	assert_finished s.dat
	exec 7>&-
}
