# What the programs of tests/reading/property share. A whole trace has the line "cpus COUNT", and
# then a line "event CPU TIME PID NAME VALUE..." for each event, as tests/tools/scripted takes it.
# No two events have the same time, so an event is known by its time.

BEGIN {
	CONVFMT = OFMT = "%.0f"
	NEVER = 2 ^ 53
}

function below(limit) { return int(rand() * limit) }
function min(a, b) { return a < b ? a : b }
function max(a, b) { return a > b ? a : b }

# Lists @wanted of the @size numbers from @first on.
function some_of(first, size, wanted,    list, n) {
	for (n = 0; n < size; n++)
		if (below(size - n) < wanted) {
			list = list " " (first + n)
			wanted--
		}
	return substr(list, 2)
}

$1 == "cpus" { cpus = $2 + 0 }

$1 == "event" {
	line[++count] = $0
	cpu[count] = $2 + 0
	time[count] = $3 + 0
	pid[count] = $4 + 0
	name[count] = $5
	event_at[$3] = count
	has_event[$5] = 1

	# The task that is woken or switched to, and the state that a switch leaves behind.
	other[count] = $5 == "sched_switch" ? $10 + 0 : $5 ~ /^sched_wak/ ? $6 + 0 : $4 + 0
	if ($5 == "sched_switch")
		prev_state[count] = $8 + 0
	if ($5 == "sched_wakeup")
		target_cpu[count] = $7 + 0
	if ($5 ~ /^block_/)
		request[count] = $6 " " $7
}

function system_of(event) { return event ~ /^sched_/ ? "sched" : event ~ /^block_/ ? "block" : "sample" }

# Whether a list such as "0,2-3" or "4 7" has the number.
function lists(list, number,    items, ends, n) {
	for (n = split(list, items, /[, ]+/); n > 0; n--) {
		split(items[n] "-" items[n], ends, "-")
		if (number >= ends[1] + 0 && number <= ends[2] + 0)
			return 1
	}
	return 0
}

# The rule of set_event_pid, and of -P.
function concerns(i, tasks) { return lists(tasks, pid[i]) || lists(tasks, other[i]) }
