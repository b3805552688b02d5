#!/usr/bin/env bats
# Triggers that programs fire.
# shellcheck disable=SC2016,SC2119

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/handover.bash"

SOCKET=/run/flyrec/trigger/socket
FOR_OUTSIDER=(--trigger app --trigger-group outsider)

triggers_of() { flyrec list files --json "$1" | jq -r '.files[].trigger'; }
last_trigger() { triggers_of "$1" | tail -n 1; }
send_raw() { socat -t 60 - "UNIX-CONNECT:$SOCKET"; }

# Runs `asker stall` through a command, until the session s has its Nth file.
stall_until_file() {
	"${@:2}" asker stall 'slow GET /' < <(eventually has_files s "$1")
	has_files s "$1"
}

assert_explains_request() {
	run -0 --separate-stderr flyrec why --json s
	assert_json '.stalls | length == 1'
	assert_json '.stalls[0] | .task == "request" and .cause == "sleep" and .duration_ns >= 3e8'
	assert_json '.stalls[0] as $stall | .trigger | capture("^app: pid (?<pid>[0-9]+) [(]uid 1003[)] took (?<ms>[0-9.]+) ms: slow GET /$") |
		(.pid | tonumber) == $stall.pid and (.ms | tonumber * 1e6 | round) == $stall.duration_ns'
}

# bats test_tags=threads
@test "why explains the thread that asked, also in a container and after the thread has ended" {
	start_daemon
	flyrec start -q s --preset stalls -m 8M -o s.dat "${FOR_OUTSIDER[@]}" --trigger-interval 0
	stall_until_file 1 as outsider
	assert_explains_request
	stall_until_file 2 unshare -pf setpriv --reuid outsider --regid outsider --init-groups
	assert_explains_request

	kill -STOP "$daemon_pid"
	as outsider asker brief 'slow GET /'
	kill -CONT "$daemon_pid"
	eventually has_files s 3
	assert_explains_request
}

@test "a script speaks for itself or for its user's tasks, and no text poses as a claim" {
	start_daemon
	start_quiet s "${FOR_OUTSIDER[@]}" --trigger-interval 0
	# shellcheck disable=SC2016
	pid=$(as outsider sh -c 'flyrec trigger --took 1.5s slow job; echo $$')
	eventually has_files s 1
	assert_equal "$(last_trigger s)" "app: pid $pid (uid 1003) took 1500.000 ms: slow job"

	as outsider flyrec trigger --took 2ms --pid "$daemon_pid" 'not mine'
	eventually has_files s 2
	assert_regex "$(last_trigger s)" '^app: pid [0-9]+ \(uid 1003\) reported 2.000 ms: not mine$'
	refute_regex "$(last_trigger s)" "pid $daemon_pid "

	# shellcheck disable=SC2016
	unshare -pf sh -c 'flyrec trigger --took 2ms inside; read -r pid _ </proc/self/stat; echo $pid >pid'
	eventually has_files s 3
	assert_equal "$(last_trigger s)" "app: pid $(<pid) (uid 0) took 2.000 ms: inside"

	as outsider flyrec trigger $'x (pid 1) took 9.000 ms\n\e[2J\xff'
	eventually has_files s 4
	assert_regex "$(last_trigger s)" '^app: pid [0-9]+ \(uid 1003\): x \(pid 1\) took 9.000 ms\?\?\[2J\?$'
}

@test "each session hears its own users and texts, and a caller gains nothing else" {
	start_daemon
	start_quiet s --trigger 'app:slow *' --trigger-group outsider
	run -1 as member flyrec trigger slow one
	assert_output --partial "no session's --trigger-group has this user"
	as member flyrec start -q own "${QUIET[@]}" --trigger app
	start_quiet shared --trigger app --trigger-group flyrec

	as outsider flyrec trigger quick one
	as member2 flyrec trigger slow two
	as outsider flyrec trigger slow three
	as member flyrec trigger slow four
	eventually has_files s 1
	eventually has_files own 1
	eventually field_is shared '.triggers.fired' 2
	assert_regex "$(triggers_of s)" '^[^:]*:[^:]*: slow three$'
	assert_regex "$(triggers_of own)" '^[^:]*:[^:]*: slow four$'
	assert_equal "$(field s .triggers.suppressed) $(field own .triggers.suppressed)" '0 0'

	run -1 as outsider flyrec dump s
	run -1 as outsider cat s.dat
	run -0 as outsider socat -t 60 - "UNIX-CONNECT:$SOCKET" <<<'0 0 0 slow five'
	assert_output ''
	flyrec stop -q --all
	run -1 as outsider flyrec trigger slow six
	assert_output --partial 'Permission denied'
}

@test "mistakes are named, and what is no request fires nothing" {
	run -1 flyrec trigger nobody
	assert_output --partial 'is a session with --trigger app running?'
	run -2 flyrec trigger --took soon text
	assert_output --partial "'soon' is not a time"
	run -2 flyrec trigger "$(printf '%0161d' 0)"
	assert_output --partial '160 bytes at most'

	start_daemon
	run -2 start_quiet s --trigger-group outsider
	assert_output --partial '--trigger-group needs --trigger app'
	run -2 start_quiet s --trigger app --trigger-group absent
	assert_output --partial "there is no group 'absent'"
	run ! as member flyrec start s "${FOR_OUTSIDER[@]}"
	assert_output --partial 'trigger-group'

	start_quiet s --trigger app
	for message in '' text '1 2 text' '-1 0 0 text' '0 0 99999999999999999999 text'; do
		printf %s "$message" | send_raw
	done
	{ printf '0 0 ' && sleep 0.3 && printf '0 %0200d' 7; } | send_raw
	eventually has_files s 1
	assert_regex "$(triggers_of s)" '\(uid 0\): 0{160}$'
	assert_equal "$(field s .triggers.suppressed)" 0
}

@test "the trigger, its group and its delay go through set, a restart and a crash" {
	start_daemon
	start_quiet s -m 1M --persist --trigger-interval 0
	flyrec set -q s "${FOR_OUTSIDER[@]}" --trigger-delay 1h
	as outsider flyrec trigger first
	eventually field_is s .triggers.fired 1
	restart_daemon
	has_files s 0
	flyrec set -q s --trigger-delay 0
	eventually has_files s 1

	kill_daemon
	start_daemon
	eventually field_is s .state recording
	as outsider flyrec trigger second
	eventually has_files s 2
	assert_regex "$(triggers_of s | xargs)" ': first app: .*: second$'

	flyrec set -q s --trigger-group none
	run -1 as outsider flyrec trigger third
	flyrec set -q s --trigger-group outsider
	flyrec set -q s --trigger traceoff
	run -1 as outsider flyrec trigger fourth
}

@test "one user's interval and delay hold up neither another user nor another trigger" {
	start_daemon
	start_quiet s --trigger app --trigger-group flyrec "${KILL_OF[@]}" --trigger-interval 1h --trigger-delay 1h
	as member flyrec trigger first
	as member flyrec trigger too soon
	as member2 flyrec trigger second
	eventually has_files s 1
	fire
	eventually has_files s 2
	flyrec stop -q s --json >result
	assert_equal "$(jq -c .triggers result)" '{"fired":3,"suppressed":1}'
	assert_regex "$(triggers_of s | xargs)" '1001\): first app: .*1002\): second syscalls:sys_enter_kill'
}

# bats test_tags=threads
@test "a flood is refused by the kernel, and deletes none of the others' dumps" {
	start_daemon
	start_quiet s "${FOR_OUTSIDER[@]}" "${KILL_OF[@]}" --trigger-interval 0 --keep-files 4
	start_quiet other --trigger app:wanted --trigger-group member
	fire
	eventually has_files s 1
	flyrec dump -q s
	flyrec trigger by root
	eventually has_files s 3

	setpriv --reuid outsider --regid outsider --init-groups asker flood again 3>&- &
	flooder=$!
	undo "kill $flooder 2>/dev/null; true"
	eventually logged 'uid 1003 asks for a trigger over 100 times a second'
	eventually eval 'as outsider test ! -w $SOCKET'
	as member flyrec trigger wanted
	eventually has_files other 1
	eventually field_is s '.total.files > 6' true
	kill $flooder

	eventually as outsider flyrec trigger calm
	eventually eval '[[ $(triggers_of s | xargs) =~ ^syscalls.*\ null\ app.*root\ app:[^:]*:\ [a-z]+$ ]]'
	read -r sent _ <<<"$(asker calls 1000)"
	((sent >= 20 && sent <= 100))
}

@test "with a stalled disk a user has one waiting dump, and programs never take the last place" {
	mount_scratch ext4 64M
	start_daemon
	flyrec start -q s "${QUIET[@]}" -o mnt/s.dat --trigger app --trigger-group flyrec "${KILL_OF[@]}" \
		--trigger-interval 0
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	as member flyrec trigger first
	as member flyrec trigger again
	as member2 flyrec trigger second
	flyrec trigger third
	fire
	eventually field_is s '"\(.triggers.fired) \(.triggers.suppressed)"' '3 2'
	fsfreeze -u mnt
	eventually has_files s 3
	assert_regex "$(triggers_of s | xargs)" ': first app: .*: second syscalls:'
}

@test "record without the service takes requests, and a second daemon says that it cannot" {
	flyrec record -q "${QUIET[@]}" --trigger app --trigger-action stop -m 1M -o r.dat -- flyrec trigger now
	run -0 flyrec info r.dat
	assert_output --partial '(uid 0): now'
	[ ! -e $SOCKET ]

	start_daemon
	start_quiet s --trigger app
	run -0 flyrec record --socket /run/absent "${QUIET[@]}" --trigger app -o second.dat -- true
	assert_output --partial "another flyrecd is listening on $SOCKET"
}
