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
	if [ -n "$(compgen -G 'state/sessions/*.json')" ]; then
		stop_daemon
		DAEMON=flyrecd-faulty start_daemon
		flyrec stop -q --all 2>/dev/null || true
	fi
}

fail_one_call() {
	local status=0 hit
	fault fail "$1" "$2"
	record_once || status=$?
	hit=$(fault off)
	echo "call $2 of $1 (${hit#* }): status $status: $(<err)" >last
	kill -0 "$daemon_pid"
	settle

	[ "$status" -le 1 ] || fail "$(<last)"
	[ "$status" = 0 ] || [ -s err ]
	[ "$status" = 1 ] || [ -e s.dat ]
	[ ! -e s.dat.part ] || flyrec recover -q s.dat.part 2>/dev/null || fail "$(<last)"
	if [ -e s.dat ]; then
		assert_finished s.dat || fail "$(<last)"
		assert_markers_at_least s.dat $((status ? 0 : 30)) || fail "$(<last)"
		rm s.dat
	fi
	[ -z "$(compgen -G "$TRACEFS/instances/*")" ] || fail "$(<last)"
}

# FLYREC_TEST_SHARE=K/N takes every Nth call from the Kth on, to spread a long run over guests.
sweep() {
	local calls=$1 share=${FLYREC_TEST_SHARE:-1/1} total before tried=0 call
	DAEMON=flyrecd-faulty start_daemon
	before=$(descriptors)
	fault fail "$calls" 0
	record_once
	read -r total _ <<<"$(fault off)"
	rm s.dat

	for call in $(if [ -n "$LONG" ]; then seq "${share%/*}" "${share#*/}" "$total"; else
		for _ in $(seq "$2"); do echo $((1 + RANDOM % total)); done; fi); do
		fail_one_call "$calls" "$call"
		tried=$((tried + 1))
	done
	note "failed $tried of $total calls"
	[ "$tried" -gt 0 ]
	eventually has_descriptors "$before"
}

@test "each call that changes a file fails in turn" {
	sweep write,pwrite,splice-in,splice-out,fsync,fdatasync,ftruncate,fallocate,copy_file_range,flock,mkdirat,unlinkat,renameat,pipe2,eventfd,pthread_create 8
}

@test "each call that opens or reads fails in turn" {
	sweep open,openat,read,pread,lseek,fstat,fstatat,fstatvfs 5
}

@test "each allocation fails in turn" {
	sweep malloc 8
}
