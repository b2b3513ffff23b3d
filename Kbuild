# SPDX-License-Identifier: GPL-2.0
#
# NFSRDMA_DEBUG=1 adds the checks of common/io/dma.c.
# RDMA_DIR names the RDMA stack to build against, or is "none" for the kernel's own.  Unset, it is
# the one that the kernel will load, as found under RDMA_ROOT.

ifeq ($(filter clean,$(MAKECMDGOALS))$(filter %/Makefile.clean,$(MAKEFILE_LIST)),)

ifeq ($(RDMA_DIR),)
rdma_dir := $(shell sh $(src)/tools/find-rdma-stack.sh $(objtree) $(RDMA_ROOT) 2>&1)
$(if $(filter-out 0,$(.SHELLSTATUS)),$(error $(rdma_dir)))
else
rdma_dir := $(filter-out none,$(RDMA_DIR))
endif

# Another stack's headers come first, and its symbol versions win.
ifneq ($(rdma_dir),)
$(if $(wildcard $(rdma_dir)/Module.symvers),,$(error RDMA_DIR: $(rdma_dir) has no Module.symvers))
NOSTDINC_FLAGS += -I$(rdma_dir)/include -I$(rdma_dir)/include/uapi
KBUILD_EXTRA_SYMBOLS += $(rdma_dir)/Module.symvers
# NVIDIA's headers count on this one having come before them.
rdma_flags := $(addprefix -include ,$(wildcard $(rdma_dir)/include/linux/compat-2.6.h))
rdma_flags += -DNFSRDMA_VENDOR_STACK
endif

ifeq ($(filter %/Makefile.modpost,$(MAKEFILE_LIST)),)
$(if $(rdma_dir),$(info nfsrdma: building against the RDMA stack in $(rdma_dir)))
probe_error := $(shell sh $(src)/tools/probe-kernel.sh $(obj)/probes.h $(objtree)/Module.symvers \
		 $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include linux/compiler_types.h \
		 $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) $(rdma_flags) \
		 -DMODULE -DKBUILD_MODNAME='"probe"' -DKBUILD_BASENAME='"probe"' 2>&1)
$(if $(probe_error),$(error $(probe_error)))
endif

endif

subdir-ccflags-y += -I$(src)/include -I$(obj) -D'pr_fmt(text)="nfsrdma: " text' $(rdma_flags)
subdir-ccflags-y += $(if $(NFSRDMA_DEBUG),-DCONFIG_NFSRDMA_DEBUG=1)

obj-m += common/ client/ server/
clean-files += probes.h
