# SPDX-License-Identifier: GPL-2.0
#
# The kselftest collection.  The top Makefile passes OUTPUT, and KSRC: a kernel
# source tree, or as much of one as holds the kselftest framework.

PROGRAMS := $(patsubst progs/%.c,%,$(wildcard progs/*.c))

TEST_FILES := $(wildcard lib*.sh *.txt)
# left_clean.sh judges what the others leave behind, so it runs last.
TEST_PROGS := $(filter-out $(TEST_FILES) left_clean.sh,$(sort $(wildcard *.sh))) left_clean.sh
TEST_FILES += ../README.md
TEST_GEN_FILES := $(PROGRAMS)

CFLAGS += -O2 -g -Wall -Wextra -Werror
OVERRIDE_TARGETS := 1

include $(KSRC)/tools/testing/selftests/lib.mk

$(OUTPUT)/holdports: LDLIBS += -lrdmacm

# The programs define _GNU_SOURCE themselves, and lib.mk's definition would clash.
$(OUTPUT)/%: progs/%.c $(wildcard progs/*.h)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(filter-out -D_GNU_SOURCE=,$(CFLAGS)) $(LDFLAGS) $< $(LDLIBS) -o $@
