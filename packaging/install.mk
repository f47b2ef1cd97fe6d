# Installing and packaging. The installed files find each other by relative paths, so the tree can
# be moved.

PREFIX ?= /usr/local
STRIP ?= strip
# sh and zsh leave the ~ of PREFIX=~/.local as it is.
at_home = $(if $(filter ~ ~/%,$(firstword $(1))),$(HOME)$(patsubst ~%,%,$(1)),$(1))
TO = $(call at_home,$(DESTDIR))$(call at_home,$(PREFIX))

# Outside the system's own folders, a program needs to be told where the library is.
PKG_CONFIG_RPATH = $(if $(filter /usr,$(PREFIX)),,-Wl,-rpath,$${libdir})

.PHONY: install install-runtime install-files uninstall deb

install-files: all
	install -D -t "$(TO)/bin" $(BUILD)/spanlink
	install -D -m 644 -t "$(TO)/lib" $(BUILD)/$(SONAME)
	for plugin in $(BUILD)/libspanlink-*.so; do \
	  [ ! -e "$$plugin" ] || install -D -m 644 -t "$(TO)/lib/spanlink" "$$plugin" || exit; done
	for file in configs/* models/*/*; do \
	  install -D -m 644 "$$file" "$(TO)/share/spanlink/$$file" || exit; done

# Only what running needs, without symbols for debugging.
install-runtime: install-files
	for file in "$(TO)/bin/spanlink" "$(TO)/lib/$(SONAME)" "$(TO)"/lib/spanlink/*.so; do \
	  [ ! -e "$$file" ] || $(STRIP) --strip-unneeded "$$file" || exit; done

install: install-files $(BUILD)/spanlink.1
	ln -sf $(SONAME) "$(TO)/lib/libspanlink.so"
	install -m 644 -t "$(TO)/lib" $(BUILD)/libspanlink.a
	install -D -m 644 -t "$(TO)/include" src/spanlink.h
	install -D -m 644 -t "$(TO)/share/man/man1" $(BUILD)/spanlink.1
	install -D -m 644 packaging/completion.bash "$(TO)/share/bash-completion/completions/spanlink"
	install -D -m 644 -t "$(TO)/share/doc/spanlink" LICENSE README.md
	for file in docs/*.md docs/images/*; do \
	  install -D -m 644 "$$file" "$(TO)/share/doc/spanlink/$$file" || exit; done
	sed -e 's|@VERSION@|$(VERSION)|' -e 's|@RPATH@|$(PKG_CONFIG_RPATH)|' -e 's|@LIBS@|$(SL_LIBS)|' \
	  packaging/spanlink.pc.in | install -D -m 644 /dev/stdin "$(TO)/lib/pkgconfig/spanlink.pc"

uninstall:
	cd "$(TO)" && rm -rf bin/spanlink lib/libspanlink.a lib/libspanlink.so lib/$(SONAME) lib/spanlink \
	  lib/pkgconfig/spanlink.pc include/spanlink.h share/spanlink share/doc/spanlink \
	  share/man/man1/spanlink.1 share/bash-completion/completions/spanlink

$(BUILD)/spanlink.1: packaging/manual packaging/spanlink.1.in $(BUILD)/spanlink
	packaging/manual $(BUILD)/spanlink >$@

deb: all $(BUILD)/spanlink.1
	rm -rf $(BUILD)/deb
	$(MAKE) install install-runtime DESTDIR=$(BUILD)/deb PREFIX=/usr
	packaging/deb $(BUILD)/deb $(VERSION) $(BUILD)
