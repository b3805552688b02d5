lib_libcore_la_SOURCES += \
	lib/options/change.c lib/options/change.h \
	lib/options/option-selections.c \
	lib/options/option-table.c \
	lib/options/option-values.c lib/options/option-values.h \
	lib/options/options.c lib/options/options.h \
	lib/options/preset.c lib/options/preset.h \
	lib/options/resolve.c lib/options/resolve.h \
	lib/options/settings.c lib/options/settings.h \
	lib/options/trigger-spec.c lib/options/trigger-spec.h
