# Prints the whole trace of a machine that is simulated from a seed. Its tasks begin asleep, and
# it goes through each combination of 1 to 4 CPUs and of the events for a wakeup every 16 seeds.
# The trace lasts about 10 ms, 300 ms or 10 s.

function emit(c, text) { print "event", c, now += 1 + below(pace), current[c], text }
function comm(task) { return task ? "task" task : "swapper" }

# Most waits are short, a few are long, and in the second half two of each kind never end.
function earliest_end(kind) {
	if (step > STEPS / 2 && endless[kind] < 2 && !below(40)) {
		endless[kind]++
		return NEVER
	}
	return step + (below(8) ? below(4) : below(STEPS / 8))
}

# Returns one of the first @size items that is in that state and may leave it, or 0.
function pick(states, due, size, wanted,    first, n, item) {
	first = below(size)
	for (n = 0; n < size; n++) {
		item = 1 + (first + n) % size
		if (states[item] == wanted && due[item] <= step)
			return item
	}
	return 0
}

# Any CPU takes any runnable task, so tasks migrate.
function schedule(c,    leaving, coming, left_in) {
	leaving = current[c]
	coming = pick(task_state, task_due, TASKS, "runnable")
	if (!leaving && !coming)
		return
	left_in = !leaving || coming && !below(3) ? 0 : 1 + below(2)
	emit(c, "sched_switch " comm(leaving) " " leaving " " left_in " " comm(coming) " " coming)
	current[c] = coming
	task_state[coming] = "running"
	task_state[leaving] = left_in ? "asleep" : "runnable"
	task_due[leaving] = left_in ? earliest_end("sleep " left_in) : step
}

function wake(c,    task) {
	if (!(task = pick(task_state, task_due, TASKS, "asleep")))
		return
	if (has_waking)
		emit(c, "sched_waking " task)
	task_state[task] = "waking"
	if (below(4))
		make_runnable(below(2) ? c : below(cpus), task)
}

function make_runnable(c, task) {
	if (!task)
		return
	if (has_wakeup)
		emit(c, "sched_wakeup " task " " below(cpus))
	task_state[task] = "runnable"
	task_due[task] = earliest_end("delay")
}

# A task that is woken on its way to sleep never leaves its CPU, and so has no wait.
function wake_running(c, where) {
	if (current[where] && has_waking)
		emit(c, "sched_waking " current[where])
	if (current[where] && has_wakeup)
		emit(c, "sched_wakeup " current[where] " " where)
}

# There are few sectors, so that a missing event makes a wrong pair.
function sectors(r) { return (2048 + r % 2 * 16) " " (8 * int(r / 2)) " 8" }

function issue(c, wanted,    r) {
	if (!current[c] || !(r = pick(request_state, request_due, REQUESTS, wanted)))
		return
	emit(c, "block_rq_issue " sectors(r) " W " comm(current[c]))
	request_state[r] = "issued"
	request_due[r] = earliest_end("request")
}

function end_request(c,    r) {
	if (!(r = pick(request_state, request_due, REQUESTS, "issued")))
		return
	request_state[r] = below(5) ? "" : "requeued"
	emit(c, (request_state[r] ? "block_rq_requeue " : "block_rq_complete ") sectors(r))
}

function take_step(c, action) {
	if (action < 40)
		schedule(c)
	else if (action < 62)
		wake(c)
	else if (action < 72)
		make_runnable(c, pick(task_state, task_due, TASKS, "waking"))
	else if (action < 74)
		wake_running(c, below(cpus))
	else if (action < 86)
		issue(c, action < 82 ? "" : "requeued")
	else if (action < 95)
		end_request(c)
	else
		emit(c, "tick " step " x")
}

BEGIN {
	STEPS = 1600
	TASKS = 9
	REQUESTS = 8
	srand(seed)
	print "cpus", cpus = 1 + seed % 4
	style = (seed + int(seed / 4)) % 4
	has_waking = style % 2
	has_wakeup = style >= 2
	pace = 20000 * 30 ^ (seed % 3)
	now = 1e9 * (1 + below(1000))
	for (task = 1; task <= TASKS; task++)
		task_state[task] = "asleep"
	for (c = 0; c < cpus; c++) {
		current[c] = 0
		emit(c, "tick 0 x")
	}
	for (step = 1; step <= STEPS; step++)
		take_step(below(cpus), below(100))
}
