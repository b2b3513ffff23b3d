# SPDX-License-Identifier: GPL-2.0
#
# make check [SEED=number]
# make fuzz [FUZZ_SECONDS=number]	for each fuzzer; the corpus is kept in $(O)

include ../unit/portable.mk

SEED ?= 1
FUZZ_SECONDS ?= 600

CLANG ?= clang
FLAGS := $(STRICT) $(SANITIZE) -O1 -I$(TOP)/tools/cli
COVERAGE := -fprofile-instr-generate -fcoverage-mapping
FUZZERS := $(patsubst %.c,$(O)/%,$(wildcard fuzz_*.c))
OBJECTS := $(patsubst %,$(O)/%.o,chunks header private_data reassembly reassembly_reference \
	     membership replay_window)
COMMAND := $(patsubst %,$(O)/%.o,address rule text)

vpath %.c $(TOP)/common/proto ../unit $(TOP)/tools/cli/rules $(TOP)/tools/cli/util

.PHONY: check fuzz
check: $(FUZZERS)
	@rm -rf $(O)/check
	@./run.sh $(O) $(O)/check -seed=$(SEED) -runs=150000

fuzz: $(FUZZERS)
	@./run.sh $(O) $(O)/long -max_total_time=$(FUZZ_SECONDS)

$(FUZZERS): $(O)/%: $(O)/%.o $(OBJECTS)
	$(CLANG) $(FLAGS) $(COVERAGE) -fsanitize=fuzzer -o $@ $^

$(O)/fuzz_rule: $(COMMAND)
$(COMMAND) $(O)/fuzz_rule.o: FLAGS += -D_GNU_SOURCE -Wno-missing-field-initializers
$(COMMAND) $(O)/fuzz_rule.o: $(wildcard $(TOP)/tools/cli/*.h $(TOP)/tools/cli/*/*.h)

$(O)/%.o: %.c $(HEADERS)
	@mkdir -p $(O)
	$(CLANG) $(FLAGS) $(COVERAGE) -fsanitize=fuzzer-no-link -c -o $@ $<
