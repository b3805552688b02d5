lib_libcore_la_SOURCES += \
	lib/recorder/dry-run.c lib/recorder/dry-run.h \
	lib/recorder/fields-private.h \
	lib/recorder/flight.c lib/recorder/flight.h \
	lib/recorder/flight-names.c \
	lib/recorder/flight-private.h \
	lib/recorder/flight-save.c \
	lib/recorder/last-boot.c lib/recorder/last-boot.h \
	lib/recorder/lifecycle.c lib/recorder/lifecycle.h \
	lib/recorder/recorder.c lib/recorder/recorder.h \
	lib/recorder/recorder-private.h \
	lib/recorder/recorder-setup.c \
	lib/recorder/recovery.c \
	lib/recorder/requests.c lib/recorder/requests.h \
	lib/recorder/resume.c \
	lib/recorder/resume-store.c lib/recorder/resume-store.h \
	lib/recorder/setup.h \
	lib/recorder/stand-in.c lib/recorder/stand-in.h \
	lib/recorder/streaming.c lib/recorder/streaming.h \
	lib/recorder/supervisor.c
