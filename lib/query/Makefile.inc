lib_libreading_a_SOURCES += \
	lib/query/filter.c lib/query/filter.h \
	lib/query/instants.c lib/query/instants.h \
	lib/query/moment.c lib/query/moment.h \
	lib/query/query.c lib/query/query.h \
	lib/query/range.c lib/query/range.h \
	lib/query/selection.c lib/query/selection.h \
	lib/query/slices.c lib/query/slices.h \
	lib/query/task-choice.c lib/query/task-choice.h
