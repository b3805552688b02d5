daemon_flyrec_LDADD = daemon/libdaemon.a $(LIBREADING) $(LIBCORE)
daemon_flyrec_SOURCES = \
	daemon/cli/answer.c daemon/cli/answer.h \
	daemon/cli/arguments.c daemon/cli/arguments.h \
	daemon/cli/child.c daemon/cli/child.h \
	daemon/cli/cli.h \
	daemon/cli/complete.c daemon/cli/complete.h \
	daemon/cli/control.c \
	daemon/cli/cut.c \
	daemon/cli/export.c \
	daemon/cli/extract.c \
	daemon/cli/foreign.c daemon/cli/foreign.h \
	daemon/cli/help.c daemon/cli/help.h \
	daemon/cli/host.c \
	daemon/cli/incidents.c daemon/cli/incidents.h \
	daemon/cli/info.c \
	daemon/cli/info-text.c daemon/cli/info-text.h \
	daemon/cli/inquiry.c daemon/cli/inquiry.h \
	daemon/cli/link.c daemon/cli/link.h \
	daemon/cli/list.c \
	daemon/cli/main.c \
	daemon/cli/map-reporter.c daemon/cli/map-reporter.h \
	daemon/cli/mark.c \
	daemon/cli/parameters.c daemon/cli/parameters.h \
	daemon/cli/piped-output.c daemon/cli/piped-output.h \
	daemon/cli/print.c daemon/cli/print.h \
	daemon/cli/progress-line.c daemon/cli/progress-line.h \
	daemon/cli/question.c daemon/cli/question.h \
	daemon/cli/reading.c daemon/cli/reading.h \
	daemon/cli/receive.c \
	daemon/cli/reception.c daemon/cli/reception.h \
	daemon/cli/record.c \
	daemon/cli/recover.c \
	daemon/cli/relay.c daemon/cli/relay.h \
	daemon/cli/remote.c daemon/cli/remote.h \
	daemon/cli/result-file.c daemon/cli/result-file.h \
	daemon/cli/save.c \
	daemon/cli/session-sources.c daemon/cli/session-sources.h \
	daemon/cli/side-inquiry.c daemon/cli/side-inquiry.h \
	daemon/cli/start.c \
	daemon/cli/status.c \
	daemon/cli/stop.c \
	daemon/cli/sudo.c daemon/cli/sudo.h \
	daemon/cli/tasks.c \
	daemon/cli/trigger.c \
	daemon/cli/verify.c \
	daemon/cli/watch.c \
	daemon/cli/why.c \
	daemon/cli/why-text.c daemon/cli/why-text.h
