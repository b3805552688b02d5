# shellcheck shell=bash disable=SC2034
# SPDX-License-Identifier: LGPL-2.1-or-later
# What each of the other architectures takes to build for and to boot.

# shellcheck source=tests/guest/suites.sh
. tests/guest/suites.sh

choose_architecture() {
	arch=$1
	threads=single
	case $arch in
	i386)
		triplet=i386-linux-gnu kernel_package=linux-image-686-pae console=ttyS0 shape='little 4 4096'
		emulator=(qemu-system-i386 -cpu max)
		arch_packages=(qemu-system-x86 libc6-dev-i386 "lib32gcc-$(gcc -dumpversion)-dev")
		;;
	arm64)
		triplet=aarch64-linux-gnu kernel_package=linux-image-cloud-arm64 console=ttyAMA0 shape='little 8 4096'
		emulator=(qemu-system-aarch64 -M virt -cpu cortex-a57)
		arch_packages=(qemu-system-arm gcc-aarch64-linux-gnu)
		;;
	armhf)
		triplet=arm-linux-gnueabihf kernel_package=linux-image-armmp console=ttyAMA0 shape='little 4 4096'
		emulator=(qemu-system-arm -M 'virt,highmem=off' -cpu cortex-a15)
		arch_packages=(qemu-system-arm gcc-arm-linux-gnueabihf)
		# On one thread, its kernel spins for ever at the end of the boot.
		threads=multi
		;;
	ppc64el)
		triplet=powerpc64le-linux-gnu kernel_package=linux-image-powerpc64le console=hvc0 shape='little 8 65536'
		emulator=(qemu-system-ppc64 -M 'pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off' -cpu power9)
		arch_packages=(qemu-system-ppc gcc-powerpc64le-linux-gnu libc6-dev-ppc64el-cross)
		;;
	s390x)
		triplet=s390x-linux-gnu kernel_package=linux-image-s390x console=ttysclp0 shape='big 8 4096'
		emulator=(qemu-system-s390x -M s390-ccw-virtio)
		arch_packages=(qemu-system-misc gcc-s390x-linux-gnu libc6-dev-s390x-cross)
		# Debian 13 gave this emulator a package of its own.
		grep -qx VERSION_CODENAME=bookworm /etc/os-release || arch_packages[0]=qemu-system-s390x
		;;
	*)
		echo "The architecture is i386, arm64, armhf, ppc64el or s390x, not '$arch'." >&2
		exit 2
		;;
	esac

	compiler=$triplet-gcc
	[ "$arch" != i386 ] || compiler='gcc -m32'
	arch_dir=${XDG_CACHE_HOME:-$HOME/.cache}/flyrec/$arch-root
}

# Unpacks the architecture's libraries, kernel and busybox into $arch_dir. They are Debian 12's on
# any host: it is the last with a kernel for i386.
fetch_architecture() {
	local work deb kernel
	[ ! -d "$arch_dir" ] || return 0

	mkdir -p "${arch_dir%/*}"
	work=$(mktemp -d "$arch_dir.XXXXXX")
	mkdir "$work/root"
	open_suite "$work" bookworm "$arch"
	kernel=$(kernel_packages "$work" "$kernel_package")
	(cd "$work" && apt-get -c apt.conf -qq download "$kernel" busybox-static \
		lib{tracefs,traceevent,event,jansson}-dev)

	for deb in "$work"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$work/root" --exclude='./lib/modules'
	done
	mv "$work/root" "$arch_dir"
	rm -rf "$work"
}
