# awk -f expected-report.awk STATED REPORT
#
# Prints what `flyrec report -t` must, and then its warning. That is trace-cmd's REPORT, with what
# trace-cmd does not read from a file: its holes, and each task's name at the time. See stated.jq.

BEGIN {
	FS = "\t"
	why["unknown"] = "the file does not say where or why"
	why["crash"] = "the recorder died"
	why["unwritten"] = "the file could take no more"
	why["link"] = "the stream broke off"
	why["erased"] = "another program interfered"
	why["paused"] = "tracing was paused"
	why["stopped"] = "the session was not running"
	why["overwritten"] = "older than the window"
	next_hole = 1
}

# Times can have more digits than a number holds.
function sortable(time) { return sprintf("%30s", time) }

function prefix_of(buffer) { return width ? sprintf("%" width "s%s ", buffer, buffer == "" ? " " : ":") : "" }

function describe_hole(cpu, from, to, cause, events) {
	if (cpu != "")
		return "CPU:" cpu " [" (events == "" ? "" : events " ") "EVENTS DROPPED]"
	return "CPU:all [NOT RECORDED from " (from == "-" ? "the start" : from) \
		" to " (to == "-" ? "the end" : to) ": " why[cause] "]"
}

# A hole comes at its end, and names the buffer for the next event of its stream. A loss that
# trace-cmd has found in the pages must be among the holes.
function print_holes(time, stream) {
	for (named = -1; next_hole <= holes; next_hole++) {
		if (ends[next_hole] > time || (ends[next_hole] == time && streams[next_hole] > stream))
			break
		print lines[next_hole]
		named = streams[next_hole]
		if (lines[next_hole] == dropped) dropped = ""
	}
	if (dropped != "") print dropped
	dropped = ""
}

# Before its first known name, a task has that one.
function name_at(pid, time, otherwise,    i) {
	if (!(pid in name_count)) return otherwise
	for (i = name_count[pid]; i > 1 && since[pid, i] > time; i--);
	return names[pid, i] == "" ? otherwise : names[pid, i]
}

NR == FNR {
	if ($1 == "buffer") {
		number[$2] = buffers++
		if (length($2) > width) width = length($2)
	} else if ($1 == "name") {
		names[$2, ++name_count[$2]] = $4
		since[$2, name_count[$2]] = sortable($3)
	} else if ($1 == "hole") {
		streams[++holes] = $2 + 0
		ends[holes] = $6 == "-" ? "end" : sortable($6)
		lines[holes] = prefix_of($3) describe_hole($4, $5, $6, $7, $8)
	} else {
		warning = "flyrec: warning: before " $2 ", some CPUs' events were overwritten"
	}
	next
}

FNR == 1 { cpus = substr($0, length("cpus=") + 1) }

/^( *[^ ]+: | *)CPU:[0-9]+ \[([0-9]+ )?EVENTS DROPPED\]$/ {
	dropped = $0
	next
}

match($0, /-[0-9]+ +\[[0-9]+\] *[0-9.]+: /) {
	rest = substr($0, RSTART)
	split(substr($0, RSTART + 1, RLENGTH - 3), heading, /[][ ]+/)
	task = dropped substr($0, 1, RSTART - 1)
	buffer = substr(task, 1, width)
	sub(/^ +/, "", buffer)
	task = substr(task, 1 + length(dropped == "" ? prefix_of(buffer) : dropped))

	time = sortable(heading[3])
	stream = number[buffer] * cpus + heading[2]
	print_holes(time, stream)
	printf "%s%16s%s\n", named == stream ? "" : prefix_of(buffer), name_at(heading[1], time, task), rest
	next
}

{ print }

END {
	print_holes("the end")
	if (warning != "") print warning
}
