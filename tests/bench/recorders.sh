# shellcheck shell=bash
# The recorders of tests/bench/run, which sets $name, $buffer, $work and $daemon.
# shellcheck disable=SC2034,SC2154

# The optional ones take part if they are found.
is_available() {
	case $1 in
	released) [ -n "${RELEASED-}" ] ;;
	trace-cmd-3.4 | perfetto) command -v "$1" >/dev/null ;;
	perf) [ -n "${RECORDERS-}" ] ;;
	*) true ;;
	esac
}

# Sets $command to the recorder's command line, up to the load's.
choose_command() {
	local events own peer perf
	case $2 in
	markers) events=(-e syscalls:sys_enter_reboot) ;;
	syscalls) events=(-e syscalls:sys_enter_process_vm_readv -e syscalls:sys_exit_process_vm_readv -F -c) ;;
	sched) events=(-e sched:sched_switch -e sched:sched_waking) ;;
	esac
	perf=(record -q --no-buildid -m 2M -o out/trace.dat "${events[@]:0:4}")
	[ "$2" != sched ] || perf+=(-a)
	events+=(-b 1408 -o out/trace.dat)
	own=(record -q --session "$name" "${events[@]}")
	peer=(record -q -d -k -B "${buffer##*/}" "${events[@]}")

	case $1 in
	flyrec) command=(flyrec "${own[@]}") ;;
	no-service) command=(flyrec "${own[@]}") ;;
	flyrec-copy) command=(flyrec "${own[@]}" --transfer copy) ;;
	flyrec-zstd) command=(flyrec "${own[@]}" --compression zstd) ;;
	flyrec-zstd19) command=(flyrec "${own[@]}" --compression zstd:19) ;;
	flight) command=(flyrec "${own[@]}" --mode flight) ;;
	released) command=("$RELEASED/daemon/flyrec" "${own[@]}") ;;
	trace-cmd) command=(trace-cmd "${peer[@]}" --file-version 6) ;;
	trace-cmd-r1) command=(trace-cmd "${peer[@]}" --file-version 6 -r 1) ;;
	trace-cmd-v7) command=(trace-cmd "${peer[@]}") ;;
	trace-cmd-3.4) command=(trace-cmd-3.4 "${peer[@]}" --file-version 6) ;;
	perfetto) command=("$here/perfetto-record" out/trace.dat) ;;
	perf) command=(perf "${perf[@]}" --) ;;
	floor) command=(floor "$buffer" "$2") ;;
	untraced) command=() ;;
	esac
}

# flyrecd removes its instances after it has answered.
await_removal() { while compgen -G "$buffer*" >/dev/null; do sleep 0.01; done; }

# Perfetto takes the top level, so it gets a mount namespace in which that is an instance.
start_perfetto() {
	export PERFETTO_PRODUCER_SOCK_NAME=$work/producer PERFETTO_CONSUMER_SOCK_NAME=$work/consumer
	await_removal
	mkdir "$buffer"
	[ -p started ] || mkfifo started
	traced 2>>log &
	peer_daemons=($!)
	# shellcheck disable=SC2016
	unshare --mount sh -c 'mount --bind "$1" "$2" && mount -t tmpfs none /sys/kernel/debug &&
		exec traced_probes' - "$buffer" "$tracefs" 2>>log &
	peer_daemons+=($!)
	until perfetto --query 2>/dev/null | grep -q linux.ftrace; do
		kill -0 "${peer_daemons[@]}"
		sleep 0.1
	done
	"$here/perfetto-record" warm.pftrace true 2>>log
}

start_released() {
	export FLYREC_SOCKET=$work/released-control
	"$RELEASED/daemon/flyrecd" --config flyrecd.conf --state-dir "$work/released-state" 2>>log &
	peer_daemons=($!)
	warm_up "$RELEASED/daemon/flyrec"
}

# warm_up CLIENT: a daemon is measured once it is up, and has recorded before.
warm_up() {
	until "$1" status >/dev/null 2>&1; do sleep 0.1; done
	"$1" record -q -e syscalls:sys_enter_reboot -o warm.dat true
}

# Sets $DAEMONS to the processes whose CPU time is the recorder's.
begin_recorder() {
	peer_daemons=()
	case $1 in
	perfetto) start_perfetto ;;
	released) start_released ;;
	no-service) export FLYREC_SOCKET=$work/no-daemon FLYREC_STATE_DIR=$work/own-state ;;
	esac
	export DAEMONS=${peer_daemons[*]}
	[[ $1 != fl[yi]* ]] || DAEMONS=$daemon
}

end_recorder() {
	export FLYREC_SOCKET=$work/control
	[ ${#peer_daemons[@]} = 0 ] || { kill "${peer_daemons[@]}" && wait "${peer_daemons[@]}"; } || true
	peer_daemons=()
	[[ $1 == fl[yi]* || $1 == no-service ]] || [ ! -d "$buffer" ] || rmdir "$buffer"
}
