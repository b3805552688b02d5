#!/usr/bin/env bats
# Each I/O and allocation call of one recording fails in turn. Leaks show when the daemon exits.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

descriptors() { find "/proc/$daemon_pid/fd" -mindepth 1 | wc -l; }
has_descriptors() { [ "$(descriptors)" -le "$1" ]; }

record_once() {
	flyrec record --session s -o s.dat "${QUIET[@]}" -b 16 markers "$(instance s)" 30 2>err
}

# A reply that could not be made leaves the session to end by itself.
settle() {
	[ -z "$(compgen -G 'state/sessions/*.json')" ] || flyrec stop -q --all 2>/dev/null || true
	eventually eval "! grep -qs flyrec-session /proc/$daemon_pid/task/*/comm"
	if [ -n "$(compgen -G 'state/sessions/*.json')" ]; then
		stop_daemon
		DAEMON=flyrecd-faulty start_daemon
		flyrec stop -q --all 2>/dev/null || true
	fi
}

# It either succeeded with the whole trace, or failed with a message; any file is valid.
is_sound() {
	[ "$1" = 0 ] || { [ "$1" = 1 ] && [ -s err ]; } || return
	[ "$1" = 1 ] || [ -e s.dat ] || return
	[ ! -e s.dat.part ] || flyrec recover -q s.dat.part 2>/dev/null || return
	if [ -e s.dat ]; then
		assert_finished s.dat || return
		assert_markers_at_least s.dat $(($1 ? 0 : 30)) || return
	fi
	[ -z "$(compgen -G "$TRACEFS/instances/*")" ]
}

fail_one_call() {
	local status=0 hit
	fault fail "$1" "$2"
	record_once || status=$?
	[ $status != 0 ] || eventually eval "! grep -qs flyrec-session /proc/$daemon_pid/task/*/comm"
	hit=$(fault off)
	kill -0 "$daemon_pid"
	settle
	is_sound $status || echo "call $2, ${hit#* }: status $status: $(<err)" >>unsound
	rm -f s.dat*
}

sweep() {
	local calls=$1 total before tried=0 call
	DAEMON=flyrecd-faulty start_daemon
	before=$(descriptors)
	fault fail "$calls" 0
	record_once
	assert_no_instances
	read -r total _ <<<"$(fault off)"
	rm s.dat

	: >unsound
	for call in $(some_of "$total" "$2"); do
		fail_one_call "$calls" "$call"
		tried=$((tried + 1))
	done
	note "failed $tried of $total calls"
	[ "$tried" -gt 0 ]
	assert_equal "$(<unsound)" ""
	eventually has_descriptors "$before"
}

@test "each call that changes a file fails in turn" {
	calls=write,pwrite,splice-in,splice-out,fsync,fdatasync,ftruncate,fallocate,copy_file_range
	sweep $calls,flock,mkdirat,unlinkat,renameat,pipe2,eventfd,pthread_create 8
}

# bats test_tags=slow
@test "each call that opens or reads fails in turn" {
	sweep open,openat,read,pread,lseek,fstat,fstatat,fstatvfs 5
}

# bats test_tags=slow
@test "each write, sync or allocation of a compressed recording fails in turn" {
	compress
	sweep pwrite,fdatasync,malloc 4
}

# bats test_tags=slow
@test "each allocation fails in turn" {
	sweep malloc 8
}

@test "a request that cannot be parsed for lack of memory is not called malformed" {
	DAEMON=flyrecd-faulty start_daemon
	for call in 3 4 5; do
		fault fail malloc $call
		run -1 flyrec status
		assert_output 'flyrec: out of memory'
	done
}
