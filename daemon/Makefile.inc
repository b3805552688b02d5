sbin_PROGRAMS = daemon/flyrecd
bin_PROGRAMS = daemon/flyrec

# All of the daemon but main(), so that the command line and the tests can use its parts.
noinst_LIBRARIES += daemon/libdaemon.a
LIBDAEMON = daemon/libdaemon.a $(LIBCORE) $(DAEMON_LIBS) $(SYSTEMD_LIBS)
daemon_libdaemon_a_SOURCES = \
	daemon/apps/acl.c daemon/apps/acl.h \
	daemon/apps/app-socket.c daemon/apps/app-socket.h \
	daemon/apps/audience.c daemon/apps/audience.h \
	daemon/apps/callers.c daemon/apps/callers.h \
	daemon/apps/flood.c daemon/apps/flood.h \
	daemon/config/config.c daemon/config/config.h \
	daemon/config/ini-file.c daemon/config/ini-file.h \
	daemon/core/bus.c daemon/core/bus.h \
	daemon/core/listener.c daemon/core/listener.h \
	daemon/core/log.c daemon/core/log.h \
	daemon/core/loop.c daemon/core/loop.h \
	daemon/core/systemd.c daemon/core/systemd.h \
	daemon/daemon.c daemon/daemon.h \
	daemon/methods/list.c \
	daemon/methods/mark.c \
	daemon/methods/methods.c daemon/methods/methods.h \
	daemon/methods/pause.c \
	daemon/methods/process-map.c \
	daemon/methods/reload.c \
	daemon/methods/save.c \
	daemon/methods/set.c \
	daemon/methods/start.c \
	daemon/methods/status.c \
	daemon/methods/stop.c \
	daemon/methods/watch.c \
	daemon/notify/hook-program.c daemon/notify/hook-program.h \
	daemon/notify/hooks.c daemon/notify/hooks.h \
	daemon/notify/log-lines.c daemon/notify/log-lines.h \
	daemon/notify/metrics.c daemon/notify/metrics.h \
	daemon/protocol/describe.c daemon/protocol/describe.h \
	daemon/protocol/protocol.c daemon/protocol/protocol.h \
	daemon/sessions/abandoned.c daemon/sessions/abandoned.h \
	daemon/sessions/admission.c daemon/sessions/admission.h \
	daemon/sessions/configured.c daemon/sessions/configured.h \
	daemon/sessions/handover.c daemon/sessions/handover.h \
	daemon/sessions/messages.c daemon/sessions/messages.h \
	daemon/sessions/owner.c daemon/sessions/owner.h \
	daemon/sessions/reload.c daemon/sessions/reload.h \
	daemon/sessions/runtime.h \
	daemon/sessions/session.c daemon/sessions/session.h \
	daemon/sessions/session-change.c daemon/sessions/session-change.h \
	daemon/sessions/session-private.h \
	daemon/sessions/sessions.c daemon/sessions/sessions.h \
	daemon/sessions/wanted-options.c daemon/sessions/wanted-options.h \
	daemon/sessions/wanted-store.c daemon/sessions/wanted-store.h \
	daemon/sessions/wanted.c daemon/sessions/wanted.h \
	daemon/varlink/call.c daemon/varlink/call.h \
	daemon/varlink/request.c daemon/varlink/request.h \
	daemon/varlink/server.c daemon/varlink/server.h

daemon_flyrecd_SOURCES = daemon/main.c
daemon_flyrecd_LDADD = $(LIBDAEMON)

include daemon/cli/Makefile.inc

# The daemon serves its interfaces' descriptions, so they are compiled in as strings.
interfaces = daemon/protocol/io.flyrec.varlink daemon/protocol/org.varlink.service.varlink
EXTRA_DIST += $(interfaces)
BUILT_SOURCES += $(interfaces:=.inc)
CLEANFILES += $(interfaces:=.inc)

daemon/protocol/%.varlink.inc: daemon/protocol/%.varlink
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) 's/["\\]/\\&/g; s/.*/"&\\n"/' $< >$@

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = daemon/cli/completions/flyrec
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = daemon/cli/completions/_flyrec
