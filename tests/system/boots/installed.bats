#!/usr/bin/env bats
# What the tarball installs, as a new user meets it.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"
# shellcheck source=tests/system/boots/service.bash
. "$BATS_TEST_DIRNAME/service.bash"

@test "a member records into their home with real symbols, and a killed daemon recovers it" {
	install -d -m 700 -o member -g member /home/member
	undo rm -r /home/member
	start_service flyrecd.socket
	run -1 as outsider flyrec record true
	assert_output --partial 'join the flyrec group'

	cd /home/member
	as member flyrec start -q s -e kmalloc -f 'comm == "markers"' -o s.dat
	markers "$(instance s)" 100
	systemctl kill -s KILL flyrecd
	eventually test -e s.dat
	assert_equal "$(property NRestarts) $(stat -c '%U %a' s.dat)" '1 member 600'
	assert_markers s.dat 100
	report s.dat | grep -q 'call_site=[a-z_]*+0x'
	eventually has_ended s
}

@test "triggers, priorities, probes, hooks and metrics work under the hardened unit" {
	mkdir -p /etc/flyrec /var/lib/prometheus/node-exporter /run/systemd/system/flyrecd.service.d out
	undo rm -r /var/lib/prometheus /run/systemd/system/flyrecd.service.d
	printf '[Service]\nReadWritePaths=/work/out\n' >/run/systemd/system/flyrecd.service.d/output.conf
	# shellcheck disable=SC2016
	printf '#!/bin/sh\nexec socat -u "OPEN:$1" TCP:127.0.0.1:9000\n' >upload
	chmod +x upload
	cat >/etc/flyrec/flyrecd.conf <<-END
		[daemon]
		metrics-file = /var/lib/prometheus/node-exporter/flyrec.prom
		[session s]
		autostart = yes
		kprobe = p:sid __x64_sys_getsid
		kallsyms = none
		output = /work/out/s.dat
		trigger = sys_enter_kill if pid == 5000001
		trigger = pressure:io 900ms/1s
		trigger = marker:never
		on-complete = /work/upload
		on-complete-retries = 10
	END
	socat -u TCP-LISTEN:9000,bind=127.0.0.1 CREATE:uploaded 3>&- &
	systemctl daemon-reload
	start_service flyrecd
	eventually field_is s .state recording
	start_quiet urgent -r 1
	flyrec stop -q urgent

	kill -0 5000001 2>/dev/null || true
	eventually grep -qx 'flyrec_hooks_total{session="s"} 1' /var/lib/prometheus/node-exporter/flyrec.prom
	wait $!
	cmp uploaded out/s-*.dat
	report uploaded | grep -q sys_enter_kill
}

@test "systemd finds no fault in the units, and rates them as the manual says" {
	run -0 systemd-analyze verify --man=no /usr/lib/systemd/system/flyrecd.{service,socket}
	assert_output ''
	score=$(systemd-analyze security flyrecd.service | awk '/Overall exposure/ { print $7 }')
	note "the exposure is $score"
	grep -F "exposure of $score " /usr/share/doc/flyrec/guarantees.md
}

@test "the example configurations are valid" {
	cat /usr/share/doc/flyrec/examples/*.conf >flyrecd.conf
	run -0 flyrecd --config flyrecd.conf --check-config
	assert_output --partial 'sessions: 6'
}

@test "the library's example records, and reads what trace-cmd reads" {
	undo rm -r /var/lib/flyrec
	run -0 first-events s.dat
	assert_line --index 0 "$(($(report s.dat | wc -l) - 1)) events, 0 lost"
	report s.dat | grep -q '^ *first-events-.*: going to sleep$'
	assert_equal "$(tail -n +2 <<<"$output" | awk '{ sub(/.*:/, "", $3); print $1, $2, $3, $4, $5 }')" \
		"$(trace-cmd report -N -t -i s.dat | awk 'NR > 1 && NR <= 11 {
			task = $1; sub(/-[0-9]+$/, "", task); sub(/^<.*>$/, "?", task)
			sub(/.*-/, "", $1); gsub(/[][]/, "", $2); gsub(/[.:]/, "", $3); sub(/:/, "", $4)
			print $3, $2 + 0, $4, $1, task }')"
}

# bats test_tags=slow
@test "bash and zsh complete commands, flags, events and sessions" {
	in_bash() {
		bash -c '. /usr/share/bash-completion/completions/flyrec
			COMP_LINE=$1 COMP_POINT=${#1}; _flyrec flyrec; echo "${COMPREPLY[*]}"' - "$1"
	}
	start_service flyrecd
	start_quiet nightly
	assert_equal "$(in_bash 'flyrec ro')" rotate
	assert_equal "$(in_bash 'flyrec start --rotate-')" '--rotate-size --rotate-time'
	assert_equal "$(in_bash 'flyrec record --mode f')" flight
	assert_equal "$(in_bash 'flyrec record -e sched:sched_swi')" sched_switch
	assert_equal "$(in_bash 'flyrec --json stop ')" nightly

	cat >typing.zsh <<-'END'
		zmodload zsh/zpty
		zpty shell zsh -f
		zpty -w shell 'fpath+=/usr/share/zsh/site-functions; autoload -U compinit; compinit -D -u'
		zpty -w shell 'show() { print -r -- $BUFFER >>typed; BUFFER= }; zle -N show; bindkey ^T show'
		zpty -w shell $'flyrec record -e sched:sched_swi\t\C-Tflyrec stop ni\t\C-Texit'
		zpty -r shell >/dev/null
	END
	TERM=dumb zsh typing.zsh
	assert_equal "$(xargs <typed)" 'flyrec record -e sched:sched_switch flyrec stop nightly'
}
