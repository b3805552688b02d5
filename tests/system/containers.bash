# shellcheck shell=bash
# For the tests of cgroups and of processes that end.

CGROUPS=/sys/fs/cgroup

make_cgroups() {
	local name
	if ! mountpoint -q $CGROUPS; then
		mount -t cgroup2 none $CGROUPS
		undo "umount $CGROUPS"
	fi
	for name; do
		mkdir "$CGROUPS/$name"
		undo "for try in {1..100}; do rmdir $CGROUPS/$name 2>/dev/null && break; sleep 0.1; done"
	done
}

join_cgroup() { echo "$2" >"$CGROUPS/$1/cgroup.procs"; }

# Runs a line of shell in a cgroup until the test ends, and sets $task.
spawn_in() {
	bash -c "echo \$\$ >$CGROUPS/$1/cgroup.procs && { $2; }" 3>&- 2>/dev/null &
	task=$!
	disown
	undo "kill -KILL $task 2>/dev/null; true"
	eventually grep -qx $task "$CGROUPS/$1/cgroup.procs"
}

# Runs the tool `server` under another name, and sets $server.
start_server() {
	[ -e "$1" ] || cp /opt/tools/server "$1"
	: >said
	"./$1" >said 3>&- &
	server=$!
	disown
	undo "kill -KILL $server 2>/dev/null; true"
	eventually grep -q ready said
}

# tell_server SIGNAL ANSWER
tell_server() {
	kill -s "$1" "$server"
	eventually grep -qa "$2" said
}
