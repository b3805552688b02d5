flyrecd(8)

# NAME

flyrecd - the ftrace recording daemon

# SYNOPSIS

*flyrecd* [_OPTIONS_]

# DESCRIPTION

flyrecd runs the sessions that *flyrec*(1), its configuration and signals ask
for. It stays in the foreground and logs to standard error. When it starts, it
takes over the sessions that were handed over to it, and goes on with the wanted
ones: those with *autostart* or *--persist*. Of other sessions whose daemon died,
it completes the files, saves the flight windows, and removes what is left in
tracefs.

The session _NAME_ records in the tracefs instance _flyrec-NAME_, its further
buffers in _flyrec-NAME@BUFFER_, the names of tasks in _flyrec-NAME+names_, and
the events of its triggers in _flyrec-NAME+alarm_. Latency triggers measure in
_flyrec-NAME+timers_, and exit triggers listen in _flyrec-NAME+exits_.
*--user-stacks* follows mappings in _flyrec-NAME+maps_.

Root, the daemon's own user and members of the _flyrec_ group may connect.
Members may trace the whole kernel and see its symbols. Their files are written
with their own credentials.

# OPTIONS

*--config* _FILE_
	Default: _flyrec/flyrecd.conf_ under the system's configuration directory,
	which need not exist. _conf.d/\*.conf_ beside it is read too.

*--socket* _PATH_
	Default: _$FLYREC_SOCKET_, or _/run/flyrec/control_. A socket from systemd
	takes its place.

*--state-dir* _DIR_
	Default: _$FLYREC_STATE_DIR_, or _/var/lib/flyrec_. It holds unnamed
	and rescued traces, in _sessions/_ what recovery and wanted sessions need,
	and in _files/_ the list of finished files. A session does not start if it
	cannot be written.

*--tracefs* _DIR_
	Default: _/sys/kernel/tracing_. If nothing is mounted there, the daemon
	uses a private mount of its own.

*--check-config*
	Checks the configuration as a reload does, and exits. If tracefs can be
	read, that includes the names of events, clocks and tracers. If it can be
	written, each session has a dry run: it is set up in the instance
	_flyrec-+check_, which never records, with its probes, filters, triggers,
	CPUs and functions. The processes, cgroups, units and adopted instance of an
	autostart session must exist. As root, it also checks that outputs can be
	written and hooks run. It does not see the service's sandbox, the room that
	running sessions take, or whether the top level and the names of synthetic
	events are free.

*--help*, *--version*
	Print, and exit.

# SIGNALS

SIGUSR1, SIGUSR2
	Start and stop the sessions that have *signals = yes*, or _default_ if
	there are none; never those of *flyrec record*. If both are pending, the
	one that changes the state goes first.

SIGHUP
	Reloads the configuration, with the result in the log; see *RELOAD*.

SIGTERM, SIGINT
	Complete every file, save every window, clean up, and exit. Wanted
	sessions start again with the next daemon.

SIGRTMIN, SIGRTMIN+1
	Dump every flight session, and rotate every streaming one.

SIGRTMIN+2
	Leaves the sessions recording for the next daemon, and exits; see
	*HANDOVER*.

# RELOAD

*flyrec reload*, which *systemctl reload flyrecd* runs, takes all of the
configuration or none of it. It checks the files as *--check-config* does, with
a dry run of each section that differs, while all sessions record on. It also
fails if the sessions would pass *max-sessions* or *max-buffer-memory*.

Of the sessions that autostart or a signal began, it first changes in place
those that *flyrec set* could change. Then it stops those whose section is gone,
and restarts the others whose options changed. It returns once they record. If
a change or a start fails, the earlier configuration and its sessions are
brought back, and the reload fails with the cause.

# HANDOVER

*systemctl restart flyrecd* sends SIGRTMIN+2. The kernel records on while no
daemon runs, and the next one takes over streams, windows, triggers, probes,
counters and waiting hooks. A stream goes on in the same file. To upgrade,
install the new programs and restart. _guarantees.md_ has the limits, and
_changelog.md_ any further steps.

A session whose section has changed is changed or restarted as in a reload. If
its dry run fails, it goes on as it was, with a warning.

While a session's disk or link stalls, the daemon cannot exit. It logs what it
waits for, and goes on with the other sessions, however long that takes. It gives
up after *stop-timeout* only if no other session records. SIGTERM turns such a
handover into a shutdown.

The unit's *RestartKillSignal* needs systemd 244. With an older one, a restart
ends the sessions as a stop does. To hand them over, send the signal, wait until
the daemon has exited, and start the next:

```
pid=$(systemctl show -p MainPID --value flyrecd)
systemctl kill --kill-who=main -s RTMIN+2 flyrecd
tail --pid="$pid" -s 0.05 -f /dev/null
systemctl start flyrecd
```

systemd keeps callers' output directories only during *systemctl restart*. With
this recipe, first stop the sessions whose output is outside the unit's
*ReadWritePaths*; otherwise their files need *flyrec recover*.

If no daemon follows, tracing stays on until one does. To end the sessions, start
the service and stop it.

# SYSTEMD

The daemon sends READY=1 once the wanted and the handed-over sessions record,
wait for their trigger or have failed, and after 60s at the latest. So a unit
that is ordered after it is traced from its start.

The unit has *OOMPolicy=continue*, so a hook that runs out of memory is one
failed hook and does not stop the service. It keeps CAP_CHOWN for *--group*;
_flyrecd.service_ has the reason for each other capability.
*FileDescriptorStoreMax* and the variable FDSTORE let the daemon pass callers'
output directories to the next.

# FILES

_/run/flyrec/trigger/socket_, or _$FLYREC_TRIGGER_SOCKET_
	Where programs fire *--trigger app*. Its access list admits the owners and
	the *--trigger-group* of such sessions. _flyrecd.socket_ keeps it through
	restarts, and requests wait in it. Otherwise the daemon makes it when a
	session first needs it, and removes it at its exit. The directory stays, and
	holds nothing else, so a container can be given that.

_/dev/shm/flyrec-TRACEID/_
	What the next daemon needs to go on with a session, and the pages that a
	flight session has read from its rings, dumps that wait for the disk
	included. It is removed with the session's instances, which may be just after
	*flyrec stop* has returned; if that fails, the next daemon removes it. Its room
	is reserved when the session starts, and it is made again if it is deleted. If
	that fails, the session records and dumps, but cannot be handed over or
	changed. The start and *flyrec status* then warn with the cause, until a later
	check succeeds.

# EXIT STATUS

0 after a clean shutdown; 1 after a failure, or if a stuck disk kept a file from
being completed; 2 for bad usage or configuration.

# SEE ALSO

*flyrec*(1), *flyrecd.conf*(5)
