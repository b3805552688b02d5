lib_libcore_la_SOURCES += \
	lib/file/chunks.c \
	lib/file/dump.c \
	lib/file/earlier.c lib/file/earlier.h \
	lib/file/finish.c \
	lib/file/front.c \
	lib/file/holes.c \
	lib/file/journal.c lib/file/journal.h \
	lib/file/live-header.c \
	lib/file/location.c lib/file/location.h \
	lib/file/packer.c lib/file/packer.h \
	lib/file/pages.c lib/file/pages.h \
	lib/file/part.c lib/file/part.h \
	lib/file/part-private.h \
	lib/file/readback.c \
	lib/file/reopen.c \
	lib/file/replay.c \
	lib/file/space.c \
	lib/file/spool.c \
	lib/file/tail.c \
	lib/file/trim.c \
	lib/file/writer.c lib/file/writer.h
