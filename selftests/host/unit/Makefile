# SPDX-License-Identifier: GPL-2.0
#
# make check [SEED=number]

include portable.mk

SEED ?= 1
POLICY := $(patsubst %,$(TOP)/client/%.c,sched/rate pm/backoff pm/demand pm/failover pm/path_state \
	    pm/probation pm/review pm/roles)
SOURCES := $(wildcard *.c) $(PORTABLE) $(POLICY)
PROGRAMS := $(O)/unit-4k $(O)/unit-64k

.PHONY: check
check: $(PROGRAMS)
	@./run.sh $(SEED) $^

$(O)/unit-%k: $(SOURCES) $(HEADERS) $(wildcard linux/*.h $(TOP)/client/*/*.h)
	@mkdir -p $(O)
	$(CC) $(STRICT) $(SANITIZE) -I$(TOP)/client -Og '-DPAGE_SIZE=($*UL * 1024)' -o $@ $(SOURCES)
