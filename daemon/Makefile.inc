sbin_PROGRAMS = daemon/flyrecd
bin_PROGRAMS = daemon/flyrec

# All of the daemon but main(), so that the command line and the tests can use its parts.
noinst_LIBRARIES += daemon/libdaemon.a
LIBDAEMON = daemon/libdaemon.a $(LIBCORE) $(DAEMON_LIBS) $(SYSTEMD_LIBS)
daemon_libdaemon_a_SOURCES = \
	daemon/call.c daemon/call.h \
	daemon/client.c daemon/client.h \
	daemon/config.c daemon/config.h \
	daemon/configured.c daemon/configured.h \
	daemon/control.c daemon/control.h \
	daemon/daemon.c daemon/daemon.h \
	daemon/describe.c daemon/describe.h \
	daemon/happenings.c daemon/happenings.h \
	daemon/hook-program.c daemon/hook-program.h \
	daemon/hooks.c daemon/hooks.h \
	daemon/index-sweep.c daemon/index-sweep.h \
	daemon/ini-file.c daemon/ini-file.h \
	daemon/job.c daemon/job.h \
	daemon/leftovers.c daemon/leftovers.h \
	daemon/listener.c daemon/listener.h \
	daemon/log.c daemon/log.h \
	daemon/method-files.c \
	daemon/method-list.c \
	daemon/method-mark.c \
	daemon/method-save.c \
	daemon/method-start.c \
	daemon/method-status.c \
	daemon/method-stop.c \
	daemon/method-varlink.c \
	daemon/method-watch.c \
	daemon/methods.h \
	daemon/metrics.c daemon/metrics.h \
	daemon/peer.c daemon/peer.h \
	daemon/protocol.c daemon/protocol.h \
	daemon/request.c daemon/request.h \
	daemon/service.c daemon/service.h \
	daemon/sessions.c daemon/sessions.h \
	daemon/signals.c daemon/signals.h

daemon_flyrecd_SOURCES = daemon/main.c
daemon_flyrecd_LDADD = $(LIBDAEMON)

daemon_flyrec_LDADD = daemon/libdaemon.a $(LIBCORE)
daemon_flyrec_SOURCES = \
	daemon/cli/arguments.c daemon/cli/arguments.h \
	daemon/cli/child.c daemon/cli/child.h \
	daemon/cli/cli.h \
	daemon/cli/complete.c daemon/cli/complete.h \
	daemon/cli/extract.c \
	daemon/cli/foreign-flags.c daemon/cli/foreign-flags.h \
	daemon/cli/info.c \
	daemon/cli/info-json.c daemon/cli/info-json.h \
	daemon/cli/inspect.c daemon/cli/inspect.h \
	daemon/cli/link.c daemon/cli/link.h \
	daemon/cli/list.c \
	daemon/cli/main.c \
	daemon/cli/mark.c \
	daemon/cli/parameters.c daemon/cli/parameters.h \
	daemon/cli/piped-output.c daemon/cli/piped-output.h \
	daemon/cli/print.c daemon/cli/print.h \
	daemon/cli/private-daemon.c daemon/cli/private-daemon.h \
	daemon/cli/record.c \
	daemon/cli/recover.c \
	daemon/cli/save.c \
	daemon/cli/start.c \
	daemon/cli/status.c \
	daemon/cli/stop.c \
	daemon/cli/verify.c \
	daemon/cli/watch.c

# The daemon serves its interfaces' descriptions, so they are compiled in as strings.
interfaces = daemon/io.flyrec.varlink daemon/org.varlink.service.varlink
EXTRA_DIST += $(interfaces)
BUILT_SOURCES += $(interfaces:=.inc)
CLEANFILES += $(interfaces:=.inc)

daemon/%.varlink.inc: daemon/%.varlink
	$(AM_V_GEN)$(MKDIR_P) daemon && $(SED) 's/["\\]/\\&/g; s/.*/"&\\n"/' $< >$@

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = daemon/cli/completions/flyrec
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = daemon/cli/completions/_flyrec
