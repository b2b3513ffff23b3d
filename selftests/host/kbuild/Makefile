# SPDX-License-Identifier: GPL-2.0
O ?= ../../../build/selftests/host/kbuild
# "make test-packages" makes the full effort.
EFFORT ?= quick

.PHONY: check
check:
	@./run.sh $(abspath $(O)) $(EFFORT)
