#!/usr/bin/env bats
# f2fs, which the cloud kernels lack.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"

mount_f2fs() {
	modprobe f2fs
	mkdir /work/mnt
	make_device 512M
	mkfs.f2fs -q -f -t 0 /dev/mapper/scratch
	mount -t f2fs -o "$1" /dev/mapper/scratch /work/mnt
}

# What the process already has stays charged to the root group.
limit_page_cache() {
	mkdir /work/cgroup
	mount -t cgroup2 none /work/cgroup
	undo umount /work/cgroup
	echo +memory >/work/cgroup/cgroup.subtree_control
	mkdir /work/cgroup/small
	undo "echo $1 >/work/cgroup/cgroup.procs; rmdir /work/cgroup/small"
	echo 8M >/work/cgroup/small/memory.high
	echo "$1" >/work/cgroup/small/cgroup.procs
}

@test "with mode=lfs, every event is kept where a collapse would fail half way" {
	mount_f2fs mode=lfs
	start_daemon
	start_quiet s -o mnt/s.dat
	markers "$(instance s)" 3000 -s 3500 -w 200
	await_checkpoint s
	# The page cache would still hold what a failed collapse has moved away.
	limit_page_cache "$daemon_pid"
	# f2fs would move the pages, and give up at the journal, which none of its checkpoints has.
	mount -o remount,checkpoint=disable mnt
	flyrec stop -q --strict s
	assert_finished mnt/s.dat
	assert_markers mnt/s.dat 3000
}

@test "a stop does not ask f2fs to collapse, which visits every block of the holes" {
	local spy=$TRACEFS/instances/spy
	mount_f2fs mode=adaptive
	mkdir $spy
	undo rmdir $spy
	echo 1 >$spy/events/f2fs/f2fs_fallocate/enable
	start_daemon
	start_quiet s -o mnt/s.dat
	markers "$(instance s)" 100
	flyrec stop -q --strict s
	assert_finished mnt/s.dat
	assert_markers mnt/s.dat 100

	run -0 cat $spy/trace
	assert_output --partial 'f2fs_fallocate:'
	refute_output --partial 'mode = 8,'
}

@test "a collapse that an earlier version left half done is undone" {
	# No guest's ext4 fails so. The torn file is made there, and copied with its holes.
	mount_scratch ext4 64M
	unfinished mnt/s.dat torn-pages
	cp --sparse=always mnt/s.dat.part s.dat.part
	unmount_scratch
	rmdir mnt
	mount_f2fs mode=lfs,checkpoint=disable
	cp --sparse=always s.dat.part mnt/
	flyrec recover mnt/s.dat
	assert_finished mnt/s.dat
	assert_equal "$(report mnt/s.dat | grep -c tick:)" 80
}
