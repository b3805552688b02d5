EXTRA_DIST += systemd/flyrecd.service.in systemd/flyrecd.socket systemd/flyrec.conf
if HAVE_SYSTEMD
sysusersdir = $(prefix)/lib/sysusers.d
sysusers_DATA = systemd/flyrec.conf
systemdsystemunit_DATA = systemd/flyrecd.service systemd/flyrecd.socket
CLEANFILES += systemd/flyrecd.service

systemd/flyrecd.service: systemd/flyrecd.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) systemd && $(SED) -e 's|@sbindir[@]|$(sbindir)|' \
		-e 's|@bindir[@]|$(bindir)|' $< >$@

# The units need the group. A package's own scripts make it, and the next boot does.
install-data-hook:
	-test -n "$(DESTDIR)" || test "$$(id -u)" != 0 || test ! -d /run/systemd/system || \
		systemd-sysusers $(sysusersdir)/flyrec.conf
endif
