# Reads the warnings and then the text of `flyrec report -t`, and prints what they claim, as claims.jq
# does for a file. Lost events lie between the CPU's events on either side of their line, and have the
# cause "dropped". A hole of all CPUs that is no pause has the cause "unrecorded".

function nanoseconds(text) {
	gsub(/[.:]/, "", text)
	return text ~ /^[0-9]+$/ ? text : "null"
}

function end_loss(c, to) {
	print "hole", (c in latest ? latest[c] : "null"), to, c, "dropped", (c in is_uncounted ? "null" : lost[c])
	delete lost[c]
	delete is_uncounted[c]
}

BEGIN { print "file report null null false 0" }

# One warning stands for all such holes, so only the cut shows where they are.
FILENAME == ARGV[1] {
	if (/overwritten/)
		print "hole null null null overwritten null"
	next
}

/^CPU:all \[NOT RECORDED from / {
	split($0, ends, / from | to |: /)
	print "hole", nanoseconds(ends[2]), nanoseconds(ends[3]), "null", (/pause/ ? "paused" : "unrecorded"), "null"
}

/^CPU:[0-9]+ \[([0-9]+ )?EVENTS DROPPED\]/ {
	c = substr($1, 5) + 0
	lost[c] += substr($2, 2)
	if ($2 == "[EVENTS")
		is_uncounted[c] = 1
}

match($0, /-[0-9]+ +\[[0-9]+\] +[0-9.]+:/) {
	split(substr($0, RSTART, RLENGTH), place, /[][ ]+/)
	c = place[2] + 0
	if (c in lost)
		end_loss(c, nanoseconds(place[3]))
	latest[c] = nanoseconds(place[3])
}

END {
	for (c in lost)
		end_loss(c, "null")
}
