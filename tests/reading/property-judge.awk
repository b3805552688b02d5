# Reads a whole trace, the facts of property-forms.awk and the lines of property-answers.jq, and
# prints a line for each fault in the answers. More facts say how the files were read:
#
#   cut FLAG...        they were cut like this, and the cut was read in their place
#   select FLAG...     info and export had these flags
#   refused            one of these commands found no events

BEGIN {
	LISTED = 5
	range_to = NEVER
	is_no_loss["paused"] = is_no_loss["overwritten"] = 1
	split("info export", commands)
}

function number(text, if_null) { return text == "null" ? if_null : text + 0 }
function nanoseconds(text) { sub(/\./, "", text); return text + 0 }

function fault(kind, text) {
	if (faults[kind]++ < 3)
		print kind ": " text
}

# The facts

# The only filter is "next_pid!=PID".
function passes(i, filter) { return name[i] != "sched_switch" || filter !~ /next_pid/ || filter !~ "!=" other[i] }

# Leaves out the events that are not of these tasks or CPUs, and notes that in @left_out.
function limit(kind, list, left_out,    i) {
	for (i = 1; i <= count; i++)
		if (kind == "tasks" ? !concerns(i, list) : !lists(list, cpu[i]))
			left_out[i] = absent[i] = 1
	for (i = 0; i <= 9; i++)
		if (kind == "tasks" && !lists(list, i))
			is_bystander[i] = 1
	for (i = 0; i < cpus; i++)
		if (kind == "cpus" && !lists(list, i))
			is_left_out_cpu[i] = lacks_cpus = 1
	lacks_tasks = lacks_tasks || kind == "tasks"
}

function apply_flags(left_out,    f, i, events, filter) {
	for (f = 2; f < NF; f += 2) {
		if ($f == "--from")
			range_from = max(range_from, nanoseconds($(f + 1)))
		else if ($f == "--to")
			range_to = min(range_to, nanoseconds($(f + 1)))
		else if ($f == "-e")
			events = events " " $(f + 1) " "
		else if ($f == "-f")
			filter = $(f + 1)
		else
			limit($f == "-P" ? "tasks" : "cpus", $(f + 1), left_out)
		if ($f == "-P" && $1 == "select")
			selected_tasks = $(f + 1)
	}
	if (events == "")
		return
	lacks_events = 1
	for (i = 1; i <= count; i++)
		if (!index(events, " " name[i] " ") || !passes(i, filter))
			left_out[i] = absent[i] = 1
	for (i in has_event)
		if (!index(events, " " i " "))
			is_left_out_event[i] = 1
}

$1 == "dropped" { dropped[event_at[$2]] = absent[event_at[$2]] = 1 }
$1 == "elsewhere" { elsewhere[event_at[$2]] = absent[event_at[$2]] = 1 }
$1 == "traced" { limit($2, substr($0, index($0, $3)), untraced); is_scoped = 1 }
$1 == "unstated" { is_unstated = 1 }
$1 == "cut" { apply_flags(cut_out); cut_from = range_from }
$1 == "select" { files_lack_cpus = lacks_cpus; apply_flags(unselected) }
$1 == "refused" { is_refused = 1 }

# The answers

$1 == "total" { total = $2 + 0 }

$1 == "shown" {
	i = $2 in event_at ? event_at[$2] : 0
	if (!i || $3 != cpu[i] || $4 != pid[i] || $5 != name[i] || !is_expected(i))
		fault("invented event", $0)
	else if (i <= last_shown)
		fault("doubled or disordered event", $0)
	shown[last_shown = i] = 1
	shown_count++
}

$1 == "hole" {
	hole_line[++holes] = $0
	hole_command[holes] = $2
	from[holes] = number($3, 0)
	to[holes] = number($4, NEVER)
	hole_cpu[holes] = $5
	cause[holes] = $6
	stated_count[holes] = number($7, 0)
	is_exact[holes] = $8 == "true"
}

$1 == "scope" {
	scope_from[++scopes] = number($2, 0)
	scope_to[scopes] = number($3, NEVER)
	scope_kind[scopes] = $4
	scope_filter[scopes] = $5
	for (i = 6; i <= NF; i++)
		scope_value[scopes] = scope_value[scopes] (i > 6 ? " " : "") $i
}

$1 == "wait" {
	wait_line[++waits] = $0
	listed[$2]++
	if (!($2 in shortest_listed) || $6 < shortest_listed[$2])
		shortest_listed[$2] = $6 + 0
	if (($2, $3, $4) in listed_length)
		fault("doubled wait", $0)
	listed_length[$2, $3, $4] = $6 + 0
	listed_at_least[$2, $3, $4] = $7 == "true"
}

# Events

function is_in_range(i) { return time[i] >= range_from && time[i] <= range_to }
function is_expected(i) { return is_in_range(i) && !(i in absent) }
function is_on_cpu(h, i) { return hole_cpu[h] == "null" || hole_cpu[h] == cpu[i] }

function is_in_hole(i, command,    h) {
	for (h = 1; h <= holes; h++)
		if (hole_command[h] == command && is_on_cpu(h, i) && time[i] >= from[h] && time[i] <= to[h])
			return 1
	return 0
}

# Events add to the scope, and each list of tasks or CPUs limits it.
function is_in_stated_scope(i,    s, kind, value, has_events, found) {
	for (s = 1; s <= scopes; s++) {
		kind = scope_kind[s]
		value = scope_value[s]
		if (value == "unknown" || value == "some")
			continue
		has_events += kind == "event"
		if (time[i] < scope_from[s] || time[i] > scope_to[s])
			continue
		if (kind == "cpus" && !lists(value, cpu[i]) || kind == "tasks" && !concerns(i, value))
			return 0
		found += kind == "event" && value == system_of(name[i]) ":" name[i] && passes(i, scope_filter[s])
	}
	return found || !has_events
}

# A hole must be shown whatever the selection of events or tasks.
function must_be_explained(i) {
	if (!is_in_range(i) || i in elsewhere || cpu[i] in is_left_out_cpu && i in unselected)
		return 0
	if (i in dropped && !(cpu[i] in is_left_out_cpu))
		return 1
	return !(i in unselected) && !(is_unstated && i in untraced) && is_in_stated_scope(i)
}

function check_events(    i, n) {
	for (i = 1; i <= count; i++) {
		if (is_expected(i)) {
			last_expected = time[i]
			if (!(i in shown))
				fault("omitted event", line[i])
		} else if (must_be_explained(i)) {
			for (n in commands)
				if (!is_in_hole(i, commands[n]))
					fault("hidden loss", commands[n] " does not account for " line[i])
		}
	}
	if (total != shown_count)
		fault("miscounted", "info has " total " events, and export " shown_count)
}

# Holes

function is_lost(i) { return i in dropped || i in elsewhere || is_unstated && i in untraced }

# A gap is a CPU's run of lost events, from the event before it to the one after it.
function find_gaps(    i, c, latest, gap) {
	for (i = 1; i <= count; i++) {
		c = cpu[i]
		if (is_lost(i) && !gap[c]) {
			gap_cpu[gap[c] = ++gaps] = c
			gap_from[gaps] = latest[c] + 0
			gap_to[gaps] = NEVER
		} else if (!is_lost(i)) {
			gap_to[gap[c] + 0] = latest[c] = time[i]
			gap[c] = 0
		}
	}
}

function touches_gap(c, since, till,    g) {
	for (g = 1; g <= gaps; g++)
		if ((c == "null" || c == gap_cpu[g]) && gap_from[g] <= till && gap_to[g] >= since)
			return 1
	return 0
}

# A range can end between a hole's beginning and its first lost event.
function check_hole(h,    i, lost, is_clipped) {
	for (i = 1; i <= count; i++) {
		if (!is_on_cpu(h, i) || time[i] < from[h] || time[i] > to[h])
			continue
		lost += is_lost(i)
		if (i in shown && time[i] > from[h] && time[i] < to[h])
			fault("hole over an event", hole_line[h] " covers " line[i])
	}

	is_clipped = range_from && from[h] <= range_from || range_to < NEVER && to[h] >= range_to
	if (is_clipped ? !touches_gap(hole_cpu[h], max(from[h], range_from), min(to[h], range_to)) : !lost)
		fault("needless hole", hole_line[h])
	else if (cause[h] in is_no_loss && hole_command[h] == "export") {
		if (stated_count[h])
			fault("miscounted", hole_line[h] " is no loss")
	} else if (!is_clipped && (stated_count[h] > lost || is_exact[h] && stated_count[h] != lost))
		fault("miscounted", hole_line[h] " has " lost " events")
}

# Waits

# A true wait is known by its kind, its first event and its task. Those that are @usual follow the
# definition that holds for the whole trace; the others one that holds where events are left out.
function begin_wait(kind, i, task, usual,    key) {
	key = kind SUBSEP time[i] SUBSEP task
	wait_end[key] = NEVER
	if (usual)
		is_usual[key] = 1
	if (task in has_run)
		follows_switch[key] = 1
	return key
}

function end_wait(pending, owner, i) {
	if (owner in pending)
		wait_end[pending[owner]] = time[i]
	delete pending[owner]
}

function follow_switch(i,    left, came) {
	left = pid[i]
	came = other[i]
	end_wait(since_waking, came, i)
	end_wait(since_wakeup, came, i)
	end_wait(until_running, came, i)
	end_wait(sleeping, came, i)
	is_running[came] = has_run[came] = 1
	is_running[left] = 0
	if (prev_state[i] != 2)
		return
	sleeping[left] = begin_wait("sleep", i, left, has_wakeups)
	until_running[left] = begin_wait("sleep until running", i, left, !has_wakeups)
	if ("sched_waking" in is_left_out_event)
		until_wakeup[left] = begin_wait("sleep until wakeup", i, left, 0)
}

function follow_wakeup(i,    task) {
	if (is_running[task = other[i]])
		return
	end_wait(sleeping, task, i)
	if (name[i] == "sched_waking") {
		since_waking[task] = begin_wait("delay", i, task, 1)
		return
	}
	end_wait(until_wakeup, task, i)
	if (!("sched_waking" in has_event) || "sched_waking" in is_left_out_event)
		since_wakeup[task] = begin_wait("delay", i, task, !("sched_waking" in has_event))
}

# A cut takes along what was pending at its start, but not across a hole.
function is_in_files(i) {
	return !(i in cut_out) && !(time[i] < cut_from && touches_gap("null", time[i], cut_from))
}

# If the files lack all earlier events of a request, nobody can tell its next issue from a first one.
# If they lack the completion of the request before it, a first issue need not be believed.
function follow_request(i,    r, is_seen, is_clear) {
	r = request[i]
	is_seen = !is_lost(i) && !(i in untraced)
	is_clear = !seems_pending[r]
	if (is_seen)
		seems_pending[r] = name[i] != "block_rq_complete"
	if (name[i] == "block_rq_complete") {
		end_wait(issued, r, i)
		end_wait(reissued, r, i)
		delete was_seen[r]
		return
	}
	if (name[i] == "block_rq_issue" && !(r in issued))
		issued[r] = begin_wait("request", i, pid[i], is_clear)
	else if (name[i] == "block_rq_issue" && !(r in was_seen))
		reissued[r] = begin_wait("request", i, pid[i], 0)
	if (is_seen && is_in_files(i))
		was_seen[r] = 1
}

function find_true_waits(    i) {
	has_wakeups = "sched_waking" in has_event || "sched_wakeup" in has_event
	for (i = 1; i <= count; i++) {
		if (name[i] == "sched_switch")
			follow_switch(i)
		else if (name[i] ~ /^sched_wak/)
			follow_wakeup(i)
		else if (i in request)
			follow_request(i)
	}
}

function shows_wakeups(    i) {
	for (i in shown)
		if (name[i] ~ /^sched_wak/)
			return 1
	return 0
}

function is_true(key, start, size, at_least) {
	if (!(key in wait_end))
		return 0
	return at_least ? start + size <= min(wait_end[key], time[count]) : start + size == wait_end[key]
}

function check_wait(text,    word, kind, start, key, h, at_least) {
	split(text, word)
	kind = word[2] (word[8] == "true" ? " until running" : "")
	key = kind SUBSEP (start = word[3] + 0) SUBSEP word[4]
	at_least = word[7] == "true"
	if (!is_true(key, start, word[6], at_least) && kind == "sleep" && (kind " until wakeup", start, word[4]) in wait_end)
		key = kind " until wakeup" SUBSEP start SUBSEP word[4]

	if (!is_true(key, start, word[6], at_least))
		fault("invented wait", text (key in wait_end ? ", which ends at " wait_end[key] : ""))
	else if (start > range_to || wait_end[key] < range_from || wait_end[key] > range_to && !at_least)
		fault("wait beyond the range", text)
	if (word[5] != "task" word[4] || selected_tasks != "" && !lists(selected_tasks, word[4]))
		fault("wrong task", text)
	if (word[8] == "true" && has_wakeups && !lacks_events && shows_wakeups())
		fault("invented wait", text " in a trace with wakeups")
	if (kind != "request" && files_lack_cpus)
		fault("wait without all CPUs", text)
	for (h = 1; h <= holes; h++)
		if (start > from[h] && start < to[h])
			fault("wait from a hole", text " begins in " hole_line[h])
}

# A wait that the files have all the events for is listed, unless five longer ones are. To know
# that a woken task has not run yet, one must have seen it leave its CPU.
function check_listed(key,    part, start, is_open, size) {
	split(key, part, SUBSEP)
	start = part[2] + 0
	is_open = wait_end[key] > min(range_to, time[count])
	size = (is_open ? last_expected : wait_end[key]) - start
	if (part[3] in is_bystander || part[1] == "request" && lacks_tasks || size <= 0 || wait_end[key] <= range_from)
		return
	if (is_open ? gaps || part[1] == "delay" && !(key in follows_switch) : touches_gap("null", start, wait_end[key]))
		return

	due++
	sub(/ .*/, "", part[1])
	key = part[1] SUBSEP start SUBSEP part[3]
	if (key in listed_length ? listed_length[key] < size || listed_at_least[key] != is_open : \
	    listed[part[1]] < LISTED || shortest_listed[part[1]] < size)
		fault("omitted wait", part[1] " of task " part[3] " from " start ", " (is_open ? "at least " : "") size " long")
}

END {
	find_gaps()
	if (is_refused) {
		for (i = 1; i <= count; i++)
			if (is_expected(i))
				fault("omitted event", line[i])
		exit
	}

	check_events()
	for (h = 1; h <= holes; h++)
		check_hole(h)
	find_true_waits()
	for (w = 1; w <= waits; w++)
		check_wait(wait_line[w])
	if (!lacks_cpus && !lacks_events && !(is_unstated && is_scoped))
		for (key in is_usual)
			check_listed(key)
	print shown_count + 0, holes / 2, waits + 0, due + 0 >>tallies
}
