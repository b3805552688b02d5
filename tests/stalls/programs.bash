# shellcheck shell=bash
# The cases with real programs. Times are microseconds of the monotonic clock.

NAMES=(acorn bramble clover fern gorse heather ivy moss reed thistle)

draw() { REPLY=$(($1 + RANDOM % ($2 - $1 + 1))); }
draw_name() { REPLY=${NAMES[RANDOM % ${#NAMES[@]}]}; }
seconds() { printf '%d.%06d' $(($1 / 1000000)) $(($1 % 1000000)); }
threads_of() { (cd "/proc/$1/task" && echo *); }
counter() { awk -v key="$2" '$1 == key { print $2 }' "$1"; }
listens() { (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# uptime_us [COPY] reads /proc/uptime, or the first word of a copy.
uptime_us() {
	local uptime
	read -r uptime _ <"${1:-/proc/uptime}"
	echo $((10#${uptime/./} * 10000))
}

# dump_around FROM keeps a second of the ordinary work before that time.
dump_around() { dump $((($(uptime_us) - $1) / 1000 + 1100)); }

# truth CAUSE FROM TO PROVEN CULPRITS CHAIN... takes the same share for proof as plant.c.
truth() {
	local length=$(($3 - $2)) proven=$(($4 < $3 - $2 ? $4 : $3 - $2)) chain
	if ((length < 200000 || proven * 100 < length * 70)); then
		echo "$((proven / 1000)) ms are proven of a stall of $((length / 1000)) ms" >&2
		return 1
	fi
	chain=$(printf ', %d' "${@:6}")
	printf '{"cause": "%s", "victim": %d, "from": %s, "to": %s, "open": false, ' \
		"$1" "$6" "$(seconds "$2")" "$(seconds "$3")"
	printf '"proven": %s, "culprits": [%s], "chain": [%s]}\n' "$(seconds $proven)" "${5// /, }" "${chain#, }"
}

# start_client REQUEST ENDING, with the connection as its standard input and output, sets $victim.
start_client() {
	draw_name
	client "$REPLY" slow-answers "$@" <&0 &
	victim=$!
}

start_tcp_client() { start_client "${@:2}" <>"/dev/tcp/127.0.0.1/$1" >&0; }

# Lets the client work for long enough, and forgets what was slow while its server started.
warm_up() {
	sleep 0.3
	: >slow-answers
	sleep 1
}

# Sets $from and $to.
dump_slowest_answer() {
	sleep 0.3
	read -r from to < <(awk '$2 - $1 > longest { longest = $2 - $1; line = $0 } END { print line }' slow-answers)
	[ -n "$from" ] || { echo 'no answer was slow' >&2 && return 1; }
	dump_around "$from"
}

# overlap FROM LENGTH prints how much of that time lies between $from and $to.
overlap() { echo $((($1 + $2 < to ? $1 + $2 : to) - ($1 > from ? $1 : from))); }

# shellcheck disable=SC2120
redis_serving() {
	redis-server --bind 127.0.0.1 --save '' "$@" >/dev/null &
	server=$!
	eventually listens 6379
	start_tcp_client 6379 $'INCR visits\r\n' $'\n'
}

# Another client's script uses up the quota, and the victim's request waits behind it.
redis_under_quota() {
	local cgroup=$CGROUPS/app-$RANDOM.scope script before began length throttled
	redis_serving
	mkdir "$cgroup"
	echo "$server" >"$cgroup/cgroup.procs"
	taskset -apc $((RANDOM % 2)) "$server" >/dev/null
	echo 15000 100000 >"$cgroup/cpu.max"
	exec 3<>/dev/tcp/127.0.0.1/6379
	warm_up

	draw 350 750
	script="local function ms() local t = redis.call('time') return t[1] * 1000 + t[2] / 1000 end"
	script+=" local last = ms() + $REPLY while ms() < last do end"
	before=$(counter "$cgroup/cpu.stat" throttled_usec)
	began=$(uptime_us)
	printf 'EVAL "%s" 0\r\n' "$script" >&3
	read -r <&3
	length=$(($(uptime_us) - began))
	throttled=$(($(counter "$cgroup/cpu.stat" throttled_usec) - before))

	dump_slowest_answer
	truth cpu-quota "$from" "$to" $(($(overlap "$began" $length) - length + throttled)) \
		"$(threads_of "$server")" "$victim" "$server"
}

sqlite_serving() {
	mkfifo requests answers
	sqlite3 -cmd 'PRAGMA journal_mode = WAL; CREATE TABLE visits (time)' /mnt/new/visits.db \
		<requests >answers &
	server=$!
	start_client $'INSERT INTO visits VALUES (datetime()); SELECT \'done\';\n' $'done\n' \
		>requests <answers
	eventually test -s /mnt/new/visits.db-wal
}

# The proof is the time that the disk needs for fio's bytes, at the rate that `record` gives it.
sqlite_beside_fio() {
	local loader bytes job busy
	sqlite_serving
	warm_up
	draw 350 600
	fio --name=load --filename=/mnt/table --rw=write --bs=256k --direct=1 \
		--ioengine=libaio --iodepth=8 --startdelay=1500ms --runtime="${REPLY}ms" \
		--exec_prerun="read now _ </proc/uptime; echo \$now \$PPID" \
		--output-format=json --output=fio.out &
	loader=$!
	wait $loader
	dump_slowest_answer

	read -r _ job <load.prerun.txt
	bytes=$(sed -n '/^{/,/^}/p' fio.out | jq '.jobs[0].write.io_bytes')
	busy=$(overlap "$(uptime_us load.prerun.txt)" $((bytes * 1000000 / (8 << 20))))
	truth disk "$from" "$to" "$busy" "$loader $job" "$victim" "$server"
}

cyclictest_running() {
	cpu=$((RANDOM % 2))
	cyclictest --quiet --affinity=$cpu --mainaffinity=$((!cpu)) --priority=20 \
		--interval=5000 --spike=200000 --spike-nodes=10 >cyclictest.out &
	server=$!
	eventually eval "[[ \$(threads_of $server) == *' '* ]]"
}

# hog NAME LENGTH prints its id and its time on the CPU, and gives no sign before it strikes.
hog() {
	local self=$BASHPID end before after
	echo -n "$1" >/proc/self/comm
	taskset -pc "$cpu" $self >/dev/null
	chrt -pf 50 $self
	mkfifo nothing
	read -rt 1.1 <>nothing || true

	read -r before _ </proc/self/schedstat
	end=$((${EPOCHREALTIME/./} + $2))
	while ((${EPOCHREALTIME/./} < end)); do :; done
	read -r after _ </proc/self/schedstat
	echo $self $(((after - before) / 1000))
}

# cyclictest reports each spike's length and its end.
cyclictest_under_hog() {
	local began name culprit used length to thread
	cyclictest_running
	thread=$(threads_of "$server" | tr ' ' '\n' | grep -vx "$server")
	draw_name
	name=$REPLY
	draw 300000 800000
	began=$(uptime_us)
	(hog "$name" "$REPLY") >hog.out
	sleep 0.3
	dump_around $((began + 1100000))

	kill -INT "$server"
	wait "$server"
	read -r culprit used <hog.out
	read -r length to < <(awk '/Spike:/ { gsub(/[^0-9]+/, " "); print $2, $3 }' cyclictest.out)
	truth preempted $((to - length)) "$to" "$used" "$culprit" "$thread"
}

# start_nginx PORT HTTP-SETTINGS LOCATION-SETTINGS starts one process, whose id is then in $!.
start_nginx() {
	cat >"nginx-$1.conf" <<-END
		user root; daemon off; master_process off; pid $PWD/nginx-$1.pid;
		events {}
		http {
			access_log off; keepalive_requests 1000000; $2
			server { listen 127.0.0.1:$1; location / { $3 } }
		}
	END
	nginx -e stderr -c "$PWD/nginx-$1.conf" &
	eventually listens "$1"
}

nginx_serving() {
	start_nginx 8081 '' 'return 200 "the end";'
	upstream=$!
	start_nginx 8080 'upstream application { server 127.0.0.1:8081; keepalive 2; }' \
		'proxy_pass http://application; proxy_http_version 1.1; proxy_set_header Connection "";'
	server=$!
	start_tcp_client 8080 $'GET / HTTP/1.1\r\nHost: guest\r\n\r\n' 'the end'
}

# stopper NAME PID LENGTH prints its id and when it began, if the process stayed stopped for so long.
stopper() {
	local began state
	echo -n "$1" >/proc/self/comm
	mkfifo nothing
	began=$(uptime_us)
	kill -STOP "$2"
	read -rt "$(seconds "$3")" <>nothing || true
	read -r _ _ state _ <"/proc/$2/stat"
	kill -CONT "$2"
	[ "$state" = T ] || return
	echo $BASHPID "$began"
}

nginx_with_stopped_upstream() {
	local name length culprit began
	nginx_serving
	warm_up
	draw_name
	name=$REPLY
	draw 300000 800000
	length=$REPLY
	(stopper "$name" "$upstream" "$length") >stopper.out

	dump_slowest_answer
	read -r culprit began <stopper.out
	truth stopped "$from" "$to" "$(overlap "$began" "$length")" "$culprit" "$victim" "$server" "$upstream"
}
