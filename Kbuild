# SPDX-License-Identifier: GPL-2.0
#
# NFSRDMA_DEBUG=1 adds the checks of common/io/dma.c.

# RDMA_DIR names another RDMA stack: its headers come first, and its symbol versions win.
ifneq ($(RDMA_DIR),)
NOSTDINC_FLAGS += -I$(RDMA_DIR)/include -I$(RDMA_DIR)/include/uapi
KBUILD_EXTRA_SYMBOLS += $(RDMA_DIR)/Module.symvers
endif

ifeq ($(filter clean,$(MAKECMDGOALS))$(filter %/Makefile.clean %/Makefile.modpost,$(MAKEFILE_LIST)),)
probe_error := $(shell sh $(src)/tools/probe-kernel.sh $(obj)/probes.h \
		 $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
		 -DMODULE -DKBUILD_MODNAME='"probe"' -DKBUILD_BASENAME='"probe"' 2>&1)
$(if $(probe_error),$(error $(probe_error)))
endif

subdir-ccflags-y += -I$(src)/include -I$(obj) -D'pr_fmt(text)="nfsrdma: " text'
subdir-ccflags-y += $(if $(NFSRDMA_DEBUG),-DCONFIG_NFSRDMA_DEBUG=1)

obj-m += common/ client/ server/
clean-files += probes.h
