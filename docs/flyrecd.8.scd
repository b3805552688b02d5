flyrecd(8)

# NAME

flyrecd - the ftrace recording daemon

# SYNOPSIS

*flyrecd* [_OPTIONS_]

# DESCRIPTION

flyrecd runs the sessions that *flyrec*(1), its configuration and signals ask
for. It stays in the foreground and logs to standard error. When it starts, it
completes the files of daemons that died, saves their flight windows, and
removes what they left in tracefs.

The session _NAME_ records in the tracefs instance _flyrec-NAME_, its further
buffers in _flyrec-NAME@BUFFER_, the names of tasks in _flyrec-NAME+names_, and
the events of its triggers in _flyrec-NAME+alarm_.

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
	traces, in _sessions/_ what recovery needs, and in _files/_ the list of
	finished files. A session does not start if it cannot be written.

*--tracefs* _DIR_
	Default: _/sys/kernel/tracing_. If nothing is mounted there, the daemon
	uses a private mount of its own.

*--check-config*
	Checks the configuration and exits. If tracefs can be read, that includes
	the names of events, clocks and tracers.

*--help*, *--version*
	Print, and exit.

# SIGNALS

SIGUSR1, SIGUSR2
	Start and stop the sessions that have *signals = yes*, or _default_ if
	there are none; never those of *flyrec record*. If both are pending, the
	one that changes the state goes first.

SIGHUP
	Reloads the configuration; one with any mistake changes nothing. Of the
	sessions that autostart or a signal began, those whose options changed are
	restarted, and those whose section is gone are stopped.

SIGTERM, SIGINT
	Complete every file, save every window, clean up, and exit.

SIGRTMIN, SIGRTMIN+1
	Dump every flight session, and rotate every streaming one.

# EXIT STATUS

0 after a clean shutdown; 1 after a failure, or if a stuck disk kept a file from
being completed; 2 for bad usage or configuration.

# SEE ALSO

*flyrec*(1), *flyrecd.conf*(5)
