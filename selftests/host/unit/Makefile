# SPDX-License-Identifier: GPL-2.0
#
# make check [SEED=number]

include portable.mk

SEED ?= 1
SOURCES := $(wildcard *.c) $(PORTABLE)
PROGRAMS := $(O)/unit-4k $(O)/unit-64k

.PHONY: check
check: $(PROGRAMS)
	@./run.sh $(SEED) $^

$(O)/unit-%k: $(SOURCES) $(HEADERS)
	@mkdir -p $(O)
	$(CC) $(STRICT) $(SANITIZE) -Og '-DPAGE_SIZE=($*UL * 1024)' -o $@ $(SOURCES)
