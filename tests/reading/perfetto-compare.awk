# Compares what protoc prints of an export, the second file, with `trace-cmd report -R -t`, the
# first. Prints each difference, and at the end the names of the events that were typed.
#
# The scheduler's events stand in columns, out of order, so they are found by their time and task. Of
# the events that the export makes up, it prints "made-up" and the name.

# awk's numbers have 53 bits, so a value is kept as two halves. Negative ones wrap around.
function canonical(text, radix,    negative, high, low, i, digit) {
	negative = sub(/^-/, "", text)
	if (sub(/^0x/, "", text)) radix = 16
	if (text !~ /^[0-9a-f]+$/) return "none"
	for (i = 1; i <= length(text); i++) {
		digit = index("0123456789abcdef", substr(text, i, 1)) - 1
		low = low * radix + digit
		high = (high * radix + int(low / HALF)) % HALF
		low %= HALF
	}
	if (negative) { high = (HALF - high - (low > 0)) % HALF; low = (HALF - low) % HALF }
	return sprintf("%.0f:%.0f", high, low)
}

# The judge prints a number as the event's format does, which may be hexadecimal without "0x".
function is_same_number(ours, theirs) {
	ours = canonical(ours, 10)
	return ours == canonical(theirs, 10) || ours == canonical(theirs, 16) || ours == canonical(theirs, 8)
}

function differs(what) { print "CPU " cpu " at " time ": " what " in: " line }

function value_in(text, key,    at) {
	if (!(at = index(text, " " key "="))) return "(missing)"
	text = substr(text, at + length(key) + 2)
	sub(/ [A-Za-z_0-9]+=.*/, "", text)
	return text
}

function argument(place,    words, bytes, i, digits) {
	if (line !~ /ARRAY/) {
		split(substr(line, index(line, "__syscall_nr=")), words, /[ =]/)
		return words[2 + 2 * place]
	}
	split(substr(line, index(line, "ARRAY[") + 6), bytes, /, |]/)
	for (i = 1; i <= 8; i++) digits = bytes[8 * (place - 1) + i] digits
	return "0x" digits
}

# From the kernel's form to that of stat(2).
function user_device(device,    minor) {
	minor = device % 2 ^ 20
	return sprintf("%.0f", int(minor / 256) * 2 ^ 20 + int(device / 2 ^ 20) * 256 + minor % 256)
}

function check_field(key, ours,    theirs, is_text) {
	if (key == "id" && line ~ /__syscall_nr=/) key = "__syscall_nr"
	theirs = key == "args" ? argument(++arguments) : value_in(line, key)
	if (!generic && key ~ /^func(tion)?$/) ours = "\"" symbols[ours] "\""
	if (!generic && key == "dev") theirs = user_device(theirs)
	fields++

	if (is_text = gsub(/^"|(\\n)?"$/, "", ours)) {
		if (key ~ /^(call_site|function|ip)$/) sub(/\+0x.*/, "", theirs)
		# The folded export's test has the stacks, and the judge does not name every function.
		if (key == "caller" || (key ~ /^func/ && theirs ~ /^0x/ && ours ~ /^[a-z_]/)) return
	}
	if (is_text ? ours != theirs : !is_same_number(ours, theirs))
		differs(key " is " ours " and not " theirs)
}

function check_name(name) {
	if (!index(line, ": " name (name ~ /^sys_/ && line ~ /__syscall_nr/ ? "_" : ":")))
		differs("the event is " name)
}

function scheduler_place(at, is_switch, pid, counts,    place) {
	place = cpu SUBSEP at SUBSEP is_switch SUBSEP pid
	return place SUBSEP (++counts[place])
}

# Sets the line, and returns whether there is one.
function find_in_scheduler(is_switch, pid) {
	place = scheduler_place(time, is_switch, pid, taken)
	if (!(place in lines)) {
		print "made-up", is_switch ? "sched_switch" : "sched_waking"
		return 0
	}
	line = lines[place]; found[cpu]++
	return 1
}

function check_column(kind, name, row) {
	check_field(name, name ~ /comm$/ ? column["name", column[kind "_" name, row] + 1] : column[kind "_" name, row])
}

function check_columns(    row, sum, left) {
	generic = 0
	for (row = 1; row <= rows["switch_time"]; row++) {
		time = sprintf("%.0f", sum += column["switch_time", row])
		left = running[cpu]; running[cpu] = column["switch_next_pid", row]
		# The first of a CPU is passed over, and the next says who had the CPU at the start.
		if (++switches[cpu] <= 2 || !find_in_scheduler(1, column["switch_next_pid", row])) continue
		typed["sched_switch"]
		check_column("switch", "prev_state", row); check_column("switch", "next_prio", row)
		check_column("switch", "next_comm", row)
		if (left != pids[place]) differs("the task that leaves is " left)
	}
	sum = 0
	for (row = 1; row <= rows["waking_time"]; row++) {
		time = sprintf("%.0f", sum += column["waking_time", row])
		if (!find_in_scheduler(0, column["waking_pid", row])) continue
		typed[line ~ /: sched_wakeup_new: / ? "sched_wakeup_new" : "sched_waking"]
		check_column("waking", "target_cpu", row); check_column("waking", "prio", row)
		check_column("waking", "comm", row)
	}
	split("", rows)
}

# Of an event that is not in a column, once its kind is known.
function find_line(name) {
	if (name ~ /^sched_(switch|waking|wakeup|wakeup_new)$/) return is_pending = 1
	if (name == "sched_blocked_reason" || (name == "sys_exit" && lines[cpu, taken_in_order[cpu] + 1] ~ / sched_process_exit: /) ||
	    (name == "funcgraph_entry" && time "" != times[cpu, taken_in_order[cpu] + 1])) {
		print "made-up", name
		return is_skipped = 1
	}
	place = cpu SUBSEP (++taken_in_order[cpu]); line = lines[place]; found[cpu]++
	check_heading(name)
}

function check_heading(name) {
	if (time "" != times[place]) differs("the time differs")
	if (pid != pids[place]) differs("the pid is " pid)
	check_name(name)
}

# A scheduler's event is found by one of its fields, so they wait for its end.
function take_field(name, text) {
	if (is_pending) pending[name] = text
	else if (!is_skipped) check_field(name, text)
}

function end_event(    name) {
	if (is_pending) is_skipped = !find_in_scheduler(event == "sched_switch", pending[event == "sched_switch" ? "next_pid" : "pid"])
	if (is_skipped) return
	if (is_pending) check_heading(event)
	for (name in pending) check_field(name, pending[name])
	if (generic ? fields != gsub(/ [A-Za-z_0-9]+=/, "&", line) : !fields) differs(fields " fields")
}

BEGIN { HALF = 2 ^ 32 }

NR == FNR {
	if (match($0, /-[0-9]+ +\[[0-9]+\] +[0-9]+\.[0-9]+: /)) {
		split(substr($0, RSTART + 1, RLENGTH), head, /[][ .:]+/)
		cpu = head[2] + 0; line = substr($0, RSTART); expected[cpu]++
		if (line ~ /: sched_(switch|waking|wakeup|wakeup_new): /)
			place = scheduler_place(head[3] head[4], line ~ /: sched_switch: /,
						value_in(line, line ~ /: sched_switch: / ? "next_pid" : "pid"), listed)
		else
			place = cpu SUBSEP (++in_order[cpu])
		lines[place] = line; pids[place] = head[1]; times[place] = head[3] head[4]
	}
	next
}

{ depth = match($0, /[^ ]/); key = $1; sub(/:$/, "", key); value = $0; sub(/^[^:]*: /, "", value) }
depth == 3 { packet = key }
packet == "symbols" && key == "number" { number = value }
packet == "symbols" && key == "name" { gsub(/"/, "", value); symbols[number] = value }
packet != "bundle" { next }

depth == 5 && key == "cpu" { cpu = value }
depth == 5 && $2 == "{" { member = key; arguments = fields = is_pending = is_skipped = 0; split("", pending) }
member == "compact" && depth == 7 { column[key, ++rows[key]] = value }
member == "compact" && depth == 5 && key == "}" { check_columns() }
member != "event" { next }

depth == 7 && key == "timestamp" { time = value }
depth == 7 && key == "pid" { pid = value }
depth == 7 && $2 == "{" { if (!(generic = key == "generic")) { typed[key]; find_line(event = key) } }
depth == 7 && key == "}" { end_event() }
depth == 9 && generic && key == "name" { gsub(/"/, "", value); find_line(event = value) }
depth == 9 && !generic { take_field(key, value) }
depth == 11 && key == "name" { gsub(/"/, "", value); field = value }
depth == 11 && key != "name" { take_field(field, value) }

END {
	for (cpu in expected)
		if (found[cpu] != expected[cpu]) print "CPU " cpu " has " found[cpu] " of " expected[cpu] " events"
	for (key in typed) print "typed", key
}
