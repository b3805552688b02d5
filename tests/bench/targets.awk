# From lines of scenario, recorder, figure and median to the table of targets. A row whose figures
# were not measured is left out.

{ median[$1, $2, $3] = $4 + 0 }

function show(value) {
	return sprintf(value >= 100 || value == int(value) ? "%.0f" : "%.3g", value)
}

function row(label, scenario, recorder, own, peer, ratio, target, met) {
	if (!rows++)
		print "\n| Figure | Scenario | flyrec | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|---|"
	if (met && median[scenario, recorder, "lost"] > 0)
		met = 0
	printf "| %s | %s | %s | %s | %s | %s | %s |\n", label, scenario, show(own), peer, ratio, target,
		met ? "Yes" : "No"
}

# The target is a number or a fraction.
function against(label, scenario, recorder, figure, peer, target, own, theirs, parts) {
	if (!((scenario, recorder, figure) in median) || !((scenario, peer, figure) in median))
		return
	own = median[scenario, recorder, figure]
	theirs = median[scenario, peer, figure]
	split(target "/1", parts, "/")
	row(label, scenario, recorder, own, peer " " show(theirs), sprintf("%.3f", own / theirs), target,
		own / theirs <= parts[1] / parts[2])
}

function at_most(label, scenario, recorder, figure, limit, own) {
	if (!((scenario, recorder, figure) in median))
		return
	own = median[scenario, recorder, figure]
	row(label, scenario, recorder, own, "", "", limit, own <= limit)
}

function at_least(label, scenario, recorder, figure, limit, own) {
	if (!((scenario, recorder, figure) in median))
		return
	own = median[scenario, recorder, figure]
	row(label, scenario, recorder, own, "", "", "at least " show(limit), own >= limit)
}

END {
	split("markers-100 syscalls-100", paced)
	for (i = 1; i <= 2; i++) {
		against("CPU, ms", paced[i], "flyrec", "cpu", "trace-cmd", "1/7")
		against("CPU, ms", paced[i], "flyrec", "cpu", "released", "1")
		against("CPU with `--transfer copy`, ms", paced[i], "flyrec-copy", "cpu", "trace-cmd", "1/10")
		against("Start, ms", paced[i], "flyrec", "start", "trace-cmd", "1/3")
		against("Stop, ms", paced[i], "flyrec", "stop", "trace-cmd", "1/100")
		against("Stop, ms", paced[i], "flyrec", "stop", "released", "1")
	}
	against("CPU, ms", "sched-busy", "flyrec", "cpu", "perfetto", "0.6")
	against("CPU with `--transfer copy`, ms", "sched-busy", "flyrec-copy", "cpu", "perfetto", "0.6")
	against("CPU once started, ms", "sched-100", "flyrec", "running-cpu", "perfetto", "0.5")
	against("Start without the service, ms", "start", "no-service", "start", "trace-cmd", "0.6")
	at_most("Events lost, %", "markers-400", "flyrec", "lost", 0)
	at_most("Resident, KiB", "markers-100", "flyrec", "resident", 12288)
	at_most("Resident, KiB", "markers-100-5G", "flyrec", "resident", 12288)

	against("`report`, ms", "print", "report", "time", "trace-cmd", "0.3")
	against("JSON export, ms", "print", "json", "time", "trace-cmd", "0.2")
	against("Perfetto export, ms", "print", "perfetto", "time", "trace-cmd", "0.15")
	against("`why`, ms", "print", "why", "time", "profile", "1/3")
	against("`why --at` in 10 GiB, ms", "at", "10-GiB", "time", "1-GiB", "1.2")
	at_most("`why --at` in 10 GiB, KiB", "at", "10-GiB", "resident", 262144)

	at_least("Reach within 32 MiB, s", "history", "flyrec", "reach", 60)
	at_most("Daemon, % of a CPU", "history", "flyrec", "daemon-cpu", 1.5)
	at_most("Slowdown of redis, %", "history", "flyrec", "slowdown", 3)
	if (("history", "perfetto", "density") in median)
		at_least("Seconds in a MiB, against twice Perfetto's", "history", "flyrec", "density",
			2 * median["history", "perfetto", "density"])

	against("Compressed file, MiB", "sched-busy", "flyrec-zstd", "size", "flyrec", "1/10")
	against("Compressed file, MiB", "sched-busy", "flyrec-zstd", "size", "perfetto", "0.6")
	against("CPU, compressed, ms", "sched-busy", "flyrec-zstd", "cpu", "trace-cmd-v7", "1/3")
	for (i = 1; i <= 2; i++) {
		against("CPU, compressed, ms", paced[i], "flyrec-zstd", "cpu", "trace-cmd-v7", "1/3")
		at_most("Events lost, compressed, %", paced[i], "flyrec-zstd", "lost", 0)
		at_most("Resident, compressed, KiB", paced[i], "flyrec-zstd", "resident", 32768)
	}
}
