lib_libcore_la_SOURCES += \
	lib/stream/channel.c lib/stream/channel.h \
	lib/stream/description.c lib/stream/description.h \
	lib/stream/frame.c lib/stream/frame.h \
	lib/stream/held-dump.c lib/stream/held-dump.h \
	lib/stream/inbox.c lib/stream/inbox.h \
	lib/stream/received-file.c lib/stream/received-file.h \
	lib/stream/receiver.c lib/stream/receiver.h \
	lib/stream/send-dump.c lib/stream/send-dump.h \
	lib/stream/send-sink.c lib/stream/send-sink.h \
	lib/stream/sender.c lib/stream/sender.h \
	lib/stream/sent-file.c lib/stream/sent-file.h
