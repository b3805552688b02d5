lib_libcore_la_SOURCES += \
	lib/trigger/alarm.c lib/trigger/alarm.h \
	lib/trigger/app.c \
	lib/trigger/app-inbox.c lib/trigger/app-inbox.h \
	lib/trigger/app-request.c lib/trigger/app-request.h \
	lib/trigger/dating.c lib/trigger/dating.h \
	lib/trigger/detection.c lib/trigger/detection.h \
	lib/trigger/enable.c \
	lib/trigger/event.c \
	lib/trigger/exit.c \
	lib/trigger/latency.c \
	lib/trigger/latency-histograms.c \
	lib/trigger/latency-methods.c \
	lib/trigger/latency-private.h \
	lib/trigger/policy.c lib/trigger/policy.h \
	lib/trigger/pressure.c lib/trigger/pressure.h \
	lib/trigger/triggers.c lib/trigger/triggers.h \
	lib/trigger/triggers-private.h
