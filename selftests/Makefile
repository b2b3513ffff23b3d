# SPDX-License-Identifier: GPL-2.0
#
# The kselftest collection.  The top Makefile passes OUTPUT, and KSRC: a kernel
# source tree, or as much of one as holds the kselftest framework.
#
# The tests are sorted by subject here.  kselftest installs them all in one folder,
# beside lib/ and the programs, and that is where they run.

SUBJECTS := io recovery paths device conformance cli support
# It judges what the others leave behind, so it runs last.
LAST := support/left_clean.sh

TEST_PROGS := $(filter-out $(LAST),$(wildcard $(SUBJECTS:=/*.sh))) $(LAST)
TEST_FILES := ../README.md ../docs/guide/setup.md $(wildcard cli/*.yml ../packaging/monitoring/*)
TEST_GEN_FILES := $(patsubst support/progs/%.c,%,$(wildcard support/progs/*.c))

CFLAGS += -O2 -g -Wall -Wextra -Werror
OVERRIDE_TARGETS := 1

include $(KSRC)/tools/testing/selftests/lib.mk

$(OUTPUT)/holdports $(OUTPUT)/joincheck: LDLIBS += -lrdmacm -libverbs

# The programs define _GNU_SOURCE themselves, and lib.mk's definition would clash.
$(OUTPUT)/%: support/progs/%.c $(wildcard support/progs/*.h)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(filter-out -D_GNU_SOURCE=,$(CFLAGS)) $(LDFLAGS) $< $(LDLIBS) -o $@
