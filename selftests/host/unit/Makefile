# SPDX-License-Identifier: GPL-2.0
#
# make check [SEED=number]

include portable.mk

SEED ?= 1
POLICY := $(TOP)/client/sched/rate.c $(wildcard $(TOP)/client/pm/policy/*.c)
POLICY += $(TOP)/server/rdma/budget.c $(TOP)/server/rpc/call_state.c
POLICY += $(TOP)/server/stats/operation.c
SOURCES := $(wildcard *.c server/*.c timing/*.c) $(PORTABLE) $(POLICY)
HEADERS += $(wildcard linux/*.h $(addsuffix *.h,$(sort $(dir $(POLICY)))))
PROGRAMS := $(O)/unit-4k $(O)/unit-64k

.PHONY: check
check: $(PROGRAMS)
	@./run.sh $(SEED) $^

$(O)/unit-%k: $(SOURCES) $(HEADERS)
	@mkdir -p $(O)
	$(CC) $(STRICT) $(SANITIZE) -I$(TOP)/client -I$(TOP)/server -Og '-DPAGE_SIZE=($*UL * 1024)' -o $@ $(SOURCES)
