# SPDX-License-Identifier: GPL-2.0

include ../unit/portable.mk

VERIFIERS := $(patsubst %.pml,$(O)/%/pan,$(wildcard *.pml))
OBJECTS := $(patsubst %,$(O)/%.o,credits mistakes negotiate plan)
# The model reaches these through mistakes.c.
WRAPPED := nfsrdma_credits_covered nfsrdma_credits_grant nfsrdma_credits_shortfall

vpath %.c $(TOP)/common/proto

.PHONY: check
check: $(VERIFIERS)
	@./run.sh $(O)

# pan.c is spin's code, so its warnings are not ours.
$(VERIFIERS): $(O)/%/pan: %.pml $(OBJECTS)
	@mkdir -p $(@D)
	cd $(@D) && spin -a $(CURDIR)/$< >&2
	$(CC) -O1 -w -DNOREDUCE -DMEMLIM=1024 -I$(TOP)/include -I. -o $@ $@.c $(OBJECTS) \
		$(WRAPPED:%=-Wl,--wrap=%)

$(O)/%.o: %.c $(HEADERS)
	@mkdir -p $(O)
	$(CC) $(STRICT) -O2 -c -o $@ $<
