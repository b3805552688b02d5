#!/usr/bin/env bats
# Whose markers those of `flyrec mark` are.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# Prints "TASK-PID TEXT" for the markers that begin with "by".
authors() { report "$1" | sed -nE 's/^ *([^ ]+) +\[[0-9]+\].* print: .* (by .*)$/\1 \2/p'; }

# bats test_tags=threads
@test "a script's marks have its pid, in any kind of session and within full pages" {
	start_daemon
	start_quiet stream
	start_quiet copied --transfer copy --compression zstd
	start_quiet window -m 1M
	start_quiet scoped -P 1
	# shellcheck disable=SC2016
	script='flyrec mark by one; flyrec mark by two; echo $$'
	root=$(sh -c "flyrec mark by one && markers $(instance stream) 500 && flyrec mark by two; echo \$\$")
	member=$(as member sh -c "$script")
	flyrec stop -q --all

	for name in stream copied window scoped; do
		assert_equal "$(authors $name.dat | xargs)" \
			"sh-$root by one sh-$root by two sh-$member by one sh-$member by two"
	done
	assert_markers stream.dat 500
}

@test "a mark keeps its pid through a crash, and a member cannot give it another user's" {
	start_daemon
	start_quiet stream --sync-interval 1h
	start_quiet window -m 1M
	setpriv --reuid member --regid member --init-groups flyrec mark by member 3>&- &
	member=$!
	wait $member
	printf '%s\0' '{"method": "io.flyrec.Mark", "parameters": {"text": "by hand"}}' >request
	socat -t 60 - "UNIX-CONNECT:$FLYREC_SOCKET" <request 3>&- &
	client=$!
	wait $client
	markers "$(instance stream)" 200
	kill_daemon
	start_daemon
	assert_no_instances

	for name in stream window; do
		assert_regex "$(authors $name.dat | xargs)" "^[^ ]+-$member by member [^ ]+-$client by hand\$"
	done
}
