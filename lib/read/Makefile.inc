lib_libcore_la_SOURCES += \
	lib/read/cursor.c lib/read/cursor.h \
	lib/read/file-coverage.c lib/read/file-coverage.h \
	lib/read/item.h \
	lib/read/lead-in.c lib/read/lead-in.h \
	lib/read/mapping-table.c lib/read/mapping-table.h \
	lib/read/merge.c lib/read/merge.h \
	lib/read/merge-symbols.c lib/read/merge-symbols.h \
	lib/read/notes.c lib/read/notes.h \
	lib/read/series-coverage.c lib/read/series-coverage.h \
	lib/read/source-file.c lib/read/source-file.h \
	lib/read/sources.c lib/read/sources.h \
	lib/read/task-table.c lib/read/task-table.h \
	lib/read/time-text.c lib/read/time-text.h \
	lib/read/trace-set.c lib/read/trace-set.h \
	lib/read/track.c lib/read/track.h \
	lib/read/walk.c lib/read/walk.h
