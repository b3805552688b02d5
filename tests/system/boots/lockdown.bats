#!/usr/bin/env bats
# Lockdown cannot be left, so it has a boot of its own, with lockdown=confidentiality or without.

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

SECURITYFS=/sys/kernel/security

@test "lockdown is named, and root is not told to be root" {
	cd "$BATS_TEST_TMPDIR"
	mount -t securityfs none $SECURITYFS
	grep -qF '[confidentiality]' $SECURITYFS/lockdown || echo confidentiality >$SECURITYFS/lockdown

	run -1 flyrec record -e sched true
	assert_output --partial 'the kernel is in lockdown (confidentiality)'
	refute_output --partial 'run as root'
	run -1 flyrec list events
	assert_output --partial 'the kernel is in lockdown (confidentiality)'

	umount $SECURITYFS
	run -1 flyrec record -e sched true
	assert_output --partial 'the kernel is probably in lockdown (confidentiality)'
	assert_equal "$(ls)" ''
}
