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

@test "50 restarts, some into another build, lose and double no marker of a stream or a window" {
	start_service flyrecd
	cp /usr/sbin/flyrecd this-build
	cd /var/tmp
	undo rm -f '/var/tmp/*.dat*'
	undo 'install /work/this-build /usr/sbin/flyrecd'
	start_quiet stream
	start_quiet window -m 8M
	keep_writing stream window
	for restart in $(seq 50); do
		case $((restart % 10)) in
		3) flyrec dump -q window -o early.dat ;;
		5) install /opt/other-build/flyrecd /usr/sbin/flyrecd ;;
		8) install /work/this-build /usr/sbin/flyrecd ;;
		esac
		systemctl reset-failed flyrecd
		systemctl restart flyrecd
	done
	stop_writing

	flyrec stop -q --all --strict
	assert_markers stream.dat "$written"
	assert_markers window.dat "$written"
}

@test "sessions go through restarts in a directory that the service's sandbox has read-only" {
	start_service flyrecd
	start_quiet stream
	start_quiet window -m 1M
	for first in 0 10; do
		for name in stream window; do markers "$(instance $name)" 10 -f $first; done
		systemctl restart flyrecd
	done
	flyrec rotate -q stream
	flyrec stop -q --all --strict
	assert_markers stream.dat 20
	assert_markers window.dat 20
	assert_equal "$(property NFileDescriptorStore)" 0
}

@test "the service is ready once its sessions record, refuses a bad reload, and outlives a hook's OOM kill" {
	mkdir -p /etc/flyrec /run/systemd/system/flyrecd.service.d
	printf '[Service]\nMemoryMax=64M\nMemorySwapMax=0\n' >/run/systemd/system/flyrecd.service.d/memory.conf
	undo 'rm -r /run/systemd/system/flyrecd.service.d; systemctl daemon-reload'
	systemctl daemon-reload
	printf '#!/bin/sh\nexec tail /dev/zero\n' >hook
	chmod +x hook
	printf '%s\n' '[session s]' 'autostart = yes' 'kallsyms = none' 'event = sys_enter_reboot' \
		'on-complete = /work/hook' 'on-complete-retries = 0' >/etc/flyrec/flyrecd.conf
	start_service flyrecd
	assert_equal "$(<"$(instance s)/tracing_on")" 1

	pid=$(property MainPID)
	echo 'filter = nosuch == 1' >>/etc/flyrec/flyrecd.conf
	run -1 systemctl reload flyrecd
	flyrec rotate -q s
	eventually field_is s .hooks.failed 1
	assert_equal "$(property MainPID) $(field s .state)" "$pid recording"
}

@test "a container that has only the trigger socket fires a dump, also while the service restarts" {
	start_service flyrecd
	run -1 as outsider flyrec trigger nobody listens
	flyrec start -q s --preset stalls -m 8M --trigger app --trigger-group outsider --trigger-interval 0
	touch socket
	mount --bind /run/flyrec/trigger/socket socket
	undo umount /work/socket
	container=(env FLYREC_TRIGGER_SOCKET=/work/socket unshare -pf setpriv --reuid outsider --regid outsider --init-groups)

	systemctl restart flyrecd
	"${container[@]}" asker stall slow < <(eventually field_is s .total.files 1)
	run -0 --separate-stderr flyrec why --json s
	assert_json '(.trigger | test("uid 1003. took")) and .stalls[0].task == "request"'
	run -1 as outsider flyrec dump s
	run -1 as outsider cat "$(field s .file)"

	# systemd starts the next daemon for the request, which has waited in the socket.
	systemctl kill --kill-who=main -s RTMIN+2 flyrecd
	# shellcheck disable=SC2016
	eventually eval '[ "$(property ActiveState)" = inactive ]'
	"${container[@]}" flyrec trigger between two daemons
	eventually journal_has 'between two daemons'

	systemctl stop flyrecd
	run -1 "${container[@]}" flyrec trigger starts no service
	assert_equal "$(property ActiveState)" inactive
}
