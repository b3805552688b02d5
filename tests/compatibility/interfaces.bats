#!/usr/bin/env bats
# What was written for the latest release works with today's programs, library and files.

# shellcheck source=tests/compatibility/releases.bash
. "$BATS_TEST_DIRNAME/releases.bash"

# Prints a line for each value in the JSON on standard input: a label, its path and its type. The
# words that scripts compare with count as types. What is null here has only shown its key.
shape() {
	jq -r --arg label "$1" '
		paths as $path | getpath($path) as $value |
		"\($label) \($path | map(if type == "number" then "[]" else ".\(.)" end) | add)" |
		., (select($value != null) | "\(.) is \($value | type)"),
		(select($value != null and ($path[-1] | IN("state", "reason", "mode", "kind", "form"))) |
			"\(.) is \($value)")'
}

# answer LABEL STATUS ARGUMENTS... runs $client, and prints the shape of its answer.
answer() {
	local status=0
	"$client" --json "${@:3}" >answer.json || status=$?
	assert_equal "$1 $status" "$1 $2"
	shape "$1" <answer.json
}

# tour DAEMON CLIENT takes every command through its paces, and prints the shapes of the answers.
tour() {
	local client=$2 watcher
	printf '%s\n' '[session s]' 'event = sys_enter_reboot' 'kallsyms = none' 'output = /work/s.dat' \
		'on-complete = /bin/false' 'on-complete-retries = 0' >flyrecd.conf
	DAEMON=$1 start_daemon
	"$client" watch --json >watch.json 3>&- &
	watcher=$!
	eventually is_watching

	answer start 0 start s
	markers "$(instance s)" 20
	answer mark 0 mark --session s hello
	await_checkpoint s
	answer status-stream 0 status s
	answer set 0 set s -e sys_enter_sync
	answer pause 0 pause s
	answer resume 0 resume s
	answer reload 0 reload
	answer rotate 0 rotate s
	eventually field_is s .hooks.abandoned 1
	assert_markers s.dat 20
	report s.dat | grep -q ': hello$'
	answer stop 0 stop s

	answer start-flight 0 start f "${QUIET[@]}" -o f.dat -m 64 --trigger marker:now
	markers "$(instance f)" 20
	answer dump 0 dump f -o dump.dat
	assert_markers dump.dat 20
	"$client" mark --session f now
	eventually field_is f .total.files 2
	answer status-flight 0 status
	answer stop-all 0 stop --all

	"$client" record -q --session sent "${QUIET[@]}" --stream markers "$(instance sent)" 5 >stream
	answer receive 0 receive -o received.dat <stream
	assert_markers received.dat 5

	answer record 3 record --session r "${QUIET[@]}" -o r.dat -b 8 --poll-interval 1000000 --strict \
		markers "$(instance r)" 500
	mkdir $TRACEFS/instances/other
	markers $TRACEFS/instances/other 5
	answer extract 0 extract -B other -o extracted.dat
	rmdir $TRACEFS/instances/other
	assert_markers extracted.dat 5

	answer list-files 0 list files
	answer list-clocks 0 list clocks
	answer list-fields 0 list fields sys_enter_reboot
	answer info 0 info s.dat
	answer info-triggered 0 info f.dat
	answer report 0 report s.dat
	answer cut 0 cut s.dat --cpus 0 -o cut.dat
	answer export 0 export s.dat -o exported
	answer convert 0 convert s.dat --compression zstd -o converted.dat
	answer verify 0 verify s.dat
	truncate -s -100 dump.dat
	answer verify-cut 1 verify dump.dat
	answer recover 0 recover dump.dat
	answer error 1 stop absent

	"$client" start -q w "${QUIET[@]}" -o w.dat --persist
	stop_daemon
	wait $watcher || true
	shape watch <watch.json
	DAEMON=$1 start_daemon
	eventually field_is w .state recording
	answer status-gap 0 status w
	"$client" stop -q w
	stop_daemon
	rm -r ./*.dat watch.json state
}

# A watch does not say when it has begun, so something must happen.
is_watching() {
	flyrec record -q --session probe "${QUIET[@]}" -o probe.dat true
	[ -s watch.json ]
}

assert_keeps() {
	assert_equal "$(grep -vxFf "$2" "$1" | sort -u | sed 's/^/missing: /')" ''
}

@test "every released command works, and its JSON keeps each key and type" {
	tour $RELEASED/daemon/flyrecd $RELEASED/flyrec >released
	grep -qx 'status-flight .sessions\[\].window_bytes is number' released
	note "$(sort -u released | grep -vc ' is ') keys"
	tour flyrecd $RELEASED/flyrec >mixed
	assert_keeps released mixed
	tour flyrecd flyrec >today
	assert_keeps released today
}

@test "the released client starts today's daemon as its private one" {
	run -0 $RELEASED/flyrec record --session s "${QUIET[@]}" -o s.dat \
		sh -c "markers $(instance s) 50; readlink /proc/\$(pgrep -x flyrecd)/exe"
	assert_line /usr/sbin/flyrecd
	assert_finished s.dat
	assert_markers s.dat 50
}

# assert_reads_quietly FILE: no reader of the release's time has anything to say of the file.
assert_reads_quietly() {
	local command
	for command in info verify report; do
		run -0 --separate-stderr released flyrec "$command" "$1"
		# shellcheck disable=SC2154
		assert_equal "$command $1: $stderr" "$command $1: "
	done
	run -0 --separate-stderr trace-cmd report -i "$1"
	assert_equal "trace-cmd $1: $stderr" "trace-cmd $1: "
	assert_equal "$(released flyrec info --json "$1" | jq -c "$COUNTS")" \
		"$(flyrec info --json "$1" | jq -c "$COUNTS")"
}

COUNTS='[.events, .lost, .lost_exact, .fault_count, .trigger, .remark, (.cpus[] | .events, .lost)]'

@test "the released reader and trace-cmd have no warning for files with a scope and holes" {
	start_daemon
	start_quiet plain -b 16 --cpus 0-1 -e sys_enter_kill -f 'pid == 5000001'
	start_quiet packed -b 16 --compression zstd -B other -e sys_enter_sync -P 1
	start_quiet window -m 16 --trigger marker:now
	for name in plain packed window; do
		flyrec pause -q $name
		flyrec resume -q $name
		flyrec set -q $name -e sys_enter_sync
	done
	hand_over
	for name in plain packed window; do markers "$(instance $name)" 200; done
	start_daemon
	flyrec mark --session window now
	eventually field_is window .total.files 1
	await_checkpoint plain
	cp --sparse=always plain.dat.part recovered.dat.part
	flyrec recover -q recovered.dat.part
	flyrec stop -q --all
	flyrec convert -q plain.dat --file-version 7 -o converted.dat
	flyrec cut -q plain.dat --cpus 1 -o cut.dat

	run -0 flyrec info --json plain.dat
	assert_json '.coverage | (.holes | map(.cause) | unique) == ["overrun", "paused"] and .scope != []'
	for name in plain packed window recovered converted cut; do assert_reads_quietly $name.dat; done
}

# Runs a released program, and makes sure which library it had.
with_todays_library() {
	LD_TRACE_LOADED_OBJECTS=1 "$1" | grep -q 'libflyrec.so.1 => \(/usr\)\?/lib/libflyrec' || return
	LD_BIND_NOW=1 "$@"
}

@test "the released example program records and reads with today's library" {
	undo rm -rf /var/lib/flyrec
	run -0 with_todays_library $RELEASED/first-events s.dat
	assert_line --index 0 "$(report s.dat | grep -c '\[[0-9]*\]') events, 0 lost"
	report s.dat | grep -q '^ *first-events-.*: going to sleep$'
	assert_equal "$(tail -n +2 <<<"$output" | cut -d' ' -f1)" \
		"$(trace-cmd report -N -t -i s.dat | awk 'NR > 1 && NR <= 11 { gsub(/[.:]/, "", $3); print $3 }')"
}

@test "every released function does what it did" {
	undo rm -rf /var/lib/flyrec
	run -0 with_todays_library $RELEASED/whole-api s.dat
	assert_output "version $(flyrec --version | awk '{ print $NF }')
3 events, 0 lost
little endian
$(trace-cmd report -N -t -i s.dat | awk 'NR > 1 {
		gsub(/[][]/, "", $2); gsub(/[.:]/, "", $3)
		print $3, $2 + 0, $1, "[] ftrace:print (name: print) from the library" }')
$(grep '^refused: .*no-such-key' <<<"$output")"
}

has_file() { [ "$(flyrec list files --json "$1" | jq '.files | length')" -gt 0 ]; }
# On a busy machine a trigger can fire by itself, so what was planted may be in any of the files.
report_all() { report "$(flyrec list files --json "$1" | jq -r '[.files[].file] | join(" ")')"; }

@test "the released example configurations record, and their triggers fire" {
	# The one that names a unit needs systemd, so a cgroup of the unit's name stands in.
	mount -t cgroup2 none /sys/fs/cgroup
	mkdir -p /sys/fs/cgroup/system.slice/web.service
	undo 'rmdir /sys/fs/cgroup/system.slice{/web.service,} && umount -l /sys/fs/cgroup'
	sed 's|^unit = |cgroup = system.slice/|' $RELEASED/examples/*.conf >flyrecd.conf
	run -0 flyrecd --config flyrecd.conf --check-config

	# Reading the kernel's symbols takes an emulated machine seconds for each session.
	sed -i '/^kallsyms/d; /^\[session/a kallsyms = none' flyrecd.conf
	start_daemon
	for name in startup deadline-miss io-stalls last-hour process-dies late-wakeup slow-disk \
		stalled-container; do
		eventually field_is $name .state recording
	done
	kill -USR1 "$daemon_pid"
	eventually field_is disk .state recording

	cp /bin/true myserver
	./myserver
	eventually has_file process-dies
	echo 'too late' >$TRACEFS/trace_marker
	echo 0 >$TRACEFS/tracing_on
	eventually has_file deadline-miss
	flyrec dump -q io-stalls
	flyrec rotate -q last-hour
	kill -USR2 "$daemon_pid"
	eventually has_file disk
	flyrec stop -q startup
	flyrec stop -q --all --discard

	report_all process-dies | grep -q 'sched_process_exit: *comm=myserver'
	report_all deadline-miss | grep -q ': too late$'
	report_all disk | grep -q block_rq_issue
	for name in startup io-stalls last-hour; do
		report_all $name | grep -q 'sched_switch: .*myserver'
	done
}
