# A real sshd on the guest's loopback, which `ssh board` reaches as root.

start_sshd() { start_sshd_with_key_options ''; }

start_sshd_with_key_options() {
	ip link set lo up
	mkdir -p /run/sshd /root/.ssh
	[ -e /run/key ] || ssh-keygen -q -t ed25519 -N '' -f /run/key
	echo "$1 $(</run/key.pub)" >/work/authorized_keys
	cat >/work/sshd_config <<-END
		ListenAddress 127.0.0.1:22
		HostKey /run/key
		PidFile /work/sshd.pid
		AuthorizedKeysFile /work/authorized_keys
		StrictModes no
		SetEnv PATH=$PATH FLYREC_STATE_DIR=/work/state ASAN_OPTIONS=$ASAN_OPTIONS
	END
	cat >/root/.ssh/config <<-END
		Host board
		HostName 127.0.0.1
		IdentityFile /run/key
		KexAlgorithms curve25519-sha256
		StrictHostKeyChecking no
		UserKnownHostsFile /dev/null
		LogLevel error
	END
	/usr/sbin/sshd -f /work/sshd_config -E /work/sshd.log 3>&-
	eventually test -s /work/sshd.pid
	undo "kill $(</work/sshd.pid) 2>/dev/null; rm -rf /root/.ssh"
}

# Puts a relay between ssh and sshd, which drops the link after so many bytes from the board.
cut_link_after() {
	sed -i /^ProxyCommand/d /root/.ssh/config
	echo "ProxyCommand socat - TCP:127.0.0.1:22,readbytes=$1" >>/root/.ssh/config
}

has_instance() { [ -e "$(instance "$1")/trace_marker" ] && [ "$(<"$(instance "$1")/tracing_on")" = 1 ]; }
is_gone() { ! pgrep -f "$1" >/dev/null; }
count_files() { compgen -G "$1" | wc -l; }
has_files() { [ "$(count_files "$1")" -ge "$2" ]; }
