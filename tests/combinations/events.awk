# Turns the text of `trace-cmd report -N -R -t`, or of flyrec's, into lines for the judge:
#
#   event TIME CPU PID NAME FIELDS
#   marker TIME TEXT

match($0, /-[0-9]+ +\[[0-9]+\] /) {
	split(substr($0, RSTART + 1, RLENGTH), place, /[][ ]+/)
	$0 = substr($0, RSTART + RLENGTH)
	time = $1
	gsub(/[.:]/, "", time)

	if ($2 == "print:") {
		print "marker", time, substr($0, index($0, "buf=") + 4)
		next
	}

	# A function is printed by name only if the file has its symbol.
	fields = ""
	for (i = 3; i <= NF; i++)
		if ($i !~ /^function=/)
			fields = fields "," $i
	print "event", time, place[2] + 0, place[1], substr($2, 1, length($2) - 1), fields
}
