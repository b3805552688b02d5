flyrecd.conf(5)

# NAME

flyrecd.conf - the configuration of flyrecd

# SYNTAX

```
[daemon]
stop-timeout = 1min

[session disk]
autostart = yes
event = block:block_rq_complete
filter = error != 0
buffer-size = 8M
```

Keys and section kinds may be in any case. Any line ends and a UTF-8 byte-order
mark are accepted. A comment begins with '#' or ';' at the start of a line or
after a blank; double quotes around a value keep those in it. A line has at most
16384 bytes, and a file 1 MiB.

The main file is read first, and then _conf.d/\*.conf_ beside it, in name order.
A section that is named again goes on where it left off.

# [daemon]

*stop-timeout* = _TIME_
	How long *stop*, *start* and a shutdown wait for work that is stuck, as
	on a frozen file system. Slow work is waited for. Default: 30s.

*max-sessions* = _NUMBER_
	Default: 32.

*max-buffer-memory* = _SIZE_
	The most that all sessions' rings, queues, windows, histories and waiting dumps
	may take. A dump that would pass it is refused; *status* shows the use.
	Default: half of the machine's memory.

*metrics-file* = _PATH_
	A file for Prometheus's textfile collector, readable by all. It is replaced
	whole whenever something happens, and at each interval. See *METRICS*.

*metrics-interval* = _TIME_
	Default: 15s.

# [session NAME]

The keys are the long names of the session options in *flyrec*(1), except
*only-command* and *stream*. They apply in order, as flags do: lists grow, *filter* belongs
to the *event* line before it, and for other keys the last value wins. A switch
is yes or no. *output* must be absolute. *preset* = stalls records what *flyrec
why* needs, and *event* lines add to it.

*autostart* = yes|no
	Starts the session with the daemon, and makes it wanted: after a fault it is
	started again, with a delay of 1s that doubles up to 60s. The delay is 1s
	again once it has run for 60s. A session that is stopped, or ends with
	success, stays so until the next daemon or a reload that changes it.

*signals* = yes|no
	Lets SIGUSR1 start it and SIGUSR2 stop it.

*on-complete* = /_PROGRAM_ [_ARGUMENT_...]
	Runs for each finished file; see *HOOKS*. Only root may start a session
	that has one.

*on-complete-timeout* = _TIME_
	After this, the program's process group gets SIGTERM, and a second later
	SIGKILL. Default: 5min.

*on-complete-retries* = _NUMBER_
	How often a failure is tried again: after 1s, then after four times as long
	each time, up to 10min. Default: 3.

An event that the kernel lacks fails *--check-config* and a reload. When the
daemon starts it fails only its own session, since a module may bring it later.

A reload changes a running session in place if *flyrec set* could make the
change: the preset, events, filters, tasks, triggers and retention. Any other
change of its options, or adding or removing *on-complete*, restarts it. See
*flyrecd*(8).

# HOOKS

The program runs as the daemon's user, without a shell, with the file's path as
its last argument. Its output goes to the log. It may move or delete the file.
Its environment has FLYREC_FILE, FLYREC_SESSION, FLYREC_SEQUENCE, FLYREC_REASON,
FLYREC_TRIGGER (which may hold a program's own text, so quote it),
FLYREC_BYTES, FLYREC_EVENTS, FLYREC_LOST, FLYREC_LOST_EXACT (yes
or no) and FLYREC_ATTEMPT.

A session's files are taken one at a time, oldest first. Up to 64 wait; one that
comes after those gets no hook, and is counted as abandoned. A shutdown waits 5s
for hooks, and a handover ends them at once. The next start runs those that are
left, so a program may see a file twice.

# SENDING

With *send-to* = /_PROGRAM_ [_ARGUMENT_...], a session stores no files, and
streams them to the program's standard input, which is a socket. At the far end
is *flyrec receive*. The program runs as a hook does, and its status 0 means
that all has arrived. Its own work is traced like any other task's. The session
shows "|/_PROGRAM_" as its file, and cannot have *output*, limits on files or
*on-complete*.

In stream mode, a program that ends is started again after 1s, a delay that
doubles up to 30s. Meanwhile pages wait in the queue, see *queue-size*, and then
in the rings; what fits in neither is counted as lost. The stream goes on in a
new file, whose remark tells of the break. Pages that the old program had read
and not passed on cannot be counted, so the session's total becomes a lower
bound. A handover and a change also begin a new file. After a crash, what the
rings hold is sent if the session goes on, and else saved on this machine.

In flight mode the program is run for each dump. If it fails, *flyrec dump*
fails, and a triggered dump is kept in memory and tried again. These are stored
on this machine after all: a dump with *-o*, the previous boot's events, the
window of a session that is recovered after a crash, and a triggered or last
dump that cannot be sent when the daemon must end.

A dump, a stop and a handover give up on a program that reads nothing for 20s,
or has not ended 60s after its input. Otherwise a program is waited for, so it
should notice a dead link itself, as ssh does with ServerAliveInterval.

# METRICS

All but the last three have the label _session_.
Counters go on across a handover
and across the starts of a wanted session; those of hooks begin again with the
daemon.

Counters
	flyrec_events_total, flyrec_lost_events_total, flyrec_bytes_total,
	flyrec_files_total, flyrec_failed_files_total, flyrec_triggers_total,
	flyrec_suppressed_triggers_total, flyrec_hooks_total,
	flyrec_hook_failures_total, flyrec_abandoned_hooks_total

Gauges
	flyrec_session_recording, flyrec_buffer_fill_percent,
	flyrec_checkpoint_age_seconds, flyrec_window_seconds, flyrec_window_bytes

flyrec_session_down
	A gauge that is 1 while a session is wanted, and neither records nor waits
	for its trigger. A paused or interrupted session counts as down.

flyrec_build_info
	A gauge that is 1. Its label _version_ has the running daemon's.

flyrec_wanted_sessions
	A gauge of how many sessions are wanted.

flyrec_heartbeat_timestamp_seconds
	When the file was written. A dead daemon leaves its last file, so only the
	age of this gauge shows that it is gone.

_examples/flyrec-alerts.yml_, in the documentation's directory, has Prometheus
alert rules for a wanted session that is down, and for a dead daemon.

# SEE ALSO

*flyrec*(1), *flyrecd*(8)
