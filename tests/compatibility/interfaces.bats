#!/usr/bin/env bats
# What was written for the release works with today's daemon and library.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../system/helpers.bash"

RELEASED=/opt/released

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

	answer record 3 record --session r "${QUIET[@]}" -o r.dat -b 8 --poll-interval 1000000 --strict \
		markers "$(instance r)" 500
	mkdir $TRACEFS/instances/other
	markers $TRACEFS/instances/other 5
	answer extract 0 extract -B other -o extracted.dat
	rmdir $TRACEFS/instances/other
	assert_markers extracted.dat 5

	answer list-files 0 list files
	answer list-clocks 0 list clocks
	answer info 0 info s.dat
	answer verify 0 verify s.dat
	truncate -s -100 dump.dat
	answer verify-cut 1 verify dump.dat
	answer recover 0 recover dump.dat
	answer error 1 stop absent

	stop_daemon
	wait $watcher || true
	shape watch <watch.json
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
report_first() { report "$(flyrec list files --json "$1" | jq -r '.files[0].file')"; }

@test "the released example configurations record, and their triggers fire" {
	cat $RELEASED/examples/*.conf >flyrecd.conf
	run -0 flyrecd --config flyrecd.conf --check-config
	start_daemon
	for name in startup deadline-miss io-stalls last-hour process-dies; do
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

	report_first process-dies | grep -q 'sched_process_exit: *comm=myserver'
	report_first deadline-miss | grep -q ': too late$'
	report_first disk | grep -q block_rq_issue
	for name in startup io-stalls last-hour; do
		report_first $name | grep -q 'sched_switch: .*myserver'
	done
}
