# Installing and packaging. See docs/install.md.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec/lrec
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/lrec
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
UNITDIR ?= $(PREFIX)/lib/systemd/system

# The man pages come from running lrec, so a build for another machine has none.
IS_NATIVE = $(filter $(shell $(CC) -dumpmachine),$(shell cc -dumpmachine 2>/dev/null))
MAN ?= $(if $(and $(IS_NATIVE),$(shell command -v scdoc)),yes,no)

INSTALL_FILES = $(foreach name,MAN BUILD DESTDIR BINDIR LIBEXECDIR MANDIR DOCDIR BASHDIR ZSHDIR UNITDIR,\
	$(name)="$($(name))") scripts/install-files

.PHONY: install install-recorder uninstall deb

install: all
	@$(INSTALL_FILES) put recorder analyzer

install-recorder: recorder
	@$(INSTALL_FILES) put recorder

uninstall:
	@$(INSTALL_FILES) remove recorder analyzer

DEB_DIR ?= $(BUILD)
deb:
	scripts/install-deps build deb
	$(MAKE) -j$$(nproc) all
	MAKE="$(MAKE)" scripts/build-deb $(BUILD) "$(DEB_DIR)"
