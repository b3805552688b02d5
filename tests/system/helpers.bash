# What every system test shares. These run as root in a guest, and nowhere else.

bats_require_minimum_version 1.5.0
# bats_load_library starts a process for each of these, which adds up on an emulated CPU.
for library in /usr/lib/bats/bats-{support,assert}/src/*.bash; do
	# shellcheck source=/dev/null
	. "$library"
done

TRACEFS=/sys/kernel/tracing
LONG=${FLYREC_TEST_LONG-}
SEED=${FLYREC_TEST_SEED:-1}
export FLYREC_SOCKET=/run/flyrec/control FLYREC_STATE_DIR=/work/state

# A sanitizer's report lands here, and fails the test.
export ASAN_OPTIONS=log_path=/run/sanitizer UBSAN_OPTIONS=log_path=/run/sanitizer:print_stacktrace=1
export TSAN_OPTIONS=log_path=/run/sanitizer

# In KiB for each CPU. Until its first use, the ring shows the size that it will grow to.
top_level_size() {
	local size
	read -r size <$TRACEFS/buffer_size_kb
	size=${size##* }
	echo "${size%)}"
}

# All that a recorder could change and forget to put back.
machine_state() {
	# Growing rounds the size up to whole pages.
	echo "top-level ring: $(($(top_level_size) / 16 * 16)) KiB"
	echo $TRACEFS/instances/*
	grep -rs '' --exclude-dir={random,pty,sched_domain} --exclude={ns_last_pid,tainted,'perf_*'} \
		$TRACEFS/{set_{event,ftrace}*,set_graph*,max_graph_depth,[ku]probe_events,current_tracer} \
		$TRACEFS/{tracing_{on,cpumask},trace_clock,options,buffer_percent,saved_cmdlines_size} \
		$TRACEFS/{tracing_thresh,syscall_user_buf_size,dynamic_events} \
		/proc/sys/{kernel,debug,fs/pipe-*} || true
}

setup() {
	# bats takes a stack trace before every command. Emulated, that is worth it only in the test.
	set +T
	declare -ft "$BATS_TEST_NAME"
	[ -b /dev/scratch-disk ] || fail "system tests run in a guest; use tests/run"
	# After a test that passed, the last one's reading still holds.
	[ -e /run/state-before ] || machine_state >/run/state-before
	mkdir -m 755 /work
	cd /work || return
	: >flyrecd.conf
	: >/run/undo
	daemon_pid=''
	RANDOM=$SEED
}

# A hang seldom comes back when it is looked for, so a failure says where everything waits.
show_waits() {
	local thread
	for thread in "/proc/$daemon_pid/task/"*; do
		echo "$(cut -d' ' -f2,3 "$thread/stat") $(awk '{ printf "%s ", $2 }' "$thread/stack")"
	done
	dmesg | tail -n 10
}

teardown() {
	local status=0
	cd /
	[ -n "$BATS_TEST_COMPLETED" ] || [ -z "$daemon_pid" ] || show_waits || true
	fault off >/dev/null
	tac /run/undo | bash || status=1
	[ -z "$daemon_pid" ] || stop_daemon || status=1
	[ ! -e /work/log ] || tail -n 30 /work/log
	unmount_scratch || status=1
	machine_state | diff /run/state-before - || status=1
	if compgen -G '/dev/shm/flyrec-*'; then status=1; fi
	if cat /run/sanitizer* 2>/dev/null; then status=1; fi
	rmdir $TRACEFS/instances/* 2>/dev/null || true
	rm -rf /work /run/sanitizer* /dev/shm/flyrec-*
	[ $status = 0 ] || rm /run/state-before
	return $status
}

# Runs a line of shell when the test ends.
undo() { echo "$*" >>/run/undo; }

# The limit is only there to end a test that has failed.
eventually() {
	local deadline=$((SECONDS + 90))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || fail "never came true: $*" || return
		sleep 0.1
	done
}

# How often to repeat something: the first number in CI, and the second with --long.
rounds() {
	if [ -n "$LONG" ]; then echo "$2"; else echo "$1"; fi
}

# Numbers from 1 to a total: so many seeded ones in CI, and all of them with --long.
some_of() {
	if [ -n "$LONG" ]; then
		seq "$1"
	else
		awk -v seed="$SEED" -v total="$1" -v count="$2" \
			'BEGIN { srand(seed); while (count--) print 1 + int(rand() * total) }'
	fi
}

# The calls with which the daemon changes a file.
# shellcheck disable=SC2034
CHANGES=pwrite,splice-out,fdatasync,fsync,fallocate,ftruncate,copy_file_range,renameat,unlinkat

# A note among the results.
note() { echo "# $*" >&3; }

daemon_is_up() { flyrec status >/dev/null 2>&1; }

start_daemon() {
	"${DAEMON:-flyrecd}" --config /work/flyrecd.conf ${DAEMON_FLAG:+"$DAEMON_FLAG"} \
		>>/work/log 2>&1 3>&- &
	daemon_pid=$!
	eventually eval "daemon_is_up || ! kill -0 $daemon_pid"
	kill -0 "$daemon_pid"
}

stop_daemon() {
	local pid=$daemon_pid
	daemon_pid=''
	kill -TERM "$pid"
	wait "$pid"
}

kill_daemon() {
	kill -KILL "$daemon_pid" 2>/dev/null || true
	wait "$daemon_pid" || true
	daemon_pid=''
}

# Leaves the sessions recording, with no daemon.
hand_over() {
	local pid=$daemon_pid
	daemon_pid=''
	kill -s RTMIN+2 "$pid"
	wait "$pid"
}

restart_daemon() { hand_over && start_daemon; }

# Writes numbered markers into the sessions until stop_writing, which sets $written.
keep_writing() {
	(
		for ((count = 0; ; count += 32)); do
			echo $count >/work/written
			[ ! -e /work/enough ] || exit 0
			for name; do markers "$(instance "$name")" 32 -f $count -s 64 -p 50000 || exit; done
		done
	) 3>&- &
	writer_pid=$!
	undo 'touch /work/enough'
}

stop_writing() {
	touch /work/enough
	wait "$writer_pid" || return
	# shellcheck disable=SC2034
	written=$(</work/written)
}

as() {
	setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"
}

instance() { echo "$TRACEFS/instances/flyrec-$1"; }

# A session in which nothing happens but markers. Symbols would only slow the test down.
QUIET=(-e syscalls:sys_enter_reboot --kallsyms none)
start_quiet() { flyrec start -q "$1" "${QUIET[@]}" -o "$1.dat" "${@:2}"; }

# Changes a session over and over in the background, until stop_changing.
keep_changing() {
	(until [ -e /work/changed-enough ]; do
		flyrec set -q "$1" -e syscalls:sys_enter_reboot &&
			flyrec set -q "$1" -v -e syscalls:sys_enter_reboot || exit
	done) 3>&- &
	changer=$!
}

stop_changing() {
	touch /work/changed-enough
	wait "$changer"
	rm /work/changed-enough
}

# From here on, the test's quiet sessions compress.
compress() { QUIET+=(--compression zstd); }
copy_pages() { QUIET+=(--transfer copy); }

field() { flyrec status --json "$1" | jq -r ".sessions[-1] | $2"; }
field_is() { [ "$(field "$1" "$2" 2>/dev/null)" = "$3" ]; }
has_ended() { field_is "$1" '.state == "complete" or .state == "failed"' true; }
logged() { grep -qF -- "$1" /work/log; }

# Succeeds if a jq expression is true of the last output.
assert_json() {
	# shellcheck disable=SC2154
	jq -e "$1" <<<"$output" >/dev/null || fail "not true: $1"$'\n'"of: $output"
}

# Prints a file, or each in turn of several with spaces between.
report() {
	local file files=("$1")
	[ -e "$1" ] || read -ra files <<<"$1"
	for file in "${files[@]}"; do trace-cmd report -N -i "$file" || return; done
}

# Prints "COUNT DUPLICATES OUT-OF-ORDER FIRST-MISSING" for a tag's markers. The last is the
# lowest number that some CPU with markers lacks.
tally_markers() {
	report "$1" | awk -v tag="${2:-mark}" '
		$6 == tag {
			cpu = $7; number = $8 + 0; count++
			if (sprintf("[%03d]", cpu) != $2) disorder++
			if (seen[cpu, number]++) duplicates++
			if ((cpu in last) && number < last[cpu]) disorder++
			last[cpu] = number
		}
		END {
			missing = -1
			for (cpu in last) {
				for (n = 0; (cpu, n) in seen; n++);
				if (missing < 0 || n < missing) missing = n
			}
			print count + 0, duplicates + 0, disorder + 0, (missing < 0 ? 0 : missing)
		}'
}

# The file holds numbers 0 to COUNT - 1 from each of the CPUs, once and in order, and no others.
assert_markers() {
	assert_equal "$(tally_markers "$1" "${4:-mark}")" "$(($2 * ${3:-$(nproc)})) 0 0 $2"
}

# The file holds at least numbers 0 to COUNT - 1, and nothing twice. Sets $marker_count.
assert_markers_at_least() {
	local duplicates disorder missing
	read -r marker_count duplicates disorder missing <<<"$(tally_markers "$1")"
	assert_equal "$duplicates $disorder" "0 0" || return
	[ "$missing" -ge "$2" ] && [ "$marker_count" -ge $(($2 * $(nproc))) ] ||
		fail "$1 has $marker_count markers and lacks number $missing, not just those from $2"
}

assert_same_text() { diff "$2" "$3" | head -n 20 | { ! grep . || fail "flyrec and trace-cmd print $1 differently"; }; }

assert_reports_as_trace_cmd() {
	assert_same_text "$1" <(trace-cmd report -t -i "$1" 2>&1) <(flyrec report -t "$1" 2>&1)
}

# trace-cmd reads neither the holes that a file states nor a task's earlier names, so they are added.
expected_report() {
	local here=${BASH_SOURCE[0]%/*}
	flyrec info --json "$1" | jq -rf "$here/stated.jq" |
		awk -f "$here/expected-report.awk" - <(trace-cmd report -t -i "$1" 2>&1)
}

assert_reports_events_as_trace_cmd() {
	assert_same_text "$1" <(expected_report "$1" 2>&1) \
		<(flyrec report -t "$1" 2>/run/report-warnings; cat /run/report-warnings)
}

# trace-cmd accepts the file, and it is its header and its pages with nothing between or after.
assert_finished() {
	[ ! -e "$1.part" ] || fail "$1.part is still there" || return
	trace-cmd dump --validate -i "$1" >/dev/null || return
	[ -z "$LONG" ] || assert_reports_events_as_trace_cmd "$1" || return
	trace-cmd dump --flyrecord -i "$1" | awk -v size="$(stat -c %s "$1")" '
		function add(offset, bytes) { if (end && offset != end) gaps++; end = offset + bytes }
		/offset, size of cpu/ { add($1, $2) }
		# In version 7, a count that is not in the size precedes chunks, and zeros follow them.
		/flags 0x1,/ { count = 4 }
		/Page size/ { page = $1 }
		/data offset and size/ { add($2, $3 ? int(($3 + count + page - 1) / page) * page : 0) }
		END { exit gaps || end != size }' || fail "$1 has gaps, or bytes after its pages"
}

has_cleaned_up() { [ -z "$(compgen -G "$TRACEFS/instances/*")$(compgen -G 'state/sessions/*.json')" ]; }

# A session's own instances go just after its result has been told. Its directory in /dev/shm
# follows, and its session file is the last.
assert_no_instances() { eventually has_cleaned_up; }

# Waits until what has been written so far has had its checkpoint.
await_checkpoint() {
	local now
	now=$(field "$1" .elapsed_ms)
	eventually field_is "$1" ".elapsed_ms - .checkpoint_age_ms > $now" true
}

# Mounts a fresh file system of a type and size at /work/mnt.
mount_scratch() {
	local size=${2:-512M} device
	mkdir -p /work/mnt
	case $1 in
	tmpfs) mount -t tmpfs -o "size=$size" none /work/mnt ;;
	overlay)
		mkdir /work/{lower,upper,spare}
		modprobe overlay
		mount -t overlay -o lowerdir=/work/lower,upperdir=/work/upper,workdir=/work/spare \
			none /work/mnt
		;;
	fuse)
		mkdir /work/behind
		modprobe fuse
		bindfs /work/behind /work/mnt 3>&-
		;;
	*)
		make_device "$size"
		device=/dev/mapper/scratch
		case $1 in
		ext4) mkfs.ext4 -qF -b 4096 -m 0 -E nodiscard "${@:3}" $device ;;
		xfs) mkfs.xfs -qfK $device ;;
		btrfs) mkfs.btrfs -qfK $device >/dev/null ;;
		vfat) mkfs.vfat -I $device >/dev/null && set -- "$1" "$2" -o umask=077 ;;
		esac
		[ "$1" = vfat ] || set -- "$1" "$2"
		mount -t "$1" "${@:3}" $device /work/mnt
		rm -rf /work/mnt/lost+found
		;;
	esac
}

# The start of the scratch disk, as a device whose table can be swapped for one that fails.
make_device() {
	sectors=$(($(numfmt --from=iec "$1") / 512))
	modprobe dm-mod
	dd if=/dev/zero of=/dev/scratch-disk bs=1M count=1 status=none
	dmsetup create scratch --noudevsync --table "0 $sectors linear /dev/scratch-disk 0"
	dmsetup mknodes
}

unmount_scratch() {
	[ -d /work/mnt ] || return 0
	! mountpoint -q /work/mnt || umount /work/mnt || return
	[ ! -e /dev/mapper/scratch ] || dmsetup remove --noudevsync --retry scratch
	rm -f /dev/mapper/scratch
}

# Sends raw text to the daemon, and prints the replies a line each.
talk() {
	socat -t 60 - "UNIX-CONNECT:$FLYREC_SOCKET" | tr '\0' '\n'
}

call() { printf '%s\0' "$@" | talk; }
