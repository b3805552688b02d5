# shellcheck shell=bash disable=SC2034
# SPDX-License-Identifier: LGPL-2.1-or-later
# What each of the other architectures takes to build for and to boot.

choose_architecture() {
	arch=$1
	case $arch in
	i386)
		triplet=i386-linux-gnu kernel_package=linux-image-686-pae console=ttyS0 shape='little 4 4096'
		emulator=(qemu-system-i386 -cpu max)
		arch_packages=(qemu-system-x86 libc6-dev-i386 lib32gcc-12-dev)
		;;
	arm64)
		triplet=aarch64-linux-gnu kernel_package=linux-image-cloud-arm64 console=ttyAMA0 shape='little 8 4096'
		emulator=(qemu-system-aarch64 -M virt -cpu cortex-a57)
		arch_packages=(qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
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
		;;
	*)
		echo "The architecture is i386, arm64, ppc64el or s390x, not '$arch'." >&2
		exit 2
		;;
	esac

	compiler=$triplet-gcc
	[ "$arch" != i386 ] || compiler='gcc -m32'
	arch_dir=${XDG_CACHE_HOME:-$HOME/.cache}/flyrec/$arch-root
}

# Unpacks the architecture's libraries, kernel and busybox into $arch_dir.
fetch_architecture() {
	local work deb options kernel
	[ ! -d "$arch_dir" ] || return 0

	mkdir -p "${arch_dir%/*}"
	work=$(mktemp -d "$arch_dir.XXXXXX")
	options=(-qq -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o Debug::NoLocking=1
		-o Dir::State::lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work"
		-o APT::Sandbox::User="$(id -un)")
	mkdir -p "$work/lists/partial" "$work/root"
	apt-get "${options[@]}" update
	kernel=$(apt-cache "${options[@]:1}" depends "$kernel_package" |
		awk '/Depends: linux-image/ && !found++ { print $2 }')
	(cd "$work" && apt-get "${options[@]}" download "$kernel" busybox-static \
		lib{tracefs,traceevent,event,jansson,inih}-dev)

	for deb in "$work"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$work/root" --exclude='./lib/modules'
	done
	mv "$work/root" "$arch_dir"
	rm -rf "$work"
}
