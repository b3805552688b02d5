#!/usr/bin/env bats
# Ctrl-C in `record --host`.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/stream.bash
. "$BATS_TEST_DIRNAME/stream.bash"

# Debian has no OpenSSH 9.6, so a wrapper stands in for that version's unblocking of SIGINT.
# bats test_tags=slow
@test "Ctrl-C ends record --host cleanly with an ssh that unblocks SIGINT" {
	start_sshd
	mkdir bin
	printf '#!/bin/sh\nexec unblock-signals /usr/bin/ssh "$@"\n' >bin/ssh
	chmod +x bin/ssh
	PATH=/work/bin:$PATH setsid env --default-signal=INT flyrec record --host board --session s "${QUIET[@]}" \
		-o t.dat sh -c 'touch /work/began; sleep 1001' 2>said 3>&- &
	local client=$! status=0
	eventually test -e began
	markers "$(instance s)" 200
	kill -INT -- -$client
	wait $client || status=$?

	assert_equal $status 130
	assert_regex "$(<said)" '^Saved /work/t.dat: .*, 400 events, 0 lost'
	assert_markers t.dat 200
	assert_no_instances
}
