# Judges one session, and prints a line for each fault. The first input is the reference from the
# session's life, with the notes of sessions.bash as markers. The second has the session's total,
# and for each of its files in turn the lines of claims.jq and of events.awk.
#
# With the variable "reading", it judges what report or cut has made of all the files. That is like a
# stream's only file, and need not have what came after the reading's note.
#
# An event is known by its contents, since each buffer stamps it with a time of its own. The
# reference was enabled first, so a session's stamp lies between the reference's and that of the
# next event in the same lane: of the same kind, on the same CPU, and for a call, by the same task.

BEGIN {
	NEVER = 2 ^ 62
	CPUS = 2
	SHOWN = 3
	step = "-1 (before the first)"
	EXTRA = "sys_enter_mincore"
	split("none all off no", old)
	# These holes are times in which nothing was to be recorded or kept, so they are not losses.
	is_no_loss["paused"] = is_no_loss["stopped"] = is_no_loss["overwritten"] = 1
}

function seconds(time) { return sprintf("%.6f", time / 1e9) }
function number(text, if_null) { return text == "null" ? if_null : text + 0 }
function words_from(first,    text) {
	for (text = $first; ++first <= NF;)
		text = text " " $first
	return text
}

function fault(kind, text) {
	if (faults[kind]++ < SHOWN)
		print kind ": " text
}

function describe(i) { return key[i] " at " seconds(time[i]) ", in step " step_of[i] }
function describe_hole(h) {
	return cause[h] " on CPU " hole_cpu[h] " from " seconds(from[h]) " to " seconds(to[h]) \
		" in " file_name[hole_file[h]]
}

# The reference

# A scope is "CPUS TASKS EXTRA PAUSED". These take its words, and are about the current line's event.
function chooses_event(part) {
	return (part[1] == "all" || part[1] == $3) &&
		($5 != EXTRA || part[3] == "on" || part[3] == "filtered" && $6 ~ /,len=(0x)?0*1(,|$)/)
}

function chooses_task(part) { return part[2] == "all" || index("," part[2] ",", "," $4 ",") }

# The text of a report does not name most causes; see report.awk.
function allow(why) {
	allowed[why] = troubled = 1
	if (!(why in is_no_loss))
		allowed["dropped"] = 1
	if (why != "overrun" && why != "overwritten" && why != "paused")
		allowed["unrecorded"] = 1
}

NR == FNR && $1 == "marker" {
	if ($3 == "step") {
		step = $4 " (" $5 " " $6 ")"
	} else if ($3 == "session") {
		flight = $5 == "flight" && !reading
	} else if ($3 == "reading" && $5 == reading) {
		is_after_reading = 1
		for (lane in latest)
			required[latest[lane]] = 0
	} else if ($3 == "allow") {
		for (i = 5; i <= NF; i++)
			allow($i)
	} else if ($3 == "asked") {
		split(new_scope = words_from(5), new)
		changing = 1
		period_end[periods] = $2 + 0
		# The session may meet the latest events only after the change.
		for (lane in latest) {
			required[latest[lane]] = 0
			permitted[latest[lane]] = 1
		}
	} else if ($3 == "granted") {
		split(period_scope[++periods] = new_scope, old)
		period_begin[periods] = $2 + 0
		changing = 0
	}
	next
}

NR == FNR {
	time[++count] = $2 + 0
	cpu[count] = $3
	step_of[count] = step
	key[count] = $5 " of pid " $4 " on CPU " $3 " with " substr($6, 2)
	# A timer that is set into the past can expire twice with the same fields.
	if (key[count] in index_of)
		twin[index_of[key[count]]] = twin[count] = 1
	index_of[key[count]] = count

	lane = $5 " " $3 " " ($5 ~ /^sys_/ ? $4 : "")
	if (lane in latest)
		until[latest[lane]] = time[count]
	latest[lane] = count
	until[count] = NEVER

	in_old = chooses_event(old)
	in_new = changing ? chooses_event(new) : in_old
	has_task = chooses_task(old)
	required[count] = in_old && in_new && has_task && (!changing || chooses_task(new))
	permitted[count] = changing ? in_old || in_new : required[count]
	if (is_after_reading)
		required[count] = 0
	is_paused[count] = old[4] == "yes" || new[4] == "yes"
	next
}

# The session

$1 == "total" {
	total_events = $2
	total_lost = $3
	total_is_exact = $4 == "true"
}

$1 == "file" {
	file_name[++files] = $2
	stated_events[files] = $3
	files_lost += $4
	inexact_files += $5 != "true"
	if ($6)
		fault("damaged", $2 " has " $6 " faults")
}

$1 == "hole" {
	hole_file[++holes] = files
	from[holes] = number($2, 0)
	to[holes] = number($3, NEVER)
	hole_cpu[holes] = $4
	cause[holes] = $5
	hole_events[holes] = $6
	if (!($5 in allowed))
		fault("needless hole", describe_hole(holes))
}

$1 == "scope" {
	scope_file[++scopes] = files
	scope_from[scopes] = number($2, 0)
	scope_to[scopes] = number($3, NEVER)
	scope_kind[scopes] = $4
	scope_value[scopes] = words_from(5)
}

$1 == "marker" {
	found_events[files]++
	markers += !(($2, $3) in marker_is_seen)
	marker_is_seen[$2, $3] = 1
}

$1 == "event" {
	found_events[files]++
	if (!((files, $3) in first))
		first[files, $3] = $2 + 0
	if (!(files in begin))
		begin[files] = $2 + 0
	end[files] = last[files, $3] = $2 + 0

	text = $5 " of pid " $4 " on CPU " $3 " with " substr($6, 2)
	if (!(text in index_of)) {
		fault("invented", text " in " file_name[files])
		next
	}
	i = index_of[text]
	if (!permitted[i] && !(i in twin))
		fault("out of scope", describe(i) ", is in " file_name[files])
	if (i in holder && !(i in twin) && (!flight || holder[i] == files))
		fault("doubled", describe(i) ", is in " file_name[holder[i]] " and " file_name[files])
	holder[i] = files
	if (flight)
		is_in[files, i] = 1
}

# Holes

# An open end reaches only as far as the neighbouring file's events, but dumps can overlap.
function close_ends(h, c,    f) {
	near[h, c] = from[h]
	far[h, c] = to[h]
	for (f = 1; f <= files; f++) {
		if (!((f, c) in first))
			continue
		if (!from[h] && f < hole_file[h] && last[f, c] <= to[h] && last[f, c] > near[h, c])
			near[h, c] = last[f, c]
		if (to[h] == NEVER && f > hole_file[h] && first[f, c] >= from[h] && first[f, c] < far[h, c])
			far[h, c] = first[f, c]
	}
	if (!from[h] && (hole_file[h], c) in first && first[hole_file[h], c] < near[h, c])
		near[h, c] = first[hole_file[h], c]
}

function is_on_cpu(h, i) { return hole_cpu[h] == "null" || hole_cpu[h] == cpu[i] }
function is_due(i) { return required[i] && !is_paused[i] && !(i in twin) }

# Finds the holes of file f, or of all if that is 0, that can have the absent event i, and returns
# their number. With @tally, it notes how many events each hole and the total must and may count.
function explain(i, f, tally,    h, found, only, is_loss, is_other) {
	for (h = 1; h <= holes; h++) {
		if (f && hole_file[h] != f || !is_on_cpu(h, i) || time[i] > far[h, cpu[i]])
			continue
		# A window's count of what came before it may include what earlier dumps have.
		if (tally && until[i] >= (flight ? from[h] : near[h, cpu[i]]))
			at_most[h]++
		if (until[i] < near[h, cpu[i]] || cause[h] == "paused" && !is_paused[i])
			continue
		found++
		only = h
		if (cause[h] in is_no_loss)
			is_other = 1
		else
			is_loss = 1
	}

	if (tally && found == 1 && is_due(i))
		at_least[only]++
	if (!f) {
		lost_at_most += is_loss || !found && is_due(i)
		lost_at_least += is_due(i) && !is_other
	}
	return found
}

function check_all_files(    i) {
	for (i = 1; i <= count; i++) {
		due += is_due(i)
		if (i in holder || !permitted[i])
			continue
		if (explain(i, 0, !flight))
			in_holes += is_due(i)
		else if (is_due(i))
			fault("missing", describe(i))
	}
}

# A file is true by itself too, whatever the others hold or say.
function check_file(f,    i, is_inside) {
	if (stated_events[f] != "null" && stated_events[f] != found_events[f] + 0)
		fault("miscounted", file_name[f] " has " found_events[f] " events, not " stated_events[f])

	for (i = 1; i <= count && time[i] <= end[f]; i++) {
		if (!flight && time[i] < begin[f] || !permitted[i])
			continue
		if (flight ? (f, i) in is_in : i in holder && holder[i] == f)
			continue
		is_inside = (f, cpu[i]) in first && time[i] > first[f, cpu[i]] && until[i] < last[f, cpu[i]]
		if (!explain(i, f, flight) && is_inside && is_due(i))
			fault("missing within a file", describe(i) ", from " file_name[f])
	}
}

# Counts

# The session writes a marker for each change. One that no file has may be counted as lost.
function check_count(what, stated, least, most,    unseen) {
	unseen = periods - 2 - markers
	most += unseen > 0 ? unseen : 0
	exact_counts++
	if (stated + 0 < least + 0 || stated + 0 > most)
		fault("miscounted", what " is " stated ", and not from " least + 0 " to " most)
}

function check_counts(    h, f, found) {
	for (h = 1; h <= holes; h++)
		if (hole_events[h] != "null")
			check_count("the hole " describe_hole(h), hole_events[h], at_least[h], at_most[h])

	# Dumps overlap, and so do their counts.
	if (flight)
		return
	if (!inexact_files)
		check_count("the sum of the files' losses", files_lost, lost_at_least, lost_at_most)
	if (!total_is_exact)
		return
	check_count("the session's total of losses", total_lost, lost_at_least, lost_at_most)
	for (f = 1; f <= files; f++)
		found += found_events[f]
	if (total_events != found + 0)
		fault("miscounted", "the files have " found " events, and the session's total " total_events)
}

# Scope

# These fill a set with items such as "cpus 0", "tasks 17" and "event NAME if FILTER".
function list_cpus(list, set,    ranges, ends, n, c) {
	for (n = split(list, ranges, ","); n > 0; n--) {
		split(ranges[n] "-" ranges[n], ends, "-")
		for (c = ends[1] + 0; c <= ends[2] + 0 && c < CPUS; c++)
			set["cpus " c] = 1
	}
}

function list_asked(scope, set,    part, pids, n) {
	split(scope, part)
	set["event timer:hrtimer_expire_entry"] = set["event syscalls:sys_enter_readahead"] = 1
	if (part[3] != "off")
		set["event syscalls:" EXTRA (part[3] == "filtered" ? " if len == 1" : "")] = 1
	list_cpus(part[1] == "all" ? "0-" (CPUS - 1) : part[1], set)
	if (part[2] != "all")
		for (n = split(part[2], pids, ","); n > 0; n--)
			set["tasks " pids[n]] = 1
}

function list_stated(f, time, set,    s, pids, n) {
	for (s = 1; s <= scopes; s++) {
		if (scope_file[s] != f || time < scope_from[s] || time > scope_to[s])
			continue
		if (scope_kind[s] == "tasks")
			for (n = split(scope_value[s], pids, /[, ]+/); n > 0; n--)
				set["tasks " pids[n]] = 1
		else if (scope_kind[s] == "cpus")
			list_cpus(scope_value[s], set)
		else
			set[scope_kind[s] " " scope_value[s]] = 1
	}
}

function compare_scopes(f, p, time,    asked, stated, item, where) {
	list_asked(period_scope[p], asked)
	list_stated(f, time, stated)
	where = file_name[f] " at " seconds(time)
	for (item in asked)
		if (!(item in stated))
			fault("wrong scope", where " lacks " item)
	for (item in stated)
		if (!(item in asked))
			fault("wrong scope", where " has " item)
}

# A session that starts anew claims its scope once tracing is surely on, which is where its gap ends.
function after_gap(f, time,    h) {
	for (h = 1; h <= holes; h++)
		if (hole_file[h] == f && cause[h] == "stopped" && from[h] <= time && time < to[h])
			time = to[h]
	return time
}

# A period is a time in which the scope is certain. The last one is that after the session's end.
function check_scope(f,    p, since, till) {
	for (p = 1; p < periods; p++) {
		since = after_gap(f, period_begin[p] > begin[f] ? period_begin[p] : begin[f])
		till = period_end[p] < end[f] ? period_end[p] : end[f]
		if (since <= till) {
			compare_scopes(f, p, since)
			# A cut of several starts has their gaps inside it, and no scope there.
			if (after_gap(f, till) == till)
				compare_scopes(f, p, till)
		}
	}
}

END {
	for (h = 1; h <= holes; h++)
		for (c = 0; c < CPUS; c++)
			close_ends(h, c)
	check_all_files()
	for (f = 1; f <= files; f++) {
		if (!(f in begin)) {
			begin[f] = NEVER
			end[f] = 0
		}
		check_file(f)
		if (file_name[f] != "report")
			check_scope(f)
	}
	check_counts()

	for (kind in faults)
		if (faults[kind] > SHOWN)
			print kind ": " faults[kind] " in all"
	print due + 0, in_holes + 0, files + 0, holes + 0, exact_counts + 0, !troubled >>tallies
}
