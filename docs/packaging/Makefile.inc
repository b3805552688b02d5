EXTRA_DIST += docs/packaging/build-deb docs/packaging/build-static docs/packaging/debian

# Both build from a copy of the sources, since this tree may be configured in place.
DEB_VERSION = $(VERSION)
ARCH = $(shell dpkg --print-architecture)
.PHONY: deb static

deb:
	$(MAKE) distdir distdir=deb-source
	$(srcdir)/docs/packaging/build-deb deb-source $(DEB_VERSION)
	rm -r deb-source

static:
	$(MKDIR_P) static-$(ARCH)
	$(MAKE) distdir distdir=static-$(ARCH)/source
	$(srcdir)/docs/packaging/build-static static-$(ARCH) $(ARCH) $(filter --enable-werror,$(WARNINGS:-Werror=--enable-werror))
