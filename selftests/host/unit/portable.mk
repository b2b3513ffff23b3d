# SPDX-License-Identifier: GPL-2.0
#
# What the unit tests, the fuzzers and the model share: the core's files without
# verbs, and how to compile them in user space.

TOP := $(abspath $(CURDIR)/../../..)
O ?= $(TOP)/build/selftests/host/$(notdir $(CURDIR))

PORTABLE := $(patsubst %,$(TOP)/common/proto/%.c,chunks cm_status credits fault header \
	      negotiate plan private_data reason reassembly membership replay_window state timing)
HEADERS := $(wildcard $(TOP)/include/*/*/*.h $(TOP)/selftests/host/unit/*.h *.h) $(MAKEFILE_LIST)

STRICT := -std=gnu11 -g -Wall -Wextra -Werror -I$(TOP)/include -I$(TOP)/selftests/host/unit
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
