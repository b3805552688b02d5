# shellcheck shell=bash
# The guest's disks, network and recorder, and putting them back as they were after each case.

CGROUPS=/sys/fs/cgroup

start_recorder() {
	local options
	eval "options=($FLYREC_STALLS_OPTIONS)"
	mkdir -p /run/flyrec
	: >/run/flyrecd.conf
	flyrecd --config /run/flyrecd.conf 2>/run/flyrecd.log &
	eventually flyrec status &>/dev/null
	flyrec start -q --mode flight -m 32M --preset stalls -C mono "${options[@]}"
}

prepare_disks() {
	local slow directory
	slow=$(grep -l '^slow' /sys/block/nvme*/device/serial | cut -d/ -f4)
	# The default of some kernels would read a whole file for one fault.
	echo 128 >"/sys/block/$slow/queue/read_ahead_kb"
	mkfs.ext4 -q -b 4096 -N 256 -J size=4 -E nodiscard,lazy_itable_init=0 "/dev/$slow" 256M >/dev/null
	mount -m "/dev/$slow" /mnt
	mkdir /mnt/new
	for directory in /mnt /var/tmp; do
		dd if=/dev/zero of=$directory/table bs=1M count=12 oflag=direct status=none
	done

	mount -m /dev/scratch-disk /results
	mkdir /results/cases

	modprobe zram
	echo deflate >/sys/block/zram0/comp_algorithm
	echo 512M >/sys/block/zram0/disksize
	mkswap -q /dev/zram0
	swapon /dev/zram0
}

prepare_network() {
	modprobe -a virtio_pci virtio_net
	ip link set lo up
	ip address add 10.0.2.15/24 dev eth0
	ip link set eth0 up
}

prepare_machine() {
	mount -t debugfs debugfs /sys/kernel/debug
	mount -t cgroup2 cgroup2 $CGROUPS
	echo +cpu +io +memory >$CGROUPS/cgroup.subtree_control
	prepare_disks
	prepare_network
	start_recorder
	mkdir /run/scene
	sync
}

finish_machine() {
	umount /results
}

eventually() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || return
		sleep 0.05
	done
}

# dump MILLISECONDS saves that much of the past as the case's trace.
dump() {
	flyrec dump -q --last "$1ms" -o /run/scene/trace.dat
}

keep_case() {
	mv /run/scene/trace.dat "/results/cases/$1.dat"
	mv /run/scene/truth.json "/results/cases/$1.json"
	sync
}

# Each write of a real-time limit disturbs the scheduler's accounts, even if it changes nothing.
restore() {
	[ "$(<"$1")" = "$2" ] || echo "$2" >"$1"
}

restore_limits() {
	echo 20 >/proc/sys/vm/dirty_ratio
	echo 10 >/proc/sys/vm/dirty_background_ratio
	restore /proc/sys/kernel/sched_rt_period_us 1000000
	restore /proc/sys/kernel/sched_rt_runtime_us 950000
}

clear_scene() {
	local cgroup
	restore_limits
	for cgroup in "$CGROUPS"/*.scope/*.scope "$CGROUPS"/*.scope; do
		[ ! -d "$cgroup" ] || eventually rmdir "$cgroup" 2>/dev/null
	done
	rm -rf /mnt/new/* /run/scene/work
	sync -f /mnt
}
