#!/usr/bin/env bats
# The guest's half of tests/combinations/run. Four sessions record a load beside a reference
# instance, while things happen to them. What they stored goes to the scratch disk, for the judge.
# shellcheck disable=SC2034,SC2154

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../system/helpers.bash"
# shellcheck source=tests/combinations/sessions.bash
. "$BATS_TEST_DIRNAME/sessions.bash"

# Every run begins with each kind of step, the harmless ones first. The rest is drawn from this list.
STEPS=(set good_reload bad_reload handover clock burst new_file replace
	pause frozen_disk handover stalled_link dropped_link kill new_file replace
	full_disk burst set pause erase read)

# choose [TRAIT=VALUE]... sets $name to a running session with these traits, and fails without one.
choose() {
	local trait matching=()
	for name in "${running[@]}"; do
		for trait; do
			local -n values=${trait%=*}
			# shellcheck disable=SC2053
			[[ ${values[$name]} == ${trait#*=} ]] || continue 2
		done
		matching+=("$name")
	done
	[ ${#matching[@]} -gt 0 ] && draw name "${matching[@]}"
}

# Sets $name to the session that a kind of step is aimed at, and fails if there is none.
aim() {
	case $1 in
	set) choose 'origin=@(persist|command)' ;;
	good_reload | bad_reload) choose origin=section ;;
	frozen_disk | full_disk) choose place=scratch ;;
	stalled_link | dropped_link) choose place=sent mode=stream ;;
	pause) choose paused=yes || choose ;;
	read) choose 'place=@(root|scratch)' ;;
	new_file | erase) choose ;;
	replace) name=${running[0]} ;;
	*) name=all ;;
	esac
}

# Changes the extra event or the tasks of $name, and sets $flags to what asks `flyrec set` for that.
draw_change() {
	if ((RANDOM % 2)); then
		draw "tasks[$name]" all "${task_choices[@]}"
		flags=(-P "${tasks[$name]/all/none}")
	elif [ "${extra[$name]}" = off ]; then
		draw "extra[$name]" on filtered
		flags=(-e "$EXTRA_EVENT")
		[ "${extra[$name]}" = on ] || flags+=(-f 'len == 1')
	else
		extra[$name]=off
		flags=(-v -e "$EXTRA_EVENT")
	fi
}

# A session refuses a command while it is taken over or waits for its next start.
ask() {
	tell_asked "$name"
	eventually flyrec "$@"
	tell_granted "$name"
}

step_set() {
	draw_change
	ask set -q "$name" "${flags[@]}"
}

step_good_reload() {
	eventually is_running "$name"
	draw_change
	write_section "$name"
	ask reload
}

step_bad_reload() {
	local mistake
	draw mistake 'filter = nosuch == 1' 'kprobe = p:typo no_such_function' 'option = nosuch' \
		'recorder-cpus = 4000' 'event-trigger = nosuch' 'trigger = sys_enter_kill if nosuch == 1'
	echo "$mistake" >>"conf.d/$name.conf"
	if flyrec reload 2>/dev/null; then fail "a reload accepts $mistake"; fi
	write_section "$name"
}

step_pause() {
	if [ "${paused[$name]}" = no ]; then
		paused[$name]=yes
		allow "$name" paused
		ask pause -q "$name"
	else
		paused[$name]=no
		ask resume -q "$name"
	fi
}

step_new_file() {
	if [ "${mode[$name]}" = stream ]; then
		eventually flyrec rotate -q "$name"
	elif ((RANDOM % 2)); then
		eventually flyrec dump -q "$name"
	else
		# This dumps every window. Nobody waits for that, so the next step meets it.
		kill -s RTMIN "$daemon_pid"
	fi
}

# Another program empties the session's rings.
step_erase() {
	allow "$name" erased
	eventually eval ": >'$(instance "$name")/trace'"
}

step_read() {
	await_mending
	read_running_session "$name"
}

step_burst() { kill -USR1 "${load[@]}"; }

step_clock() {
	local seconds
	draw seconds -86400 -90 -1 1 90 86400
	date -s "@$((EPOCHSECONDS + seconds))" >/dev/null
}

step_handover() {
	hand_over
	step_burst
	start_daemon
}

# The next daemon completes the sessions that are not wanted, and others take their places.
step_kill() {
	local ended=()
	for name in "${running[@]}"; do
		allow "$name" crash stopped
		[ "${place[$name]}" != sent ] || allow "$name" link
		[ "${origin[$name]}" != command ] || ended+=("$name")
	done
	((RANDOM % 2)) || step_burst
	kill_daemon
	for name in "${ended[@]}"; do tell_ending "$name"; done
	start_daemon
	for name in "${ended[@]}"; do
		eventually has_ended "$name"
		# One that was sent has failed, since its stream broke off.
		flyrec stop --json "$name" >"results/$name/result.json" || [ "${place[$name]}" = sent ]
		collect_session "$name"
		replace "$name"
	done
}

# These troubles end by themselves, so the next steps meet them.
mend_later() {
	(sleep 1.2 && "$@") 3>&- &
	mender=$!
}

await_mending() {
	[ -z "$mender" ] || wait "$mender"
	mender=''
}

step_frozen_disk() {
	await_mending
	fsfreeze -f mnt
	mend_later fsfreeze -u mnt
	step_burst
}

step_full_disk() {
	await_mending
	for name in "${running[@]}"; do
		[ "${place[$name]}" != scratch ] || allow "$name" unwritten stopped overwritten
	done
	if fallocate -l 1G mnt/filler 2>/dev/null; then fail 'the disk is not full'; fi
	mend_later rm mnt/filler
	step_burst
}

has_receiver() { pgrep -f "^flyrec receive .*/$name\$" >receivers; }

# A receiver may end by itself meanwhile, as at a handover.
signal_receivers() { xargs kill "-$1" <receivers 2>/dev/null || true; }

step_stalled_link() {
	await_mending
	eventually has_receiver
	signal_receivers STOP
	mend_later signal_receivers CONT
	step_burst
}

has_lost_receivers() { ! ps -o stat= -p "$(paste -sd, receivers)" | grep -qv Z; }

# A stop fails, and rightly, if the receiver dies while it takes the stream's end.
step_dropped_link() {
	await_mending
	eventually has_receiver
	allow "$name" link
	step_burst
	signal_receivers TERM
	eventually has_lost_receivers
}

# add_session [TRAIT=VALUE]...
add_session() {
	local name=s$((++session_count))
	draw_session "$name" "$@"
	start_session "$name"
	running+=("$name")
}

replace() {
	local other others=()
	for other in "${running[@]}"; do [ "$other" = "$1" ] || others+=("$other"); done
	running=("${others[@]}")
	await_mending
	add_session
}

step_replace() {
	await_mending
	stop_session "$name"
	replace "$name"
}

start_reference() {
	# Before Linux 6.7, the first instance would keep the top-level ring from ever growing.
	top_level_size >"$TRACEFS/buffer_size_kb"
	mkdir "$REFERENCE"
	undo "rmdir $REFERENCE"
	echo $((2048 + FLYREC_TEST_STEPS * 160)) >"$REFERENCE/buffer_size_kb"
	sed 's/.*\[\(.*\)\].*/\1/' "$TRACEFS/trace_clock" >"$REFERENCE/trace_clock"
	printf '%s\n' "${EVENTS[@]}" "$EXTRA_EVENT" >"$REFERENCE/set_event"
}

save_reference() {
	echo 0 >"$REFERENCE/tracing_on"
	run -1 grep -E '(overrun|dropped events): [1-9]' "$REFERENCE"/per_cpu/cpu[01]/stats
	trace-cmd extract -B reference --compression none -o results/reference.dat >/dev/null
}

start_load() {
	local cpu
	for cpu in 0 1 1; do
		taskset -c $cpu numbered-calls 3>&- &
		load+=($!)
	done
	undo "kill ${load[*]}"
	task_choices=("${load[1]}" "${load[0]},${load[2]}")
}

prepare() {
	running=() load=() session_count=0 reading_count=0 mender=''
	mkdir conf.d out results
	mount_scratch ext4 64M
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	cat >collect <<-'END'
		#!/bin/sh
		FLYREC_STATE_DIR=/work/receiver-$1 exec flyrec receive -q --dir "/work/out/$1"
	END
	chmod +x collect
	start_reference
	start_load
	start_daemon

	# Nothing that can make a hole happens to the first. The others give each kind of step a target.
	add_session origin=section place=root ring=roomy cpus=all tasks=all
	add_session origin=persist place=sent mode=stream
	add_session origin=section place=scratch mode=stream ring=tight cpus=all
	add_session origin=persist place=scratch mode=flight history=no
	add_session origin=persist place=root mode=flight history=yes
}

# Every eighth step replaces the oldest session, so that a roomy ring is roomy enough.
take_steps() {
	local step kind
	for ((step = 0; step < FLYREC_TEST_STEPS; step++)); do
		kind=${STEPS[step]-}
		((step % 8 != 7)) || kind=replace
		until [ -n "$kind" ] && aim "$kind"; do
			draw kind "${STEPS[@]/replace/}"
		done
		echo "step $step: $kind $name" >>log
		tell "step $step $kind $name"
		"step_$kind"
	done

	await_mending
	for name in "${running[@]}"; do stop_session "$name"; done
}

# `stop` answers before the session has cleaned up, and this file is the last to go.
has_no_session_file() { ! compgen -G 'state/sessions/*.json' >/dev/null; }

@test "the sessions take every step, and leave nothing behind" {
	prepare
	take_steps
	eventually has_no_session_file
	assert_equal "$(find /dev/shm -mindepth 1 -ls)" ''
	save_reference
	cp log results
	tar -c -C results . 2>/dev/null | dd of=/dev/scratch-disk bs=1M seek=64 conv=fsync status=none
}
