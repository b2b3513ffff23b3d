# SPDX-License-Identifier: GPL-2.0
TOP := ../..
# The files of dependencies name each object by its path, so every caller must spell that alike.
O ?= $(abspath $(TOP))/build/tools/cli
PREFIX ?= /usr/local
# mount(8) looks only in /sbin, which on most systems is a link into /usr.
MOUNT_HELPER_DIR ?= $(realpath /sbin)
GENERATOR_DIR ?= $(PREFIX)/lib/systemd/system-generators

CORE := chunks fault header negotiate cm_status plan private_data reason
FOLDERS := cmd doctor verify switch rules speed probe host kernel util
SOURCES := main.c $(wildcard $(FOLDERS:=/*.c))
OBJECTS := $(SOURCES:%.c=$(O)/%.o) $(CORE:%=$(O)/core/%.o)
HELPER_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard mount/*.c))

CFLAGS ?= -O2 -g
# Lint sets WERROR.  A newer compiler's warning must not stop a user's build.
# Table rows leave out the fields that they do not need.
override CFLAGS += -Wall -Wextra $(WERROR) -Wno-missing-field-initializers
override CPPFLAGS += -D_GNU_SOURCE -iquote . -I$(TOP)/include -isystem /usr/include/tirpc
LDLIBS := -lrdmacm -libverbs -lmnl -lmount -lkmod -ldw -lelf -ltirpc
compile = mkdir -p $(@D) && $(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

PROGRAM := $(DESTDIR)$(PREFIX)/bin/nfsrdma
MANUAL := $(DESTDIR)$(PREFIX)/share/man/man8/nfsrdma.8
COMPLETION := $(DESTDIR)$(PREFIX)/share/bash-completion/completions/nfsrdma
HELPER := $(DESTDIR)$(MOUNT_HELPER_DIR)/mount.nfsrdma
HELPER_MANUAL := $(DESTDIR)$(PREFIX)/share/man/man8/mount.nfsrdma.8
GENERATOR := $(DESTDIR)$(GENERATOR_DIR)/nfsrdma-fstab-generator

.PHONY: all install uninstall check
all: $(O)/nfsrdma $(O)/mount.nfsrdma

install: all
	install -D $(O)/nfsrdma $(PROGRAM)
	install -D -m 644 nfsrdma.8 $(MANUAL)
	install -D -m 644 completion.sh $(COMPLETION)
	install -D $(O)/mount.nfsrdma $(HELPER)
	install -D -m 644 mount/mount.nfsrdma.8 $(HELPER_MANUAL)
	install -D mount/generator.sh $(GENERATOR)

uninstall:
	rm -f $(PROGRAM) $(MANUAL) $(COMPLETION) $(HELPER) $(HELPER_MANUAL) $(GENERATOR)

check: $(O)/nfsrdma $(O)/list_mounts $(O)/judge_paths $(O)/judge_ports
	@tests/run.sh $(O)

$(O)/nfsrdma: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# From an archive, the helper takes only those files of the command that it calls.  The archive
# is a thin one with whole paths, as files in different folders have the same name.
$(O)/command.a: $(filter-out $(O)/main.o,$(OBJECTS))
	rm -f $@ && $(AR) rcsPT $@ $^

$(O)/mount.nfsrdma: $(HELPER_OBJECTS) $(O)/command.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/list_mounts: $(addprefix $(O)/,tests/list_mounts.o kernel/mounts.o kernel/records.o \
				    util/text.o core/reason.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lmount

$(O)/judge_paths $(O)/judge_ports: $(O)/%: $(O)/tests/%.o $(O)/command.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lmnl

$(O)/%.o: %.c
	$(compile)

$(O)/core/%.o: $(TOP)/common/proto/%.c
	$(compile)

-include $(OBJECTS:.o=.d) $(HELPER_OBJECTS:.o=.d) $(wildcard $(O)/tests/*.d)
