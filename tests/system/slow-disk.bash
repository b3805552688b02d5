# shellcheck shell=bash
# A loop device over a file system that can be frozen.
make_slow_disk() {
	mount_scratch ext4 64M
	truncate -s 32M mnt/disk
	modprobe loop
	losetup /dev/loop0 mnt/disk
	undo 'fsfreeze -u /work/mnt 2>/dev/null; losetup -d /dev/loop0'
}

write_blocks() { dd if=/dev/zero of=/dev/loop0 bs=512 oflag=direct status=none seek="$1" count="$2"; }
is_in_flight() { ! grep -q '^ *0 *0$' /sys/block/loop0/inflight; }

write_slowly() {
	fsfreeze -f mnt
	write_blocks "$1" 1 3>&- &
	eventually is_in_flight
	sleep 1.2
	fsfreeze -u mnt
	wait $!
}
