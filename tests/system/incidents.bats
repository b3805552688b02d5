#!/usr/bin/env bats
# What a trigger has caught outlives the daemon, a disk that refuses it, and a lack of memory.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

fill_disk() { cat /dev/zero >mnt/filler 2>/dev/null || true; }
rescued() { compgen -G "state/$1-rescued-*.dat"; }

# The flood overwrites the ring, so only the pages that the trigger has secured hold "before".
catch_incident() {
	markers "$(instance "$1")" 100 -t before
	flyrec mark --session "$1" boom
	eventually "${@:2}"
	markers "$(instance "$1")" 1500 -t flood
}

assert_incident() {
	assert_markers "$1" 100 2 before || return
	run -0 flyrec info "$1"
	assert_line --partial 'Trigger   marker:boom'
}

@test "SIGKILL during the trigger's delay loses nothing from before the trigger" {
	start_daemon
	start_quiet s -m 64 --trigger marker:boom --trigger-delay 1h
	catch_incident s logged 'triggered by'
	kill_daemon
	start_daemon
	eventually has_ended s
	assert_incident s.dat
	assert_no_instances
	assert_equal "$(ls /dev/shm)" ''
}

# bats test_tags=threads
@test "a dump that the disk refuses is written when it has room, also after a restart" {
	mount_scratch tmpfs 4M
	start_daemon
	start_quiet s -m 64 --trigger marker:boom -o mnt/s.dat
	fill_disk
	catch_incident s logged 'kept in memory until the disk takes it'
	restart_daemon
	rm mnt/filler
	eventually field_is s .total.files 1
	assert_incident mnt/s.dat
	assert_equal "$(field s .total.failed_files)" 0
}

@test "after SIGKILL, a refused dump and the window go to the state directory if the disk is still full" {
	mount_scratch tmpfs 4M
	start_daemon
	start_quiet s -m 64 --trigger marker:boom -o mnt/s.dat
	fill_disk
	catch_incident s logged 'kept in memory until the disk takes it'
	kill_daemon
	start_daemon
	eventually has_ended s
	assert_equal "$(rescued s | wc -l)" 2
	assert_incident "$(rescued s | sort | head -n 1)"
	logged 'saved in the state directory instead'
}

@test "a window that no disk takes is kept for the next start" {
	mount_scratch tmpfs 4M
	DAEMON_FLAG=--state-dir=/work/mnt/state start_daemon
	start_quiet s -m 64 -o mnt/s.dat
	markers "$(instance s)" 100
	fill_disk
	stop_daemon
	logged 'kept in memory for the next start'
	rm mnt/filler
	DAEMON_FLAG=--state-dir=/work/mnt/state start_daemon
	eventually has_ended s
	assert_markers "$(field s .file)" 100
}

@test "a shutdown on a stuck disk leaves the window to the next daemon" {
	mount_scratch ext4 64M
	printf '[daemon]\nstop-timeout = 2s\n' >flyrecd.conf
	start_daemon
	start_quiet s -m 64 -o mnt/s.dat
	markers "$(instance s)" 100
	fsfreeze -f mnt
	undo 'fsfreeze -u /work/mnt 2>/dev/null; true'
	kill -TERM "$daemon_pid"
	eventually logged 'giving up'
	fsfreeze -u mnt
	kill_daemon
	start_daemon
	eventually has_ended s
	assert_markers "$(field s .file)" 100
}

@test "a stream whose file cannot be written at its recovery has its rings saved elsewhere" {
	mount_scratch tmpfs 16M
	start_daemon
	start_quiet s -o mnt/s.dat
	kill_daemon
	markers "$(instance s)" 100
	mount -o remount,ro mnt
	start_daemon
	eventually has_ended s
	assert_markers "$(rescued s)" 100
}

@test "short of memory, a dump holds the newest part of the window and counts the rest" {
	group=/sys/fs/cgroup/short
	mount -t cgroup2 none /sys/fs/cgroup
	undo 'umount /sys/fs/cgroup'
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $group
	undo "echo \$(<$group/cgroup.procs) >/sys/fs/cgroup/cgroup.procs; rmdir $group"
	# The dump would fit into its reserve, if there were room for one.
	mount -t tmpfs -o size=4M none /dev/shm
	undo 'umount -l /dev/shm'
	start_daemon
	start_quiet s -m 8M --trigger marker:boom
	markers "$(instance s)" 6000 -s 990
	echo "$daemon_pid" >$group/cgroup.procs
	echo 38M >$group/memory.max
	flyrec mark boom
	eventually field_is s .total.files 1
	echo max >$group/memory.max

	run -0 flyrec info --json s.dat
	assert_json '.lost > 0 and .events > 100 and .events + .lost == 12002'
	report s.dat | grep -q ': boom$'
	logged 'memory was short'
}
