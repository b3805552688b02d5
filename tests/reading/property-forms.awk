# Reads a whole trace, and prints the script for one form of it, in files source-N.dat. The form is
# a kind, and "-foreign" for another writer's file, which states no scope. What became of the
# events goes to the file "facts", for the judge:
#
#   dropped TIME       the event is in a hole
#   elsewhere TIME     it is in a file of the series that comes before or after those that are read
#   traced tasks|cpus LIST, unstated

function drop(i) { fate[i] = "dropped" }
function fact(text) { print text >"facts" }

# The CPU's nearest event after or before event i, as @direction is 1 or -1; or 0.
function neighbour(i, c, direction) {
	for (i += direction; i >= 1 && i <= count; i += direction)
		if (cpu[i] == c)
			return i
	return 0
}

function choose_tasks(    i) {
	fact("traced tasks " (tasks = some_of(1, 9, 1 + below(4))))
	for (i = 1; i <= count; i++)
		if (!concerns(i, tasks))
			fate[i] = "untraced"
}

function choose_cpus(    i) {
	cpu_list = some_of(0, cpus, 1 + below(cpus - 1))
	gsub(/ /, ",", cpu_list)
	fact("traced cpus " cpu_list)
	for (i = 1; i <= count; i++)
		if (!lists(cpu_list, cpu[i]))
			fate[i] = "untraced"
}

# Whether the events alone show that some tasks or CPUs were left out.
function shows_scope(    i, running) {
	for (i = 1; i <= count; i++) {
		if (i in fate)
			continue
		if (name[i] == "sched_wakeup" && !lists(cpu_list, target_cpu[i]))
			return 1
		if (name[i] != "sched_switch")
			continue
		if (cpu[i] in running && running[cpu[i]] != pid[i])
			return 1
		running[cpu[i]] = other[i]
	}
	return 0
}

# An overrun has an event on either side. Half of them are of a few events, which are easily missed.
function overrun(first,    i, last, size, c) {
	c = cpu[first]
	size = below(2) ? 1 + below(3) : 1 + below(120 / cpus)
	for (last = first; size-- && last; last = neighbour(last, c, 1))
		;
	if (!last || !neighbour(first, c, -1))
		return
	for (i = neighbour(first, c, -1); i && i <= last; i = neighbour(i, c, 1))
		if (i in fate)
			return
	for (i = first; i < last; i = neighbour(i, c, 1)) {
		drop(i)
		size++
	}
	before[last] = "lose " c " " (below(3) ? size + 1 : 0)
}

function lose_tail(c,    i, last) {
	last = neighbour(count - below(count / 8), c, -1)
	if (!(i = neighbour(last, c, 1)))
		return
	print "coverage hole", time[last], "-", c, "unwritten -"
	for (; i; i = neighbour(i, c, 1))
		drop(i)
}

function make_lossy(    n) {
	if (!foreign && !below(3))
		lose_tail(below(cpus))
	for (n = 1 + below(5); n > 0; n--)
		overrun(1 + below(count))
}

function pause(first, last,    i) {
	print "coverage hole", time[first] - below(time[first] - time[first - 1]),
		(last < count ? time[last] + below(time[last + 1] - time[last]) : "-"), "- paused -"
	for (i = first; i <= last; i++)
		drop(i)
}

function make_paused(    first, last) {
	for (first = 20 + below(count / 2); first <= count; first = last + 20 + below(count / 2))
		pause(first, last = min(count, first + (below(2) ? below(3) : below(count / 6))))
}

# A file has CPU c's events after number begin[c], up to number end[c].
function write_file(verb, number,    i, event) {
	for (i = 1; i <= count; i++) {
		if (i <= begin[cpu[i]] || i > end[cpu[i]] || i in fate)
			continue
		if (i in before)
			print before[i]
		print line[i]
	}
	if (!foreign) {
		for (event in has_event)
			print "coverage scope 0 - 0 event", system_of(event) ":" event
		print "coverage scope 0 - 0 cpus", cpu_list
		if (tasks != "")
			print "coverage scope 0 - 0 tasks", tasks
	}
	print "compression", (below(4) ? "none" : "zstd")
	print verb, number ? "source-" number ".dat" : "unread.dat"
}

function events_between(c, after, last,    i, found) {
	for (i = after + 1; i <= last; i++)
		found += cpu[i] == c
	return found + 0
}

function mark_file(how,    i) {
	for (i = 1; i <= count; i++)
		if (i > begin[cpu[i]] && i <= end[cpu[i]])
			fate[i] = how
}

# A CPU can lag by more than a file, as after a burst, and then has no events in that file.
function write_series(files, missing, alone,    file, c, moment, is_read) {
	for (file = 1; file <= files; file++) {
		moment = int(count * file / files)
		for (c = 0; c < cpus; c++) {
			begin[c] = end[c] + 0
			end[c] = moment
			if (file < files && c != file % cpus)
				end[c] = max(begin[c], moment - below(below(4) ? 60 : 2 * count / files))
			print "waiting", c, events_between(c, end[c], moment)
		}
		if (file < files)
			print "coverage continued"
		is_read = alone ? file == alone : file != missing
		write_file("rotate", is_read * file)
		if (!is_read)
			mark_file(alone ? "elsewhere" : "dropped")
	}
}

# A window either shares an event with the dump before, or leaves one out: between two dumps that
# only touch, no reader could know that nothing is missing.
function write_dumps(files,    file, c, i, previous) {
	for (file = 1; file <= files; file++) {
		for (c = 0; c < cpus; c++) {
			previous = end[c] + 0
			end[c] = int(count * file / files)
			if (below(3))
				begin[c] = max(begin[c] + 0, neighbour(previous + 1, c, -1) - 1 - below(count / 3))
			else
				begin[c] = neighbour(previous + below(count / files / 2), c, 1)
			if (files == 1 && c == seed % cpus)
				begin[c] = neighbour(below(count / 2), c, 1)
			if (events_between(c, 0, begin[c]))
				print "wrapped", c
			for (i = previous + 1; i <= begin[c]; i++)
				if (cpu[i] == c)
					drop(i)
		}
		write_file("dump", file)
	}
}

function write_one_file(    c) {
	for (c = 0; c < cpus; c++)
		end[c] = count
	write_file("dump", 1)
}

END {
	srand(seed)
	printf "" >"facts"
	foreign = sub(/-foreign$/, "", form)
	cpu_list = cpus > 1 ? "0-" (cpus - 1) : 0
	print "shape", (below(2) ? "big" : "little"), (below(2) ? 4 : 8), 4096, cpus, 1

	if (form == "tasks")
		choose_tasks()
	else if (form == "cpus" && cpus > 1)
		choose_cpus()
	else if (form == "lossy")
		make_lossy()
	else if (form == "paused")
		make_paused()

	# Without a stated scope or a sign of one, wrong waits would be nobody's fault.
	if (form ~ /^(tasks|cpus)$/ && !shows_scope())
		foreign = 0
	if (foreign) {
		print "foreign"
		fact("unstated")
	}

	files = 3 + below(4)
	if (form == "series")
		write_series(files, 0, 0)
	else if (form == "missing")
		write_series(files, 2 + below(files - 2), 0)
	else if (form == "alone")
		write_series(files, 0, 1 + below(files))
	else if (form == "wrapped" || form == "dumps")
		write_dumps(form == "dumps" ? files - 1 : 1)
	else
		write_one_file()

	for (i in fate)
		if (fate[i] != "untraced")
			fact(fate[i] " " time[i])
}
