#!/usr/bin/env bats
# --preset, alone and with the other options. kernel.bats has what depends on the kernel.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck source=tests/system/stream.bash
. "$BATS_TEST_DIRNAME/stream.bash"

# shellcheck source=tests/system/handover.bash
. "$BATS_TEST_DIRNAME/handover.bash"

# shellcheck source=tests/system/preset.bash
. "$BATS_TEST_DIRNAME/preset.bash"

STOP_SIGNALS='sig >= 18 && sig <= 22'

filter_of() { cat "$(instance "$1")/events/$2/filter"; }
stack_trigger_of() { grep -v '^#' "$(instance "$1")/events/sched/sched_switch/trigger" || true; }
preset_events() { flyrec list presets --json | jq -r '.presets[0].events[].event' | sort | tr '\n' ' '; }

assert_has_preset() {
	assert_equal "$(enabled "$1")" "$(preset_events)" || return
	assert_equal "$(filter_of "$1" signal/signal_generate)" "$STOP_SIGNALS" || return
	assert_equal "$(stack_trigger_of "$1")" 'stacktrace:unlimited if prev_state & 14'
}

@test "a member gets the preset's stacks with their names, streamed or dumped" {
	install -d -o member -g member -m 700 home
	start_daemon
	as member flyrec start -q s --preset stalls -o home/s.dat
	as member flyrec start -q f --preset stalls -m 4M --kallsyms used
	stop_and_continue
	as member flyrec dump f -o home/f.dat
	as member flyrec stop s
	assert_stop_has_stack home/s.dat
	assert_stop_has_stack home/f.dat
}

@test "-e adds to the preset and widens its filters, and -v takes from it" {
	start_daemon
	run -0 flyrec start s -e sys_enter_kill -e softirq_raise -e signal_generate -f 'sig == 10' \
		-e sched_switch -f 'prev_pid == 1' -e 'timer:hrtimer_*' -f 'now > 0' \
		-v -e block --preset stalls --kallsyms none -o s.dat
	assert_output --partial "the filter 'prev_pid == 1' does not apply to events that preset stalls records whole"
	assert_equal "$(filter_of s signal/signal_generate)" "(sig == 10) || ($STOP_SIGNALS)"
	for event in irq/softirq_raise sched/sched_switch timer/hrtimer_expire_entry; do
		assert_equal "$(filter_of s $event)" none
	done
	[[ $(enabled s) == *sched_waking*sys_enter_kill* && $(enabled s) != *block:* ]] || fail "$(enabled s)"
	flyrec stop s
	run -0 flyrec info --json s.dat
	assert_output --partial "(sig == 10) || ($STOP_SIGNALS)"
	refute_output --partial 'mode & 2'

	run -2 flyrec start bad --preset stalls -e sched_switch -f 'no_such_field == 1'
	assert_output --partial 'the kernel rejects the filter for sched:sched_switch'
	run -2 flyrec start bad --preset stall
	assert_output --partial "preset: 'stall' is not stalls or none"
	assert_equal "$(flyrec complete start --preset st | xargs)" 'words stalls'
}

@test "the user's own stacks replace the preset's, and an excluded sched_switch has none" {
	start_daemon
	start_quiet own --preset stalls -e sched_switch -R 'stacktrace if prev_state & 1'
	assert_equal "$(stack_trigger_of own)" 'stacktrace:unlimited if prev_state & 1'
	flyrec stop -q --discard own
	start_quiet all --preset stalls -T -P 1
	assert_equal "$(stack_trigger_of all)" ''
	start_quiet without --preset stalls -v -e sched_switch
	assert_equal "$(stack_trigger_of without)" ''
}

@test "set adds and removes the preset, and changes other things while it is on" {
	install -d -o member -g member -m 700 home
	start_daemon
	as member flyrec start -q s -o home/s.dat
	defaults=$(enabled s)
	as member flyrec set s --preset stalls
	assert_has_preset s
	as member flyrec set s --keep-files 3
	assert_has_preset s
	stop_and_continue

	as member flyrec set s --preset none
	assert_equal "$(enabled s) $(filter_of s irq/softirq_raise) $(stack_trigger_of s)" "$defaults none "
	as member flyrec set s --preset stalls -e signal_generate -f 'sig == 10'
	assert_equal "$(enabled s)" "$(preset_events)"
	assert_equal "$(filter_of s signal/signal_generate)" "(sig == 10) || ($STOP_SIGNALS)"
	run -2 as member flyrec set s -e sched_switch -f 'no_such_field == 1'
	as member flyrec set s -v -e sched_switch
	assert_equal "$(stack_trigger_of s) $(enabled s)" " $(preset_events | sed 's/sched:sched_switch //')"

	run -0 as member flyrec stop --json s
	assert_json '.warnings == []'
	assert_stop_has_stack home/s.dat
}

@test "a trigger's event is in its file although the preset filters that event" {
	start_daemon
	flyrec start -q f --preset stalls --kallsyms none --trigger 'signal_generate if sig == 28'
	flyrec set f --trigger-interval 1h
	kill -WINCH $$
	eventually has_files f 1
	report "$(flyrec list files --json | jq -r '.files[0].file')" | grep -q 'signal_generate: .*sig=28'
	flyrec set f --trigger none
	assert_has_preset f
}

@test "the preset lasts through a reload, a handover and a crash" {
	printf '%s\n' '[session c]' 'autostart = yes' 'mode = flight' 'event = sys_enter_reboot' >flyrecd.conf
	start_daemon
	eventually field_is c .state recording
	sed -i 's/^event.*/preset = stalls/' flyrecd.conf
	flyrecd --config flyrecd.conf --check-config
	flyrec reload
	flyrec start -q p --preset stalls --persist -m 2M
	flyrec start -q s --preset stalls -o s.dat
	restart_daemon
	for name in c p s; do
		eventually field_is $name .state recording
		assert_has_preset $name
	done

	stop_and_continue
	kill_daemon
	start_daemon
	eventually has_ended s
	assert_stop_has_stack s.dat
	for name in c p; do
		eventually field_is $name .state recording
		assert_has_preset $name
		assert_equal "$(field $name '.warnings | map(select(test("trigger|filter"))) | length')" 0
	done
	flyrec dump c -o c.dat
	assert_stop_has_stack c.dat
	flyrec set p --preset none
	assert_equal "$(stack_trigger_of p)" ''
	flyrec stop --discard p
}

@test "with -P or --cgroup, only the chosen tasks have stacks" {
	if ! mountpoint -q /sys/fs/cgroup; then
		mount -t cgroup2 none /sys/fs/cgroup
		undo umount /sys/fs/cgroup
	fi
	mkdir /sys/fs/cgroup/chosen
	undo rmdir /sys/fs/cgroup/chosen
	sleep 1000 3>&- &
	chosen=$!
	echo $chosen >/sys/fs/cgroup/chosen/cgroup.procs
	start_daemon
	flyrec start -q p --preset stalls -P $chosen -o p.dat
	flyrec start -q c --preset stalls --cgroup /chosen -o c.dat
	stop_and_continue
	stop_and_continue $chosen
	flyrec stop --all
	for file in p.dat c.dat; do
		assert_equal "$(tasks_with_stop_stack $file)" $chosen
	done
}

@test "what the kernel lacks is left out, and named once" {
	grep -v '^cgroup:\|mm_compaction_end' $TRACEFS/available_events >events
	export FAKE_FILE=available_events FAKE_CONTENTS=/work/events
	export HIDE_FILES='sched_switch/trigger'
	ASAN_OPTIONS+=:verify_asan_link_order=0 LD_PRELOAD=/opt/tools/hide-files.so start_daemon
	run -0 flyrec list presets
	assert_line '    sched:sched_switch: this kernel lacks stack triggers'
	assert_line '    cgroup:cgroup_freeze: this kernel lacks the event'
	assert_line '    irq:softirq_raise if vec == 3'

	flyrec start -q s --preset stalls --kallsyms none -v -e cgroup_unfreeze -i
	flyrec set s --keep-files 3
	assert_equal "$(stack_trigger_of s)" ''
	run -0 --separate-stderr flyrec stop --json s
	assert_json '.warnings == ["preset stalls goes without what this kernel lacks: stack triggers, " +
		"compaction:mm_compaction_end, cgroup:cgroup_freeze"]'
	stop_daemon

	grep -v ' mode;' $TRACEFS/events/timer/hrtimer_start/format >format
	FAKE_FILE=hrtimer_start/format FAKE_CONTENTS=/work/format HIDE_FILES='' \
		ASAN_OPTIONS+=:verify_asan_link_order=0 LD_PRELOAD=/opt/tools/hide-files.so start_daemon
	run -0 flyrec start s --preset stalls --kallsyms none
	assert_output --partial 'this kernel lacks: the field mode of timer:hrtimer_start'
	assert_equal "$(filter_of s timer/hrtimer_start)" none
}

# bats' run sets $stderr.
# shellcheck disable=SC2154
@test "record, dump, stop and a trigger's log line point to why, if the file has sched_switch" {
	hint='Explain a stall with: flyrec why'
	switches=(-e sched_switch --kallsyms none)
	start_daemon
	run -0 --separate-stderr flyrec record "${switches[@]}" -o "it's mine.dat" true
	assert_equal "$output|${stderr##*$'\n'}" "|$hint '/work/it'\\''s mine.dat'"
	for flag in --quiet --json -o/dev/null; do
		run -0 flyrec record "${switches[@]}" $flag true
		refute_output --partial 'flyrec why'
	done
	run -0 flyrec record "${QUIET[@]}" --all-formats true
	refute_output --partial 'flyrec why'

	flyrec start -q f --preset stalls --kallsyms none --compression zstd -o 'a b.dat' "${KILL_OF[@]}"
	start_quiet without "${KILL_OF[@]}"
	fire 5000001
	eventually logged "f: explain it with: flyrec why '/work/a b"
	eventually logged 'without: completed'
	run -0 --separate-stderr flyrec dump f -o f.dat
	assert_equal "$stderr" "$hint /work/f.dat"
	refute_output --partial 'flyrec why'
	for arguments in 'f --quiet' 'f --json' without; do
		# shellcheck disable=SC2086
		run -0 flyrec dump $arguments
		refute_output --partial 'flyrec why'
	done
	run -0 flyrec stop f
	assert_line --partial "$hint '/work/a b"
	stop_daemon
	assert_equal "$(grep -c 'flyrec why' log)" 1
}

@test "record --host points to why for the file here" {
	start_sshd
	run -0 flyrec record --host board --preset stalls --kallsyms none true
	assert_line 'Explain a stall with: flyrec why /work/trace.dat'
}
