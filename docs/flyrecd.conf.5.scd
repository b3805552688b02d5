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
16384 bytes, or 197 with an inih other than Debian's, and a file 1 MiB.

The main file is read first, and then _conf.d/\*.conf_ beside it, in name order.
A section that is named again goes on where it left off.

# [daemon]

*stop-timeout* = _TIME_
	How long *stop*, *start* and a shutdown wait for a disk that makes no
	progress. Default: 30s.

*max-sessions* = _NUMBER_
	Default: 32.

*max-buffer-memory* = _SIZE_
	The most that all sessions' rings and queues may take. Default: half of
	the machine's memory.

# [session NAME]

The keys are the long names of the session options in *flyrec*(1), but for
*only-command*. They apply in order, as flags do: lists grow, *filter* belongs
to the *event* line before it, and for other keys the last value wins. A switch
is yes or no. *output* must be absolute.

*autostart* = yes|no
	Starts the session with the daemon.

*signals* = yes|no
	Lets SIGUSR1 start it and SIGUSR2 stop it.

An event that the kernel lacks fails *--check-config* and a reload. When the
daemon starts it fails only its own session, since a module may bring it later.

# SEE ALSO

*flyrec*(1), *flyrecd*(8)
