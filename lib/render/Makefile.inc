lib_libreading_a_SOURCES += \
	lib/render/conversion.c lib/render/conversion.h \
	lib/render/coverage-json.c lib/render/coverage-json.h \
	lib/render/folded.c lib/render/folded.h \
	lib/render/folded-lines.c lib/render/folded-lines.h \
	lib/render/html.c lib/render/html.h \
	lib/render/json-lines.c lib/render/json-lines.h \
	lib/render/json-values.c lib/render/json-values.h \
	lib/render/lines.c lib/render/lines.h \
	lib/render/marks.c lib/render/marks.h \
	lib/render/off-cpu.c lib/render/off-cpu.h \
	lib/render/outline.c lib/render/outline.h \
	lib/render/page.c lib/render/page.h \
	lib/render/page-timeline.c lib/render/page-timeline.h \
	lib/render/perfetto.c lib/render/perfetto.h \
	lib/render/perfetto-bundles.c lib/render/perfetto-bundles.h \
	lib/render/perfetto-disks.c lib/render/perfetto-disks.h \
	lib/render/perfetto-event.c lib/render/perfetto-event.h \
	lib/render/perfetto-packets.c lib/render/perfetto-packets.h \
	lib/render/perfetto-pairs.c lib/render/perfetto-pairs.h \
	lib/render/perfetto-preview.c lib/render/perfetto-preview.h \
	lib/render/perfetto-sched.c lib/render/perfetto-sched.h \
	lib/render/perfetto-stalls.c lib/render/perfetto-stalls.h \
	lib/render/picture.c lib/render/picture.h \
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

# The page loads nothing, so these are compiled in, a string for each line.
page_assets = lib/render/page.css lib/render/page.js
EXTRA_DIST += $(page_assets)
BUILT_SOURCES += $(page_assets:=.inc)
CLEANFILES += $(page_assets:=.inc)

lib/render/page.%.inc: lib/render/page.%
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) 's/["\\?]/\\&/g; s/.*/"&\\n",/' $< >$@
