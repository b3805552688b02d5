# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Access to any of Debian's suites, from the mirror that apt already uses. The host's own lists and
# packages are not touched, and root is not needed.

# open_suite DIR SUITE [ARCH [deb-src]] fetches lists into DIR, for "apt-get -c DIR/apt.conf".
open_suite() {
	local dir=$1 suite=$2 arch=${3:-amd64} type=${4:-deb} mirror
	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	if [ -z "$mirror" ]; then
		echo "apt has no lists from a mirror of Debian; run apt-get update." >&2
		return 1
	fi

	mkdir -p "$dir/lists/partial" "$dir/empty"
	echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
		>"$dir/sources.list"
	cat >"$dir/apt.conf" <<-END
		#clear APT::Architectures;
		#clear APT::Default-Release;
		#clear APT::Update;
		APT::Architecture "$arch";
		APT::Architectures { "$arch"; };
		APT::Sandbox::User "$(id -un)";
		APT::Update::Error-Mode "any";
		Acquire::Languages "none";
		Debug::NoLocking "true";
		Dir::Cache "$dir";
		Dir::Etc::Preferences "/dev/null";
		Dir::Etc::PreferencesParts "$dir/empty";
		Dir::Etc::SourceList "$dir/sources.list";
		Dir::Etc::SourceParts "$dir/empty";
		Dir::State::lists "$dir/lists";
		Dir::State::status "/dev/null";
	END
	apt-get -c "$dir/apt.conf" -qq update
}

# kernel_packages DIR METAPACKAGE prints the kernel's package, and then those that newer kernels
# keep their image and modules in.
kernel_packages() {
	local image
	image=$(apt-cache -c "$1/apt.conf" depends "$2" |
		awk '$1 == "Depends:" && $2 ~ /^linux-image-/ && !found++ { print $2 }')
	[ -n "$image" ] || return
	echo "$image"
	apt-cache -c "$1/apt.conf" depends "$image" |
		awk '$1 == "Depends:" && $2 ~ /^linux-(base|binary|modules)-/ { print $2 }'
}
