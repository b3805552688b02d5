#!/usr/bin/env bats
# The same command line gives the same trace with flyrec and with trace-cmd.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"

GETSID=__x64_sys_getsid

# BYSTANDER stands for the pid of a process that is not the command's.
command_lines() {
	cat <<-END
		-e all -b 8000
		-p function -e sched_switch -b 30000
		-p function_graph -e irq_handler_entry -l $GETSID
		-e sched -B block -e block -B time -e timer -e sys_enter_getsid
		-p function -l $GETSID -M 2 -B events13 -e all -b 8000 -M 1
		-e sched -e syscalls -v -e '*stat*'
		-e sys_enter_getsid
		-e syscalls:sys_exit_getsid -e syscalls:sys_enter_getsid
		-e '*getsid'
		-e 'syscalls:sys_enter_*' -v -e sys_enter_getsid
		-e sys_exit_getsid -B b -e syscalls -v -e 'sys_exit_*'
		-e sys_enter_getsid -f 'pid == 5000002'
		-e sys_enter_getsid -f 'pid > 5000001' -e sys_enter_sched_get_priority_max -f 'policy == 1'
		-e raw_syscalls -f 'id == 124'
		-e sys_enter_getsid -R 'stacktrace:2'
		-e sys_exit_getsid -v -e sys_enter_getsid -R 'traceoff if pid == 5000003'
		-i -e no_such_event -e sys_enter_getsid
		-a -e sys_enter_getsid -T
		-e '*getsid' -F
		-e '*getsid' -F -c
		-e '*getsid' -P BYSTANDER
		-e '*getsid' -M 2
		-e '*getsid' -C mono -b 64 -s 500 -r 1 --date
		-e '*getsid' --ts-offset 1000 --file-version 6 -q --no-filter
		-e '*getsid' --user outsider
		-p function -l '__x64_sys_*getsid' -l '*get_priority_max'
		-p function -l '^__x64_sys_gets[a-i]d\$' -F -c
		-p function -l '__x64_sys_*get*' -n $GETSID
		-p function -l $GETSID --func-stack
		-p function -l $GETSID -O noprint-parent -e sys_exit_getsid
		-p function_graph -g $GETSID -l $GETSID -l find_task_by_vpid
		-p function_graph -l $GETSID -l find_task_by_vpid --max-graph-depth 1 -O nosleep-time -F
		-p function --module quota_v2 -e sys_enter_getsid
		-p nop -d -e sys_enter_getsid
	END
}

# The workload's own events, each with its buffer and CPU, but without times, pids and addresses.
events_of() {
	trace-cmd report -i "$1" | awk '
		/^=> / { if (in_stack && frames++ < 3) print $2; next }
		{ buffer = $1 ~ /:$/ ? $1 : ""; in_stack = 0 }
		/ kernel_stack: / { in_stack = kept; frames = kept = 0; next }
		{ kept = /(workload|<\.\.\.>)-[0-9]/ && /getsid|get_priority_max|find_task_by_vpid\(|NR (124|146) / }
		kept {
			match($0, /\[[0-9]+\]/); cpu = substr($0, RSTART, RLENGTH)
			sub(/^.*\[[0-9]+\] +[0-9.]+: /, "")
			sub(/[+!#*@$]? +[0-9.]+ us/, ""); sub(/, .*\)/, ")"); sub(/\(\)( \{|;)/, "()")
			$1 = $1; print buffer, cpu, $0
		}'
}

# Prints how each active buffer is set up, under a name that is the same for both recorders.
write_setup_script() {
	cat >show-setup <<-'END'
		[ "$(id -u)" = 0 ] || { id -un; exit; }
		for place in /sys/kernel/tracing /sys/kernel/tracing/instances/*; do
			case $place in *+names | *\*) continue ;; */flyrec-s | */tracing) name=main ;; *) name=${place##*[/@]} ;; esac
			cd "$place"
			[ "$(cat current_tracer set_event)" = nop ] ||
				echo "$name" $(cat current_tracer tracing_cpumask) $(grep -o '\[.*\]' trace_clock) \
					$(sort set_event | cksum) $(cat set_ftrace_filter set_ftrace_notrace | cksum)
		done | sort
	END
}

reset_after_trace_cmd() {
	trace-cmd reset >/dev/null
	echo 1 >$TRACEFS/tracing_on
	echo 0 >$TRACEFS/max_graph_depth
	for option in sleep-time print-parent function-trace nostacktrace nofunc_stack_trace; do
		echo $((1 - $(grep -c ^no <<<"$option"))) >"$TRACEFS/options/${option#no}"
	done
	machine_state >/run/state-before
}

compare() {
	local flags
	eval "flags=(${1/BYSTANDER/$bystander})"
	flyrec record --session s -o ours.dat "${flags[@]}" workload sh show-setup >ours 2>err || return
	machine_state | diff /run/state-before - || return
	trace-cmd record -q -o theirs.dat --file-version 6 "${flags[@]}" workload sh show-setup >theirs 2>err
	reset_after_trace_cmd

	events_of ours.dat >>ours
	events_of theirs.dat >>theirs
	grep -q '\[00[01]\]' ours && diff theirs ours
}

@test "each flag of trace-cmd record is in the table, and is taken or refused by name" {
	flags=$({ trace-cmd record -h || true; } | grep -oE '^ +--?[A-Za-z][a-z0-9-]*')
	[ "$(wc -w <<<"$flags")" -gt 40 ]
	for flag in $flags; do
		grep -qF "\`$flag\`" /usr/share/doc/flyrec/from-trace-cmd.md || fail "the table lacks $flag"
	done

	# shellcheck disable=SC2046,SC2086
	run -2 flyrec record $(printf '%s -q ' $flags) true
	refute_output --partial 'unknown flag'
	assert_line --partial "trace-cmd's -k is not offered"
}

@test "command lines give the same events and the same set-up as with trace-cmd" {
	mkfifo -m 666 /run/workload-{ask,answer}
	workload --bystander 3>&- &
	bystander=$!
	undo "kill $bystander; rm /run/workload-*"
	modprobe quota_v2
	write_setup_script
	# The top level's clock may be one that the kernel chose at the boot, and a reset makes it local.
	reset_after_trace_cmd

	# The short form leaves out the first two, which trace everything and take long.
	mapfile -t lines < <(command_lines)
	different=0
	for index in $(if [ -n "$LONG" ]; then echo "${!lines[@]}"; else
		echo $((2 + RANDOM % (${#lines[@]} - 2))); fi); do
		if compare "${lines[index]}"; then
			note "same, $(grep -c '\[00' ours) events: ${lines[index]}"
		else
			cat err
			echo "DIFFERENT: ${lines[index]}"
			different=$((different + 1))
		fi
	done
	assert_equal $different 0
}
