#!/usr/bin/env bats
# Who may do what, and users' text staying text.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

make_homes() {
	install -d -o member -g member -m 700 home
	install -d -m 755 roots
}

# bats test_tags=threads
@test "a member of the group records into their own directory, with symbols" {
	make_homes
	start_daemon
	cd home
	run -0 as member flyrec record -e timer:hrtimer_start sh -c 'id -un; sleep 0.1'
	assert_line member
	assert_equal "$(stat -c '%U %a' trace.dat)" 'member 600'
	trace-cmd report | grep -q function=hrtimer_wakeup

	as member flyrec start "${QUIET[@]}"
	run -0 as member flyrec stop --json
	assert_equal "$(stat -c '%U %a' "$(jq -r .file <<<"$output")")" 'member 600'
}

@test "others are refused by the socket's mode, and by their credentials" {
	start_daemon
	run -1 as outsider flyrec status
	assert_output --partial 'join the flyrec group'
	chmod 666 "$FLYREC_SOCKET"
	run -1 as outsider flyrec status
	assert_output --partial 'only root and the flyrec group'
}

@test "a member cannot make the daemon create, replace or delete what they could not" {
	make_homes
	install -d -m 1777 shared
	install -d -g flyrec -m 700 closed
	echo precious | tee roots/s.dat shared/s.dat >roots/target
	ln -s /work/roots/target home/link.dat
	ln -s /work/roots/target home/part.dat.part
	ln -s /work/roots/new home/dangling.dat.part
	ln -s /work/roots home/roots
	start_daemon

	for path in roots/s.dat roots/new.dat shared/s.dat home/{link,part,dangling,roots/s}.dat; do
		run -1 as member flyrec start "${QUIET[@]}" -o "$path"
	done
	for path in /work/closed/s.dat /proc/self/cwd/shared/new.dat; do
		printf '{"method": "io.flyrec.Start", "parameters": {"options":
			[{"key": "output", "value": "%s"}]}}\0' $path >request
		run -0 as member socat -t 60 - "UNIX-CONNECT:$FLYREC_SOCKET" <request
		assert_output --partial io.flyrec.Failed
	done

	assert_equal "$(echo roots/* shared/* closed/*)" 'roots/s.dat roots/target shared/s.dat closed/*'
	assert_equal "$(sort -u roots/* shared/*)" precious
}

@test "swapping the directory or the name in mid-recording redirects nothing" {
	make_homes
	echo precious >roots/s.dat
	install -d -o member home/out
	start_daemon
	as member flyrec start s "${QUIET[@]}" -o home/out/s.dat
	mv home/out home/moved
	ln -s /work/roots home/out
	ln -s /work/roots/s.dat home/moved/s.dat
	as member flyrec stop
	assert_equal "$(echo roots/*) $(cat roots/s.dat)" 'roots/s.dat precious'
	assert_finished home/moved/s.dat
}

@test "recovery has only the rights of the session's owner" {
	make_homes
	start_daemon
	as member flyrec start mine "${QUIET[@]}" -o home/mine.dat
	install -d -o member home/out
	as member flyrec start moved "${QUIET[@]}" -o home/out/s.dat
	kill_daemon
	mv home/out/s.dat.part roots/
	echo precious >roots/s.dat
	rmdir home/out
	ln -s /work/roots home/out

	start_daemon
	eventually has_ended mine
	eventually has_ended moved
	assert_finished home/mine.dat
	assert_equal "$(cat roots/s.dat)" precious
	field moved .error | grep -q 'Permission denied'
	field moved .error | grep -q 'flyrec recover'
	assert_no_instances
}

@test "a member stops only their own sessions" {
	make_homes
	start_daemon
	start_quiet roots
	as member flyrec start mine "${QUIET[@]}" -o home/s.dat
	run -1 as member flyrec stop roots
	assert_output --partial "is another user's"
	run -1 as member2 flyrec stop mine
	run -0 as member2 flyrec stop --all --json
	assert_json '.sessions == []'
	run -0 as member flyrec stop --json
	assert_json '.name == "mine"'
	assert_equal "$(field roots .state)" recording
}

@test "a session's name cannot leave its directory" {
	start_daemon
	for name in ../up a/b . .. 'a b' '' "$(printf '%041d' 0)" 's+names'; do
		run -0 call "{\"method\": \"io.flyrec.Start\", \"parameters\": {\"name\": \"$name\"}}"
		assert_json '.parameters.message | test("cannot name a session")'
	done
	assert_no_instances
}

@test "odd text stays text in JSON, the log, terminals and the trace" {
	start_daemon
	mkdir $'dir\xff'
	name=$'a "b"\n\e[31m\'$(x) %s.dat'
	run -0 flyrec start s "${QUIET[@]}" -o $'dir\xff/'"$name"
	assert_output --partial 'a "b"\x0a\x1b[31m'
	assert_equal "$(field s .file)" "/work/dir?/$name"
	flyrec mark $'one\ntwo \e[0m %n \xff é'
	kill_daemon
	start_daemon
	eventually has_ended s

	run -0 flyrec stop
	refute_output --partial $'\e'
	run -1 grep -c $'\e' log
	run -1 grep -vc '^flyrecd: ' log
	report $'dir\xff/'"$name" | grep -qF ': one\x0atwo \x1b[0m %n \xff é'

	run -2 flyrec start -e $'x\nsched\e'
	assert_equal "${#lines[@]}" 1
	start_quiet t
	run -2 flyrec mark "$(printf '%01001d' 0)"
	assert_output --partial 'from 1 to 1000 bytes'
}
