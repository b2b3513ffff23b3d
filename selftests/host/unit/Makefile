# SPDX-License-Identifier: GPL-2.0
#
# make check [SEED=number]

include portable.mk

SEED ?= 1
POLICY := $(TOP)/client/sched/rate.c $(wildcard $(TOP)/client/pm/policy/*.c)
SOURCES := $(wildcard *.c) $(PORTABLE) $(POLICY)
PROGRAMS := $(O)/unit-4k $(O)/unit-64k

.PHONY: check
check: $(PROGRAMS)
	@./run.sh $(SEED) $^

$(O)/unit-%k: $(SOURCES) $(HEADERS) $(wildcard linux/*.h $(TOP)/client/sched/*.h $(TOP)/client/pm/policy/*.h)
	@mkdir -p $(O)
	$(CC) $(STRICT) $(SANITIZE) -I$(TOP)/client -Og '-DPAGE_SIZE=($*UL * 1024)' -o $@ $(SOURCES)
