#!/usr/bin/env bats
# What the tarball installs, as a new user meets it.

# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../helpers.bash"
# shellcheck source=tests/system/boots/service.bash
. "$BATS_TEST_DIRNAME/service.bash"
# shellcheck source=tests/system/stream.bash
. "$BATS_TEST_DIRNAME/../stream.bash"
# shellcheck source=tests/system/slow-disk.bash
. "$BATS_TEST_DIRNAME/../slow-disk.bash"
# shellcheck source=tests/system/user-stacks.bash
. "$BATS_TEST_DIRNAME/../user-stacks.bash"

DOCS=/usr/share/doc/flyrec

# The indented lines under a heading of the recipes.
# shellcheck disable=SC2016
commands_of() { sed -n "/^## $1/,/^## /p" $DOCS/recipes.md | sed -n '/^```/,/^```/d; s/^    //p'; }

# The fenced block of a language under a heading of the recipes.
block_of() { sed -n "/^## $1/,/^## /p" $DOCS/recipes.md | sed -n "/^\`\`\`$2/,/^\`\`\`/p" | grep -v '^```'; }

# Runs lines from the documentation. The guest has no sudo.
follow() {
	[ -n "$1" ] || fail 'the documentation has no such commands' || return
	bash -e -c 'sudo() { "$@"; }'$'\n'"$1"
}

write_program() {
	printf '#!/bin/sh\n%s\n' "$2" >"$1"
	chmod +x "$1"
}

has_events() { flyrec info --json "$1" | jq -e '.events > 0' >/dev/null; }

@test "the recipe installs each example, and its session records" {
	start_service flyrecd.socket
	for name in io-stalls deadline-miss process-dies last-hour; do
		follow "$(commands_of Install | sed "s/io-stalls/$name/")"
		eventually field_is $name .state recording
		flyrec stop -q $name
		rm /etc/flyrec/conf.d/$name.conf
	done
}

@test "the recipes' and the README's command lines record as written" {
	start_service flyrecd.socket
	follow "$(commands_of 'Keep a window')"
	has_events now.dat
	flyrec stop -q sched

	start_sshd
	follow "$(commands_of 'Record on a board')"
	has_events board.dat
	has_events piped.dat

	write_program make true
	# shellcheck disable=SC2016
	PATH=$PATH:/work follow "$(sed -n 's/12:00:05/$(date +%T)/; s/^    \(flyrec \)/\1/p' $DOCS/README.md)"
	has_events trace.dat
	[ -s stall.pftrace ]
	grep -q '<h1>' stall.html
	field_is stalls .state recording
	flyrec stop -q stalls
}

@test "the recipe stops recording at a test's first error" {
	start_service flyrecd.socket
	# A loop device fails its writes when the disk behind it is full.
	mount_scratch tmpfs 4K
	truncate -s 1M mnt/disk
	modprobe loop
	loop=$(losetup --find --show mnt/disk)
	undo losetup -d "$loop"
	write_program test "dd if=/dev/zero of=$loop bs=4k count=2 oflag=direct; timeout 90 sh -c \
		'until [ -e trace.dat ]; do sleep 0.1; done'"
	run -0 follow "$(commands_of 'Stop recording' | sed 's/record/& --json/')"
	assert_output --partial '"reason":"trigger"'
	report trace.dat | grep -q 'block_rq_complete: .*\[-[0-9]*\]$'
}

@test "the recipes upload a file, write metrics and write somewhere else" {
	local dropins=/run/systemd/system/flyrecd.service.d
	undo "rm -rf /var/lib/prometheus /srv/traces /usr/local/bin/{curl,upload-trace} $dropins; systemctl daemon-reload"
	start_service flyrecd.socket
	follow "$(commands_of Install)"
	mkdir -p $dropins /usr/local/bin
	block_of 'Write somewhere' ini >$dropins/override.conf
	systemctl daemon-reload
	follow "$(commands_of 'Write somewhere')"

	block_of Upload ini >/etc/flyrec/conf.d/upload.conf
	block_of Upload sh >/usr/local/bin/upload-trace
	# shellcheck disable=SC2016
	write_program /usr/local/bin/curl 'cp "$3" /srv/traces/uploaded && echo "$4" >/srv/traces/url'
	follow "$(commands_of Upload)"
	eventually field_is io-stalls .state recording
	flyrec dump -q io-stalls
	eventually grep -qsx 'flyrec_hooks_total{session="io-stalls"} 1' /var/lib/prometheus/node-exporter/flyrec.prom
	assert_equal "$(cat /srv/traces/url)" https://traces.example.org/io-stalls/
	has_events /srv/traces/uploaded
}

@test "the recipe's hook logs the sentence of an incident, and no more" {
	undo rm -f /usr/local/bin/log-stall
	start_service flyrecd.socket
	make_slow_disk
	cp $DOCS/examples/slow-disk.conf /etc/flyrec/conf.d/
	block_of 'Log the cause' ini >/etc/flyrec/conf.d/why.conf
	follow "$(commands_of 'Log the cause')"
	eventually field_is slow-disk .state recording
	write_slowly 7777
	eventually field_is slow-disk .hooks.succeeded 1

	file=$(flyrec list files --json slow-disk | jq -r '.files[0].file')
	sentence=$(flyrec why --json "$file" | jq -r '.stalls[0].summary')
	assert_regex "$sentence" 'stalled for .* loop0'
	eventually journal_has "slow-disk: $file: "
	assert_equal "$(journalctl -u flyrecd -o cat | grep -F "slow-disk: $file: ")" "slow-disk: $file: $sentence"
}

# bats test_tags=slow
@test "the fleet recipe sends from the service's sandbox to an unprivileged collector" {
	undo 'sed -i /^traces:/d /etc/passwd; sed -i /collector/d /etc/hosts; rm /etc/flyrec/{key,key.pub,known_hosts,ssh_config}'
	start_service flyrecd.socket
	start_sshd
	echo '127.0.0.1 collector' >>/etc/hosts
	echo 'traces:x:1004:1004::/work/traces:/bin/sh' >>/etc/passwd
	install -d -o traces /work/traces
	follow "$(commands_of 'Send a fleet')"
	block_of 'Send a fleet' ssh >/etc/flyrec/ssh_config
	block_of 'Send a fleet' ini >/etc/flyrec/conf.d/fleet.conf
	block_of 'Send a fleet' keys | sed "s|ssh-ed25519 .*|$(</etc/flyrec/key.pub)|" >authorized_keys

	systemctl restart flyrecd
	eventually field_is fleet .state recording
	await_checkpoint fleet
	systemctl restart flyrecd
	eventually field_is fleet .state recording
	run -0 --separate-stderr flyrec stop fleet --json
	assert_json '.total.files == 2 and .total.lost_exact and .warnings == []'
	assert_equal "$(stat -c %U traces/boards/board-7/*.dat)" $'traces\ntraces'
	has_events traces/boards/board-7/trace-00000002-*.dat
}

@test "the panic recipe's session adopts its buffer" {
	# An ordinary instance stands in for the persistent one, which needs a boot of its own.
	name=$(commands_of 'See what came' | sed 's/.*trace_instance=//; s/@.*//')
	mkdir "$TRACEFS/instances/$name"
	undo rmdir "$TRACEFS/instances/$name"
	block_of 'See what came' ini >/etc/flyrec/conf.d/panic.conf
	start_service flyrecd
	eventually field_is panic .state recording
	flyrec dump -q panic -o panic.dat
	has_events panic.dat
}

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
	run -2 flyrecd --config flyrecd.conf --check-config
	assert_output --partial 'there is no unit web.service'
	define_unit web '/bin/sleep infinity'
	systemctl start web
	run -0 flyrecd --config flyrecd.conf --check-config
	assert_output --partial 'sessions: 9'
}

@test "the library's example records, and reads what trace-cmd reads" {
	undo rm -r /var/lib/flyrec
	run -0 first-events s.dat
	assert_line --index 0 "$(($(report s.dat | wc -l) - 1)) events, 0 lost"
	report s.dat | grep -q '^ *first-events-.*: going to sleep$'
	# trace-cmd has only a task's last name. A switch tells the name that it had then.
	assert_equal "$(tail -n +2 <<<"$output" | awk '{ sub(/.*:/, "", $3); print $1, $2, $3, $4, $5 }')" \
		"$(trace-cmd report -N -t -i s.dat | awk 'NR > 1 && NR <= 11 {
			task = $1; sub(/-[0-9]+$/, "", task); sub(/^<.*>$/, "?", task)
			if (task != "?" && sub(/^prev_comm=/, "", $5)) task = $5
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

@test "the service names the frames of another user's program, and of one with root's capabilities" {
	start_service flyrecd.socket
	flyrec start -q s "${STACKS[@]}" -m 4M
	for user in member root; do
		cp /opt/tools/stuck stuck-$user
		start_stuck setpriv --reuid $user ./stuck-$user
		tell_stuck lock
		end_stuck
	done
	flyrec dump -q s -o s.dat
	flyrec stop -q --discard s
	assert_lock_named s.dat -P stuck-member
	assert_lock_named s.dat -P stuck-root
}

@test "the recipe's server says that it was slow, why names its line, and it gains nothing else" {
	start_service flyrecd.socket
	follow "$(commands_of 'Let a program say' | sed -n 's/www-data/outsider/; /^sudo flyrec start/p')"
	cp /opt/tools/stuck server
	start_stuck setpriv --reuid outsider --regid outsider --init-groups ./server
	tell_stuck slow
	end_stuck
	eventually field_is stalls .total.files 1
	systemctl restart flyrecd

	run -0 flyrec why stalls
	assert_output --regexp "^server-$stuck stalled for [0-9]+ ms from [0-9:.]+, waiting for server-[0-9]+, which was"
	assert_output --partial "handle_request (stuck.c:$(line_of request))"
	assert_output --partial 'slow GET /cart'
	run -0 --separate-stderr flyrec why --json stalls
	assert_json '.stalls[0] | .cause == "sleep" and .duration_ns >= 6e8 and .culprit.pid != .pid and
		(.parts[0].evidence | contains("journal::flush()"))'

	for command in dump why report stop status; do
		run -1 as outsider flyrec $command stalls
		refute_output --partial server
	done
	run -1 as outsider cat "$(flyrec list files --json stalls | jq -r '.files[0].file')"
	run ! as outsider ls /var/lib/flyrec
	run ! as outsider sh -c 'cat /dev/shm/flyrec-*/*'
	refute_output --partial server
	flyrec stop -q --discard stalls
}
