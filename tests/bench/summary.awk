# From lines of scenario, recorder, figure and value to each figure's median and range, and its
# ratio to trace-cmd's. The medians are also appended to the file that the variable medians names.

BEGIN {
	units["cpu"] = units["machine-cpu"] = units["load-time"] = "ms"
	units["start"] = units["stop"] = units["complete"] = units["sync"] = units["dump"] = "ms"
	units["running-cpu"] = units["why"] = "ms"
	units["size"] = "MiB"
	units["resident-per-ring"] = "KiB"
	units["lost"] = units["cache"] = "%"
	units["slowdown"] = units["slowdown-bounds"] = "%"
	units["daemon-cpu"] = "% of a CPU"
	units["requests"] = units["served"] = "1/s"
	units["reach"] = "s"
	units["density"] = "s a MiB"
	units["disk"] = "x file"
	units["rate"] = "MB/s"
	units["wakeup"] = units["added"] = "ns"
	units["standstill"] = units["usual-standstill"] = "ms"
	units["highest-rate"] = "MB/s a CPU"
	units["resident"] = units["resident-after-10"] = units["resident-after-1000"] = "KiB"
}

$3 != "written" {
	scenario = $1
	if (!($2 in is_recorder)) recorders[is_recorder[$2] = ++recorder_count] = $2
	if (!($3 in is_figure)) figures[is_figure[$3] = ++figure_count] = $3

	for (i = ++count[$2, $3]; i > 1 && sorted[$2, $3, i - 1] > $4 + 0; i--)
		sorted[$2, $3, i] = sorted[$2, $3, i - 1]
	sorted[$2, $3, i] = $4 + 0
}

function median(recorder, figure, n) {
	n = count[recorder, figure]
	return (sorted[recorder, figure, int((n + 1) / 2)] + sorted[recorder, figure, int(n / 2) + 1]) / 2
}

function show(value) {
	return sprintf(value >= 100 || value == int(value) ? "%.0f" : "%.3g", value)
}

END {
	printf "\n%s\n", scenario
	for (f = 1; f <= figure_count; f++) {
		figure = figures[f]
		label = figure (figure in units ? ", " units[figure] : "")
		# The peer's stop is the nearest that it has to a moment at which its file is complete.
		compared = figure == "complete" ? "stop" : figure
		peer = count["trace-cmd", compared] ? median("trace-cmd", compared) : 0

		for (r = 1; r <= recorder_count; r++) {
			recorder = recorders[r]
			if (!count[recorder, figure])
				continue
			own = median(recorder, figure)
			print scenario, recorder, figure, own >>medians
			range = show(sorted[recorder, figure, 1]) " to " show(sorted[recorder, figure, count[recorder, figure]])
			printf "  %-26s %-13s %9s  %-20s %s\n", label, recorder, show(own), "(" range ")",
				(peer > 0 && own > 0 && recorder != "trace-cmd" ? sprintf("%.3f of trace-cmd", own / peer) : "")
			label = ""
		}
	}
}
