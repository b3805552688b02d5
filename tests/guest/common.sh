# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# What the scripts that build and boot the guest share.

PATH=$PATH:/usr/sbin:/sbin
guest_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# The image is made by these files from the host's release, so a change to them names a new one.
recipe=$(cat "$guest_dir"/{make-image,suites.sh,initramfs-init} /etc/os-release | sha256sum | cut -c1-12)
# shellcheck disable=SC2034
image_dir=${XDG_CACHE_HOME:-$HOME/.cache}/flyrec/guest-$recipe

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}
