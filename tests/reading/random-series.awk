# Prints a script for tests/tools/scripted: a series or some dumps, made up from a seed. Ranges to
# cut, often at an event's very time, go to the file "ranges".
function below(limit) { return int(rand() * limit) }

function gap(    kind) {
	kind = below(100)
	if (kind < 10) return 0
	if (kind < 95) return below(200000)
	# Longer than an event's own 27 bits of time; and hours.
	return kind < 99 ? 134217728 + below(3e9) : below(1e13)
}

function make_event(i,    text) {
	stream[i] = below(streams)
	time[i] = time[i - 1] + gap()
	text = sprintf("event %d %.0f %d", stream[i], time[i], below(10))
	if (below(3))
		text = text " tick " i " w" below(5)
	else
		text = text " print " (4096 + below(8192)) " " i sprintf("%" (1 + below(below(9) ? 40 : 3000)) "s", "x")
	if (!below(60))
		text = "lose " stream[i] " " (below(3) ? 1 + below(999) : 0) "\n" text
	script[i] = text
}

function pick() { return time[1 + below(count)] + (below(2) ? 0 : below(3) - 1) }

BEGIN {
	srand(seed)
	cpus = 1 + below(4); buffers = 1 + below(3); streams = cpus * buffers
	print "shape", (below(2) ? "big" : "little"), (below(2) ? 4 : 8), 4096 * 4 ^ below(2), cpus, buffers
	count = 500 + below(3000); files = 1 + below(4); dumps = !below(4)
	time[0] = 1e9 * (1 + below(1000))
	for (i = 1; i <= count; i++) make_event(i)

	# Each stream passes to the next file at a time of its own, and a dump repeats some of the last.
	for (file = 1; file <= files; file++) {
		for (s = 0; s < streams; s++) {
			from[s] = dumps && file > 1 ? to[s] - 50 - below(200) : to[s]
			to[s] = file == files ? count : int(count * file / files) - below(50)
		}
		for (i = 1; i <= count; i++)
			if (i > from[stream[i]] && i <= to[stream[i]] && !(dumps && begins_in_tie(i, file)))
				print script[i]
		print "compression", (below(3) ? "none" : "zstd")
		print (dumps ? "dump" : "rotate"), "source-" file ".dat"
	}

	for (i = 0; i < 4; i++) {
		a = pick(); b = pick()
		printf "%.0f %.0f\n", (a < b ? a : b), (a < b ? b : a) >"ranges"
	}
}

# A ring drops whole pages, and here a dump never begins between two events of one time.
function begins_in_tie(i, file,    j) {
	for (j = i - 1; file > 1 && j > 0 && time[j] == time[i]; j--)
		if (j <= from[stream[i]] && stream[j] == stream[i]) return 1
	return 0
}
