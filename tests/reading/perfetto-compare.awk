# Compares what protoc prints of an export, the second file, with `trace-cmd report -R -t`, the
# first. Prints each difference, and at the end the names of the events that were typed.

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

BEGIN { HALF = 2 ^ 32 }

NR == FNR {
	if (match($0, /-[0-9]+ +\[[0-9]+\] +[0-9]+\.[0-9]+: /)) {
		split(substr($0, RSTART + 1, RLENGTH), head, /[][ .:]+/)
		cpu = head[2] + 0; place = cpu SUBSEP (++expected[cpu])
		lines[place] = substr($0, RSTART); pids[place] = head[1]; times[place] = head[3] head[4]
	}
	next
}

{ depth = match($0, /[^ ]/); key = $1; sub(/:$/, "", key); value = $0; sub(/^[^:]*: /, "", value) }
depth == 3 { packet = key }
packet == "symbols" && key == "number" { number = value }
packet == "symbols" && key == "name" { gsub(/"/, "", value); symbols[number] = value }
packet != "bundle" { next }

depth == 5 && key == "cpu" { cpu = value }
depth == 5 && key == "event" { place = cpu SUBSEP (++found[cpu]); line = lines[place]; arguments = fields = 0 }
depth == 7 && key == "timestamp" { time = value; if (time "" != times[place]) differs("the time differs") }
depth == 7 && key == "pid" && value != pids[place] { differs("the pid is " value) }
depth == 7 && $2 == "{" { if (!(generic = key == "generic")) { typed[key]; check_name(key) } }
depth == 7 && key == "}" && (generic ? fields != gsub(/ [A-Za-z_0-9]+=/, "&", line) : !fields) { differs(fields " fields") }
depth == 9 && generic && key == "name" { gsub(/"/, "", value); check_name(value) }
depth == 9 && !generic { check_field(key, value) }
depth == 11 && key == "name" { gsub(/"/, "", value); field = value }
depth == 11 && key != "name" { check_field(field, value) }

END {
	for (cpu in expected)
		if (found[cpu] != expected[cpu]) print "CPU " cpu " has " found[cpu] " of " expected[cpu] " events"
	for (key in typed) print "typed", key
}
