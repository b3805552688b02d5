#!/usr/bin/env bats
# The installed units, in a guest that systemd booted.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"

# shellcheck source=tests/system/boots/service.bash
. "$BATS_TEST_DIRNAME/service.bash"

@test "the service records through the command line, and stopping it completes the file" {
	start_service flyrecd
	assert_equal "$(property Type) $(property ActiveState)" 'notify active'
	start_quiet one
	markers "$(instance one)" 100
	flyrec stop one
	assert_markers one.dat 100

	start_quiet two
	markers "$(instance two)" 100
	systemctl stop flyrecd
	assert_equal "$(property Result) $(property ExecMainStatus)" 'success 0'
	assert_finished two.dat
	assert_markers two.dat 100
	eventually journal_has 'two: completed /work/two.dat (shutdown)'
}

@test "systemctl kill starts and stops a session, and reload rereads the configuration" {
	start_service flyrecd
	mkdir -p /etc/flyrec
	printf '[session s]\nsignals = yes\nkallsyms = none\n' >/etc/flyrec/flyrecd.conf
	systemctl reload flyrecd
	eventually journal_has 'reloaded the configuration'
	systemctl kill -s USR1 flyrecd
	eventually field_is s .state recording
	file=$(field s .file)
	flyrec mark by signal
	systemctl kill -s USR2 flyrecd
	eventually test -e "$file"
	assert_finished "$file"
	report "$file" | grep -q ': by signal$'
}

@test "the socket starts the service for a member, and for nobody else" {
	start_service flyrecd.socket
	run -1 as outsider flyrec status
	assert_equal "$(property ActiveState)" inactive
	as member flyrec start "${QUIET[@]}"
	run -0 as member flyrec stop --json
	assert_json '.file | startswith("/var/lib/flyrec/default-")'
}

@test "the watchdog is fed, and a service that hangs is restarted and recovers its file" {
	mkdir -p /run/systemd/system/flyrecd.service.d
	undo rm -r /run/systemd/system/flyrecd.service.d
	printf '[Service]\nWatchdogSec=6\nWatchdogSignal=KILL\n' \
		>/run/systemd/system/flyrecd.service.d/test.conf
	systemctl daemon-reload
	start_service flyrecd
	cd /var/tmp
	undo rm /var/tmp/s.dat
	start_quiet s
	markers "$(instance s)" 100
	eventually field_is s '.elapsed_ms > 7000' true
	assert_equal "$(property NRestarts)" 0

	systemctl kill -s STOP flyrecd
	eventually test -e s.dat
	assert_equal "$(property NRestarts)" 1
	assert_markers s.dat 100
}
