# shellcheck shell=bash
# The scenario "history" of tests/bench/run: redis serves one client while a history is kept.
# shellcheck disable=SC2034,SC2154

history_result() { echo "history $*" >>results; }

# A network of its own keeps the client away from any other server. With a CPU each, the rate
# varies a quarter as much.
start_redis() {
	unshare --net sh -c "ip link set lo up && exec taskset 1 redis-server --bind 127.0.0.1 --save ''" >>log &
	loader=$!
	until grep -q 'Ready to accept connections' log; do
		kill -0 "$loader"
		sleep 0.1
	done
	client=(nsenter --target "$loader" --net taskset 2 redis-benchmark -c 1 -t incr --csv)
}

requests_a_second() { sleep 0.05 && "${client[@]}" -n 5000 | awk -F '"' '$2 == "INCR" { print $4 }'; }
serve_for() { timeout "$1" "${client[@]}" -n 2000000000 >/dev/null || [ $? = 124 ]; }
count_served() { nsenter --target "$loader" --net redis-cli get 'counter:__rand_int__'; }
daemon_ns() { cat "/proc/$daemon"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'; }
of_history() { flyrec status --json "$name" | jq ".sessions[0] | $1"; }

# rate_with flyrec|floor. The floor is the least that any explanation needs, with nobody reading it.
rate_with() {
	if [ "$1" = flyrec ]; then
		flyrec start -q "$name" --preset stalls --history-size 32M
		requests_a_second
		flyrec stop -q --discard "$name"
		await_removal
	else
		mkdir "$buffer"
		echo sched:sched_switch sched:sched_waking >"$buffer/set_event"
		requests_a_second
		rmdir "$buffer"
	fi
}

# Each pair is close in time, and their order alternates, so that the machine's drift cancels out.
measure_slowdown() {
	local pair untraced traced
	for pair in $(seq $((${ROUNDS:-5} * 16))); do
		if ((pair % 2)); then
			untraced=$(requests_a_second) traced=$(rate_with "$1")
		else
			traced=$(rate_with "$1") untraced=$(requests_a_second)
		fi
		history_result untraced requests "$untraced"
		history_result "$1" requests "$traced"
		history_result "$1" slowdown "$(jq -n "100 - 100 * $traced / $untraced")"
	done
	# The true median lies between these two, with 95 % confidence.
	awk -v recorder="$1" '$2 == recorder && $3 == "slowdown" { print $4 }' results |
		jq -rs 'sort | (length / 2) as $half |
			.[[$half - (length | sqrt), 0] | max | floor], .[$half + (length | sqrt) | floor]' |
		sed "s/^/history $1 slowdown-bounds /" >bounds
	cat bounds >>results
}

# The history is full, and ages, by the end.
measure_minute() {
	local seconds=${SECONDS_SERVED:-70} before served took
	flyrec start -q "$name" --preset stalls --history-size 32M
	before=$(daemon_ns) served=$(count_served)
	serve_for "$seconds"
	history_result flyrec served $((($(count_served) - served) / seconds))
	history_result flyrec daemon-cpu "$(jq -n "($(daemon_ns) - $before) / $seconds / 1e7")"
	history_result flyrec reach "$(of_history '.window_ms / 1000')"
	history_result flyrec size "$(of_history '.history.bytes / 1048576')"
	took=$(milliseconds_of flyrec dump -q "$name")
	history_result flyrec dump "$took"
	forget_files
	took=$(milliseconds_of flyrec why "$name")
	history_result flyrec why "$took"
	history_result flyrec lost "$(flyrec stop --json "$name" | jq '100 * .lost / (.lost + .events)')"
	forget_files
}

# Perfetto cannot filter as the preset does, so both take the events of the scheduler's scenarios.
measure_density() {
	local seconds=10
	flyrec start -q "$name" -e sched:sched_switch -e sched:sched_waking --history 1h
	serve_for $seconds
	history_result flyrec density "$(of_history "$seconds * 1048576 / .history.bytes")"
	flyrec stop -q --discard "$name"
	is_available perfetto || return 0

	begin_recorder perfetto
	# shellcheck disable=SC2016
	"$here/perfetto-record" density.pftrace sh -c 'timeout "$@" >/dev/null; [ $? = 124 ]' - \
		$seconds "${client[@]}" -n 2000000000 2>>log
	end_recorder perfetto
	history_result perfetto density "$(jq -n "$seconds * 1048576 / $(stat -c %s density.pftrace)")"
	rm density.pftrace
}

run_history() {
	if ! type redis-server redis-benchmark >/dev/null 2>&1; then
		echo "The scenario history needs redis, and is left out." >&2
		return
	fi

	start_redis
	measure_slowdown flyrec
	measure_slowdown floor
	for _ in $(seq "${ROUNDS:-5}"); do
		measure_minute
		measure_density
	done
	kill "$loader"
	wait "$loader"
	loader=''
}
