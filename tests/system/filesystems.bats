#!/usr/bin/env bats
# Every file system gives the same events.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

record_on() {
	mount_scratch "$@"
	start_daemon
	echo earlier >mnt/s.dat
	start_quiet s -o mnt/s.dat --sync-interval 200ms
	markers "$(instance s)" 1500 -s 500
	await_checkpoint s
	during=$(cd mnt && echo *)
	[ "$1" = vfat ] || assert_markers mnt/s.dat.part 1500
	markers "$(instance s)" 100 -f 1500
	run -0 flyrec stop --json
	assert_json '.events == 3200 and .lost == 0 and .warnings == []'
	assert_finished mnt/s.dat
	assert_markers mnt/s.dat 1600
	assert_equal "$(cd mnt && echo *)" 's.dat s.dat.old'
	[ "$1" = vfat ] || assert_equal "$during" 's.dat s.dat.part'
}

@test "ext4" { record_on ext4; }
# bats test_tags=slow
@test "ext4 with clusters too large to collapse" { record_on ext4 512M -O bigalloc -C 65536; }
@test "XFS" { record_on xfs; }
# bats test_tags=slow
@test "btrfs" { record_on btrfs; }
@test "tmpfs" { record_on tmpfs; }
# bats test_tags=slow
@test "overlayfs" { record_on overlay; }
# bats test_tags=slow
@test "FUSE" { record_on fuse; }

@test "vfat, which needs spool files" {
	record_on vfat
	assert_equal "$during" 's.dat s.dat.part s.dat.part.cpu0 s.dat.part.cpu1'
}

@test "where gaps can be collapsed, no page is copied at the end" {
	DAEMON=flyrecd-faulty start_daemon
	start_quiet s
	markers "$(instance s)" 1000
	fault refuse copy_file_range
	flyrec stop
	assert_equal "$(fault off)" '0 '
	assert_finished s.dat
}

# bats test_tags=slow
@test "short writes, and a splice or fallocate that is refused, lose and repeat nothing" {
	DAEMON=flyrecd-faulty start_daemon
	for plan in 'short splice-out,pwrite,write' 'refuse splice-in 0 22' 'refuse splice-out 0 22' \
		'refuse fallocate,copy_file_range 0 95'; do
		# shellcheck disable=SC2086
		fault $plan
		start_quiet s -b 256
		markers "$(instance s)" 1000 -s 500 -w 300
		flyrec stop
		read -r hits _ <<<"$(fault off)"
		[ "$hits" -gt 0 ]
		assert_finished s.dat
		assert_markers s.dat 1000
	done
}

@test "a full file system that cannot give blocks back keeps the gaps" {
	mount_scratch tmpfs 6M
	DAEMON=flyrecd-faulty start_daemon
	fault refuse fallocate 0 95
	start_quiet s -o mnt/s.dat --min-free 0
	markers "$(instance s)" 2000 -s 980 -w 600
	run -0 flyrec stop
	assert_output --partial 'no room to close'
	assert_markers mnt/s.dat 2000
}
