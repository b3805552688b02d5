#!/usr/bin/env bats
# Triggers of sessions that pass to another recorder. These need a kernel with histograms.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/handover.bash"

@test "triggers that fire while no daemon runs give their dumps, once; of pressure, the gap tells" {
	start_daemon
	start_quiet event "${KILL_OF[@]}"
	start_quiet marker --trigger marker:boom --trigger-interval 0
	start_quiet pressure --trigger 'pressure:io 1900ms/2s'
	flyrec mark --session marker boom early
	eventually has_files marker 1
	restart_daemon
	hand_over
	fire 5000001
	echo 'boom late' >"$(instance marker)/trace_marker"
	start_daemon

	eventually has_files event 1
	eventually has_files marker 2
	assert_equal "$(count_events event.dat ' sys_enter_kill: ')" 1
	assert_equal "$(count_events "$(compgen -G 'marker-*.dat')" 'boom ')" 2
	assert_equal "$(field marker '.triggers | join(" ")') $(field event .gap)" '2 0 null'
	run -0 flyrec status --json pressure
	assert_json '.sessions[0].gap.cause | contains("pressure triggers could not fire")'
	flyrec stop -q pressure
	run -0 flyrec info pressure.dat
	assert_output --partial 'pressure triggers could not fire'
}

@test "set replaces triggers, changes retention, is all or nothing, and lasts with --persist" {
	start_daemon
	start_quiet s --trigger marker:old --trigger-interval 0 --persist
	flyrec mark old
	eventually has_files s 1
	flyrec set -q "${KILL_OF[@]}" --trigger marker:new --keep-files 2
	flyrec mark old
	fire 5000001
	eventually has_files s 2
	flyrec mark new
	eventually has_files s 3
	assert_equal "$(field s .triggers.fired) $(compgen -G 's-*.dat' | wc -l)" '3 2'

	before=$(enabled s)
	run -2 flyrec set -e sys_enter_sync -e sys_enter_kill -f 'nosuch == 1'
	run -2 flyrec set -e sys_enter_sync -P 4000000
	assert_output --partial 'no process 4000000'
	run -2 flyrec set --clock global
	assert_output --partial 'cannot be changed while recording'
	run -1 as member flyrec set s -e sys_enter_sync
	assert_equal "$(enabled s)" "$before"

	flyrec set -q --trigger none -e sys_enter_sync
	assert_equal "$(enabled s)" 'syscalls:sys_enter_reboot syscalls:sys_enter_sync '
	stop_daemon
	start_daemon
	eventually field_is s '[.state, .mode] | join(" ")' 'recording flight'
	assert_equal "$(enabled s)" 'syscalls:sys_enter_reboot syscalls:sys_enter_sync '
}
