#!/usr/bin/env bats
# 32-bit programs on a 64-bit kernel.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"

@test "a 32-bit build has the right offsets, and decodes the kernel's 64-bit pages" {
	assert_equal "$(od -An -j4 -N1 -tu1 /usr/sbin/flyrecd | xargs)" 1
	mount_scratch ext4 7G
	start_daemon
	start_quiet s -o mnt/s.dat --kallsyms full
	markers "$(instance s)" 500
	tasks "$(instance s)" -- short-lived
	await_checkpoint s
	[ "$(trace-cmd dump --flyrecord -i mnt/s.dat.part | awk '/cpu 1/ { print $1 }')" -gt $((4 << 30)) ]
	assert_markers mnt/s.dat.part 500
	kill_daemon
	start_daemon
	eventually has_ended s
	assert_finished mnt/s.dat
	assert_markers mnt/s.dat 500
	report mnt/s.dat | grep -q 'short-lived-.* tracing_mark_write: named 0'
	run -0 flyrec info --json mnt/s.dat
	assert_json '.long_size == 4 and .kernel_long_size == 8 and .events == 1001'

	unfinished mnt/large.dat large
	run -0 --separate-stderr flyrec recover --json mnt/large.dat
	assert_json '.events == 80 and .bytes > 5 * 1024 * 1024 * 1024'
	assert_finished mnt/large.dat
}

@test "the kernel's 64-bit addresses in functions and stacks are read whole" {
	flyrec record --top -p function -l __ia32_sys_getsid --func-stack workload
	report trace.dat | grep -q '=> do_fast_syscall_32$'
	assert_equal "$(report trace.dat | grep -c 'function: *__ia32_sys_getsid')" 12
}
