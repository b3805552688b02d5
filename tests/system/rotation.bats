#!/usr/bin/env bats
# Rotation, retention, and what a fleet needs: hooks, metrics and watching.

# shellcheck disable=SC2016,SC2034
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

configure() {
	printf '%s\n' '[session s]' 'event = sys_enter_reboot' 'kallsyms = none' \
		'output = /work/s.dat' "$@" >flyrecd.conf
}

write_hook() {
	printf '%s\n' '#!/bin/sh' "$@" >hook
	chmod +x hook
}

count_files() { compgen -G 's-*.dat' | wc -l; }
sequences() { flyrec list files --json s | jq -c '[.files[].sequence]'; }

@test "markers over many rotations appear once, and the directory keeps to its budget" {
	rotations=$(rounds 15 50) budget=$((rotations * 60 * 1024))
	mkdir kept
	write_hook 'ln "$1" /work/kept/' 'du -cb /work/s-*.dat | tail -n 1 | cut -f1 >>/work/sizes'
	configure 'rotate-size = 64k' 'buffer-size = 64' "keep-size = $budget" 'on-complete = /work/hook'
	start_daemon
	flyrec start -q s
	written=0
	until (($(field s .total.files) >= rotations)); do
		markers "$(instance s)" 160 -f $written -s 900 -w 30 -p 150000
		written=$((written + 160))
	done
	run -0 --separate-stderr flyrec stop --json
	assert_json ".total.events == 2 * $written and .total.lost == 0"
	total=$(jq .total.files <<<"$output")
	eventually eval '[ "$(wc -l <sizes)" = "$total" ]'

	assert_markers "$(printf '%s ' kept/*)" $written
	assert_finished "$(compgen -G 'kept/s-00000010-*')"
	note "$total files; at most $(sort -n sizes | tail -n 1) bytes of them at once"
	(($(sort -n sizes | tail -n 1) <= budget && $(count_files) < total))
}

# bats test_tags=threads
@test "time, the command and the signal rotate, and each file stands alone" {
	start_daemon
	start_quiet s -b 32
	tasks "$(instance s)" -- early
	run -0 --separate-stderr flyrec rotate --json
	assert_json '.file == "/work/s.dat" and .reason == "rotate" and .events == 1'
	report s.dat | grep -q '^ *early-.*named 0'

	kill -STOP "$daemon_pid"
	markers "$(instance s)" 1000
	kill -CONT "$daemon_pid"
	kill -s RTMIN+1 "$daemon_pid"
	eventually field_is s .total.files 2
	run -0 flyrec info --json s-00000001-*.dat
	assert_json '.lost > 0 and .events + .lost == 2000'

	markers "$(instance s)" 10
	run -3 --separate-stderr flyrec stop --json --strict
	assert_json '.events == 20 and .lost == 0 and .total.events + .total.lost == 2021'

	start_quiet t --rotate-time 500ms
	eventually field_is t '.total.files >= 2' true
	assert_equal "$(flyrec list files --json t | jq -r '.files[0].reason')" rotate-time
}

@test "retention goes on after a restart, and deletes only what the session made" {
	configure 'autostart = yes' 'keep-files = 3'
	touch s-00000000-guest-19700101T000000Z.dat
	start_daemon
	eventually field_is s .state recording
	for _ in 1 2 3; do flyrec rotate -q; done
	echo mine >"$(compgen -G 's-00000002-*')"
	stop_daemon
	start_daemon
	eventually field_is s .state recording
	flyrec rotate -q
	flyrec rotate -q
	assert_equal "$(sequences)" '[4,5,6]'
	assert_equal "$(count_files)" 5
}

# bats test_tags=slow
@test "SIGKILL in mid-rotation loses nothing, and the session comes back" {
	configure 'autostart = yes' 'sync-interval = 1h'
	DAEMON=flyrecd-faulty start_daemon
	eventually field_is s .state recording
	markers "$(instance s)" 50
	fault fail $CHANGES 0
	flyrec rotate -q
	read -r steps _ <<<"$(fault off)"
	rm s.dat

	for step in $(some_of "$steps" 2); do
		markers "$(instance s)" 50 -t first
		flyrec rotate -q
		markers "$(instance s)" 50
		fault kill $CHANGES "$step"
		flyrec rotate -q || true
		eventually eval "! kill -0 $daemon_pid"
		echo "step $(fault off)"
		kill_daemon
		markers "$(instance s)" 20 -t late

		DAEMON=flyrecd-faulty start_daemon
		eventually field_is s .state recording
		assert_equal "$(echo /work/*.part*)" "$(field s .file).part"
		flyrec stop -q s
		assert_markers "$(echo s*.dat)" 50 2 first
		assert_markers "$(echo s*.dat)" 20 2 late
		read -r count duplicates _ <<<"$(tally_markers "$(echo s*.dat)")"
		lost=$(flyrec list files --json | jq '[.files[].lost] | add')
		assert_equal "$((count + lost)) $duplicates" '100 0'
		rm s*.dat
		flyrec start -q s
	done
}

@test "a hook gets the file and its facts, is retried, and keeps its file from retention" {
	write_hook 'echo "$# $1 $2 $FLYREC_SESSION $FLYREC_REASON $FLYREC_EVENTS $FLYREC_ATTEMPT" >>/work/ran' \
		'[ -e /work/works ]'
	configure 'on-complete = /work/hook first' 'on-complete-retries = 100' 'keep-files = 1' 'output = /work/a b.dat'
	start_daemon
	run -1 as member flyrec start s
	assert_output --partial 'only root'
	flyrec start -q s
	markers "$(instance s)" 5
	flyrec rotate -q
	flyrec rotate -q
	eventually field_is s '.hooks.failed >= 2' true
	assert_equal "$(sed -n 2p ran)" '2 first /work/a b.dat s rotate 10 2'
	assert_equal "$(sequences)" '[1,2]'

	# The queue outlasts the daemon.
	stop_daemon
	touch works
	start_daemon
	eventually eval '[ "$(flyrec list files --json | jq "[.files[].awaits_hook] | any")" = false ]'
	flyrec start -q s
	assert_equal "$(sequences)" '[3]'
}

# bats test_tags=slow
@test "a hook that hangs is ended, delays nothing, and shows in the metrics" {
	write_hook 'sleep 1000 & echo $! >/work/child' wait
	configure 'on-complete = /work/hook' 'on-complete-timeout = 2s' 'on-complete-retries = 0' \
		'[daemon]' 'metrics-file = /work/flyrec.prom'
	start_daemon
	flyrec start -q s
	markers "$(instance s)" 5
	flyrec rotate -q
	eventually grep -qx 'flyrec_abandoned_hooks_total{session="s"} 1' flyrec.prom
	logged '/work/hook was ended after 2 s; giving up'
	refute grep -qs '^State:.*sleeping' "/proc/$(<child)/status"

	run -0 cat flyrec.prom
	assert_line 'flyrec_session_recording{session="s"} 1'
	assert_line 'flyrec_events_total{session="s"} 10'
	assert_line '# TYPE flyrec_files_total counter'
	refute grep -vE '^(# (HELP|TYPE) flyrec_[a-z_]+ .+|flyrec_[a-z_]+(\{(session="s"|version=".*")\})? [0-9.]+)$' flyrec.prom
	assert_line "flyrec_build_info{version=\"$(flyrec --version | cut -d' ' -f2)\"} 1"
	assert_equal "$(stat -c %a flyrec.prom)" 644
	assert_equal "$(flyrec status --watch --json | head -n 2 | jq -s length)" 2
	write_hook
}

# bats test_tags=slow
@test "descriptors, threads and the session file are after many files what they were after 10" {
	usage() { find "/proc/$daemon_pid"/{fd,task} -mindepth 1 -maxdepth 1 ! -lname 'pipe:*' | wc -l; }
	pipe_ends() { find "/proc/$daemon_pid/fd" -lname 'pipe:*' | wc -l; }
	save() {
		for ((i = 0; i < $1; i++)); do
			printf '{"method":"io.flyrec.%s"}\0' Dump Rotate
		done | talk | grep -c '"state":"complete"'
	}
	start_daemon
	start_quiet s --keep-files 2 --queue-size 2M
	start_quiet f -m 64 --keep-files 2
	markers "$(instance f)" 1000
	assert_equal "$(save 10)" 20
	before=$(usage) ends_before=$(pipe_ends)
	count=$(rounds 15 1000)
	assert_equal "$(save "$count")" $((2 * count))
	eventually eval '(($(usage) <= before))'
	# The queue makes its second pipe only when it needs it.
	note "$ends_before ends of pipes, and then $(pipe_ends)"
	(($(pipe_ends) <= ends_before + 2))
	assert_equal "$(echo state/files/* | wc -w) $(echo ./*.dat | wc -w)" '4 4'
	(($(cat state/sessions/*.json | wc -c) < 160 * 1024))
}
