# SPDX-License-Identifier: GPL-2.0
TOP := ../../..
BUILD ?= $(abspath $(TOP))/build

.PHONY: check
check:
	+@env -u MAKEFLAGS $(MAKE) -s -C $(TOP) BUILD=$(BUILD) command >&2
	@./run.sh $(BUILD)/tools/cli
