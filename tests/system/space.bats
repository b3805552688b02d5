#!/usr/bin/env bats
# When the disk runs out or fails, the session ends with a valid file and a reason.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# A thousand of these on each CPU take 2 MiB of pages.
pour() { markers "$(instance s)" "$1" -s 980 -w 600 "${@:2}" || true; }

# The session has ended for a reason, and every marker in its file is counted.
assert_cut_short() {
	eventually has_ended s
	run -1 --separate-stderr flyrec stop --json s
	assert_json ".state == \"complete\" and .reason == \"$1\" and (.error | test(\"$2\"))"
	assert_finished mnt/s.dat
	assert_markers_at_least mnt/s.dat "$3"
	assert_json ".events == $marker_count and .lost > 0 and .lost_exact"
	assert_no_instances
}

# bats test_tags=slow
@test "9 MiB of events fit a 16 MiB disk, with symbols" {
	mount_scratch tmpfs 16M
	start_daemon
	start_quiet s -o mnt/s.dat --min-free 0 --kallsyms full
	pour 4608
	flyrec stop
	assert_finished mnt/s.dat
	assert_markers mnt/s.dat 4608
}

@test "24 MiB of events on a 16 MiB disk give a valid, shorter file" {
	start_daemon
	for type in ext4 tmpfs; do
		mount_scratch $type 16M
		start_quiet s -o mnt/s.dat --min-free 0
		pour 12288
		assert_cut_short disk-full 'No space left' 3500
		unmount_scratch
	done
}

@test "a disk that fills while compressing gives a valid file, with more than would fit plain" {
	compress
	start_daemon
	for type in ext4 tmpfs; do
		mount_scratch $type 4M
		start_quiet s -o mnt/s.dat --min-free 0
		pour 2500
		pour 4000 -f 2500 -r
		assert_cut_short disk-full 'No space left' 2700
		unmount_scratch
	done
}

# bats test_tags=slow
@test "a disk that someone else fills ends the session with a valid file" {
	types=(xfs btrfs vfat)
	start_daemon
	for number in $(some_of ${#types[@]} 1); do
		mount_scratch "${types[number - 1]}" 300M
		start_quiet s -o mnt/s.dat --min-free 0
		pour 500
		await_checkpoint s
		fallocate -l $(($(df -B1 --output=avail mnt | tail -1) - 4000000)) mnt/ballast
		markers "$(instance s)" 20000 -f 500 -s 980 -w 600 || true
		assert_cut_short disk-full 'No space left|is full' 500
		unmount_scratch
	done
}

# The blocks that are reserved for the journal hold a header with these formats, but not twice.
@test "a header that must grow on a full disk ends the session with a valid file" {
	mount_scratch tmpfs 16M
	start_daemon
	start_quiet s -o mnt/s.dat --min-free 0 --sync-interval 100ms
	markers "$(instance s)" 5
	flyrec pause -q s
	await_checkpoint s
	run -1 dd if=/dev/zero of=mnt/ballast bs=64k
	flyrec set -q s -e 'syscalls:sys_enter_[a-r]*' || true
	eventually has_ended s
	run -1 --separate-stderr flyrec stop --json s
	assert_json '.state == "complete" and .reason == "disk-full"'
	assert_finished mnt/s.dat
	assert_markers mnt/s.dat 5
}

# bats test_tags=slow
@test "by default a forgotten session leaves a part of the disk free" {
	mount_scratch tmpfs 8M
	start_daemon
	start_quiet s -o mnt/s.dat
	pour 8000
	assert_cut_short min-free 'must stay free' 2000
	[ "$(df -B1 --output=avail mnt | tail -1)" -ge $((8 * 1024 * 1024 / 20)) ]

	run -1 start_quiet t -o mnt/t.dat --min-free 7M
	assert_output --regexp 'No space left|must stay free'
	assert_equal "$(ls mnt)" s.dat
}

@test "a quota ends the session with a valid file" {
	modprobe quota_v2
	mount_scratch ext4 64M -O quota
	mount -o remount,usrquota mnt
	quotaon mnt 2>/dev/null || true
	setquota -u member 0 4096 0 0 /work/mnt
	chmod 777 mnt
	start_daemon
	as member flyrec start s "${QUIET[@]}" -o mnt/s.dat
	pour 6000
	assert_cut_short quota 'quota exceeded' 800
}

@test "--max-size is success, and the file is no larger" {
	run -0 --separate-stderr flyrec record --json --session s "${QUIET[@]}" --max-size 2M \
		sh -c "markers $(instance s) 3000 -s 980 -w 600; true"
	assert_json '.reason == "max-size" and .error == null and .bytes <= 2097152 and .bytes > 1700000'
	assert_finished trace.dat
	assert_markers_at_least trace.dat 400
	assert_json ".events == $marker_count"

	run -2 flyrec record -o small.dat --max-size 1M true
	assert_output --partial 'use --kallsyms none'
	assert_equal "$(echo small*)" 'small*'
}

# bats test_tags=slow
@test "a limit on the size of files ends the session with a valid file" {
	mkdir mnt
	start_daemon
	prlimit --pid "$daemon_pid" --fsize=$((560 * 1024 * 1024))
	start_quiet s -o mnt/s.dat
	pour 12000
	assert_cut_short file-size 'as large as its file system allows' 7000
}

@test "a write or a sync that fails once ends the session with a valid file" {
	mkdir mnt
	DAEMON=flyrecd-faulty start_daemon
	for plan in {splice-out,fdatasync}\ --transfer=splice pwrite\ --transfer=copy \
		{pwrite,fdatasync}\ --compression=zstd; do
		call=${plan% *}
		start_quiet s -o mnt/s.dat --sync-interval 200ms "${plan#* }"
		markers "$(instance s)" 100
		await_checkpoint s
		# Or the fault could end the session at a checkpoint of names, with nothing to lose.
		kill -STOP "$daemon_pid"
		fault fail "$call" 1
		markers "$(instance s)" 100 -f 100
		kill -CONT "$daemon_pid"
		assert_cut_short io-error 'Input/output error' 100
	done
}

@test "a disk that dies leaves a partial file to recover, and the daemon lives on" {
	set_table() { dmsetup load scratch --table "0 $sectors $*" && dmsetup suspend --noudevsync --nolockfs scratch &&
		dmsetup resume --noudevsync scratch; }
	mount_scratch ext4 64M
	start_daemon
	start_quiet s -o mnt/s.dat --sync-interval 200ms
	markers "$(instance s)" 300
	await_checkpoint s
	set_table error
	markers "$(instance s)" 300 -f 300 || true
	eventually has_ended s
	run -1 --separate-stderr flyrec stop --json s
	assert_json '.state == "failed" and .reason == "io-error" and .file == "/work/mnt/s.dat.part"'
	assert_json '.error | test("flyrec recover")'
	assert_no_instances

	umount mnt
	set_table linear /dev/scratch-disk 0
	mount /dev/mapper/scratch mnt
	flyrec recover mnt/s.dat.part
	assert_finished mnt/s.dat
	assert_markers_at_least mnt/s.dat 300
}
