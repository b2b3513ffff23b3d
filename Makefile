# SPDX-License-Identifier: GPL-2.0
#
# "make help" lists the targets.  All output goes to build/.

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
MODPROBE_DIR ?= /lib/modprobe.d
DEPMOD_DIR ?= /lib/depmod.d
SYSTEMD_DIR ?= $(PREFIX)/lib/systemd/system
UDEV_RULES_DIR ?= /lib/udev/rules.d

BUILD := $(CURDIR)/build
LAB := tools/lab/lab
MAKEFLAGS += --no-print-directory

# Debian's kernel.release holds the upstream version, not the name of /lib/modules/*.
RELEASE := $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	     $(KDIR)/include/generated/utsrelease.h 2>/dev/null)
OUT := $(BUILD)/$(RELEASE)
MODULES := common/nfsrdma_core.ko common/rpcrdma.ko client/xprtrdma.ko server/svcrdma.ko
MODULE_SOURCES := Kbuild include common client server tools/probe-kernel.sh tools/find-rdma-stack.sh
DKMS_DIR = $(DESTDIR)/usr/src/nfsrdma-$(shell sed -n 's/^PACKAGE_VERSION=//p' dkms.conf)
LISTEN_SCRIPT := $(DESTDIR)$(PREFIX)/libexec/nfsrdma/listen-for-rdma
LISTEN_DROP_IN := $(DESTDIR)$(SYSTEMD_DIR)/nfs-server.service.d/nfsrdma.conf
# The modprobe rules name this folder, so it does not follow PREFIX.
SCRIPT_DIR := $(DESTDIR)/usr/lib/nfsrdma
DRACUT_DIR := $(DESTDIR)/usr/lib/dracut/modules.d/96nfsrdma
INITRAMFS_HOOK := $(DESTDIR)/usr/share/initramfs-tools/hooks/nfsrdma
BOOT_UNIT := nfsrdma-paths.service
UNITS := nfsrdma-metrics.service nfsrdma-metrics.timer
DATA_DIR := $(DESTDIR)$(PREFIX)/share/nfsrdma
MODULE_DIR := $(DESTDIR)/lib/modules/$(RELEASE)/updates

# $(call make_in,FOLDER) is a make that has an output folder to itself, as several
# lab runs may be building in one checkout.
make_in = mkdir -p $1 && flock $1 $(MAKE)

# $(call in,FOLDER) TARGET runs the Makefile of a folder that has one.
in = $(if $(wildcard $1/Makefile),$(call make_in,$(BUILD)/$1) -C $1 O=$(BUILD)/$1,:)

# $(call link_sources,FOLDER,PATHS) mirrors sources in $(OUT), as kbuild writes beside them.
# It takes the same lock as the build in FOLDER.
link_sources = mkdir -p $1 && exec 9<$1 && flock 9 && for path in $2; do \
		to=$(OUT)/$$(dirname $$path) && mkdir -p $$to && \
		cp -rsn $(CURDIR)/$$path $$to && find $(OUT)/$$path -xtype l -delete || exit; \
	done

kbuild = $(call make_in,$1) -C $(KDIR) M=$1 $(if $(filter 1,$(DEBUG)),NFSRDMA_DEBUG=1) modules
depmod = $(if $(DESTDIR),,depmod $(RELEASE))
refresh_initramfs = $(if $(DESTDIR),:,packaging/initramfs/initramfs.sh refresh $1)
# $(call systemctl,ARGUMENTS) does nothing in a staging folder, or where systemd does not run.
systemctl = $(if $(DESTDIR),,test ! -d /run/systemd/system || systemctl $1)

.PHONY: all modules command test-modules selftests kernel-headers install install-modules \
	install-overrides install-rules install-command install-dkms-source install-test-modules \
	install-selftest-library compile_commands.json \
	install-selftests uninstall uninstall-modules uninstall-command deb rpm demo test \
	test-debug test-next test-kernel test-adapters test-arm64 test-full \
	cross test-packages soak endurance list-host-suites shell fuzz bench bench-paths lint clean help

all: modules command ## Build the modules for KDIR (DEBUG=1 adds checks) and the command

kernel-headers:
	@test -n "$(RELEASE)" || { echo "No kernel headers in $(KDIR): install" \
		"linux-headers-$$(uname -r) or set KDIR.  'make demo' needs neither." >&2; exit 1; }

modules: kernel-headers
	@$(call link_sources,$(OUT),$(MODULE_SOURCES))
	+$(call kbuild,$(OUT))

command:
	+@$(call in,tools/cli) all

install: install-modules install-rules install-command ## Install, under DESTDIR if set
	$(call refresh_initramfs,$(RELEASE))

install-overrides:
	install -D -m 644 -t $(DESTDIR)$(DEPMOD_DIR) packaging/zzz-nfsrdma.conf

install-modules: modules install-overrides
	install -D -m 644 -t $(MODULE_DIR) $(addprefix $(OUT)/,$(MODULES))
	$(depmod)

install-rules: install-overrides
	install -D -m 644 -t $(DESTDIR)$(MODPROBE_DIR) packaging/nfsrdma.conf
	install -D -m 644 -t $(DESTDIR)$(UDEV_RULES_DIR) packaging/60-nfsrdma.rules
	install -D packaging/load-stock.sh $(SCRIPT_DIR)/load-stock
	install packaging/insert-stock.sh $(SCRIPT_DIR)/insert-stock
	install packaging/readahead.sh $(SCRIPT_DIR)/readahead
	install packaging/initramfs/load-stock.sh $(SCRIPT_DIR)/load-stock-early
	install packaging/initramfs/initramfs.sh $(SCRIPT_DIR)/initramfs
	install -D packaging/initramfs/dracut.sh $(DRACUT_DIR)/module-setup.sh
	install -D packaging/initramfs/initramfs-tools.sh $(INITRAMFS_HOOK)

install-command: command
	+@$(call in,tools/cli) install DESTDIR=$(DESTDIR) PREFIX=$(PREFIX)
	install -D packaging/listen-for-rdma.sh $(LISTEN_SCRIPT)
	install -D -m 644 packaging/nfs-server.conf $(LISTEN_DROP_IN)
	sed -i 's|/usr/libexec|$(PREFIX)/libexec|' $(LISTEN_DROP_IN)
	install -D -m 644 -t $(DESTDIR)$(SYSTEMD_DIR) $(addprefix packaging/monitoring/,$(UNITS))
	install -m 644 -t $(DESTDIR)$(SYSTEMD_DIR) packaging/initramfs/$(BOOT_UNIT)
	mkdir -p $(DESTDIR)$(SYSTEMD_DIR)/sysinit.target.wants
	ln -sf ../$(BOOT_UNIT) $(DESTDIR)$(SYSTEMD_DIR)/sysinit.target.wants/
	install -D -m 644 -t $(DATA_DIR) packaging/monitoring/nfsrdma-alerts.yml \
		packaging/monitoring/nfsrdma-dashboard.json
	$(call systemctl,daemon-reload)

# For the packages.  They own the rules, so DKMS has only the links to make.
install-dkms-source:
	mkdir -p $(DKMS_DIR)
	cp -r --parents $(MODULE_SOURCES) packaging/dkms-links.sh packaging/initramfs/initramfs.sh \
		$(DKMS_DIR)
	sed s/dkms-rules/dkms-links/ dkms.conf >$(DKMS_DIR)/dkms.conf

uninstall: uninstall-modules uninstall-command ## Remove what install put there

# The rules serve every kernel, so the modules of every kernel go with them.
uninstall-modules: ## Remove all but the command, whose "switch" then brings stock back
	rm -f $(DESTDIR)$(MODPROBE_DIR)/nfsrdma.conf $(DESTDIR)$(DEPMOD_DIR)/zzz-nfsrdma.conf \
		$(DESTDIR)$(UDEV_RULES_DIR)/60-nfsrdma.rules
	rm -rf $(SCRIPT_DIR) $(DRACUT_DIR) $(INITRAMFS_HOOK)
	@for core in $(wildcard $(DESTDIR)/lib/modules/*/updates/nfsrdma_core.ko); do \
		kernel=$${core%/updates/*} && \
		rm -fv $(addprefix $$kernel/updates/,$(notdir $(MODULES))) && \
		$(if $(DESTDIR),:,depmod $${kernel##*/}) && \
		$(call refresh_initramfs,$${kernel##*/}) || exit; \
	done

uninstall-command:
	+@$(call in,tools/cli) uninstall DESTDIR=$(DESTDIR) PREFIX=$(PREFIX)
	$(call systemctl,--quiet disable --now nfsrdma-metrics.timer 2>/dev/null || true)
	rm -f $(LISTEN_DROP_IN) $(addprefix $(DESTDIR)$(SYSTEMD_DIR)/,$(UNITS) $(BOOT_UNIT) \
		sysinit.target.wants/$(BOOT_UNIT))
	rm -rf $(DATA_DIR) $(dir $(LISTEN_SCRIPT))
	$(call systemctl,daemon-reload)

deb: ## Build the DKMS package and the tools package in build/deb/
	@packaging/build-debs.sh $(BUILD)/deb

rpm: ## Build the same two as RPM packages in build/rpm/
	@packaging/build-rpms.sh $(BUILD)/rpm

# The kselftests

KSRC ?= $(shell $(LAB) path source-tools)
INSTALL_PATH ?= $(BUILD)/kselftest
FRAMEWORK = $(KSRC)/tools/testing/selftests
COLLECTION = $(abspath $(INSTALL_PATH))/nfsrdma
kselftest = $(call make_in,$(BUILD)/selftests) -C selftests KSRC=$(abspath $(KSRC)) \
	    OUTPUT=$(BUILD)/selftests

selftests:
	+$(kselftest) all
	+@$(call in,selftests/support/peer) all

# This is all that a script needs to source the tests' library, and nothing is compiled for it.
install-selftest-library:
	mkdir -p $(COLLECTION)
	cp -r selftests/lib $(COLLECTION)
	cp -r $(FRAMEWORK)/kselftest $(FRAMEWORK)/run_kselftest.sh $(INSTALL_PATH)

install-selftests: selftests install-selftest-library ## Put the kselftests and their runner in INSTALL_PATH
	+$(kselftest) install INSTALL_PATH=$(COLLECTION)
	+@$(call in,selftests/support/peer) install INSTALL_PATH=$(COLLECTION)
	+$(kselftest) -s emit_tests COLLECTION=nfsrdma >$(INSTALL_PATH)/kselftest-list.txt

test-modules: kernel-headers
	@$(call link_sources,$(OUT)/selftests/support/modules,selftests/support/modules)
	+$(call kbuild,$(OUT)/selftests/support/modules)

install-test-modules: test-modules ## Install the modules that some kselftests load
	install -D -m 644 -t $(MODULE_DIR) $(OUT)/selftests/support/modules/*.ko
	$(depmod)

# The lab

demo: ## Boot a server and a client, copy over two rails, cut one, and check the data
	@$(LAB) demo

# Guests wait much of the time, so one more pass than processors keeps those busy.  On the
# debug kernel they do not, and would starve each other.
processors = $(shell n=$$(nproc); echo $$((n < 4 ? n : 4)))

test: ## Run the kselftests on Debian's kernels, and the tests that need no guest
	@$(LAB) test-all --jobs $(or $(JOBS),$(shell expr $(processors) + 1))

test-debug: ## Build the debug kernel, once, and run a few kselftests on it
	@$(LAB) test-all --jobs $(or $(JOBS),$(processors)) debug-solo debug-siw pnfs pnfs-next

test-next: ## Run a few kselftests on the newest kernel of Debian's backports
	@$(LAB) test-all --jobs $(or $(JOBS),$(processors)) next large-host

test-kernel: ## Run the I/O, conformance and failover kselftests on your own KERNEL=FOLDER
	@$(LAB) test-all --jobs $(or $(JOBS),$(processors)) \
		--kernel "$(or $(KERNEL),$(error Set KERNEL to a kernel's folder))" \
		rails peer solo stock-server stock-client

test-adapters: ## Run the modules on a model of each adapter's driver
	@$(LAB) test-all --full --jobs $(or $(JOBS),$(processors)) models models-iwarp models-stock

test-arm64: ## Run a few kselftests between arm64, with 16 KiB pages, and x86-64
	@$(LAB) test-all --jobs $(or $(JOBS),$(processors)) arm64-client arm64-server \
		arm64-models

test-full: ## Run the whole matrix of tests, kernels, pairings and providers
	@$(LAB) test-all --full --jobs $(or $(JOBS),$(processors)) --make test-packages --make cross

cross: ## Compile the modules for arm64, with warnings as errors
	+@kdir=$$($(LAB) path arm64) && $(MAKE) KDIR=$$kdir W=1 KCFLAGS="-Werror -g0" modules

test-packages: ## Lint both kinds of packages, then install them and a clone in a guest
	@packaging/test-packages.sh $(BUILD)/test-packages

SOAK_SECONDS ?= 1800
SEED ?= $(shell date +%s)

# Each fault strikes at least once, which takes 20 minutes under emulation.
soak: ## Run the chaos test on the debug kernel for SOAK_SECONDS, with SEED
	@$(LAB) test -c debug --rails 2 --full -t $$(($(SOAK_SECONDS) + 1800)) -e NFSRDMA_CHAOS_ROUNDS=1 \
		-e NFSRDMA_CHAOS_SECONDS=$(SOAK_SECONDS) -e NFSRDMA_SEED=$(SEED) chaos

endurance: ## Run 500 forced disconnects, 1,000 mounts, 256 connections and 200 rail failures
	@$(LAB) test --full -e NFSRDMA_DISCONNECTS=500 -e NFSRDMA_MOUNTS=1000 endurance
	@$(LAB) test --rails 2 -t 3600 -e NFSRDMA_RAIL_FAILURES=200 -e NFSRDMA_TAGS=outlasts_failures failover

shell: ## Open a shell in a guest; "tools/lab/lab --help" has more
	@$(LAB) shell

# The tests that need no guest are the folders whose Makefile has a "check" that prints TAP.
list-host-suites:
	@grep -l '^check:' $(wildcard selftests/host/*/Makefile tools/*/Makefile \
		tools/*/tests/Makefile) | sed 's|/Makefile$$||; s|/host/|/|'

check-selftests/%:
	+@$(call in,selftests/host/$*) check

check-tools/%:
	+@$(call in,tools/$*) check

fuzz: ## Run the fuzzers at length
	@$(LAB) tools test
	+@$(call in,selftests/host/fuzz) fuzz

bench: ## Compare with stock, in instructions and in memory
	+@$(call in,tools/bench) bench

bench-paths: ## Measure what several rails add, and what the loss of one costs
	@$(LAB) run --rails 4 -t 1500 tools/bench/paths.sh speed pauses statfs
	@$(LAB) run --rails 4 -s 6.12:stock tools/bench/paths.sh speed
	@$(LAB) run --rails 4 -c 6.12:stock tools/bench/paths.sh statfs

lint: ## Check all code with checkpatch, W=1, sparse, shellcheck, flake8 and mypy
	@tools/lint.sh

# kbuild compiles links to the sources, so the paths are turned back into those of the sources.
compile_commands.json: kernel-headers ## Record for an editor how each file is compiled for KDIR
	@$(LAB) tools lint
	rm -rf $(BUILD)/recorded
	+bear --output $@ -- $(MAKE) -s BUILD=$(BUILD)/recorded modules command
	sed -i '/\.c",\?$$/s|$(BUILD)/recorded/$(RELEASE)/|$(CURDIR)/|' $@

clean: ## Remove build/; the lab's cache stays
	rm -rf $(BUILD)

help: ## Show this list
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 22
