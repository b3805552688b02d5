# Reads a whole trace, and prints flags that select from it by time, tasks, cpus, events or filter,
# as @by says; or by several of these, with "+" between them. A cut lacks the formats of the
# events that it does not have, so only those in the text @known are named, if that is given.

function seconds(at) { return sprintf("%d.%09d", int(at / 1e9), at % 1e9) }
function near_event(i) { return seconds(time[i] + (below(2) ? 0 : below(3) - 1)) }
function commas(list) { gsub(/ /, ",", list); return list }

function flag_for(event) { return event in has_event && (known == "" || index(known, event)) ? " -e " event : "" }

function some_events(    n, flags, kinds) {
	for (n = split("sched_waking sched_wakeup block_rq_issue block_rq_complete", kinds); n > 0; n--)
		if (below(2))
			flags = flags flag_for(kinds[n])
	return flags flag_for(below(5) ? "sched_switch" : "tick")
}

END {
	srand(seed)
	if (by ~ /time/) {
		first = 1 + below(count * 0.6)
		flags = " --from " near_event(first) " --to " near_event(min(count, first + 10 + below(count * 0.6)))
	}
	if (by ~ /tasks/)
		flags = flags " -P " commas(some_of(1, 9, 1 + below(5)))
	if (by ~ /cpus/)
		flags = flags " --cpus " commas(some_of(0, cpus, 1 + below(max(1, cpus - 1))))
	if (by ~ /events/)
		flags = flags some_events()
	if (by ~ /filter/ && flag_for("sched_switch"))
		flags = flags flag_for("sched_waking") " -e sched_switch -f next_pid!=" (1 + below(9))
	print substr(flags, 2)
}
