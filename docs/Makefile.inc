manual_sources = docs/flyrec.1.scd docs/flyrecd.8.scd docs/flyrecd.conf.5.scd
EXTRA_DIST += $(manual_sources) docs/architecture.md docs/testing.md docs/kernelshark.png docs/page.png
dist_doc_DATA += docs/changelog.md docs/explaining.md docs/file-format.md docs/from-trace-cmd.md docs/guarantees.md \
	docs/performance.md docs/protocol.md docs/recipes.md README.md

# Empty, for the recipes to copy into.
dropindir = $(sysconfdir)/flyrec/conf.d
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(dropindir)"

examplesdir = $(docdir)/examples
dist_examples_DATA = systemd/flyrecd.conf docs/examples/deadline-miss.conf \
	docs/examples/io-stalls.conf docs/examples/last-hour.conf docs/examples/process-dies.conf \
	docs/examples/late-wakeup.conf docs/examples/slow-disk.conf docs/examples/stalled-container.conf \
	docs/examples/first-events.c docs/examples/flyrec-alerts.yml docs/examples/log-stall

if HAVE_SCDOC
man_MANS = $(manual_sources:.scd=)
CLEANFILES += $(man_MANS)

# The first line tells man that the page has tables.
$(man_MANS): docs/%: docs/%.scd
	$(AM_V_GEN)$(MKDIR_P) docs && { printf '%s\n' "'\\\" t" && $(SCDOC) <$<; } >$@.tmp && mv $@.tmp $@
endif
