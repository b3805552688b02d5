#!/usr/bin/env bats
# Version 7, plain and compressed. Its crashes, full disks and handovers are with version 6's.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# Prints the file's version, and for version 7 its compression.
storage_of() { head -c 22 "$1" | tr -c '[:alnum:]' ' ' | awk '{ print substr($1, length($1)), $NF }'; }

# Both versions of trace-cmd print the same for the file as for its version 6 form.
assert_reads_as_version_6() {
	local judge
	trace-cmd-13 convert --file-version 6 -i "$1" -o six.dat >/dev/null
	for judge in trace-cmd trace-cmd-13; do
		$judge report -i "$1" >seven.txt 2>complaints
		$judge report -i six.dat | diff - seven.txt
		assert_equal "$(<complaints)" ''
	done
	flyrec cut -q "$1" --last 1h -o cut.dat
	trace-cmd-13 report -i cut.dat | diff - seven.txt
}

@test "trace-cmd prints the same for version 7 as for version 6, finished or partial" {
	start_daemon
	for compression in zstd none; do
		flyrec start -q s -o s.dat --file-version 7 --compression $compression --kallsyms used \
			--sync-interval 200ms -e sched_switch -e kmem:kmalloc -f 'bytes_req == 4096' \
			-B other -e sched_process_exec
		markers "$(instance s)" 200 -r
		await_checkpoint s
		assert_markers s.dat.part 200
		assert_equal "$(trace-cmd-13 report -i s.dat.part | grep -c ' mark [01] ')" 400
		run -0 --separate-stderr flyrec stop --json --strict
		assert_json ".warnings == [] and .bytes == $(stat -c %s s.dat)"

		assert_equal "$(storage_of s.dat)" "7 $compression"
		assert_finished s.dat
		assert_reads_as_version_6 s.dat
		assert_json ".events == $(grep -c '\[00[01]\]' seven.txt)"
		grep -q '^other: .*sched_process_exec' seven.txt
		grep -q 'kmalloc: *(\?[a-z_]*[.a-z0-9]*+0x' seven.txt
		flyrec verify s.dat
	done
}

@test "a dump is compressed, and so is the window that a dead daemon leaves" {
	compress
	start_daemon
	start_quiet s --mode flight
	markers "$(instance s)" 2000
	run -0 --separate-stderr flyrec dump --json
	assert_json ".events == 4000 and .bytes == $(stat -c %s s.dat) and .bytes < 200000"
	assert_finished s.dat
	assert_markers s.dat 2000

	kill_daemon
	start_daemon
	eventually has_ended s
	assert_equal "$(storage_of "$(field s .file)")" '7 zstd'
	assert_markers "$(field s .file)" 2000
}

# bats test_tags=slow
@test "a dump that does not fit the disk keeps its newest events" {
	mount_scratch tmpfs 1M
	compress
	start_daemon
	start_quiet s --mode flight -o mnt/s.dat --min-free 0
	markers "$(instance s)" 1200 -s 980 -r
	run --separate-stderr flyrec stop --json
	assert_json '.events > 600 and .lost > 0 and .events + .lost == 2400'
	assert_finished mnt/s.dat
	assert_equal "$(report mnt/s.dat | grep -c ' mark [01] 1199 ')" 2
}

@test "--max-size counts bytes on disk" {
	run -0 --separate-stderr flyrec record --json --session s "${QUIET[@]}" --compression zstd:3 \
		--max-size 512k sh -c "markers $(instance s) 1000 -s 980 -w 600
			markers $(instance s) 1000 -f 1000 -s 980 -w 600 -r; true"
	assert_json '.reason == "max-size" and .error == null and .bytes <= 524288 and .bytes > 480000'
	assert_finished trace.dat
	assert_markers_at_least trace.dat 1000
	assert_json ".events == $marker_count"
}

# bats test_tags=slow
@test "--rotate-size and --keep-size count bytes on disk" {
	compress
	start_daemon
	start_quiet s --rotate-size 256k --keep-size 2M -b 128
	markers "$(instance s)" 1000 -s 980 -w 60 -r -p 20000
	run -0 --separate-stderr flyrec stop --json --strict
	assert_markers "$(printf '%s ' s-*.dat)" 1000
	for file in $(printf '%s\n' s-*.dat | head -n -1); do
		size=$(stat -c %s "$file")
		((size > 256 * 1024 * 8 / 10 && size <= 256 * 1024 * 11 / 10)) || fail "$file has $size bytes"
	done
	assert_json '.total.files >= 4'
}

@test "recover completes a compressed file, and mends one that is cut or damaged" {
	compress
	start_daemon
	start_quiet s --sync-interval 100ms
	for first in 0 100 200; do
		markers "$(instance s)" 100 -f $first -r
		await_checkpoint s
	done
	cp --sparse=always s.dat.part copy.dat.part
	flyrec stop -q
	flyrec recover -q copy.dat.part
	assert_finished copy.dat
	assert_markers copy.dat 300

	truncate -s -5000 copy.dat
	run -0 flyrec recover copy.dat
	assert_output --partial 'cut short'
	flyrec verify copy.dat
	assert_markers_at_least copy.dat 200

	echo damage | dd of=s.dat bs=1 seek=$(($(stat -c %s s.dat) - 5000)) conv=notrunc status=none
	run -1 flyrec verify s.dat
	assert_output --partial 'offset'
}

# bats test_tags=slow
@test "a file has the BTF for its functions' arguments, and no other file has" {
	has_btf() { head -c 22 "$1" | grep -aq zstd && (($(stat -c %s "$1") > 1000000)); }
	[ -e /sys/kernel/btf/vmlinux ] && [ -e $TRACEFS/options/func-args ] || skip 'no function arguments'
	flyrec record -q --compression zstd --kallsyms used -p function -l ksys_sync -O func-args -o with.dat sync
	flyrec record -q --compression zstd --kallsyms used -p function -l ksys_sync -o without.dat sync
	has_btf with.dat
	refute has_btf without.dat
	flyrec verify with.dat
	report with.dat | grep -q ksys_sync
	trace-cmd-13 report -i with.dat | grep -q ksys_sync
}

@test "an unknown compression, or one in version 6, is refused" {
	run -2 flyrec record --compression zstd --file-version 6 true
	assert_output --partial 'compression needs --file-version 7'
	run -2 flyrec record --compression zlib true
	assert_output --partial "'zlib' is not zstd, zstd:LEVEL, any or none"
	run -2 flyrec record --compression zstd:20 true
	assert_output --partial "zstd's level"
	assert_equal "$(echo trace*)" 'trace*'
}
