#!/usr/bin/env bats
# After `set`, a session behaves as one that was started with those options.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/handover.bash"

@test "a new --trigger-interval and --trigger-delay count from the last firing" {
	start_daemon
	start_quiet s "${KILL_OF[@]}" --trigger-interval 1h --trigger-delay 1h
	fire 5000001
	eventually field_is s .triggers.fired 1
	flyrec set s --trigger-delay 0s
	eventually has_files s 1

	flyrec set s --trigger-interval 1ms
	fire 5000001
	eventually field_is s '.triggers.fired + .triggers.suppressed' 2
	assert_equal "$(field s .triggers.fired)" 2

	flyrec set s --trigger-interval 1h
	fire 5000001
	eventually field_is s '.triggers.fired + .triggers.suppressed' 3
	assert_equal "$(field s .triggers.fired)" 2
}

@test "an event that is removed and added again has no filter" {
	start_daemon
	start_quiet s -e sys_enter_kill -f 'pid == 5000001'
	flyrec set s -v -e sys_enter_kill
	flyrec set s -e sys_enter_kill
	fire 5000002
	flyrec set s -e sys_enter_kill -f 'pid == 5000003'
	fire 5000001
	fire 5000003
	flyrec stop s
	assert_equal "$(report s.dat | grep -Eo '4c4b4[123]' | xargs)" '4c4b42 4c4b43'
}

@test "emptying a list takes the options that go with it, and a stream's pending stop" {
	start_daemon
	start_quiet s "${KILL_OF[@]}" --trigger-action stop --trigger-delay 1h -P $$ -c
	start_quiet f "${KILL_OF[@]}" --trigger-delay 1h
	fire 5000001
	for name in s f; do
		eventually field_is $name .triggers.fired 1
		flyrec set $name --trigger none
	done
	eventually has_files f 1

	flyrec set s -P none
	assert_equal "$(<"$(instance s)/set_event_pid")" ''
	run -0 flyrec stop --json s
	assert_json '(.sessions[0]? // .) | .reason == "stopped" and .trigger == null'
}
