# Prints a scene for why-scene.awk from a seed. With an even seed it is one that a kernel could
# make. With an odd one, tasks also wake each other in circles, run on two CPUs at once, and enter
# interrupts that they never leave.

function below(n) { return int(rand() * n) }
function one_of(list,    all) { return all[1 + below(split(list, all, ","))] }
function say(text) { printf "%.3f %d %s\n", now, cpu, text }

function find(wanted,    first, n, task) {
	first = below(TASKS)
	for (n = 0; n < TASKS; n++)
		if (state[task = 1 + (first + n) % TASKS] == wanted || is_wild && !below(8))
			return task
	return 0
}

function switch_tasks(    coming, leaving, how) {
	coming = find("runnable")
	leaving = current[cpu]
	how = leaving ? one_of("R,R,S,S,S,D,D,T") : "R"
	if (!coming && !leaving)
		return
	say("run " coming " " how)
	if (how == "D" && below(3))
		say("stack " one_of(STACKS))
	state[leaving] = how == "R" ? "runnable" : "asleep"
	state[current[cpu] = coming] = "running"
}

function wake(context,    task) {
	if (task = find("asleep")) {
		say(context == "timer" ? "timer hrtimer_wakeup " task : context " wake " task)
		state[task] = "runnable"
	}
}

function interrupt(context, entry, leave) {
	say(context " " entry)
	now += below(3) * rand()
	if (below(2))
		say(context " block_rq_complete 0x800000 " 8 * below(4) " 8")
	wake(context)
	if (!is_wild || below(4))
		say(context " " leave)
}

function close_circle(    other, one, two) {
	other = (cpu + 1) % 3
	one = current[cpu]
	two = current[other]
	printf "%.3f %d run 0 S\n%.3f %d run 0 S\n", now, cpu, now, other
	now += 5
	printf "event %d %.0f %d:0 sched_waking %d x 120 0\n", cpu, 1e9 + now * 1e6, two, one
	printf "event %d %.0f %d:0 sched_waking %d x 120 0\n", other, 1e9 + now * 1e6, one, two
	printf "%.3f %d run %d\n%.3f %d run %d\n", now, cpu, one, now, other, two
}

function take_step(action) {
	if (action < 35)
		switch_tasks()
	else if (action < 55 && current[cpu])
		wake("")
	else if (action < 62)
		wake("timer")
	else if (action < 68)
		interrupt("hard", "irq_handler_entry 9 disk", "irq_handler_exit")
	else if (action < 73)
		interrupt("soft", "softirq_entry " one_of("3,4,9"), "softirq_exit")
	else if (action < 82)
		say("timer " one_of("tick_nohz_handler,tick_nohz_handler,sched_cfs_period_timer,sched_rt_period_timer"))
	else if (action < 98)
		say(one_of("block_rq_issue 0x800000 " 8 * below(4) " 8 W x,block_bio_queue 0x800000 " 8 * below(4) " 16," \
			   "sched_migrate_task " 1 + below(TASKS) " " below(3) " " below(3 + is_wild) ",softirq_raise 3," \
			   "hrtimer_start " 1 + below(TASKS) " " int((now + below(20)) * 1e6) "," \
			   "signal_generate " 18 + below(2) " " 1 + below(TASKS) "," CLUES))
	else if (action < 99 && !below(6))
		print "lose", cpu, 1 + below(9)
	else if (is_wild)
		close_circle()
}

BEGIN {
	TASKS = 9
	STACKS = "io_schedule,io_schedule filemap_fault,jbd2_log_wait_commit,rwsem_down_read_slowpath,balance_dirty_pages," \
		 "mem_cgroup_handle_over_high,msleep"
	CLUES = "mm_vmscan_direct_reclaim_begin,mm_vmscan_direct_reclaim_end,mm_vmscan_direct_reclaim_end,cgroup_freeze /a," \
		"cgroup_unfreeze /a,workqueue_execute_start =wb_workfn,workqueue_execute_start =blk_throtl_dispatch_work_fn"
	srand(seed)
	is_wild = seed % 2
	print "task 1 urgent 10\ntask 2 middle 50\ntask 7 kworker/0:1\ntask 8 jbd2/sda-8\ntask 9 ksoftirqd/1"
	print "history cgroup 0 3 3 /a"
	print "coverage scope 0 - 0 event sched:sched_switch\ncoverage scope 0 - 0 event sched:sched_waking"
	print "coverage scope 0 - 0 event block:block_rq_issue\ncoverage scope 0 - 0 event block:block_rq_complete"
	for (task = 1; task <= TASKS; task++)
		state[task] = "asleep"
	for (step = 0; step < 1500; step++) {
		cpu = below(3)
		now += below(20) ? rand() / 2 : below(4) ? 10 * rand() : 100 * rand()
		take_step(below(100))
	}
}
