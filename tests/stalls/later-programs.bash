# shellcheck shell=bash
# The real programs of later-cases, built from the parts in programs.bash.
# shellcheck disable=SC2154

pin() { taskset -apc "$1" "$2" >/dev/null; }

# Sets $running and $runnable to a thread's times so far.
read_account() {
	read -r running runnable _ <"/proc/$1/schedstat"
	running=$((running / 1000)) runnable=$((runnable / 1000))
}

# The least time that the slow disk needs for so many KiB, of which it takes some at once.
disk_time() { echo $(($1 * 1000000 / 8192 - 100000)); }

# proven_part FROM LENGTH PROVEN allows that all the rest of LENGTH lies within the stall.
proven_part() { echo $(($(overlap "$1" "$2") - $2 + $3)); }

# timed COMMAND... sets $began and $length.
timed() {
	began=$(uptime_us)
	"$@"
	length=$(($(uptime_us) - began))
}

# ask_redis REQUEST ANSWER uses the connection on descriptor 3.
ask_redis() {
	local answer
	printf '%s\r\n' "$1" >&3
	read -r answer <&3
	[ "$answer" = "$2"$'\r' ]
}

redis_told_to_sleep() {
	local asleep
	redis_serving --enable-debug-command yes
	exec 3<>/dev/tcp/127.0.0.1/6379
	warm_up
	draw 400000 800000
	asleep=$REPLY
	timed ask_redis "DEBUG SLEEP $(seconds "$asleep")" +OK
	dump_slowest_answer
	truth sleep "$from" "$to" "$(proven_part "$began" "$length" "$asleep")" "$server" "$victim" "$server"
}

redis_with_slow_script() {
	local before script
	redis_serving
	exec 3<>/dev/tcp/127.0.0.1/6379
	warm_up
	draw 500 900
	script="local clock = redis.call('time') local now repeat now = redis.call('time')"
	script+=" until (now[1] - clock[1]) * 1000 + (now[2] - clock[2]) / 1000 > $REPLY return 1"
	read_account "$server"
	before=$running
	timed ask_redis "EVAL \"$script\" 0" :1
	read_account "$server"
	dump_slowest_answer
	truth running "$from" "$to" "$(proven_part "$began" "$length" $((running - before)))" \
		"$server" "$victim" "$server"
}

# run_job COMMAND... sets $job.
run_job() {
	"$@" &
	job=$!
	wait $job
}

redis_syncing_beside_dd() {
	local size
	redis_serving --dir /mnt/new --appendonly yes --appendfsync always
	warm_up
	draw 24 32
	size=$((REPLY * 256))
	timed run_job dd if=/dev/zero of=/mnt/table bs=${size}k count=1 oflag=direct conv=notrunc status=none
	dump_slowest_answer
	# dd fills its buffer first, so the disk's work comes at the end of its life.
	truth disk "$from" "$to" "$(overlap $((began + length - $(disk_time $size))) "$(disk_time $size)")" \
		"$job" "$victim" "$server"
}

# freezer NAME CGROUP LENGTH prints its id and when it began, if the cgroup froze.
freezer() {
	local began events
	echo -n "$1" >/proc/self/comm
	mkfifo nothing
	began=$(uptime_us)
	echo 1 >"$2/cgroup.freeze"
	read -rt "$(seconds "$3")" <>nothing || true
	read -rd '' events <"$2/cgroup.events" || true
	echo 0 >"$2/cgroup.freeze"
	[[ $events == *'frozen 1'* ]] || return
	echo $BASHPID "$began"
}

# What is frozen is the parent of the upstream's cgroup.
nginx_with_frozen_upstream() {
	local parent=$CGROUPS/pod-$RANDOM.scope name culprit
	nginx_serving
	mkdir -p "$parent/app.scope"
	echo "$upstream" >"$parent/app.scope/cgroup.procs"
	warm_up
	draw_name
	name=$REPLY
	draw 300000 800000
	length=$REPLY
	(freezer "$name" "$parent" "$length") >freezer.out
	dump_slowest_answer
	read -r culprit began <freezer.out
	truth frozen "$from" "$to" "$(overlap "$began" "$length")" "$culprit" "$victim" "$server" "$upstream"
}

# hog_server COUNT lets so many hogs have the server's CPU, one after the other. It sets $hogs, and
# $lost to the time that they ran, or that the server was runnable if that is less.
hog_server() {
	local number name before id used started=()
	cpu=$((RANDOM % 2)) hogs='' lost=0
	pin $cpu "$server"
	pin $((!cpu)) "$victim"
	sleep 0.3
	: >slow-answers

	for ((number = 0; number < $1; number++)); do
		draw_name
		name=$REPLY
		draw $((500000 / $1)) $((800000 / $1))
		mkdir "hog-$number"
		(cd "hog-$number" && hog "$name" "$REPLY" >out) &
		started+=($!)
	done
	sleep 0.8
	read_account "$server"
	before=$runnable
	wait "${started[@]}"
	sleep 0.05
	read_account "$server"

	while read -r id used; do
		hogs+=${hogs:+ }$id lost=$((lost + used))
	done < <(cat hog-*/out)
	lost=$((lost < runnable - before ? lost : runnable - before))
}

nginx_under_two_hogs() {
	start_nginx 8080 '' 'return 200 "the end";'
	server=$!
	start_tcp_client 8080 $'GET / HTTP/1.1\r\nHost: guest\r\n\r\n' 'the end'
	hog_server 2
	dump_slowest_answer
	truth preempted "$from" "$to" "$lost" "$hogs" "$victim" "$server"
}

# The victim is the server, which has no period of its own. Its client gives the times.
server_under_hog() {
	redis_serving
	hog_server 1
	dump_slowest_answer
	truth preempted "$from" "$to" "$lost" "$hogs" "$server"
}

# Waits for a child on each request: the command in the file "job", if there is one.
serve_by_children() {
	local command
	while read -r; do
		if [ -s job ]; then
			read -ra command <job
			: >job
			run_job "${command[@]}"
			echo "$job" >job.done
		else
			run_job true
		fi
		echo
	done
}

# script_with_child CAUSE PROVEN COMMAND...
script_with_child() {
	mkfifo requests answers
	serve_by_children <requests >answers &
	server=$!
	start_client $'\n' $'\n' >requests <answers
	warm_up
	echo "${@:3}" >job
	sleep 1
	eventually test -s job.done
	dump_slowest_answer
	truth "$1" "$from" "$to" "$2" "$(<job.done)" "$victim" "$server" "$(<job.done)"
}

script_with_sleeping_child() {
	draw 500000 900000
	script_with_child sleep "$REPLY" sleep "$(seconds "$REPLY")"
}

script_with_reading_child() {
	draw 28 36
	script_with_child disk "$(disk_time $((REPLY * 256)))" \
		dd if=/mnt/table of=/dev/null bs=256k count="$REPLY" iflag=direct status=none
}

pipeline_with_stopped_stage() {
	local middle last name culprit
	mkfifo requests first second answers
	cat <requests >first &
	sed -u s/ask/answer/ <first >second &
	middle=$!
	grep --line-buffered answer <second >answers &
	last=$!
	start_client $'ask\n' $'\n' >requests <answers
	warm_up
	draw_name
	name=$REPLY
	draw 300000 800000
	length=$REPLY
	(stopper "$name" $middle "$length") >stopper.out
	dump_slowest_answer
	read -r culprit began <stopper.out
	truth stopped "$from" "$to" "$(overlap "$began" "$length")" "$culprit" "$victim" $last $middle
}

# lower_quota CGROUP LENGTH
lower_quota() {
	echo 5000 100000 >"$1/cpu.max"
	sleep "$(seconds "$2")"
	echo max >"$1/cpu.max"
}

# The victim never rests, so the stall is the time for which its quota is low.
checksum_under_quota() {
	local cgroup=$CGROUPS/app-$RANDOM.scope
	mkdir "$cgroup"
	md5sum /dev/zero &
	victim=$!
	pin $((RANDOM % 2)) $victim
	echo $victim >"$cgroup/cgroup.procs"
	sleep 1.3
	draw 500000 900000
	timed lower_quota "$cgroup" "$REPLY"
	sleep 0.3
	dump_around "$began"
	truth cpu-quota "$began" $((began + length)) "$(counter "$cgroup/cpu.stat" throttled_usec)" $victim $victim
}

# on_xfs try... puts XFS at /mnt for one case, in the half of the slow disk that ext4 leaves free.
on_xfs() {
	local disk
	is_wanted "$2" "${3//,/ }" || return 0
	disk=$(findmnt -no SOURCE /mnt)
	umount /mnt
	addpart "$disk" 1 $((1 << 20)) $((1 << 20))
	mkfs.xfs -qK "${disk}p1"
	mount -t xfs "${disk}p1" /mnt
	mkdir /mnt/new
	"$@"
	umount /mnt
	eventually delpart "$disk" 1
	mount "$disk" /mnt
}
