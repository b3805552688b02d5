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
	written, filters and triggers are tried in the instance _flyrec-+check_,
	except the filters of probes. As root, it also checks that outputs can be
	written and hooks run. It does not see the service's sandbox, or the room
	that running sessions take.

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
configuration or none of it. It fails if *--check-config* would, or if the
sessions would pass *max-sessions* or *max-buffer-memory*.

Of the sessions that autostart or a signal began, those whose section is gone
are stopped. Those whose options changed are changed in place if *flyrec set*
could do it, and else restarted. The reload waits for that, and fails if the
kernel refuses a start or a change after all.

# HANDOVER

*systemctl restart flyrecd* sends SIGRTMIN+2. The kernel records on while no
daemon runs, and the next one takes over streams, windows, triggers, probes,
counters and waiting hooks. A stream goes on in the same file. To upgrade,
install the new programs and restart. _guarantees.md_ has the limits.

The unit's *RestartKillSignal* needs systemd 244. With an older one, a restart
ends the sessions as a stop does. To hand them over, send the signal, wait until
the daemon has exited, and start the next:

```
pid=$(systemctl show -p MainPID --value flyrecd)
systemctl kill --kill-who=main -s RTMIN+2 flyrecd
tail --pid="$pid" -s 0.05 -f /dev/null
systemctl start flyrecd
```

If no daemon follows, tracing stays on until one does. To end the sessions, start
the service and stop it.

A daemon of the first release does not know SIGRTMIN+2 and dies of it, and its
sessions are recovered as after a crash. To upgrade from it, stop the service
and start it, instead of a restart.

# SYSTEMD

The daemon sends READY=1 once the wanted and the handed-over sessions record,
wait for their trigger or have failed, and after 60s at the latest. So a unit
that is ordered after it is traced from its start.

The unit has *OOMPolicy=continue*, so a hook that runs out of memory is one
failed hook and does not stop the service. It keeps CAP_CHOWN for *--group*;
_flyrecd.service_ has the reason for each other capability.

# FILES

_/dev/shm/flyrec-TRACEID/_
	What the next daemon needs to go on with a session, and the pages that a
	flight session has read from its rings, dumps that wait for the disk
	included. It is removed when the session ends. Without room there, a
	session records and dumps, but cannot be handed over or changed.

# EXIT STATUS

0 after a clean shutdown; 1 after a failure, or if a stuck disk kept a file from
being completed; 2 for bad usage or configuration.

# SEE ALSO

*flyrec*(1), *flyrecd.conf*(5)
