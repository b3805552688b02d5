flyrec(1)

# NAME

flyrec - record ftrace events into trace.dat files

# SYNOPSIS

*flyrec* [*--socket* _PATH_] [*--json*] _COMMAND_ ...

# COMMANDS

*record* [_OPTIONS_] [--] [_COMMAND_...]
	Records until _COMMAND_ ends, *--duration* passes, or Ctrl-C. It uses the
	service if that runs, and else a private *flyrecd*(8) that ends with it.
	The file is _trace.dat_ and the session _record-PID_ unless they are named.
	If the file has sched_switch, *record*, *dump* and *stop* end with a line on standard
	error that gives the *flyrec why* command for it, except with *-q* or
	*--json*. The daemon logs that command for a trigger's file.

	_COMMAND_ runs as the caller, and its own *flyrec mark* reaches the
	session. The end of the recording never kills it: *record* completes the
	file and waits, or leaves it running at a second Ctrl-C. SIGTERM is passed
	on to it. Under *--json* or *-o -*, its output goes to standard error.

*record* *--host* [_USER_@]_HOST_ [_OPTIONS_] [--] [_COMMAND_...]
	Records on _HOST_ into a file here, through *ssh*(1) and its configuration.
	_HOST_ needs flyrec, and stores no trace. The options that *receive* takes
	apply here and the others there; *--compression* applies to the link too,
	and with *--file-version 6* only to the link. No shell reads the options or
	_COMMAND_, which runs on _HOST_ without input and writes to standard error.

	Ctrl-C and SIGTERM reach _COMMAND_'s process group, and end the recording
	as usual. A second Ctrl-C ends _COMMAND_, and a third the link. If the link
	drops, or this end is silent for 30s, the file keeps what has come, and on
	_HOST_ the session ends and _COMMAND_ gets SIGHUP and then SIGKILL.

	*--host-flyrec* _COMMAND_ is what _HOST_'s shell runs in place of flyrec,
	such as 'sudo flyrec' or a path.

*receive* [*-o* _FILE_ | *--dir* _DIR_] [_OPTIONS_]
	Reads the stream of *--stream* or *--send-to* from standard input, and
	writes ordinary files as it comes. It needs no root, tracefs or daemon, and
	the sender may have another byte order or page size. It takes *--group*,
	*--file-version*, *--compression*, *--max-size*, *--min-free*, *--strict*,
	*--rotate-size*, *--rotate-time* and the three *--keep-* options.

	The first file is _FILE_, by default _trace.dat_. Further dumps and
	rotations are numbered after it. With *--dir* or rotation all files are
	numbered, and partial ones that a killed receiver has left are completed
	first. Nothing in the stream goes into a name, so the host in it is this
	one.

	A stream that is cut, damaged or no stream at all fails with its offset.
	What came before is kept, in a file whose remark says so. The first Ctrl-C
	waits for the sender's end; a second, SIGTERM or SIGHUP completes the file
	at once.

*start* [_NAME_] [_OPTIONS_]
	Starts a session in the service, and returns once it records. _NAME_ is
	_default_ if left out. The options follow those configured for _NAME_.

	With *--preset stalls* the session keeps a *--history* of 60 s, unless *-m*,
	*-o* or *--mode* says otherwise, or it is to rotate, send, adopt, or stop at
	*--max-size*. So does a configured session. In a build without zstd, it keeps
	a plain window instead.

*stop* [_NAME_] [*--all*] [*--discard*] [*--strict*]
	Returns once the file is complete and on disk, and all that was changed is
	restored. A session that had only events in instances of its own answers
	before the kernel has removed those, which takes a moment more.

	Without _NAME_ it takes the only session that you may stop. A session that
	has ended by itself, or was recovered, stays in *status* until *stop* has
	printed its result.

	*--discard* saves neither the window nor the open file. Finished files
	stay, and dumps and rotations that are under way are completed.

*set* [_NAME_] _OPTIONS_
	Changes a session of the service while it records, in the same file or
	window. It makes all of the changes or none, and writes the marker
	"flyrec: set ..." into the trace.

	*-e* adds events, with *-f* and *-i* as usual, and *-v -e* removes them.
	*--preset* adds the preset, in place of the default events, and
	*--preset none* removes it.
	*-P*, *--cgroup*, *--unit* and *--trigger* replace their lists, and the
	value _none_ empties them. *-c*, *--trigger-action*, *--trigger-delay*, *--trigger-interval*,
	*--keep-files*, *--keep-size*, *--keep-time* and a history's *--history* replace their values.
	Events and tasks change in the main buffer only.

	An event that is removed loses its filter. A new delay or interval counts
	from the last firing. Emptying the tasks drops *-c*. Emptying the triggers
	drops *--trigger-action* and *--trigger-delay*; a pending dump is then made
	at once, and a stream's pending action is dropped.

	Other options, another mode, and a change to or from *--trigger-action
	start* need a new session. So does any change to a session with *--top*,
	*--adopt*, *-R* or a tracer other than function.

	A change lasts across handovers, and is stored for *--persist*. In an
	autostart session it also lasts across faults, until the service is shut
	down or a reload changes the section's options.

*pause* [_NAME_]++
*resume* [_NAME_]
	Turn a session's tracing off and on, and write the markers "flyrec: paused"
	and "flyrec: resumed". A paused session can be dumped and rotated, but its
	triggers do not act and *mark* skips it. A session with *--adopt* or a
	latency tracer, or one that waits for its start trigger, cannot be paused.

*status* [_NAME_] [*--watch*]
	Shows each session's size, rate, buffer fill, losses and checkpoint age;
	or in flight mode, how far back its window reaches on every CPU and the
	memory that it takes, with a warning while *--history-size* cuts a history
	short. *--watch* repeats it every second. Each session first
	checks that the kernel still records what it was set up to.
	It also shows a session's latest gap, and when a wanted session that has
	failed is next tried; see *--persist*. It says when the running daemon is older
	than this program, or another build of its release.

*dump* [_NAME_] [*-o* _FILE_] [*--last* _TIME_]
	Saves a flight session's window, and returns once the file is on disk.
	Recording goes on. A _FILE_ is outside the session's series: retention and
	*on-complete* leave it alone.

	*--last* saves only the events of the last _TIME_. With a clock that does
	not count nanoseconds, it warns and saves the whole window.

*rotate* [_NAME_]
	Completes a streaming session's file, and goes on in the next. Without
	_NAME_, this and *dump* take your only session of the right mode.

*watch* [_NAME_]
	Prints a line when a session starts, goes on under a new daemon, is changed
	or triggered, has had a gap, completes, fails or deletes a file, loses
	events, warns or ends, and when a hook fails.

*mark* [*--session* _NAME_] _TEXT_...
	Writes a marker of up to 1000 bytes into the running sessions. Control
	characters are spelt out, as in \\x0a. A member cannot mark another user's
	session that has a marker trigger.

	The marker has the pid of the process that ran *flyrec*, so a script's
	markers pair up. It has *flyrec*'s own if that process is init, or if a
	member's is another user's. A daemon inside a PID namespace gives it the pid
	of one of its threads.

*trigger* _TEXT_... [*--took* _TIME_] [*--pid* _PID_]
	Fires the sessions that have a matching *--trigger app*; see *PROGRAMS'
	TRIGGERS*. _TEXT_ takes up to 160 bytes. *--took* says that a stall of that
	length has just ended, in the thread _PID_. Default: the process that ran
	*flyrec*. Success means that the request was sent, not that it fired.

*reload*
	Makes the service read its configuration again. If that has mistakes, it
	prints them, fails and changes nothing; see *flyrecd*(8). Root only.

*list* events|tracers|clocks|functions|options [_GLOB_]
	Shows what the kernel offers.

*list* fields _EVENT_
	Shows the fields of the events that _EVENT_ names, with their types, for
	*-f* and *--trigger*.

*list* presets [_GLOB_]
	Shows what each *--preset* records and why, and what this kernel lacks of it.

*list* files [_GLOB_]
	Shows the finished files that still exist, by session or file name, with
	the times of day that they hold. Root sees everyone's, and others their own
	and those shared by *--group*.

*extract* [*-B* _INSTANCE_] [*-o* _FILE_]
	Moves the events of an existing ftrace buffer, the top level or _INSTANCE_,
	into a file, which empties the buffer. No setting changes. Root only. A
	persistent buffer, or its backup, gives the previous boot's events; see
	*--adopt*. If the buffer was empty, a warning says where the sessions'
	events are. trace-cmd's *-k* (*--keep*) is accepted.

When the service hands its sessions over to a new daemon, as in *systemctl
restart flyrecd*, a running *record*, *watch* or *status --watch* connects again.
It tries for 30s.

## Commands for files

These take any writer's file of version 6 or 7, plain or with zstd or zlib, and
need neither the daemon nor root. Only *recover* changes a file. A result gets
its name once it is whole, and is no more open to others than its sources.
*-o -* writes it to standard output.

*why* [_SOURCE_...] [*--at* _T_] [*--task* _NAME_|_TID_] [*--from* _T_] [*--to* _T_]
	Finds a stall and names its cause: a sentence, then the parts that add up to
	it, a strip for each task of the chain, what is usual for the task, and who
	else waited. It explains the latest trigger's stall if there is one, and
	otherwise the worst that it finds. Without one it says so, and exits with 0.
	It works best on a recording with *--preset stalls*. What a trace cannot tell
	is marked unknown, with advice on what to record. _explaining.md_ has the
	causes and their evidence.

	*--at* takes the stalls at a time; one that is given to the second means that
	whole second. *--task* takes that task's worst stall, or the one at that time,
	even if it is harmless; a name works as for *-P*. With *--task* and both ends
	of a range, all of that range is accounted for as one stall. Otherwise the
	times of *SELECTION* only say where to look.

	Colour is used on a terminal, unless NO_COLOR is set.

	*-o* _FILE_.html also writes the worst stall as a page for a browser: the
	sentence, a timeline to zoom and point at, the parts, the stacks, and the
	command that gives it again. The page loads nothing, and holds only what it
	shows: no kernel address, no boot id, and no task that the text does not name.

*why* _SOURCE_... *--incidents* [*-o* _FILE_.html]
	Explains each triggered file, and prints a line for each kind of stall: how
	many, the first, the last and the worst. A kind is a cause with the names of
	its victim and its culprit. A stall that several files hold counts once. The page
	also explains the worst case of each of the first twelve kinds.

*tasks* [_SOURCE_...] [_SELECTION_] [*--against* _T_]
	Prints each task's time: running, runnable, throttled (by a CPU quota or the
	limit on real-time tasks), disk, memory (page faults, reclaim and
	memory.high), asleep and unknown. Those that slept least come first. Running
	includes the interrupts that landed on the task. *-P* and *--cpus* choose the
	tasks. With *--against*, it prints how much more of each there was than in a
	range of the same length around _T_.

*info* [_SOURCE_...] [_SELECTION_]
	Says what happened: the trigger's time and event, what limited the scope,
	the holes with their causes (see *COVERAGE*), the five longest waits of
	each kind, and the tasks that used most CPU time. Then come each CPU's
	events and losses with a strip of its activity over time, the busiest events
	and tasks, and last the host, the kernel and the file's format. Times are
	those of *trace-cmd report*, and local time.

	The waits are from a wakeup to running (sched_waking or sched_wakeup, and
	sched_switch), preemptions, uninterruptible sleeps, and block requests from
	their first issue (block_rq_issue and block_rq_complete). A request's task
	is the one that issued it, often a kernel worker. Without wakeup events, a
	sleep lasts until its task runs again, and the list says so.

	Only waits that the trace can vouch for are listed: none that begins in a
	hole of any CPU, none in a trace of some CPUs, and in a trace of some tasks
	only theirs, without block requests. One that a hole, the range or the trace
	cuts short is listed as "at least". The waits come from all events; *-P* and
	*--cpus* choose whose are listed.

	Where a CPU's older events were overwritten, its strip shows '~'. The time
	that all CPUs cover is given then, and also for a part of a series, since
	each CPU passes to the next file at a time of its own. A function_graph call
	counts as two events, its entry and its exit.

*report* [_SOURCE_...] [_SELECTION_] [*--time-of-day*] [*-t*] [*-R*] [*-o* _FILE_]
	Prints events as *trace-cmd report* 3.1 does, with libtraceevent's plugins,
	and all CPUs and buffers in the order of time. *-i* or *--input* also
	names a source. *--time-of-day* prints local
	time, *-t* or *--nanoseconds* nine digits, and *-R* or *--raw* each field's
	name and value. With *--json* it is *export --format json*.

	Every hole in the range has a line at its end, whatever is selected:
	"CPU:1 [12 EVENTS DROPPED]", or "CPU:all [NOT RECORDED from _T_ to _T_: _CAUSE_]".
	The start of a window is only named in a warning. An event has the name
	that its task had then, where trace-cmd gives the last.

	An event whose format is damaged, or cannot print one of its values, is
	shown as raw fields, with one warning.

*cut* _SOURCE_... [_SELECTION_] *-o* _FILE_
	Makes one trace of the selected events, with only the formats, task names
	and symbols that they need, and with the scope and the holes that are left.
	It bisects, so its time depends on the range and not on the sources' size.
	*--file-version* and *--compression* are as for *convert*.

*export* _SOURCE_... [_SELECTION_] [*--format* _FORMAT_] [*--compression* zlib|none] *-o* _FILE_
	Writes the selected events for another program; see *EXPORTS*.

*convert* _FILE_ [*--file-version* 6|7] [*--compression* zstd|none] *-o* _FILE_
	Copies a trace page by page. The result is version 6, unless it is
	compressed or *--file-version* says otherwise.

*verify* _FILE_
	Checks the header and every page, and names each fault and its offset.
	Bytes after the end of the trace are a fault. So is an event's format that
	lacks its name or id, has a malformed field, or has a print fmt that is
	missing, is not well-formed or names a field that is not there.

*recover* _FILE_
	Completes a partial file, wherever it has been copied to, or makes a
	truncated file readable. Copy a partial file with *cp --sparse=always*.

# GENERAL OPTIONS

*--version*
	Prints the release, and after a + the commit, if the build knew it. Each file
	has the same of its writer.

*--socket* _PATH_
	Default: _$FLYREC_SOCKET_, or _/run/flyrec/control_.

*--json*
	Prints one object on standard output; see *JSON*.

*--session* _NAME_
	Up to 40 letters, digits, '\_', '.' and '-', not beginning with '.' or '-'.

*-q*, *--quiet*
	Prints only warnings and errors.

*--user* _USER_
	Runs _COMMAND_ as _USER_.

*-h*, *--help*
	Shows a command's flags. Long flags cannot be abbreviated.

# SESSION OPTIONS

They apply in order. Those marked (buffer) apply to the latest *-B*, or to the
main buffer before any; those marked (root) are refused to other users. Sizes
read 4096, 64k, 8M, "8 MiB" or 1.5G, in powers of 1024. Times read 500ms, 10s,
5min or 1h. With no event, preset or tracer chosen, a session records the sched
and irq events.

## Events

*-e*, *--event* _EVENT_ (buffer)
	A name, a system, _system_:_name_, a glob or _all_; or several, with
	commas or spaces between them.

*--preset* stalls|none (buffer)
	_stalls_ records what *flyrec why* needs: the scheduler's switches and
	wakeups, interrupts, timers, block requests, writeback, reclaim, and who
	stops or freezes a task. A task that blocks uninterruptibly or is stopped
	gets a kernel stack. *list presets* shows the events and their filters. What
	the kernel lacks is left out, and one warning names it. Members of the
	flyrec group get the same, with the symbols that name the stacks.

	*-e* adds to it: an event is recorded if either wants it, so *-f* cannot
	narrow the preset. *-v -e* takes events out of it, before or after this flag.
	*-T*, or a stacktrace trigger of *-R* on sched_switch, replaces its stacks.
	With *-F*, *-P*, *--cgroup* or *--unit*, the trace lacks what other tasks and
	their interrupts did, which is often the cause of a stall.

*-f*, *--filter* _FILTER_
	A kernel filter for the last *-e* or probe. Several must all be true.
	Events of a system that lack its fields are not filtered, with a warning.

*-R*, *--event-trigger* _TRIGGER_ (root)
	A kernel trigger for the last *-e* or probe.

*-v*, *--exclude*
	Leaves out the events that follow, up to the next *-B*. Their triggers
	still fire.

*-i*, *--ignore-missing*
	Skips events that the kernel lacks.

*-a*, *--all-formats*
	Saves every event's format, not only those of the enabled ones.

*--syscall-data* _SIZE_ (root)
	From Linux 6.19, system call events can hold up to this much of the
	caller's memory: path names, and what is written, passwords included.
	Default: 0.

*-T*, *--stacktrace* (buffer)
	Adds a stack trace to each event.

*--user-stacks* (root)
	Adds the program's own stack wherever a task goes to sleep or is stopped, and
	the mappings that name its frames later. It needs frame pointers; see
	*USER STACKS*.

*--kprobe* '[p|r[:_NAME_]] _SYMBOL_[+_OFFSET_] [_ARGUMENTS_]' (buffer, root)++
*--uprobe* '[p|r[:_NAME_]] /_PATH_:_SYMBOL_|_OFFSET_ [_ARGUMENTS_]' (buffer, root)++
*--fprobe* '[f|t[:_NAME_]] _SYMBOL_[%return] [_ARGUMENTS_]' (buffer, root)++
*--eprobe* '[e[:_NAME_]] _SYSTEM_._EVENT_ [_ARGUMENTS_]' (buffer, root)
	Defines a probe, in the kernel's syntax, and records it. It is in a group
	of the session's own, which no other session sees. Without _NAME_, it is
	called after its place, as in libc_so_6_getppid. An eprobe needs Linux
	5.15, and an fprobe 6.5.

	A uprobe's _SYMBOL_, which may have +_OFFSET_, is a function of that program
	or shared library: its symbol, or its name in the source, as in
	main.(\*T).Add, shop::Cart::add(int) or shop::Till::open. Parameters, generic
	arguments, a Rust trait and a Go import path can be left out; if several
	functions then match, the error lists them. Names also come from the debug
	file of the same build, by build id or .gnu_debuglink, beside the file or
	under /usr/lib/debug; and in a stripped Go program from its own table. It
	needs a build with libelf, and for C++ and Rust with libiberty.

	A bare _OFFSET_ is in the file. For an address, as *nm*(1) prints it, the
	error gives the offset. These are refused: a function that only chooses
	among implementations (an IFUNC, such as strlen), Thumb code, and a return
	probe in a Go program. The last two would break the program. Thumb code is
	known only by its symbol, and a build without libelf checks nothing.

*--synthetic* '_NAME_ _TYPE_ _FIELD_[; _TYPE_ _FIELD_]...' (buffer, root)
	Defines a synthetic event and records it, for a histogram of *-R* to
	generate. The kernel has no groups for these, so _NAME_ must be unused on
	the machine.

## Tracers

*-p*, *--tracer* _TRACER_ (buffer)
	A tracer that the kernel does not offer in instances uses the top-level
	buffer, if that is idle. wakeup, irqsoff and their kin give a latency file,
	which is text written at the stop. Tracers other than these, function,
	function_graph and nop need root.

*-l*, *--function* _PATTERN_ (buffer)++
*-n*, *--not-function* _PATTERN_ (buffer)
	Traces only, or never, these functions. A pattern is a glob, or a basic
	regular expression if it has one of ^ $ [ \\. Commands, as in
	schedule:traceoff, need root. A pattern that matches nothing is a warning,
	unless every function would then be traced.

*--module* _MODULE_ (buffer)
	Limits the patterns to this module's functions; or without any, takes all
	of them.

*-g*, *--graph-function* _PATTERN_ (root)++
*--max-graph-depth* _DEPTH_ (root)++
*--graph-threshold* _TIME_ (root)
	Limit function_graph. With a threshold, such as 100us, it records only the
	ends of calls that took longer. The kernel has one of each for all buffers,
	so one session at a time may use them.

*--func-stack* (root)
	Adds a stack trace to each function. It needs *-p function* and *-l*.

*-d*, *-D*, *--no-function-trace*
	Keeps a latency tracer from tracing functions.

*-O*, *--option* [no]_OPTION_ (buffer, root)
	Sets or clears an ftrace option. One that is global is restored.

## Scope

*-P*, *--pid* _PID_[,_PID_...] (buffer)
	Traces only these processes, with the threads that they have now. One that
	has ended is a warning, unless all have.

*--cgroup* _PATH_ (buffer)++
*--unit* _NAME_ (buffer)
	Traces only the tasks in this cgroup of version 2 and below it, or in this
	system unit of systemd, with the pids that the host sees. _PATH_ is as in
	/proc/_PID_/cgroup, or under /sys/fs/cgroup. A bare _NAME_ is a service.
	A buffer takes 16 of each, but no *-P* or *-F* beside them.

	A task that is born there is traced from its birth. One that is moved in, as
	a container's or a unit's first process is, wakes the daemon, which lists it
	at once. The kernel traces it from its next context switch, or after an RCU
	grace period. Tasks that leave, and those that clone3(2) puts into a cgroup
	that has tasks already, are found by a look every 100 ms. All of this comes
	later while the daemon is kept from running or is restarted.

	The cgroup must exist at the start, and the unit must be active or have a
	unit file. After that, either may end and come back.

*-F*, *--only-command*
	Traces only _COMMAND_, from its execve(2) on.

*-c*, *--children* (buffer)
	With *-F* or *-P*, also traces the threads and processes that they start.
	No choice of tasks works if flyrec itself is inside a PID namespace.

*--no-filter*
	Traces the recorder even where it feeds on itself. It is otherwise traced
	like any task, with these exceptions. A trigger does not fire on what the
	daemon or *record* does, unless that is an interrupt, a switch or a wakeup.
	Function tracers leave them out, with the programs that they start and the
	interrupts that land on them. So does a buffer with events for every lock
	(lock_acquire, lock_release, preemptirq), or with *-T* and kmem's
	allocations. The file's scope says so.

*-M*, *--cpumask* _HEXMASK_ (buffer)++
*--cpus* _LIST_ (buffer)
	Traces only these CPUs.

## Buffers

*-B*, *--buffer* _NAME_
	Adds a private buffer to the file; there can be 16 in all.

*-b*, *--buffer-size* _SIZE_ (buffer)
	Each CPU's ring; KiB when bare. Default: 1408.

*--subbuf-size* _SIZE_
	The rings' pages, on kernels that can change them; KiB when bare.

*-C*, *--clock* _CLOCK_
	The clock of all the buffers.

*--top* (root)
	Records the top-level buffer, where trace_printk() and applications'
	markers go. It is refused if a tracer or an event is on there, or if a
	stopped trace is kept there. Old markers are erased, and every setting is
	restored, except that a ring that was never used keeps its expanded size.

*--markers*
	Also records applications' top-level markers: by the kernel's
	copy_trace_marker option, or else by recording an idle top level as the
	buffer _top_, which only root may. The copies go to a buffer _top_ too if
	the main one could refuse them, as with *--cpus*, since the kernel would
	then fail the application's write.

*--adopt* top|_INSTANCE_ (root)
	Records an existing buffer as it is, contents included, such as tracing
	that the kernel's command line began. It is never turned off or removed.
	*-p*, *-C* and *--subbuf-size* would erase it, and are refused.

	If the buffer is a persistent one that holds the previous boot's events,
	they are first saved as a file of their own. Its symbols, formats and task
	names are those from when that boot's session began. If there was none, a
	warning and the file's remark say that they may be wrong.

## Recorder

*-r*, *--priority* _PRIORITY_ (root)
	Runs the threads that move pages at this SCHED_FIFO priority, or with 0 as
	ordinary ones. By default, where the daemon may and unless it polls, the
	thread that empties the rings has priority 1 and the writer niceness -15.

*--poll*++
*-s*, *--poll-interval* _MICROSECONDS_
	Polls the rings, by default every millisecond, since a reader that waits
	makes the traced CPU raise an interrupt. The session's threads then also
	keep off isolated CPUs.

*--recorder-cpus* _LIST_ (root)
	Runs the session's threads on these CPUs.

*--sync-interval* _TIME_
	The time between checkpoints. Default: 1s.

*--queue-size* _SIZE_
	Memory for pages that wait for the disk. Default: 1/128 of the machine's
	memory, and at most 128M.

*--transfer* splice|copy
	How a stream's pages leave the rings. With _splice_, the queue is kernel
	memory. _copy_ reads them into the daemon's, which takes 2M to 4M more while
	the disk keeps up, and can take less CPU time. Default: _splice_, or _copy_
	with *--compression*.

## Output

*-o*, *--output* _FILE_
	The trace is _FILE_.part until it is complete, and an earlier _FILE_
	becomes _FILE_.old. One before that becomes _FILE_.old._N_, where _N_ counts
	up from 1; only *record* deletes it instead. _FILE_ must not be a link or a
	device. See also *FILE NAMES*.
	*record -o -* records in _$TMPDIR_ or _/var/tmp_, and sends the file to
	standard output at the end. Such a session cannot be rotated.
	*record -o /dev/null* records in the same way, and removes the file. Two
	sessions cannot share a _FILE_, nor a stem, as _x_ and _x.dat_ do.

	Under *sudo*(8), the file that *record*, *extract*, *dump*, *rotate* or
	*stop* names as its result becomes the invoking user's, if its directory
	is theirs. The other files of a series stay root's.

*--stream*
	For *record*: sends the trace to standard output as it comes, for
	*receive*, and stores none. _COMMAND_'s output goes to standard error.
	Dumps and rotations are sent as further files, and *--compression*
	compresses the stream. *-o*, *--max-size*, *--min-free* and the *--keep-*
	options belong to the receiver. The session fails when its reader has gone,
	and at a handover.

*--send-to* '/_PROGRAM_ [_ARGUMENT_...]' (root)
	Likewise, to the standard input of a program, which is started again when
	it ends. See *SENDING* in *flyrecd.conf*(5).

*--group* _GROUP_ (root)
	Gives finished files this group and mode 0640, and lets its members list
	them and dump the session. To reach the socket, they must also be in the
	_flyrec_ group.

*--date*
	Makes readers show the time of day. The offset is measured at the end of
	each file, with a warning if it has moved by more than a second.

*--ts-offset* _NANOSECONDS_
	Makes readers add this to every timestamp.

*--compression* zstd[:_LEVEL_]|any|none
	Compresses pages as they are written, into a version 7 file. _LEVEL_ is 1,
	the default, to 19; a lower one is used while pages queue up. _any_ is
	_zstd_, or _none_ in a build without it. All limits on size count bytes on
	disk. With *-O func-args* or *-O funcgraph-args*, the file also has the
	kernel's BTF, from which trace-cmd 3.4 names the arguments.

*--file-version* 6|7
	Default: 6, or 7 with compression. gpuvis reads only version 6.

*--kallsyms* full|used|none
	Which of the kernel's symbols to keep. All of them take about 5 MB, and are
	the default. With _used_, *trace-cmd report* prints the same text, and a
	streamed file is read once more when it is completed. _none_ keeps only
	the symbol that markers print. The default is _used_ for a numbered file
	whose events take at most twice as much as the table, and if the table would
	be more than half of *--rotate-size*.

*--tgids*
	Saves each thread's process id, for gpuvis.

*--proc-map*
	Saves the memory mappings of _COMMAND_ and of the processes of *-P*, but not
	of their children. Only *record* has it, and reads them with the caller's
	rights: at least every 2s, at the stop, and at _COMMAND_'s exit. For that it
	follows _COMMAND_ with ptrace(2), so a debugger cannot, and a set-user-ID
	_COMMAND_ gains no rights. A window that is recovered after a crash has none.

*--cmdlines-size* _COUNT_
	Accepted for trace-cmd's scripts. Every task is named without it.

*--duration* _TIME_++
*--max-size* _SIZE_
	End the session with success. For *receive*, a dump that is larger keeps the
	newest events of every CPU, the rest count as lost, and the receiving goes
	on. For that, a dump is held in memory and written at its end.

*--min-free* _SIZE_
	Cuts the session short when the disk has only this much left. Default: 5%
	of the disk, and at most 1G. A dump that does not fit keeps its newest
	events, and its session goes on. A triggered one also stays in memory
	until the disk takes it whole.

*--strict*
	Makes lost events in any of the session's files, or a loss that cannot be
	counted, exit with status 3. For a wanted session that covers all of its
	starts, and a gap is a loss that cannot be counted.

## Always on

*--persist*
	Makes a session of *start* wanted, as *autostart* does in
	*flyrecd.conf*(5): the service starts it again after a fault, a crash, a
	shutdown or a reboot. The delay after a fault is 1s, and doubles up to 60s.
	The gap's length and cause are in *status*, the log and the next file.
	The session is wanted until it is stopped, or ends with success, as with
	*--duration*. If its first start fails, *start* fails and that is the end.

	Each start has the groups that the user database gives the owner then, and
	fails, to be tried again, while the owner is not in the _flyrec_ group there.
	*-P* means the processes that had those ids when it was given. Those that
	have ended are left out, with a warning. If a buffer has none left, as after
	a reboot, the session fails and is no longer wanted.

*--mode* stream|flight
	In flight mode, events stay in the rings and the oldest are overwritten,
	which is no loss. Nothing is read or written until *dump*, SIGRTMIN, a
	trigger or the session's end saves the window. The last dump's pages are
	kept for the next, and their room in _/dev/shm_ is reserved at the start. So
	a session takes twice its rings' memory, or three times with
	*--trigger-delay*. The default is _stream_, but _flight_ if there is a trigger that dumps.

*-m*, *--window* _SIZE_ (buffer)
	*--mode flight* and *-b* in one.

*--history* _TIME_++
*--history-size* _SIZE_
	Flight mode that keeps at least the last _TIME_, compressed in memory, as far
	as that fits in _SIZE_. Default: 64M. The rings are read all the time, so *-b*
	only has to bridge delays, and a ring that overruns is a counted loss.
	_TIME_ counts back from the newest event, so a pause keeps what came before it.
	It needs zstd, and a clock that counts nanoseconds.

	_SIZE_ is reserved in _/dev/shm_ at the start, besides the room of a window;
	twice that with *--trigger-delay*. A dump is not compressed unless
	*--compression* says so, and can be twenty times _SIZE_. So in the service, a
	history without *-o* or any *--keep-* option has *--keep-size 2G*.

*--rotate-size* _SIZE_++
*--rotate-time* _TIME_
	Go on in a new file. A file passes the size by at most a tenth, unless its
	header alone is most of it, or its last pages compress much worse than
	those before; a warning says so. When the rings hold more than fits,
	neighbouring files overlap in time.

*--keep-files* _COUNT_++
*--keep-size* _SIZE_++
*--keep-time* _TIME_
	Delete files that sessions of this name and user have made, across
	restarts, and log each deletion. First go all that are older than _TIME_,
	triggered or not. Then, while there are too many files or bytes, go the
	oldest without a trigger, and only then the oldest with one; but never the
	newest. Files that await *on-complete* are spared, and the open file does
	not count. Files expire only while the session runs. To keep a file, move
	or touch it. A program's file has its own rule; see *PROGRAMS' TRIGGERS*.

	Setting the clock changes no file's age. The time that the machine was off
	counts only if a time server or the hardware clock confirms the date both
	before and after it; otherwise files are kept that much longer.

*--trigger* _SPEC_
	One of the following; a session can have 16.

	_EVENT_ [if _FILTER_]
		The event occurs and matches the kernel filter, within the main
		buffer's scope. It is recorded too, with that filter, unless *-e*
		chose it. Of several triggers on one event, the file names all.

	marker:_TEXT_
		A marker with _TEXT_, of up to 120 bytes, is written into one of
		the session's buffers. For applications' top-level markers, add
		*--markers* or *--top*. It needs CONFIG_HIST_TRIGGERS. Recent
		kernels cannot match \*, ?, [ or \\ in a marker; there it is
		enough that the marker has all the text between those.

	traceoff
		Something else turns the session's tracing off. No delay applies,
		and tracing is turned on again once the events are out of the ring.

	pressure:cpu|memory|io _STALL_/_WINDOW_ [in _CGROUP_]
		Some task was stalled for _STALL_ within _WINDOW_, which is from
		500ms to 10s: any task, or one of _CGROUP_. That is a path as for
		*--cgroup*, and must exist at the start.

	latency:wakeup|block|syscall|irq _TIME_ [if _FILTER_] (root)
		One operation took longer than _TIME_, which is from 1us to 60min;
		see *LATENCY TRIGGERS*.

	latency:function [/_PATH_:]_SYMBOL_ _TIME_ [if _FILTER_] (root)
		One call of that function took longer: the kernel's, or a program's
		or library's, named as for *--uprobe*.

	exit:_NAME_
		The last thread of a process of that name has ended, whichever tasks
		are traced. The kernel keeps 15 bytes of a name. The file gives the
		pid, and the exit status or the signal. Those two need
		CONFIG_KPROBE_EVENTS, and are unknown if the first thread ended
		before the others. sched_process_exit is recorded for that name.

	app[:_GLOB_]
		A program has asked, with a text that matches _GLOB_; see
		*PROGRAMS' TRIGGERS*.

	A triggered dump holds the marker "flyrec: trigger: _SPEC_" at the trigger's
	time, for any viewer to find. It is added to the file only, with pid 0.

	Marker and traceoff triggers and a cgroup's pressure are polled every
	100 ms, and under *--poll* so are events, latency and exits. The others
	wake the daemon only when they fire. In flight mode, and after a restart of
	the daemon, a marker trigger is dated at its marker, and a traceoff at the
	last event before it. A running stream dates them at the poll.

*--trigger-group* _GROUP_|none (root)
	Lets this group fire the trigger _app_, as root and the session's owner can.
	It gives no other right.

*--trigger-action* dump|start|stop|rotate
	Default: _dump_; but _rotate_ for a session that rotates, and _stop_ with
	*--mode stream*. With _start_, the session waits, and records from a few
	milliseconds after the trigger is noticed.

*--trigger-delay* _TIME_
	Acts this much later, to keep what follows. A flight session also copies
	its window to memory at once, so a flood cannot overwrite the run-up.

*--trigger-interval* _TIME_
	A firing that comes sooner than this after the last, or during its delay,
	is only counted. Default: 10s.

# PROGRAMS' TRIGGERS

A program asks with *flyrec trigger*, with flyrec_trigger() of _flyrec.h_, or by
writing to _/run/flyrec/trigger/socket_ as _protocol.md_ describes. The file's
trigger then reads:

```
app: pid 190 (uid 1003) took 355.120 ms: TEXT
```

A bare *why* explains exactly that time of that thread. Without a length, it
looks for any stall in the 2s before. Control characters in _TEXT_, and bytes
that are not UTF-8, become '?'.

The uid and the pid are the kernel's. A caller may name a thread of its own user,
and root any. In a container's PID namespace, it may name its own threads and
the processes that it descends from. For any other, and for a container's thread
that has ended before the daemon looks, the file has the caller's process and
"reported" in place of "took", and *why* looks for any stall in that time.

One user's requests do not crowd out other incidents:

- *--trigger-interval* counts for each user alone, for 16 users at a time, and
  apart from the other triggers. It starts anew when the daemon restarts.
- Another user's request, or another trigger, ends the *--trigger-delay* of a
  program's dump or rotation early, and gets a file of its own.
- While the disk stalls, a user has one waiting dump. Programs never take the
  last of the three places.
- At *--keep-files* or *--keep-size*, a program's file replaces the earlier ones
  of its user before any other dump. So in a full series, a user's files do not
  grow in number; *--keep-time* makes room.
- A user who connects over 100 times in a second is refused for a second, and the
  session warns. flyrec_trigger() sends at most 20 requests a second.

# LATENCY TRIGGERS

The kernel times each operation from its opening event to its closing one,
which needs CONFIG_HIST_TRIGGERS. The trigger fires at the closing event, so an
operation that never ends fires nothing. The file names the task, the time and
how long it took. Both events are recorded, unfiltered unless *-e* chose them.

[[ *Kind*
:[ *From*
:[ *To*
:[ *A FILTER, on the first*
|  wakeup
:  sched_wakeup
:  sched_switch
:  comm == "control"
|  block
:  block_rq_issue
:  block_rq_complete
:  dev == 0x800010
|  syscall
:  sys_enter
:  sys_exit
:  id == fsync
|  irq
:  irq_handler_entry
:  irq_handler_exit
:  name ~ "nvme\*"
|  function
:  its entry
:  its return
:  comm == "nginx"

A system call's time includes its sleep, so that kind needs a filter. Only
operations within the main buffer's tasks and CPUs count. A block request ends in
any task, so that kind is refused if the main buffer has a choice of tasks.

That filter can compare _id_ with a system call's name or its number. The names are
those of the kernel headers that flyrec was built with, and are right for tasks
of the kernel's own ABI. A 32-bit task on a 64-bit kernel has other numbers, and
a 32-bit flyrec there takes and prints only numbers.

A function is timed by two probes of the session's own, sleep included, and each
call pays for both. They stay on the file that was at _PATH_ when the session first
timed that function. Inlined calls, and those that do not return, are missed. Of
recursive calls only the innermost are timed. The return probe changes a return
address on the stack: so Go programs are refused, and a C++ exception that leaves
the function can end the program.

A block request is timed from its first issue, across requeues, which are
recorded too. Flushes are timed, but of several that overlap on a device with
several queues, only from the latest's issue. Other requests without data are not
timed.

A threaded interrupt handler, as most are on a real-time kernel or with
threadirqs, is timed from its call to its return, without the thread's wait for
a CPU. The events are the session's own kprobes, flyrec_irq_thread_entry and
flyrec_irq_thread_exit; where the kernel refuses those, a warning says so. For
these, a filter chooses among interrupts, not among the handlers that share one.

The kernel keeps the starts in a table, which never frees an entry: one for each
sector, of 16384; or for each task or interrupt, of 8192. The session looks at
it at least every 5s, and begins a new table when it is half full. The old one
still finishes its operations, for a minute beyond _TIME_ or until the new one
is half full too. An operation that outlasts it is missed. A warning says if that
is within 10s beyond _TIME_, as on a disk with thousands of requests a second,
or if a table was ever full. A filter makes a table fill more slowly.

# COVERAGE

A file states its scope: each buffer's events with their filters, its tracer, and
the CPUs, tasks or cgroups that it was limited to, each from when to when. While
*set* is at work, it claims only what held both before and after. It also has
each task's name, process and cgroup over time, and its holes, which are
intervals in which events of the scope may be missing on one CPU or on all.

[[ *Cause*
:[ *Events are missing because*
|  overrun
:  The ring was full
|  overwritten
:  They are older than the window
|  paused
:  Tracing was off, by *pause* or by the session's own traceoff
|  crash
:  They were in the queue when the daemon or the machine died
|  unwritten
:  The disk was full or failed, or the file reached its limit
|  link
:  The stream broke off
|  stopped
:  The wanted session was not running
|  erased
:  Another program interfered
|  missing
:  A file of the series is not among the sources
|  unknown
:  The file counts a loss, and does not say where it was

Rotation, dumps, streams, recovery and *convert* keep all of this. *cut* narrows
it. Files of other writers and of earlier releases have only the holes that their
pages and counts imply, and *info* infers from their switches and wakeups whether
they lack tasks or CPUs.

# SOURCES AND SELECTION

A _SOURCE_ is a file or, if there is none of that name, a session: its finished
files, also those that were touched to keep them, and its open file or its window. For a range that reaches the present,
flyrec waits up to 3s for the open file's next checkpoint. A window is read
through a dump in _$TMPDIR_ or _/var/tmp_, which is removed at once. A session's
file that cannot be opened is left out with a warning. Without a source, *why*, *tasks*,
*info* and *report* read _trace.dat_.

A source can also be *-* for standard input, or a pipe such as
*<(gzip -dc trace.dat.gz)*, which is first copied to a private file in that
directory. For input that is no trace.dat, such as an archive, ftrace's text,
perf.data or a Perfetto trace, flyrec says what it is and what to do.

The files that a range touches are merged. Events that two dumps share come
once. Files are refused by name if they differ in boot, clock, buffers, CPUs or
offsets, if an event's id has two formats, or if two recordings cover the same
time.

*info*, *cut* and the folded export also read up to 64 MiB of events from before the
range. So they know the sleeps, requests and calls that are open at its start, and
a cut keeps them.

A time _T_ is one of:

[[ 12:00:05.25, 12:00
:< Local time, on the day that has events then
|  2026-12-26 12:00:05
:  Local time
|  2026-12-26T11:00:05Z
:  ISO 8601, with Z, UTC or an offset such as +01:00
|  @1798282805
:  Seconds since 1970
|  5021.25
:  A timestamp as *report* prints it
|  trigger
:  When the trigger fired; of a session, its latest

A time that fits two moments is refused with both, as on two days, at the end of
summer time, or after the clock was set back. Every file that flyrec records
knows the time of day and its steps, unless its clock counts ticks. For other
files, give a timestamp.

*--from* _T_, *--to* _T_
	Both ends are included. With *--span*, one of them is enough.

*--around* _T_ [*--span* _TIME_]
	The range with _T_ in its middle. Default: 2s. _TIME_ can be as short as 1us.

*--last* _TIME_
	The end of the latest boot's events. A session's files say which that is
	by their sequence, whatever its clock said.

*-e* _EVENT_, *-v*, *-f* _FILTER_
	As for recording, in the kernel's filter syntax. Without *-e*, a filter
	chooses the events that have its fields. A stack trace is kept with the
	event that it follows.

*-P* _PID_|_NAME_[,...]
	These threads' events, with their wakeups and the switches to them. A name,
	which may be a glob, takes each thread that has it at some time in the range,
	and all threads of such a process.

*--cpus* _LIST_
	These CPUs' events.

A selection without events is an error, which names the times that do exist.

# USER STACKS

*--user-stacks* adds a buffer called user-stacks, with the main buffer's size,
tasks and CPUs. Each sleep puts a sched_switch and a user_stack event there.
The file also gets the mappings of every process's code over time, with build
ids. *why*, *report* and *export* then give each frame its function and, with
DWARF, its source line and the calls that were inlined. C++ and Rust names are
demangled.

The kernel follows frame pointers, for eight frames at most. *Build programs*
*with -fno-omit-frame-pointer*; Rust needs -C force-frame-pointers=yes,
Java -XX:+PreserveFramePointer, and Go has them. Without them only the innermost
frame is right, and any others may be wrong. A C library without frame pointers,
such as Debian 12's, hides the function that called it. On x86 and arm64 flyrec
infers that function from the next frame's call, without a line, unless the call
went through a pointer. The kernel takes user stacks on x86; and on arm64, riscv
and s390 in Linux 6.12, but not in 6.1. Elsewhere the file has none.

A program's file is used only if it has the build id that was recorded; or, without
one, if it is the same file and unchanged. Otherwise its frames read
_PROGRAM_+0x_ADDRESS_, as addr2line(1) takes them, and a warning says so. flyrec
looks at the recorded path, in the roots of the containers that run now, at the
program's debug link, in _/usr/lib/debug_, and in:

*--symbols* _DIR_
	It may be given several times. _DIR_ can be a copy of the machine's or the
	container's root; or hold _NAME_, _NAME_.debug or _.build-id/_; or be a
	debuginfod client's cache. A debug file is enough without its program.

flyrec asks no server. To use debuginfod, run *debuginfod-find debuginfo* _ID_ and
give *--symbols ~/.cache/debuginfod_client*.

Code that is in no file is named by the JIT's _/tmp/perf-PID.map_, as it is when
the trace is read: the process's own, in the same boot, if its user or root owns
it; or a copy in _DIR_. An address that the map gives to several functions gets
no name.

A process that ends within about 10 ms, or a library that is unloaded within about
100 ms, can be gone before its mappings are read. Its frames stay addresses.

# EXPORTS

*perfetto*
	The default, for ui.perfetto.dev and Perfetto's trace processor. It is
	compressed, unless *--compression* is none or the build lacks zlib. Events
	of the scheduler, task lifetimes, interrupts, softirqs, CPU frequency and
	idle, system calls, workqueues, function_graph and atrace's markers, such as
	B|, E| and C|, are typed, so the viewer draws them. An entry whose exit was not
	recorded is an instant, and so is the data of *--syscall-data*. Any other event
	is a generic one with its fields.

	Under the CPUs is the stall that *why* finds, with its parts, unless events or
	tasks are selected. A blocked task has its stack as its blocked function. Among
	the global tracks, each disk has one of its requests, and one named flyrec shows
	the trigger, holes, gaps between recordings and the first 10,000 plain markers.

	The viewer has no state for the unknown, so the export adds events, which its
	ftrace tab lists too. A CPU runs the task <not recorded> while nobody knows who
	has it. Waits and slices end at a hole. A wakeup is one sched_waking, whichever
	events recorded it, and one that came before the sleep is repeated after it. States
	are drawn from when all CPUs are covered.

	The export names the kernel, processes, threads, symbols and the time of
	day. Buffers are merged, so an event that two of them hold comes twice, except
	for the switches of *--user-stacks*. A user stack's field caller has its named
	frames. In a file that has neither process ids nor sched_switch, each thread is
	shown as a process.

*folded*
	For flame graphs: a line of _TASK_;_OUTER_;_INNER_ _WEIGHT_. A kernel stack
	(*-T*) weighs 1, and a function_graph call the nanoseconds that it spent
	outside its callees. Of a file that has both, choose one with *-e*. A
	stack can come on several lines, which add up. A user stack weighs 1 too,
	and comes before the kernel stack of the same event.

	With *--weight* off-cpu, which implies this format, the weights are the
	nanoseconds that tasks spent off the CPU. A line has the stacks with which
	the task went to sleep, if the trace has them, and ends in its state:
	one of [asleep], [blocked], [stopped] and [runnable]. It takes times, *-P*
	and *--cpus*, and no *-e*.

*json*
	An object a line, with time (nanoseconds), date (ISO 8601, UTC), cpu,
	buffer, pid, task, system, event and fields. A field is a number, a string
	or an array. A function's address is given as its name, and any other
	number from 2^63 on as a string such as "0xffff8880". Events of raw_syscalls
	get the field syscall, the call's name, if the trace is from this kind of
	machine. A hole is an object
	with time, date, cpu (null for all), buffer, lost, lost_exact, cause, from and
	to. Where nothing was meant to be kept, as in a pause, lost is an exact 0.
	A user stack's event also has user_stack, as in *why*.

*folded* and *json* go to standard output without *-o*.

# FILE NAMES

A session's files form a series, _STEM_-_SEQUENCE_-_HOST_-_TIME_.dat. The
sequence goes on across restarts, and the time is UTC. With *-o* _STEM_.dat
they lie beside that name. Otherwise they are in the state directory, and the
stem is the session's name.

The first file takes exactly the name that *-o* gives. So the first dump of a
*record* goes to its *-o* and is the result that it prints; the window at its
end goes to a numbered file. But all files are numbered:

- with *--rotate-size*, *--rotate-time* or *--persist*;
- in a session that the daemon has started again after a fault;
- in one that the configuration starts with flight mode, retention or a hook.

A triggered dump that its own disk still refuses when the session ends goes to
_NAME_-rescued-_MS_.dat in the state directory, where _MS_ is milliseconds since
1970. So does a refused window at a shutdown or a recovery, and what the rings
hold of a stream whose file cannot be recovered. Retention and *on-complete*
leave these files alone.

# JSON

*start*, *stop*, *set*, *pause*, *resume*, *record*, *dump*, *rotate*, *extract*
and *recover* print a session, and *reload* prints {}.
*receive* and *record --host* print their last file as one, with the total of all.
*status* and *stop --all* print {"sessions": [...]}. *watch* and
*status --watch* print an object a line. A command that fails before it has a
result prints {"error": "..."}. Later versions may add fields.

A session has name, state, mode, reason, error, warnings, advice, owner, strict,
latency, elapsed_ms, checkpoint_age_ms, rate, buffer_size, buffer_fill,
window_ms, window_bytes and history (time_ms, size, bytes; or null). Of its current or last file it has file, bytes,
events, lost, lost_exact, trigger, and cpus, each with cpu, bytes, events, lost
and buffer_fill. Of its whole life it has total (files, failed_files, bytes,
events, lost, lost_exact, gaps, gap_ms), triggers (fired, suppressed) and hooks
(succeeded, failed, abandoned). The first two cover all starts of a wanted
session, whose total is inexact after a gap, unless it was paused. *record* adds command_status, and *status* adds memory (bytes,
limit) and the daemon's version beside sessions. Bytes of a path that are not UTF-8 are
shown as '?'.

A session also has wanted, which is true if it is started again after a fault;
retry_ms, the time until the next try; and gap, the latest one. A gap has
since_ms (since 1970), length_ms, cause and exact, which is false if it began at
some time before since_ms. Without a value, retry_ms and gap are null.

The state is starting, waiting, recording, paused, interrupted, finishing,
recovering, complete or failed. A session is interrupted while its tracing is
off or cut down and it may not restore it. The reason is stopped, discarded,
shutdown, recovered, duration, max-size or
trigger; for one file of several, dump, rotate, rotate-size, rotate-time or
last-boot; and for what was cut short, min-free, disk-full, quota, file-size,
io-error or error.

*watch* prints time_ms, kind, name, text, file, trigger, bytes, events, lost and
missed. The kind is started, resumed (under a new daemon), changed, gap,
triggered, completed, failed, deleted, lost, warning, hook-failed or ended.
*list files* prints {"files": [...]}, each with name, file, sequence,
time, bytes, events, lost, lost_exact, reason, trigger, owner and awaits_hook; and
first_date, last_date, trigger_date, trigger_time and complete_from as for *info*.
*list fields* prints {"items": [...]}, each "_EVENT_ _FIELD_ _TYPE_".

*why* prints stalls, the worst ten at most; trigger; and advice, a list of what to
record in order not to miss a stall. A stall has summary (the sentence), pid, task,
time, date, duration_ns, open (the trace ends or has a hole before it does), cause,
culprit, inferred, chain, parts, usual_sleep_ns, usual_work_ns, other_count,
others, strips and advice. A culprit is null, or has pid and task, as do the entries
of chain and others. The parts add up to the stall, and each has cause, pid, task,
culprit, duration_ns, evidence, inferred, stack, user_stack and victim_user_stack.
The stall's cause has the largest sum among them, and its culprit the largest
within that cause. The user stacks are where the part's task and the victim slept
during the part's longest piece, or are empty. Each frame has text, function, file,
line, program, address (in the program, if it has one), inlined and inferred.

With *--incidents* it prints incidents. Each has cause, task, culprit (a name),
count, first and last (with time, date and file), worst (a stall) and worst_file.
Triggers without a stall are one kind, whose cause and worst are null.

*tasks* prints duration_ns, advice and tasks. Each has pid, task, running_ns,
runnable_ns, throttled_ns, disk_ns, memory_ns, asleep_ns, unknown_ns, and against,
which is null or has the same times for the other range.

*info* prints file, files, trigger, remark, version, compression, form, bytes, byte_order, long_size,
kernel_long_size, page_size, host, kernel, machine, recorder, clock, first_time,
last_time, complete_from, complete_until, events, lost, lost_exact, fault_count, busiest_events,
busiest_tasks, and cpus. Each of those has cpu, buffer, bytes, events, lost,
wrapped (its older events are missing), activity (the
events in 60 equal slices of time) and lost_in (the slices that follow a loss).
From complete_from to complete_until, every CPU's events are there but for the holes.

It also prints first_date, last_date and trigger_date (ISO 8601, UTC),
trigger_time, and trigger_event (time, date, pid, task, cpu, event, text), each
null if unknown; cpu_times, with pid, name and running_ns; and wakeup_delays,
preemptions, uninterruptible_sleeps and block_requests. Their entries have time,
date, pid, task, duration_ns and at_least. Those of the last also have request. The
others have until_running, waker (pid and task; null for an interrupt, or if
unknown) and stack, which names the kernel's functions if *-T* has recorded them.

Its coverage has three lists. Those of holes have buffer, cpu (null for all),
from, to, cause and events (null if unknown). Those of scope have buffer, from,
to, value, filter and kind: event or tracer, which add to the scope; or cpus,
tasks, cgroup or not-tasks, which limit it. The list is empty if the file does
not state its scope. Those of tasks have pid, from, name, process and cgroup, for
each change of a task that has events; a thread moves with its process. Both ends
of an interval are included, and a null one lies outside the file. Its inferred has
what only the events show: some_tasks, some_cpus, and a count of missing_switches.

*cut*, *export* and *convert* print file, bytes and warnings, and the first two
also events.

*verify* prints file, valid, events, fault_count, and the first 20 faults, each
with offset and cause.

# EXIT STATUS

0
	Done. Lost events are a warning.

1
	Failed or cut short. The message names the cause, and any file that was
	saved.

2
	Bad usage. Nothing was changed.

3
	With *--strict*: the file is complete, but events were lost, or the count
	is not exact.

When the recording succeeds, *record* exits with _COMMAND_'s status, which is
128 + _N_ after signal _N_. If _COMMAND_ cannot be found or run, nothing is
recorded and the status is 127 or 126.

# ENVIRONMENT

*FLYREC_SOCKET*
	The daemon's socket.

*FLYREC_TRIGGER_SOCKET*
	The socket of *trigger* and flyrec_trigger(), and of a private daemon's
	*--trigger app*. Default: _/run/flyrec/trigger/socket_.

*FLYREC_STATE_DIR*
	The state directory of a private daemon, and of *receive*, which keeps its
	count and its index of numbered files there. Default: _/var/lib/flyrec_ for root,
	and _~/.local/state/flyrec_ for others.

# SEE ALSO

*flyrecd*(8), *flyrecd.conf*(5), *trace-cmd-report*(1)
