# Turns a scene into a script for `scripted`. Times are in milliseconds, and =NAME is a function.
#
#   task PID NAME [PRIORITY]
#   TIME CPU [soft] run PID [S|D|T|X]  switches to PID; the other leaves in that state, or R
#   TIME CPU wake PID
#   TIME CPU stack FUNCTION...         of the task that has just left, below __schedule or $INNERMOST
#   TIME CPU timer FUNCTION [PID]      an hrtimer's interrupt, which may wake a task
#   TIME CPU ticks UNTIL               one every 4 ms
#   TIME CPU [hard|soft] EVENT VALUE...
#
# Any other line is passed on. The variable "without" is a pattern of events to leave out, and "cpus" is 3
# unless it is set.

function address(symbol) {
	if (!(symbol in addresses))
		printf "symbol %x T %s\n", addresses[symbol] = 16384 + 16 * symbol_count++, symbol
	return addresses[symbol]
}

# Events of one time are a nanosecond apart, to keep their order.
function emit(time, flags, text, pid) {
	if (without == "" || text !~ "^(" without ")")
		printf "event %d %.0f %d:%d %s\n", cpu, 1e9 + time * 1e6 + ties[time + 0]++, pid == "" ? current[cpu] : pid, flags, text
}

function name(pid) { return pid in names ? names[pid] : pid ? "task" pid : "swapper" }
function priority(pid) { return pid in priorities ? priorities[pid] : 120 }
function waking(pid) { return "sched_waking " pid " " name(pid) " " priority(pid) " " cpu }

function timer(time, symbol, pid) {
	emit(time, HARD, sprintf("hrtimer_expire_entry %d %d %.0f", address(symbol), pid ? pid : address(symbol), time * 1e6))
	if (pid)
		emit(time, HARD, waking(pid))
	emit(time, HARD, "hrtimer_expire_exit")
}

function words_from(first,    text) {
	for (; first <= NF; first++)
		text = text (text == "" ? "" : " ") ($first ~ /^=/ ? address(substr($first, 2)) : $first)
	return text
}

BEGIN {
	HARD = 8
	SOFT = 16
	split("R 0 S 1 D 2 T 4 X 16", pairs)
	for (i = 1; i in pairs; i += 2)
		states[pairs[i]] = pairs[i + 1]

	print "shape little 8 4096 " (cpus ? cpus : 3) " 1\nboot one\ndisks 8:0 sda"
	print "kind sched sched_switch $prev_comm prev_pid prev_prio prev_state $next_comm next_pid next_prio"
	print "kind sched sched_waking pid $comm prio target_cpu"
	print "kind sched sched_wakeup_new pid $comm prio target_cpu"
	print "kind sched sched_migrate_task pid orig_cpu dest_cpu"
	print "kind ftrace kernel_stack @caller"
	print "kind irq irq_handler_entry irq $name\nkind irq irq_handler_exit"
	print "kind irq softirq_entry vec\nkind irq softirq_exit\nkind irq softirq_raise vec"
	print "kind timer hrtimer_start hrtimer expires"
	print "kind timer hrtimer_expire_entry function hrtimer now\nkind timer hrtimer_expire_exit"
	print "kind block block_bio_queue dev sector nr_sector"
	print "kind workqueue workqueue_execute_start function"
	print "kind writeback writeback_dirty_inode $name ino\nkind writeback writeback_single_inode_start $name ino"
	print "kind vmscan mm_vmscan_direct_reclaim_begin\nkind vmscan mm_vmscan_direct_reclaim_end"
	print "kind signal signal_generate sig pid"
	print "kind cgroup cgroup_freeze $path\nkind cgroup cgroup_unfreeze $path"
}

$1 == "task" {
	names[$2] = $3
	priorities[$2] = NF > 3 ? $4 : 120
	next
}

$1 !~ /^[0-9]/ {
	if (NF)
		print
	next
}

{ cpu = $2 }

$3 == "run" || $4 == "run" {
	in_softirq = sub(/ soft /, " ")
	left[cpu] = current[cpu] + 0
	emit($1, in_softirq * SOFT, sprintf("sched_switch %s %d %d %d %s %d %d", name(left[cpu]), left[cpu], priority(left[cpu]),
	     states[$5], name($4), $4, priority($4)))
	current[cpu] = $4
	next
}

$3 == "stack" {
	for (i = 4; i <= NF; i++)
		$i = "=" $i
	emit($1, 0, "kernel_stack " address("INNERMOST" in ENVIRON ? ENVIRON["INNERMOST"] : "__schedule") " " words_from(4), left[cpu])
	next
}

$3 == "timer" {
	timer($1, $4, $5)
	next
}

$3 == "ticks" {
	for (time = $1; time <= $4; time += 4)
		timer(time, "tick_nohz_handler")
	next
}

{
	first = $3 == "hard" || $3 == "soft" ? 4 : 3
	emit($1, $3 == "hard" ? HARD : $3 == "soft" ? SOFT : 0, $first == "wake" ? waking($(first + 1)) : words_from(first))
}
