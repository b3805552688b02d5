# shellcheck shell=bash
# Draws, starts and ends the sessions of a run, and tells the judge what each was asked for.
# shellcheck disable=SC2034,SC2154

REFERENCE=$TRACEFS/instances/reference
EVENTS=(timer:hrtimer_expire_entry syscalls:sys_enter_readahead)
EXTRA_EVENT=syscalls:sys_enter_mincore

# The traits of each session, by its name.
declare -gA origin mode history place ring compression rotation sync cpus tasks extra paused

# The judge's notes are markers in the reference, so they have their place among its events.
tell() { echo "$*" >"$REFERENCE/trace_marker"; }

# draw VARIABLE CHOICE... sets the variable to one of the choices. A subshell would lose the seed.
draw() { printf -v "$1" %s "${@:2 + RANDOM % ($# - 1):1}"; }

scope_of() { echo "$1 ${cpus[$1]} ${tasks[$1]} ${extra[$1]} ${paused[$1]}"; }

# Between these two, a session may have its old scope or its new one.
tell_asked() { tell "asked $(scope_of "$1")"; }
tell_granted() { tell "granted $1"; }

# allow NAME CAUSE...: something happens to the session that can make holes with these causes.
allow() { tell "allow $*"; }

# draw_session NAME [TRAIT=VALUE]... draws what is not given.
draw_session() {
	local name=$1 trait
	draw "origin[$name]" section persist command
	draw "mode[$name]" stream stream flight
	draw "history[$name]" no yes
	draw "place[$name]" root scratch sent
	draw "ring[$name]" roomy roomy tight
	draw "compression[$name]" none zstd
	draw "rotation[$name]" '' '' 'rotate-time 4s' 'rotate-size 512K'
	draw "sync[$name]" 1s 200ms
	draw "cpus[$name]" all all all 0 1
	draw "tasks[$name]" all all "${task_choices[@]}"
	draw "extra[$name]" off on filtered
	paused[$name]=no
	for trait in "${@:2}"; do draw "${trait%=*}[$name]" "${trait#*=}"; done

	# Only a wanted session has a life after a full disk.
	[ "${origin[$name]} ${place[$name]}" != 'command scratch' ] || origin[$name]=persist
	if [ "${mode[$name]}" = stream ]; then history[$name]=no; else rotation[$name]=''; fi
}

directory_of() {
	if [ "${place[$1]}" = scratch ]; then echo "/work/mnt/$1"; else echo "/work/out/$1"; fi
}

# Prints a key and its value on each line. A roomy ring holds all that a session's life can bring.
options_of() {
	printf 'event %s\n' "${EVENTS[@]}"
	[ "${extra[$1]}" = off ] || echo "event $EXTRA_EVENT"
	[ "${extra[$1]}" != filtered ] || echo 'filter len == 1'
	[ "${cpus[$1]}" = all ] || echo "cpus ${cpus[$1]}"
	[ "${tasks[$1]}" = all ] || echo "pid ${tasks[$1]}"
	if [ "${ring[$1]}" = roomy ]; then echo 'buffer-size 8M'; else echo 'buffer-size 16K'; fi
	if [ "${place[$1]}" = sent ]; then
		echo "send-to /work/collect $1"
	else
		echo "output $(directory_of "$1")/$1.dat"
	fi
	[ "${history[$1]}" = no ] || echo 'history 1h'
	[ "${history[$1]} ${ring[$1]}" != 'yes roomy' ] || echo 'history-size 4M'
	[ "${history[$1]} ${ring[$1]}" != 'yes tight' ] || echo 'history-size 1M'
	[ -z "${rotation[$1]}" ] || echo "${rotation[$1]}"
	printf '%s\n' "mode ${mode[$1]}" "compression ${compression[$1]}" "sync-interval ${sync[$1]}" 'kallsyms none'
}

write_section() {
	local key value
	printf '%s\n' "[session $1]" 'autostart = yes' >"conf.d/$1.conf"
	options_of "$1" | while read -r key value; do echo "$key = $value"; done >>"conf.d/$1.conf"
}

is_running() { [[ $(flyrec status --json "$1") =~ \"state\":\ *\"(recording|paused)\" ]]; }

start_session() {
	local name=$1 key value flags=()
	mkdir "$(directory_of "$name")" "results/$name"
	tell "session $name ${mode[$name]} ${origin[$name]} ${place[$name]} ${ring[$name]}" \
		"${compression[$name]} ${rotation[$name]} history=${history[$name]}"
	[ "${ring[$name]}" = roomy ] || allow "$name" overrun overwritten
	tell_asked "$name"
	if [ "${origin[$name]}" = section ]; then
		write_section "$name"
		flyrec reload
		eventually is_running "$name"
	else
		while read -r key value; do flags+=("--$key" "$value"); done < <(options_of "$name")
		[ "${origin[$name]}" = command ] || flags+=(--persist)
		flyrec start -q "$name" "${flags[@]}"
	fi
	tell_granted "$name"
}

tell_ending() {
	cpus[$1]=none
	tell_asked "$1"
}

has_no_partial_file() { ! compgen -G "$1/*.part" >/dev/null; }

# take_reading NAME LABEL SOURCE... keeps what report and cut say, for the judge.
take_reading() {
	local to=results/$1/readings/$2
	mkdir -p "$to"
	flyrec report -R -t "${@:3}" >"$to/report" 2>"$to/warnings" || fail "$(<"$to/warnings")"
	flyrec cut -q "${@:3}" -o "$to/cut.dat"
}

# Such a reading must account for all that came before its note. Left alone, report would wait for
# the checkpoint too, but not as long as an emulated machine can take.
read_running_session() {
	local label=running-$((++reading_count))
	eventually is_running "$1"
	tell "reading $1 $label"
	[ "${mode[$1]}" = flight ] || await_checkpoint "$1"
	take_reading "$1" $label "$1"
}

# The daemon lists neither the files that it has sent nor those that it has rescued.
read_ended_session() {
	local sources=("$1") pattern=-rescued-
	if [ "${place[$1]}" = sent ]; then
		mapfile -t sources < <(compgen -G "$(directory_of "$1")/*.dat")
		pattern='[-.]'
	fi
	mapfile -t -O ${#sources[@]} sources < <(compgen -G "state/$1$pattern*dat")
	take_reading "$1" ended "${sources[@]}"
}

# Moves all that a session has stored to results/NAME, once it has been stopped.
collect_session() {
	local name=$1 directory
	directory=$(directory_of "$name")
	tell_granted "$name"
	tell "ended $name"
	eventually has_no_partial_file "$directory"
	read_ended_session "$name"
	rm -f "conf.d/$name.conf"
	mv "$directory" "results/$name/files"
	! compgen -G "state/${name}[-.]*dat" >/dev/null || mv "state/$name"[-.]*dat "results/$name"
}

stop_session() {
	eventually is_running "$1"
	[ "${place[$1]}" = sent ] || read_running_session "$1"
	tell_ending "$1"
	flyrec stop --json "$1" >"results/$1/result.json"
	collect_session "$1"
}
