lib_libreading_a_SOURCES += \
	lib/render/conversion.c lib/render/conversion.h \
	lib/render/coverage-json.c lib/render/coverage-json.h \
	lib/render/folded.c lib/render/folded.h \
	lib/render/folded-lines.c lib/render/folded-lines.h \
	lib/render/json-lines.c lib/render/json-lines.h \
	lib/render/json-values.c lib/render/json-values.h \
	lib/render/lines.c lib/render/lines.h \
	lib/render/off-cpu.c lib/render/off-cpu.h \
	lib/render/perfetto.c lib/render/perfetto.h \
	lib/render/perfetto-event.c lib/render/perfetto-event.h \
	lib/render/perfetto-packets.c lib/render/perfetto-packets.h \
	lib/render/pipeline.c lib/render/pipeline.h \
	lib/render/print-guard.c lib/render/print-guard.h \
	lib/render/printer.c lib/render/printer.h \
	lib/render/protobuf.c lib/render/protobuf.h \
	lib/render/render.h \
	lib/render/report.c lib/render/report.h \
	lib/render/stall-json.c lib/render/stall-json.h \
	lib/render/stall-words.c lib/render/stall-words.h \
	lib/render/summary-json.c lib/render/summary-json.h \
	lib/render/user-frames.c lib/render/user-frames.h
