# shellcheck shell=bash
# Machines that are idle or busy, and on which nothing is planted.

# healthy COMMAND... records the tasks that COMMAND starts, once they have settled.
healthy() {
	"$@" >/dev/null
	sleep 1.8
	dump 1600
	echo '{"cause": null}'
}

# forever COMMAND... passes a seed on, as a subshell would draw its own.
forever() {
	local draws=$RANDOM
	{
		RANDOM=$draws
		while :; do "$@"; done
	} &
}

nap() {
	draw "$1" "$2"
	sleep "$(seconds $((REPLY * 1000)))"
}

sleepers() {
	forever nap 50 900
	forever nap 200 700
	forever nap 600 1400
}

cron() {
	forever eval 'nap 400 900; date; df /'
	forever eval 'sleep 1; ls -l /etc | wc -l'
}

pipeline() {
	seq 1000000000 | sed s/1/one/ | tr '[:lower:]' '[:upper:]' | md5sum &
}

slow_pipeline() {
	forever eval 'nap 20 120; echo line' > >(grep --line-buffered line | cat)
}

# As make -j2 would: short programs that read and write small files.
compile_unit() {
	sed 's/#.*//' /opt/tests/jobs | sort >"$1.s"
	md5sum "$1.s" >"$1.o"
	rm "$1.s"
}

compile() {
	forever compile_unit one
	forever compile_unit two
}

spinners() {
	for _ in $(seq "$1"); do forever :; done
}

log_writer() {
	forever eval 'date >>/var/tmp/log; sync /var/tmp/log; sleep 0.1'
}

copies() {
	forever eval 'dd if=/var/tmp/table of=/var/tmp/copy bs=64k count=8 iflag=direct oflag=direct \
		status=none; nap 50 200'
}

redis_under_load() {
	redis_serving
	redis-benchmark -q -l -c 4 -t set,get &
}
