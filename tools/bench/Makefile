# SPDX-License-Identifier: GPL-2.0
#
# The top Makefile passes O.  BENCH holds options of "bench run", such as --quick.

O ?= $(abspath ../../build/tools/bench)
CFLAGS += -O2 -g -Wall -Wextra -Werror

.PHONY: all bench

all: $(O)/rawverbs $(O)/rpcloop

$(O)/rpcloop: ../../selftests/support/progs/rpcloop.c
	@mkdir -p $(O)
	$(CC) $(CFLAGS) $(LDFLAGS) $< -o $@

$(O)/rawverbs: rawverbs.c
	@mkdir -p $(O)
	$(CC) $(CFLAGS) $(LDFLAGS) $< -lrdmacm -libverbs -o $@

bench:
	@cd ../.. && tools/bench/bench run --output $(O) $(BENCH)
