# shellcheck shell=bash
# Scripts for tests/tools/crafted, with formats in the manner of a kernel's.

# format SYSTEM:NAME ID PRINT DECLARATION:SIZE...: the fields follow each other without gaps.
format() {
	local field offset=8 is_signed
	printf 'format %s\nname: %s\nID: %s\nformat:\n' "${1%:*}" "${1#*:}" "$2"
	printf '\tfield:%s;\toffset:%s;\tsize:%s;\tsigned:%s;\n' 'unsigned short common_type' 0 2 0 \
		'unsigned char common_flags' 2 1 0 'unsigned char common_preempt_count' 3 1 0 'int common_pid' 4 4 1
	echo
	for field in "${@:4}"; do
		if [[ $field =~ ^(int|long|pid_t)\  ]]; then is_signed=1; else is_signed=0; fi
		printf '\tfield:%s;\toffset:%s;\tsize:%s;\tsigned:%s;\n' "${field%:*}" $offset "${field##*:}" $is_signed
		offset=$((offset + ${field##*:}))
	done
	printf '\nprint fmt: %s\n.\n' "$3"
}

symbols() {
	printf 'symbol %016x T %s\n' 0x1000 _text 0x1100 _stext 0x2000 first 0x3000 second 0xf000 _etext
}

scheduler_events() {
	local task=('char comm[16]:16' 'pid_t pid:4' 'int prio:4' 'int target_cpu:4')
	local states='{ 0x01, "S" }, { 0x02, "D" }, { (1 << 2), "T" }'
	local wakeup='"comm=%s pid=%d prio=%d target_cpu=%03d", REC->comm, REC->pid, REC->prio, REC->target_cpu'
	format sched:sched_switch 10 '"%s:%d %s%s ==> %s:%d", REC->prev_comm, REC->prev_pid, '"(REC->prev_state & ((((0x00 | 0x80) + 1) << 1) - 1)) ? __print_flags(REC->prev_state & 0xff, \"|\", $states) : \"R\""', REC->prev_state & 0x100 ? "+" : "", REC->next_comm, REC->next_pid' \
		'char prev_comm[16]:16' 'pid_t prev_pid:4' 'int prev_prio:4' 'long prev_state:8' \
		'char next_comm[16]:16' 'pid_t next_pid:4' 'int next_prio:4'
	format sched:sched_waking 11 "$wakeup" "${task[@]}"
	format sched:sched_wakeup 12 "$wakeup" "${task[@]}"
	format task:task_rename 13 '"pid=%d oldcomm=%s newcomm=%s", REC->pid, REC->oldcomm, REC->newcomm' \
		'pid_t pid:4' 'char oldcomm[16]:16' 'char newcomm[16]:16'
	format sched:sched_process_exec 14 '"filename=%s pid=%d", __get_str(filename), REC->pid' \
		'__data_loc char[] filename:4' 'pid_t pid:4'
	cat <<-'END'
		event 0 10 16=sample 4:42 4:120 8:2 16=other 4:1 4:120
		event 0 11 16=sample 4:42 4:120 4:0
		event 0 12 16=sample 4:42 4:120 4:0
		event 0 10 16=other 4:1 4:120 8:256 16=sample 4:42 4:120
		event 0 13 4:42 16=sample 16=renamed
		event 0 14 4:0x80010 4:42 8=/bin/sh
	END
}

block_events() {
	local place=('dev_t dev:4' 'unsigned int nr_sector:4' 'sector_t sector:8' 'char rwbs[8]:8')
	local device='((unsigned int) ((REC->dev) >> 20)), ((unsigned int) ((REC->dev) & ((1U << 20) - 1)))'
	format block:block_rq_issue 20 "\"%d,%d %s %llu + %u [%s]\", $device, REC->rwbs, (unsigned long long)REC->sector, REC->nr_sector, REC->comm" \
		"${place[@]}" 'char comm[16]:16'
	format block:block_rq_complete 21 "\"%d,%d %llu\", $device, REC->sector" "${place[@]}"
	format scsi:scsi_dispatch_cmd_start 22 '"%s raw=%s", scsi_trace_parse_cdb(p, __get_dynamic_array(cmnd), REC->cmd_len), __print_hex(__get_dynamic_array(cmnd), REC->cmd_len)' \
		'unsigned int cmd_len:4' '__data_loc unsigned char[] cmnd:4'
	format jbd2:jbd2_run_stats 23 '"%s %u ms %u", jbd2_dev_to_name(REC->dev), jiffies_to_msecs(REC->wait), REC->wait / REC->count' \
		'dev_t dev:4' 'unsigned int wait:4' 'unsigned int count:4'
	cat <<-'END'
		event 0 20 4:0x800001 4:8 8:4096 8=WS 16=sample
		event 0 22 4:10 4:0xa0010 1:0x2a 8:4096 1:8
		event 0 21 4:0x800001 4:8 8:4096 8=WS
		event 0 23 4:0x800001 4:12 4:3
	END
}

helper_events() {
	format irq:softirq_entry 30 '"vec=%u [action=%s]", REC->vec, __print_symbolic(REC->vec, { 0, "HI" }, { 1, "TIMER" }, { -1, ((void *)0) })' \
		'unsigned int vec:4'
	format sample:arrays 31 '"%s %s %*ph %s %d", __print_array(__get_dynamic_array(data), __get_dynamic_array_len(data) / sizeof(unsigned int), 4), __print_hex_str(REC->bytes, REC->length), REC->length, __get_dynamic_array(data), __get_bitmask(data), REC->bytes[REC->length % 4]' \
		'__data_loc u32[] data:4' 'int length:4' 'u8 bytes[8]:8'
	format sample:texts 32 '"%-8s|%.*s|%s|%s %pS", REC->constant, REC->length, __get_rel_str(text), __get_cpumask(cpus), REC->length ? "some" : "none", (void *)((unsigned long)(_stext) + REC->length)' \
		'const char * constant:8' 'int length:4' '__rel_loc char[] text:4' '__data_loc cpumask_t cpus:4'
	format sample:addresses 33 '"%pI4 %pI6c %pM %pUb %pISpc %hhx %u", REC->four, REC->six, REC->mac, REC->six, REC->six, (u8)~REC->port, __le16_to_cpup((__le16 *)__get_dynamic_array(frame))' \
		'__u8 four[4]:4' '__u8 six[16]:16' '__u8 mac[6]:6' '__u16 port:2' '__data_loc u8[] frame:4'
	format sample:statement 34 '"%d", ({ int twice = 2 * REC->number; twice + REC->ent.pid; })' 'int number:4'
	cat <<-'END'
		printk 0x9000 : "constant"
		printk 0x9010 : ""
		event 0 30 4:1
		event 0 31 4:0x80018 4:3 8=abcdefg 4:7 4:9
		event 0 32 8:0x9000 4:3 4:0x80004 4:0x40024 8=letters 4:0x1d
		event 0 33 4:0x7f00007f 2:2 14=abcdefghijklmn 6=abcdef 2:80 4:0x20028 2:0x101
		event 0 34 4:5
	END
}

plugin_events() {
	format timer:hrtimer_start 40 '"function=%ps", REC->function' \
		'void * hrtimer:8' 'void * function:8' 's64 expires:8' 's64 softexpires:8'
	format kmem:kfree 41 '"call_site=%pS ptr=%p", (void *)REC->call_site, REC->ptr' \
		'unsigned long call_site:8' 'const void * ptr:8'
	format kvm:kvm_emulate_insn 42 '"%s", __print_hex(REC->insn, REC->len)' \
		'__u64 rip:8' '__u32 csbase:4' '__u8 len:1' '__u8 insn[15]:15' '__u8 flags:1' '__u8 failed:1'
	format raw_syscalls:sys_enter 43 '"NR %ld (%lx, %lx)", REC->id, REC->args[0], REC->args[1]' \
		'long id:8' 'unsigned long args[2]:16'
	format raw_syscalls:sys_exit 44 '"NR %ld = %ld", REC->id, REC->ret' 'long id:8' 'long ret:8'
	format syscalls:sys_enter_openat 45 '"filename: 0x%08lx", ((unsigned long)(REC->filename))' \
		'int __syscall_nr:4' 'const char __attribute__((user)) * filename:8'
	cat <<-'END'
		event 0 40 8:0x8000 8:0x2000 8:5 8:5
		event 0 41 8:0x2010 8:0x8000
		event 0 42 8:0x100 4:0 1:2 15=ab 1:0 1:0
		event 0 43 8:1 8:2 8:3
		event 0 44 8:1 8:0
		event 0 45 4:257 8:0x7000
	END
}

ftrace_events() {
	format ftrace:function 1 '" %ps <-- %ps", (void *)REC->ip, (void *)REC->parent_ip' \
		'unsigned long ip:8' 'unsigned long parent_ip:8'
	format ftrace:kernel_stack 4 '"\t=> %ps\n\t=> %ps\n", (void *)REC->caller[0], (void *)REC->caller[1]' \
		'int size:4' 'int unused:4' 'unsigned long caller[8]:64'
	format ftrace:print 5 '"%ps: %s", (void *)REC->ip, REC->buf' 'unsigned long ip:8' 'char buf[]:0'
	format ftrace:bprint 6 '"%ps: %s", (void *)REC->ip, REC->fmt' \
		'unsigned long ip:8' 'const char * fmt:8' 'u32 buf[]:0'
	cat <<-'END'
		printk 0x9100 : "%d of %s at %pS, %*d %llx%%\n"
		event 0 1 8:0x3004 8:0x2008
		event 0 4 4:2 4:0 8:0x3004 8:0x2008 48=
		event 0 5 8:0x2000 16=B|42|span
		event 0 6 8:0x2000 8:0x9100 4:3 4=abc 8:0x3004 4:5 4:7 8:255
	END
}
