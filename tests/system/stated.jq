# Turns `flyrec info --json` into lines for expected-report.awk, with tabs between their fields.
# Times are as `report -t` prints them, and an open end is "-".

(.clock | IN("counter", "uptime", "x86-tsc", "ppc-tb")) as $ticks
| ([.cpus[] | select(.cpu == 0) | .buffer // ""]) as $buffers
| (.cpus | length / ($buffers | length)) as $cpus
| def digits($count): tostring | ("0" * ($count - length) // "") + .;
  def shown($places):
	if . == null then "-"
	elif $ticks then tostring
	else (if $places == 6 then . + 500 else . end) | digits(10) | .[:-9] + "." + .[-9:][:$places] end;
  def stream: if .cpu == null then -1 else .buffer as $name | ($buffers | index($name)) * $cpus + .cpu end;
  def is_before_window: .cause == "overwritten" and .from == null;

.last_time as $last
| ($buffers[] | ["buffer", .]),
  (.coverage.tasks[] | ["name", .pid, (.from | shown(9)), .name // ""]),
  (.coverage.holes | map(select(is_before_window | not)) | sort_by(.to == null, .to, stream, .from)[]
	| ["hole", stream, .buffer, .cpu, (.from, .to | shown(9)), .cause, .events]),
  (.coverage.holes | map(select(is_before_window) | .to // $last) | max | values | ["window", shown(6)])
| map(. // "" | tostring) | join("\t")
